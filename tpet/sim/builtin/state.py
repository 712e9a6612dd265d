"""The engine's records. A segment is a lane or a lane link; a slot is a place in `vehicles`."""

from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tpet.sim.simulator import Visit

TRIP_END = -1  # in place of a next segment
DEAD_END = -2
ON_A_LANE = 2**31 - 1  # the entry step of a vehicle that is not on a link
TURN_SPEED = 8.3333
YIELD_DISTANCE = 5.0


@dataclass(slots=True)
class Segment:
    length: float
    speed_limit: float
    first: int  # slots, front to back
    last: int
    junction: int  # the real junction that a lane leads to
    light: int  # the rest describe a link
    start_lane: int
    end_lane: int
    first_sibling: int  # the links from the same start lane
    end_sibling: int
    first_crossing: int
    end_crossing: int
    rank: int
    is_link: bool
    is_turn: bool


@dataclass(slots=True)
class Crossing:
    distance: float
    foe_distance: float
    foe_link: int


@dataclass(slots=True)
class Kind:
    length: float
    max_acceleration: float
    max_braking: float
    acceleration: float
    braking: float
    min_gap: float
    max_speed: float
    headway: float
    horizon: float
    free_gap: float  # no leader matters beyond this
    longest: float  # the length of the longest kind


@dataclass(slots=True)
class Vehicle:
    position: float
    speed: float
    next_speed: float
    free_flow: float  # earned on the segments behind it
    segment: int  # NONE in a free slot
    next_segment: int
    ahead: int
    behind: int  # also chains the free slots
    kind: int
    blocker: int
    next_blocker: int
    stopped_since: int
    leg: int  # its segment's place in `paths`
    came_from: int
    joined: int  # the step in which it came onto its segment
    entry_step: int
    inserted: int
    trip: int
    priority: int
    visit: int


@dataclass(slots=True)
class Departure:
    due: int
    trip: int
    kind: int
    priority: int
    first_leg: int
    first_visit: int


@dataclass(slots=True)
class Gate:
    """The line of vehicles that are to enter by one lane."""

    lane: int
    next_departure: int
    end_departure: int
    next_due: int


@dataclass(slots=True)
class Outcome:
    free_flow: float
    entered: int
    finished: int


@dataclass(slots=True)
class Tally:
    time: int
    slots: int  # how many have ever been used
    free_slot: int
    longest_stop: int
    finished: int
    finished_at: float  # the sum of their last steps
    free_flow: float  # earned by them


class World(NamedTuple):
    """A fork copies the first group, shares the second, and leaves the third empty."""

    tally: Sequence[Tally]
    vehicles: Sequence[Vehicle]
    segments: Sequence[Segment]
    gates: Sequence[Gate]
    green: MutableSequence[bool]
    halted: MutableSequence[int]
    active: MutableSequence[int]  # scratch: the slots that change in this step

    crossings: Sequence[Crossing]
    kinds: Sequence[Kind]
    paths: Sequence[int]
    departures: Sequence[Departure]

    outcomes: Sequence[Outcome]
    visits: Sequence[Visit]
