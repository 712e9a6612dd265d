"""The controller's working state, as flat sequences of records.

A pair of fields `first_x` and `end_x` marks a record's slice of another sequence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from tpet.control.layout import Thresholds
from tpet.control.vocabulary import JunctionFacts, PhaseFacts

# A place in another sequence. Compiled code stores it unsigned, which makes look-ups cheaper.
Index = Annotated[int, "index"]
NONE = 2**31 - 1
STOPPED_SPEED = 0.1
LIKELY = 0.5  # the share from which a reading is taken for a vehicle


@dataclass(slots=True)
class SignalState:
    first_link: Index
    end_link: Index
    first_phase: Index
    end_phase: Index
    first_stage: Index  # its own plan
    end_stage: Index
    first_timer: Index
    end_timer: Index
    first_lane: Index  # in `lane_lists`: the approaches whose lights it switches
    end_lane: Index
    longest_change: int
    longest_round: int  # the most that serving every waiting link can take
    longest_detour: int  # the same after any one change, if the rest go in order
    max_red: int
    in_order: bool  # waiting links are served in the order of the phases, not oldest first
    skips: bool  # the guard's own changes pass over the phases that nobody has called
    in_sequence: bool  # and no change passes over one that somebody has
    horizon: int
    current: Index
    min_green: int  # of the green on show, given the change that led to it
    skips_opening: bool  # it may leave its first green at the first decision
    stage: Index = NONE  # on show: a stage of a change or of the plan
    stage_left: float = 0.0
    end_change: Index = NONE
    change: Index = NONE  # the latest
    uncleared: int = 0  # seconds for which the old green's vehicles may still be in the way
    paused: int = 0  # seconds that the change has waited for them
    time_green: int = 0
    lights: Index = NONE  # where the lights on show start in `letters`
    oldest_call: int = 0
    worst_red: int = 0
    deciding: bool = False
    next_up: Index = NONE  # at a decision in sequence: the phase that the guard would change to


@dataclass(slots=True)
class PhaseState:
    lights: Index
    max_green: int
    entry: int  # the longest change that leads to it
    turn: int  # the longest that a change to it and its minimum green take
    first_change: Index  # one change for each phase of the signal
    first_service: Index  # one for each switched approach of the signal
    end_service: Index
    first_going: Index  # the same again, but only those with a share
    end_going: Index
    first_movement: Index
    end_movement: Index
    axis: int
    following: Index  # the next phase in order
    onward: Index  # the change that leads there
    timers: int  # on a single ring, the phase's own bit
    leading: int  # those of its timers that should not start without a call
    legal: bool = False
    due: int = 0


@dataclass(slots=True)
class LinkState:
    first_lane: Index  # in `lane_lists`
    end_lane: Index
    first_exit: Index
    end_exit: Index
    first_source: Index  # the lanes on which a stopped vehicle may be waiting for it
    end_source: Index
    end_inside: Index  # after them come the lanes on which it waits for a gap
    share: float
    watched: bool  # some phase makes it green, and some does not
    needs: int  # the right of way that ends a wait: the most that any phase gives it
    rescue: Index  # the phase that serves it when it has waited too long
    is_crossing: bool
    callers: int = 0  # the timers that it calls, or on a single ring the phases
    openers: int = 0  # the timers in which it is green, if only to give way
    held_by: int = 0  # the timers that must end before it is served
    green: bool = False
    yielding: bool = False  # it gives way now, and has priority in some other phase
    changed_at: int = 0
    call: int = 0  # seconds since a vehicle first waited, until it has had its chance
    waited: int = 0  # seconds of red with a vehicle waiting throughout
    queue: float = 0.0
    pressure: float = 0.0
    efficient_pressure: float = 0.0
    exit_queue: float = 0.0
    exit_green: float = 0.0
    room: float = 0.0
    blocked: float = 0.0
    backed_up: float = 0.0  # the share of its exits


@dataclass(slots=True)
class LaneState:
    length: float
    speed: float
    first_source: Index
    end_source: Index
    reach: float  # metres of road that its sources cover
    first_link: Index  # in `link_lists`: the links that switch it
    end_link: Index
    signal: Index
    east_west: bool
    is_shared: bool  # another signal has links from it too
    was_empty: bool = False  # at the last decision, and it has no feeders
    backed_up: bool = False
    first_reading: Index = 0
    end_reading: Index = 0
    vehicles: float = 0.0
    green_share: float = 1.0
    queue: float = 0.0
    approaching: float = 0.0
    arrival_rate: float = 0.0
    total_wait: float = 0.0
    longest_wait: float = 0.0
    stalled: float = 0.0
    room: float = 0.0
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

    lane: Index
    offset: float
    share: float


@dataclass(slots=True)
class Service:
    """The part of a lane's movements that a phase lets go."""

    lane: Index
    share: float


@dataclass(slots=True)
class Movement:
    link: Index
    gives_way: bool


@dataclass(slots=True)
class Change:
    first_stage: Index
    end_stage: Index
    seconds: int
    hold: int  # the least time that the new green lasts
    allowed: bool
    passed: int  # the timers that it passes over, or on a single ring the phases
    kept: int  # the timers that run on through it
    crosses_barrier: bool
    settling: int  # on a dual ring, how long the new green shows before either ring may change
    first_source: Index  # the lanes that its pause waits for: those of the turns,
    end_turning: Index
    end_source: Index  # and then the others


@dataclass(slots=True)
class TimerState:
    min_green: int
    max_green: int
    walk: int
    recall: bool
    link: Index  # the one that its recall calls, if it has a link of its own
    least: int  # this green's minimum
    served: bool  # since the barrier was last crossed
    age: int = 0  # seconds of green so far; negative on the way to it
    call: int = 0


@dataclass(slots=True)
class StageState:
    lights: Index
    seconds: float  # 0 for a pause


@dataclass(slots=True)
class Reading:
    """One vehicle. A lane's readings run from its stop line backwards."""

    distance: float
    speed: float
    wait: float
    kind: int = 0  # its place among the classes of vehicle
    share: float = 1.0  # below 1 if it is only likely to be there


class Guard(NamedTuple):
    interval: int
    signals: Sequence[SignalState]
    phases: Sequence[PhaseState]
    links: Sequence[LinkState]
    changes: Sequence[Change]
    stages: Sequence[StageState]
    letters: Sequence[int]  # every set of lights end to end: each link's right of way
    sources: Sequence[Source]
    timers: Sequence[TimerState]


class Needs(NamedTuple):
    """The parts of the work on the facts that are done. The others' facts are out of date."""

    everywhere: bool = True  # also at the signals that are not deciding, and between signals
    empty_lanes: bool = True  # their lights, and every lane's flow, which outlasts its vehicles
    crossings: bool = True
    links: bool = True
    pressures: bool = True
    reds: bool = True
    junctions: bool = True


class Senses(NamedTuple):
    thresholds: Thresholds
    detector_range: float
    lanes: Sequence[LaneState]
    lane_lists: Sequence[Index]
    link_lists: Sequence[Index]
    services: Sequence[Service]
    movements: Sequence[Movement]
    phase_facts: Sequence[PhaseFacts]
    junction_facts: Sequence[JunctionFacts]
    needs: Needs = Needs()
