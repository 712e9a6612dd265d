"""A scenario in SUMO's format."""

import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tpet.control.layout import Layout, Loop
from tpet.errors import InputError
from tpet.scenario.base import Drawing
from tpet.scenario.settings import Conditions, Mode, Rules
from tpet.scenario.streets import Streets
from tpet.scenario.sumo.config import config_bytes
from tpet.scenario.sumo.demand import SAMPLE_PREFIX, SumoDemand
from tpet.scenario.sumo.layout import ActuatedLayout, program_warnings, sumo_layout
from tpet.scenario.sumo.network import SumoNetwork
from tpet.scenario.sumo.programs import AnyProgram
from tpet.scenario.sumo.tools import CONFIG_FILE, DISCARD, run_sumo, write_files
from tpet.scenario.weather import Weather

ACTUATED_FILE = "actuated.add.xml"
# SUMO finds a trip's faults as it departs. So each is tried, and none is left to queue.
REHEARSAL = {
    "scale": "1",
    "eager-insert": "true",
    "max-depart-delay": "1",
    "time-to-teleport": "1",
    "time-to-teleport.remove": "true",
    "no-warnings": "true",
}
DISCARD_ADVICE = (
    " It discards such a vehicle, which then counts only among the incidents. Lower its "
    'departSpeed, or make that "max".'
)
PARTICULARS = re.compile(r"'.*?'|[\d.]+")  # the ids and numbers in a message


def in_users_names(message: str, origins: Mapping[str, str]) -> str:
    """Put the user's own files and ids into one of SUMO's messages."""
    for name, origin in origins.items():
        message = message.replace(name, origin)
    return SAMPLE_PREFIX.sub("", message)


@dataclass(frozen=True, eq=False)
class SumoScenario:
    """It saves its options and files as they were read, and runs them as they were adjusted."""

    name: str
    conditions: Conditions
    begin: float
    duration: int
    seed: int
    weather: Weather
    fingerprint: str
    options: dict[str, str]
    adjusted_options: dict[str, str]
    packed_files: dict[str, bytes]
    adjusted_files: dict[str, bytes]  # packed too, and only those that differ
    origins: dict[str, str]  # the path that each file was read from
    network: SumoNetwork
    programs: list[AnyProgram]
    loops: tuple[Loop, ...]
    demand: SumoDemand
    type_mixes: frozenset[str]  # the ids of its distributions of vehicle types
    notes: list[str]

    @property
    def backends(self) -> tuple[str, ...]:
        return ("sumo",)

    def save(self, folder: Path) -> Path:
        config = config_bytes(self.options | {"seed": _signed(self.seed)})
        write_files(_unpacked(self.packed_files) | {CONFIG_FILE: config}, folder)
        return folder / CONFIG_FILE

    def episode_files(self, layout: Layout | None, sample: int | None) -> dict[str, bytes]:
        files = _unpacked(self.packed_files | self.adjusted_files)
        options = self.adjusted_options | {"seed": _signed(self.seed)}
        if sample is not None:
            random = np.random.default_rng([self.seed % 2**32, sample])
            files |= self.demand.sample(random, self.duration)
            options["seed"] = str(random.integers(2**31))
        if isinstance(layout, ActuatedLayout):
            files[ACTUATED_FILE], options = layout.programs, _with_programs(options)
        return files | {CONFIG_FILE: config_bytes(options)}

    def detector_warnings(self, layout: Layout) -> list[str]:
        """Return what SUMO says of the detectors, if it is to run actuated programs of ours."""
        if not isinstance(layout, ActuatedLayout) or b'type="actuated"' not in layout.programs:
            return []
        options = _with_programs(self.adjusted_options) | {"end": str(self.begin)}
        options |= {"route-files": "", "no-warnings": "false", "aggregate-warnings": "-1"}
        warnings = run_sumo(self.episode_files(layout, None), config_bytes(options))
        return [each for each in dict.fromkeys(warnings) if "actuated tlLogic" in each]

    def rehearse(self) -> list[str]:
        trips, seconds = self.demand.every_trip(self.duration)
        files = self.episode_files(None, None) | trips
        options = self.adjusted_options | REHEARSAL | {"end": str(self.begin + seconds)}
        try:
            errors = run_sumo(files, config_bytes(options))
        except InputError as error:
            cause = in_users_names(str(error), self.origins)
            raise InputError(f"{self.name}: SUMO would stop during an episode: {cause}") from None
        return list(self.explain(errors).values())

    def explain(self, errors: Iterable[str]) -> dict[str, str]:
        """Of the errors that SUMO went on after, word the first of each kind for the user."""
        found: dict[str, str] = {}
        for error in errors:
            advice = DISCARD_ADVICE if DISCARD.match(error) else ""
            text = f"SUMO reports: {in_users_names(error, self.origins)}{advice}"
            found.setdefault(advice or PARTICULARS.sub("", error), text)
        return found

    def layout(self, rules: Rules, mode: Mode = "guarded") -> Layout:
        return sumo_layout(self, rules, mode)

    def drawing(self) -> Drawing:
        return Drawing(self.network.shapes, {p.id: self.network.place(p.id) for p in self.programs})

    def streets(self) -> Streets:
        return self.network.streets({program.id: program.main_links for program in self.programs})

    def describe_demand(self) -> str:
        return self.demand.describe(self.duration)

    def warnings(self) -> list[str]:
        return self.notes + program_warnings(self.programs)


def _with_programs(options: dict[str, str]) -> dict[str, str]:
    earlier = options.get("additional-files")
    return options | {"additional-files": ",".join(filter(None, [earlier, ACTUATED_FILE]))}


def _unpacked(files: dict[str, bytes]) -> dict[str, bytes]:
    return {name: zlib.decompress(packed) for name, packed in files.items()}


def _signed(seed: int) -> str:
    """SUMO reads a seed as a signed 32-bit number."""
    return str((seed + 2**31) % 2**32 - 2**31)
