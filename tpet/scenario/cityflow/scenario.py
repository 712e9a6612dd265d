"""A scenario in CityFlow's format."""

import hashlib
import json
import zlib
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tpet.control.layout import Lane, Layout, Link, Signal, Stage, Thresholds
from tpet.errors import InputError
from tpet.files import parse_json, validate, without_collecting
from tpet.patience import telling_progress
from tpet.scenario.base import Drawing
from tpet.scenario.cityflow import suspects
from tpet.scenario.cityflow.demand import Demand, VehicleKind, build_demand
from tpet.scenario.cityflow.flow_file import FlowFile
from tpet.scenario.cityflow.network import Junction, Network, RoadLink, build_network
from tpet.scenario.cityflow.phases import junction_plan, lights_text, paper_signal
from tpet.scenario.cityflow.schema import Roadnet
from tpet.scenario.layouts import Upstream, assemble_layout, is_controlled
from tpet.scenario.plans.plan import PlanCycle
from tpet.scenario.plans.signals import about_signal, controlled
from tpet.scenario.settings import DEFAULT_DURATION, Conditions, Mode, Rules
from tpet.scenario.streets import SignalMovement, Streets, direction_of
from tpet.scenario.weather import Weather, weather_named


class SourceFile(NamedTuple):
    origin: str
    content: bytes
    trusted: Any = None  # what a generator wrote it from, which saves parsing it again


