"""The engine's records. A segment is a lane or a lane link; a slot is a place in `vehicles`."""

from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tpet.control.records import NONE, Index
from tpet.sim.journal import JournalEntry
from tpet.sim.simulator import Visit
from tpet.sim.traces import Halt, Mark

TRIP_END = NONE - 1  # in place of a next segment, and above every real one
DEAD_END = NONE
ON_A_LANE = 2**31 - 1  # the entry step of a vehicle that is not on a link
TURN_SPEED = 8.3333
YIELD_DISTANCE = 5.0


@dataclass(slots=True)
class Segment:
    length: float
    speed_limit: float
    first: Index  # slots, front to back
    last: Index
    junction: Index  # the real junction that a lane leads to
    light: Index  # the rest describe a link
    start_lane: Index
    end_lane: Index
    first_sibling: Index  # the links from the same start lane
    end_sibling: Index
    first_crossing: Index
    end_crossing: Index
    rank: int
    users: int  # vehicles with any part on it
    wanted: bool  # by the first vehicle on its start lane
    is_link: bool
    is_turn: bool


@dataclass(slots=True)
class Crossing:
    distance: float
    foe_distance: float
    foe_link: Index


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
    length: float
    top_speed: float  # on its segment
    segment_length: float
    milestone: float  # where its rear leaves the link behind it, or else its segment's end
    free_flow: float  # earned on the segments behind it
    segment: Index  # NONE in a free slot
    next_segment: Index
    ahead: Index
    behind: Index  # also chains the free slots
    kind: Index
    blocker: Index
    next_blocker: Index
    stopped_since: int
    leg: Index  # its segment's place in `paths`
    came_from: Index
    joined: int  # the step in which it came onto its segment
    entry_step: int
    inserted: int
    trip: int
    priority: int
    visit: Index
    awake: bool
    on_link: bool
    trailing: bool  # its rear may still be on the link that it came from


@dataclass(slots=True)
class Departure:
    due: int
    trip: int
    kind: Index
    priority: int
    first_leg: Index
    first_visit: Index


@dataclass(slots=True)
class Gate:
    """The line of vehicles that are to enter by one lane."""

    lane: Index
    next_departure: Index
    end_departure: Index
    next_due: int


@dataclass(slots=True)
class Outcome:
    free_flow: float
    entered: int
    finished: int


@dataclass(slots=True)
class Tally:
    time: int
    slots: Index  # how many have ever been used
    free_slot: Index
    awake: Index
    longest_stop: int
    finished: int
    finished_at: float  # the sum of their last steps
    free_flow: float  # earned by them
    entries: Index = 0  # in the journal
    halts: Index = 0  # that have ended
    marks: Index = 0


class World(NamedTuple):
    """A fork copies the first group, shares the second, and leaves the third empty."""

    tally: Sequence[Tally]
    vehicles: Sequence[Vehicle]
    segments: Sequence[Segment]
    gates: Sequence[Gate]
    green: MutableSequence[bool]
    halted: MutableSequence[int]
    awake: MutableSequence[Index]  # the slots that may move; a standing queue sleeps

    crossings: Sequence[Crossing]
    kinds: Sequence[Kind]
    paths: Sequence[Index]
    departures: Sequence[Departure]

    outcomes: Sequence[Outcome]
    visits: Sequence[Visit]
    marks: Sequence[Mark]  # these two are empty unless the trips are traced
    halts: Sequence[Halt]
    journal: Sequence[JournalEntry]  # empty unless the episode is audited
    noted: MutableSequence[int]  # the last state that it gave each link and lane
