"""Generate grids, arterials and single junctions as CityFlow files."""

import random
from functools import cache
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tpet.files import read_toml, validate
from tpet.resources import DATASETS
from tpet.scenario.cityflow.demand import MAX_ROAD_VISITS
from tpet.scenario.settings import MAX_DURATION, MAX_TRIPS, GenerateSettings

Node = tuple[int, int]
Side = Literal["west", "south", "east", "north"]
Share = Annotated[float, Field(ge=0, le=0.45)]

# The way that traffic from each side heads. Each is a left turn from the one before.
HEADINGS: dict[Side, Node] = {"west": (1, 0), "south": (0, 1), "east": (-1, 0), "north": (0, -1)}
TURNS = {"turn_left": 1, "go_straight": 0, "turn_right": -1}  # also the lanes, inner first
WAYS = list(HEADINGS.values())
JUNCTION_WIDTH = 15
LANE_WIDTH = 4
USUAL = GenerateSettings()


class GridSpec(BaseModel):
    """A grid of four-way signals. Each road has a left, a straight and a right lane."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    about: str = ""
    rows: Annotated[int, Field(ge=1, le=100)] = USUAL.rows
    columns: Annotated[int, Field(ge=1, le=100)] = USUAL.columns
    spacing: Annotated[float, Field(ge=50, le=5000)] = USUAL.spacing
    speed: Annotated[float, Field(ge=1, le=50)] = 11.111
    rates: dict[Side, Annotated[float, Field(ge=0)]] = dict.fromkeys(HEADINGS, float(USUAL.rate))
    left_share: Share = 0.15
    right_share: Share = 0.15
    duration: Annotated[int, Field(ge=1, le=MAX_DURATION)] = USUAL.duration
    seed: int = USUAL.seed

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        trips = visits = 0.0
        for side, rate in self.rates.items():
            gates, across = (self.rows, self.columns)[:: 1 if HEADINGS[side][0] else -1]
            from_side = rate * gates * self.duration / 3600
            trips, visits = trips + from_side, visits + from_side * (across + 1)
        if trips > MAX_TRIPS:
            raise ValueError(f"these rates give more than the limit of {MAX_TRIPS:,} trips")
        if visits > MAX_ROAD_VISITS:
            raise ValueError(f"these trips drive over the limit of {MAX_ROAD_VISITS:,} roads")
        return self

    def has_signal(self, node: Node) -> bool:
        return 1 <= node[0] <= self.columns and 1 <= node[1] <= self.rows


@cache
def generated_specs() -> dict[str, GridSpec]:
    path = DATASETS / "generated.toml"
    return validate(dict[str, GridSpec], read_toml(path), path)


def _beyond(node: Node, way: int, steps: int = 1) -> Node:
    return node[0] + steps * WAYS[way % 4][0], node[1] + steps * WAYS[way % 4][1]


def _node_id(node: Node) -> str:
    return f"intersection_{node[0]}_{node[1]}"


def _road_id(start: Node, way: int) -> str:
    return f"road_{start[0]}_{start[1]}_{way % 4}"


def _roads(spec: GridSpec) -> list[tuple[Node, int]]:
    nodes = product(range(spec.columns + 2), range(spec.rows + 2))
    return [
        (node, way)
        for node, way in product(nodes, range(4))
        if spec.has_signal(node) or spec.has_signal(_beyond(node, way))
    ]


def _signal(node: Node) -> dict[str, Any]:
    movements = list(product(range(4), TURNS))
    links = [
        {
            "type": turn,
            "startRoad": _road_id(_beyond(node, way, -1), way),
            "endRoad": _road_id(node, way + TURNS[turn]),
            "laneLinks": [
                {"startLaneIndex": list(TURNS).index(turn), "endLaneIndex": lane}
                for lane in range(len(TURNS))
            ],
        }
        for way, turn in movements
    ]
    rights = [movements.index((way, "turn_right")) for way in range(4)]
    phases = [{"time": 5, "availableRoadLinks": rights}]
    for turn, way in product(("go_straight", "turn_left"), (0, 1)):
        pair = [movements.index((way, turn)), movements.index((way + 2, turn))]
        phases.append({"time": 30, "availableRoadLinks": sorted(rights + pair)})
    return {"width": JUNCTION_WIDTH, "roadLinks": links, "trafficLight": {"lightphases": phases}}


def generate_roadnet(spec: GridSpec) -> dict[str, Any]:
    def point(node: Node) -> dict[str, float]:
        return {"x": node[0] * spec.spacing, "y": node[1] * spec.spacing}

    roads = []
    touching: dict[Node, list[str]] = {}
    for start, way in _roads(spec):
        end, name = _beyond(start, way), _road_id(start, way)
        road = {
            "id": name,
            "startIntersection": _node_id(start),
            "endIntersection": _node_id(end),
            "points": [point(start), point(end)],
            "lanes": [{"width": LANE_WIDTH, "maxSpeed": spec.speed} for _ in TURNS],
        }
        roads.append(road)
        for node in start, end:
            touching.setdefault(node, []).append(name)
    intersections = [
        {"id": _node_id(node), "point": point(node), "roads": names}
        | {"virtual": not spec.has_signal(node)}
        | (_signal(node) if spec.has_signal(node) else {})
        for node, names in sorted(touching.items())
    ]
    return {"intersections": intersections, "roads": roads}


def _roads_ahead(spec: GridSpec) -> dict[str, list[str]]:
    """Return, for each road that ends at a signal, the road that leaves there in each way."""
    return {
        _road_id(start, way): [_road_id(_beyond(start, way), onward) for onward in range(4)]
        for start, way in _roads(spec)
        if spec.has_signal(_beyond(start, way))
    }


def _wander(
    spec: GridSpec, ahead: dict[str, list[str]], road: str, way: int, chance: random.Random
) -> list[str]:
    """Return a route from the edge of the map that turns at random but never doubles back."""
    route, turned, left, right = [road], 0, spec.left_share, 1 - spec.right_share
    while onward := ahead.get(road):
        draw = chance.random()
        if draw < left and turned < 1:
            turned += 1
        elif draw > right and turned > -1:
            turned -= 1
        road = onward[(way + turned) % 4]
        route.append(road)
    return route


def generate_flow(spec: GridSpec) -> list[dict[str, Any]]:
    """Return one flow entry for each trip, with Poisson arrivals on every road into the map."""
    vehicle = {
        "length": 5.0,
        "width": 2.0,
        "maxPosAcc": 2.0,
        "maxNegAcc": 4.5,
        "usualPosAcc": 2.0,
        "usualNegAcc": 4.5,
        "minGap": 2.5,
        "maxSpeed": spec.speed,
        "headwayTime": 2.0,
    }
    chance, ahead, trips = random.Random(spec.seed), _roads_ahead(spec), []
    for start, way in _roads(spec):
        rate, time = spec.rates.get(list(HEADINGS)[way], 0) / 3600, 0.0
        if rate > 0 and not spec.has_signal(start):
            while (time := time + chance.expovariate(rate)) < spec.duration:
                trips.append((int(time), _wander(spec, ahead, _road_id(start, way), way, chance)))
    return [
        {"vehicle": vehicle, "route": route, "interval": 1.0, "startTime": time, "endTime": time}
        for time, route in sorted(trips)
    ]
