"""A scenario in SUMO's format."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from tpet.control.layout import Layout, Signal
from tpet.errors import InputError
from tpet.scenario.base import Conditions, Drawing
from tpet.scenario.layouts import assemble_layout, is_controlled
from tpet.scenario.rules import Mode, Rules
from tpet.scenario.sumo.changes import program_greens
from tpet.scenario.sumo.config import config_bytes
from tpet.scenario.sumo.demand import Demand
from tpet.scenario.sumo.documents import xml_bytes
from tpet.scenario.sumo.network import Network
from tpet.scenario.sumo.programs import Program
from tpet.scenario.sumo.tools import write_files
from tpet.scenario.weather import Weather

CONFIG_FILE = "scenario.sumocfg"
ACTUATED_FILE = "actuated.add.xml"


class ActuatedLayout(Layout):
    """Leaves every signal to SUMO, which is to load these programs over the network's own."""

    programs: bytes


@dataclass(frozen=True, eq=False)
class SumoScenario:
    name: str
    conditions: Conditions
    duration: int
    seed: int
    weather: Weather
    fingerprint: str
    options: dict[str, str]
    packed_files: dict[str, bytes]
    network: Network
    programs: list[Program]
    demand: Demand
    notes: list[str]

    @property
    def backends(self) -> tuple[str, ...]:
        return ("sumo",)

    def save(self, folder: Path) -> Path:
        return self.write_episode(folder, None, None)

    def write_episode(self, folder: Path, layout: Layout | None, sample: int | None) -> Path:
        """Write the files of one episode, and return their configuration."""
        files = {name: zlib.decompress(packed) for name, packed in self.packed_files.items()}
        options = self.options | {"seed": str(self.seed)}
        if sample is not None:
            random = np.random.default_rng([self.seed % 2**32, sample])
            files |= self.demand.sample(random, self.duration)
            options["seed"] = str(random.integers(2**31))
        if isinstance(layout, ActuatedLayout):
            files[ACTUATED_FILE] = layout.programs
            earlier = options.get("additional-files")
            options["additional-files"] = ",".join(filter(None, [earlier, ACTUATED_FILE]))
        write_files(files | {CONFIG_FILE: config_bytes(options)}, folder)
        return folder / CONFIG_FILE

    def layout(self, rules: Rules, mode: Mode = "guarded") -> Layout:
        if rules.protocol == "paper":
            raise InputError(
                f"The paper protocol does not fit {self.name}: it needs CityFlow's numbered light "
                "phases, and shows no yellow. Use the responsive protocol."
            )
        chosen = [p for p in self.programs if is_controlled(p.id, rules) and not p.fixed_because]
        guarded = set() if mode in ("file-plan", "actuated") else set(chosen)
        signals = [
            Signal(p.id, p.links, program_greens(p, rules) if p in guarded else (), ())
            for p in self.programs
        ]
        speed = self.weather.speed
        lanes = [lane._replace(speed=lane.speed * speed) for lane in self.network.lanes]
        layout = assemble_layout(lanes, signals, self.network.upstream, rules)
        if mode != "actuated":
            return layout
        additional, actuated = Element("additional"), ActuatedLayout(*layout)
        additional.extend(program.actuated(rules) for program in chosen)
        actuated.programs = xml_bytes(additional)
        return actuated

    def drawing(self) -> Drawing:
        return Drawing(self.network.shapes, {p.id: self.network.place(p.id) for p in self.programs})

    def describe_demand(self) -> str:
        trips, people = (
            sum(time < self.duration for time in self.demand.departures(vehicles))
            for vehicles in (True, False)
        )
        also = f", and {people:,} people" if people else ""
        return f"{trips:,} trips in {self.duration:,} s{also}"

    def warnings(self) -> list[str]:
        fixed = [
            f"Signal {program.id!r} stays on its own program: {program.fixed_because}."
            for program in self.programs
            if program.fixed_because
        ]
        return self.notes + fixed
