"""The controller's working state, as flat sequences of records.

A pair of fields `first_x` and `end_x` marks a record's slice of another sequence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tpet.control.layout import Thresholds
from tpet.control.vocabulary import JunctionFacts, PhaseFacts

NONE = -1
STOPPED_SPEED = 0.1


@dataclass(slots=True)
class SignalState:
    first_link: int
    end_link: int
    first_phase: int
    end_phase: int
    first_stage: int  # its own plan
    end_stage: int
    longest_change: int
    longest_turn: int  # the longest change plus the longest minimum green
    longest_round: int  # the most that serving every waiting link can take
    horizon: int
    current: int
    stage: int = NONE  # on show: a stage of a change or of the plan
    stage_left: float = 0.0
    end_change: int = NONE
    time_green: int = 0
    lights: int = NONE  # where the lights on show start in `letters`
    oldest_call: int = 0
    worst_red: int = 0
    deciding: bool = False


@dataclass(slots=True)
class PhaseState:
    lights: int
    min_green: int
    max_green: int
    first_change: int  # one change for each phase of the signal
    first_service: int
    end_service: int
    first_movement: int
    end_movement: int
    axis: int
    legal: bool = False
    due: int = 0


@dataclass(slots=True)
class LinkState:
    first_lane: int  # in `lane_lists`
    end_lane: int
    first_exit: int
    end_exit: int
    first_source: int  # the lanes on which a stopped vehicle may be waiting for it
    end_source: int
    share: float
    watched: bool  # some phase makes it green, and some does not
    rescue: int  # the phase that serves it when it has waited too long
    green: bool = False
    changed_at: int = 0
    call: int = 0  # seconds of red since a vehicle first waited; only a green clears it
    waited: int = 0  # seconds of red with a vehicle waiting throughout
    queue: float = 0.0
    pressure: float = 0.0
    efficient_pressure: float = 0.0
    exit_queue: float = 0.0
    exit_green: float = 0.0
    room: float = 0.0
    blocked: float = 0.0


@dataclass(slots=True)
class LaneState:
    length: float
    speed: float
    first_source: int
    end_source: int
    reach: float  # metres of road that its sources cover
    first_link: int  # in `link_lists`: the links that switch it
    end_link: int
    signal: int
    east_west: bool
    first_reading: int = 0
    end_reading: int = 0
    green_share: float = 1.0
    queue: float = 0.0
    vehicles: float = 0.0
    approaching: float = 0.0
    arrival_rate: float = 0.0
    total_wait: float = 0.0
    longest_wait: float = 0.0
    stalled: float = 0.0
    room: float = 0.0
    backed_up: bool = False
    incoming: float = 0.0
    servable: float = 0.0
    servable_soon: float = 0.0
    servable_later: float = 0.0
    left_behind: float = 0.0
    delay_saved: float = 0.0
    flowing: float = 0.0
    flowing_soon: float = 0.0
    flowing_later: float = 0.0


@dataclass(slots=True)
class Source:
    """A lane whose vehicles count toward an approach: the approach itself, or a feeder."""

    lane: int
    offset: float
    share: float


@dataclass(slots=True)
class Service:
    """The part of a lane's movements that a phase lets go."""

    lane: int
    share: float


@dataclass(slots=True)
class Movement:
    link: int
    gives_way: bool


@dataclass(slots=True)
class Change:
    first_stage: int
    end_stage: int
    seconds: int


@dataclass(slots=True)
class StageState:
    lights: int
    seconds: float


@dataclass(slots=True)
class Reading:
    """One vehicle. A lane's readings run from its stop line backwards."""

    distance: float
    speed: float
    wait: float


class Timing(NamedTuple):
    interval: int
    max_red: int
    keep_order: bool


class Guard(NamedTuple):
    timing: Timing
    signals: Sequence[SignalState]
    phases: Sequence[PhaseState]
    links: Sequence[LinkState]
    changes: Sequence[Change]
    stages: Sequence[StageState]
    letters: Sequence[bool]  # every set of lights end to end: whether each link is green
    sources: Sequence[Source]


class Senses(NamedTuple):
    thresholds: Thresholds
    detector_range: float
    lanes: Sequence[LaneState]
    lane_lists: Sequence[int]
    link_lists: Sequence[int]
    services: Sequence[Service]
    movements: Sequence[Movement]
    phase_facts: Sequence[PhaseFacts]
    junction_facts: Sequence[JunctionFacts]
