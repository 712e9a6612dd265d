"""The shape of CityFlow's roadnet, flow and config files."""

from typing import Annotated, Literal, NotRequired

from pydantic import BeforeValidator, FailFast, Field, StrictBool
from typing_extensions import TypedDict

MAX_LANES = 32
MAX_PHASES = 256
MAX_POINTS = 10_000

# Bounds keep the kernel's arithmetic finite; they are far outside anything on a real road.
Coordinate = Annotated[float, Field(ge=-1e9, le=1e9, allow_inf_nan=False, strict=True)]
Positive = Annotated[float, Field(ge=1e-3, le=1e4, allow_inf_nan=False, strict=True)]
NonNegative = Annotated[float, Field(ge=0, le=1e4, allow_inf_nan=False, strict=True)]
Seconds = Annotated[float, Field(ge=-1e9, le=1e18, allow_inf_nan=False, strict=True)]
Index = Annotated[int, Field(ge=0)]  # not strict, so that 5.0 is 5


class Point(TypedDict):
    x: Coordinate
    y: Coordinate


class LaneEntry(TypedDict):
    width: NonNegative
    maxSpeed: Positive


class RoadEntry(TypedDict):
    id: str
    startIntersection: str
    endIntersection: str
    points: Annotated[list[Point], Field(min_length=2, max_length=MAX_POINTS)]
    lanes: Annotated[list[LaneEntry], Field(min_length=1, max_length=MAX_LANES)]


class LaneLinkEntry(TypedDict):
    startLaneIndex: Index
    endLaneIndex: Index
    points: NotRequired[Annotated[list[Point], Field(max_length=MAX_POINTS)]]


class RoadLinkEntry(TypedDict):
    type: Literal["go_straight", "turn_left", "turn_right"]
    startRoad: str
    endRoad: str
    laneLinks: list[LaneLinkEntry]


class LightPhaseEntry(TypedDict):
    time: Annotated[float, Field(ge=0, le=1e9, allow_inf_nan=False, strict=True)]
    availableRoadLinks: list[Index]


class TrafficLightEntry(TypedDict):
    lightphases: Annotated[list[LightPhaseEntry], Field(max_length=MAX_PHASES)]


class IntersectionEntry(TypedDict):
    id: str
    point: Point
    virtual: StrictBool
    width: NonNegative
    roads: NotRequired[list[str]]
    roadLinks: list[RoadLinkEntry]
    trafficLight: TrafficLightEntry


def _blank_if_virtual(entry: object) -> object:
    """A map edge has no junction, whatever its entry says about one."""
    if isinstance(entry, dict) and entry.get("virtual"):
        blank = {"width": 0, "roads": [], "roadLinks": [], "trafficLight": {"lightphases": []}}
        return entry | blank
    return entry


class Roadnet(TypedDict):
    roads: Annotated[list[RoadEntry], Field(min_length=1), FailFast()]
    intersections: Annotated[
        list[Annotated[IntersectionEntry, BeforeValidator(_blank_if_virtual)]], FailFast()
    ]


class VehicleEntry(TypedDict):
    length: Positive
    maxPosAcc: Positive
    maxNegAcc: Positive
    usualPosAcc: Positive
    usualNegAcc: Positive
    minGap: NonNegative
    maxSpeed: Positive
    headwayTime: NonNegative


class FlowEntry(TypedDict):
    vehicle: VehicleEntry
    route: list[str]
    interval: Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)]
    startTime: NotRequired[Seconds]
    endTime: NotRequired[Seconds]


class ConfigFile(TypedDict):
    roadnetFile: str
    flowFile: str
    dir: NotRequired[str]
    seed: NotRequired[Annotated[int, Field(ge=-(2**31), lt=2**32)]]
    interval: NotRequired[float]
    laneChange: NotRequired[bool]
    saveReplay: NotRequired[bool]