@dataclass(frozen=True, eq=False)
class CityFlowScenario:
    name: str
    network: Network
    demand: Demand
    conditions: Conditions
    fingerprint: str
    packed_files: dict[str, bytes]
    notes: tuple[str, ...] = ()  # about its config file

    @property
    def duration(self) -> int:
        return self.demand.duration

    @property
    def lane_change(self) -> bool:
        return bool(self.conditions.lane_change)

    @property
    def backends(self) -> tuple[str, ...]:
        return "builtin", "cityflow"

    def file(self, name: str) -> bytes:
        return zlib.decompress(self.packed_files[name])

    def save(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        for name in self.packed_files:
            (folder / name).write_bytes(self.file(name))
        config = {
            "roadnetFile": "roadnet.json",
            "flowFile": "flow.json",
            "seed": self.demand.seed,
            "laneChange": self.lane_change,
        }
        (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
        return folder / "config.json"

    def layout(self, rules: Rules, mode: Mode = "guarded") -> Layout:
        if mode == "actuated":
            raise InputError("Actuated control is SUMO's own, so it needs a SUMO scenario.")
        network = self.network
        lanes = [Lane(lane.id, lane.length, lane.speed) for lane in network.lanes]
        known: dict[PlanCycle, Signal] = {}
        signals = [
            self._signal(network.junctions[n], rules, mode, known) for n in network.signals()
        ]
        for signal in signals:
            if mode != "file-plan" and signal.id in rules.only and not signal.greens:
                raise InputError(f"Signal {signal.id!r} has only one real green to choose from.")
        driving = Thresholds(saturation_headway=self.demand.saturation_headway)
        return assemble_layout(lanes, signals, self._upstream(), rules, mode, driving=driving)

    def _signal(
        self, junction: Junction, rules: Rules, mode: Mode, known: dict[PlanCycle, Signal]
    ) -> Signal:
        """`known` keeps what was worked out for each plan, since a grid repeats a few."""
        links = tuple(self._link(link, junction) for link in junction.road_links)
        stages = tuple(Stage(lights_text(junction, p.links), p.seconds) for p in junction.phases)
        signal = Signal(junction.id, links, greens=(), plan=stages)
        if mode == "file-plan" or not is_controlled(junction.id, rules):
            return signal
        if rules.protocol == "paper":
            return paper_signal(signal, junction, rules, mode == "every-green")
        plan = junction_plan(junction)
        if len(plan.places()) < 2:
            return signal
        with about_signal(junction.id):
            if junction.id in rules.signals:
                return controlled(signal, plan, rules)
            if plan not in known:
                known[plan] = controlled(signal, plan, rules)
        return known[plan]._replace(id=junction.id, links=links, plan=stages)

    def _link(self, link: RoadLink, junction: Junction) -> Link:
        lanes = sorted({self.network.lane_links[n].start for n in link.lane_links})
        east, north = self.network.roads[link.start].heading
        exits = tuple(self.network.roads[link.end].lanes)
        foes = tuple(n for n, other in enumerate(junction.road_links) if link.yields_to(other))
        return Link(tuple(lanes), exits, link.turn, abs(east) >= abs(north), yields_to=foes)

    def _upstream(self) -> Upstream:
        network, signals = self.network, set(self.network.signals())
        upstream = defaultdict(list)
        for link in network.lane_links:
            before, after = (network.roads[network.lanes[n].road] for n in (link.start, link.end))
            turns_back = before.start == after.end
            if link.junction not in signals and not turns_back:
                upstream[link.end].append((link.start, link.length))
        return upstream

    def drawing(self) -> Drawing:
        signals = (self.network.junctions[n] for n in self.network.signals())
        return Drawing(
            [lane.shape for lane in self.network.lanes], {j.id: j.point for j in signals}
        )

    def streets(self) -> Streets:
        network = self.network
        movements = []
        for junction in map(network.junctions.__getitem__, network.signals()):
            ways = defaultdict(list)
            for number, link in enumerate(junction.road_links):
                ways[link.start, link.end].append(number)
            for (start, end), links in ways.items():
                before, after = network.roads[start], network.roads[end]
                link = junction.road_links[links[0]]
                lanes = {network.lane_links[n].start for n in link.lane_links}
                movement = SignalMovement(
                    junction.id,
                    approach=before.id,
                    to=after.id,
                    turn="u-turn" if before.start == after.end else link.turn,
                    direction=direction_of([(0.0, 0.0), before.heading]),
                    links=tuple(links),
                    lanes=tuple(sorted(lanes)),
                    exit_lane=after.lanes[0],
                )
                movements.append(movement)
        return Streets({r.id: network.lanes[r.lanes[0]].length for r in network.roads}, movements)

    def describe_demand(self) -> str:
        demand = self.demand
        trips = demand.trips[demand.is_valid()]
        last = trips["depart"][-1]
        routes, kinds = (len(np.unique(trips[column])) for column in ("route", "kind"))
        return (
            f"{len(trips):,} trips in {demand.duration:,} s, the last at {last:,} s, on "
            f"{routes:,} routes, with {kinds} vehicle type(s)"
        )

    def rehearse(self) -> list[str]:
        """Loading has checked every route."""
        return []

    def warnings(self) -> list[str]:
        network = self.network
        return [
            *self.notes,
            *suspects.in_demand(self.demand, network),
            *suspects.in_network(network),
        ]


def _read_network(file: SourceFile) -> Network:
    data = parse_json(file.content, file.origin)
    if isinstance(data, list):
        raise InputError(f"{file.origin}: a list, as in a flow file. Are the files swapped?")
    return build_network(validate(Roadnet, data, file.origin), file.origin)


def _scaled(value: float, factor: float) -> float:
    """CityFlow misreads the last bit of some long numbers, so a product is kept short."""
    return value if factor == 1 else round(value * factor, 9)


def _in_weather(kind: VehicleKind, weather: Weather) -> VehicleKind:
    return kind._replace(
        max_speed=_scaled(kind.max_speed, weather.speed),
        max_acceleration=_scaled(kind.max_acceleration, weather.acceleration),
        acceleration=_scaled(kind.acceleration, weather.acceleration),
        max_braking=_scaled(kind.max_braking, weather.braking),
        braking=_scaled(kind.braking, weather.braking),
        min_gap=_scaled(kind.min_gap, weather.gaps),
        headway=_scaled(kind.headway, weather.gaps),
    )


@without_collecting()
def read_cityflow(
    name: str, roadnet: SourceFile, flow: SourceFile, conditions: Conditions
) -> CityFlowScenario:
    weather = weather_named(conditions.weather)
    network, file = _read_network(roadnet), FlowFile(flow.content, flow.origin)
    network.lanes = [
        lane._replace(speed=_scaled(lane.speed, weather.speed)) for lane in network.lanes
    ]
    duration = conditions.duration or DEFAULT_DURATION
    seed = conditions.traffic_seed or 0
    flows = file if flow.trusted is None else flow.trusted
    with telling_progress(file.progress):
        demand = build_demand(flows, network, seed=seed, duration=duration, origin=flow.origin)
    if not demand.is_valid().any():
        reasons = " ".join(suspects.in_demand(demand, network)) or "It has no entries."
        raise InputError(f"{flow.origin}: no trip to simulate in {duration:,} s. {reasons}")
    demand = replace(demand, kinds=[_in_weather(kind, weather) for kind in demand.kinds])
    files = {"roadnet.json": roadnet.content, "flow.json": flow.content}
    digest = hashlib.sha256(roadnet.content)
    digest.update(flow.content)
    packed = {file: zlib.compress(content, 1) for file, content in files.items()}
    conditions = replace(conditions, duration=duration)
    return CityFlowScenario(name, network, demand, conditions, digest.hexdigest(), packed)
