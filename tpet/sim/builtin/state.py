"""The engine's records. A segment is a lane or a lane link; a slot is a place in `vehicles`."""

from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tpet.control.records import NONE, Index
from tpet.sim.jit import Bits
from tpet.sim.journal import JournalEntry
from tpet.sim.simulator import Visit
from tpet.sim.traces import Halt, Mark

TRIP_END = NONE - 1  # in place of a next segment, and above every real one
DEAD_END = NONE
ON_A_LANE = 2**31 - 1  # the entry step of a vehicle that is not on a link
# The slot of a vehicle that is infinitely far ahead. It stands in wherever there is none.
NOBODY = 0
# A link has a bit for each of its first crossings. The last bit stands for the rest, and is set.
LAST_BIT = 63
ROUNDING = 1e-3  # metres: far beyond any error from it
TURN_SPEED = 8.3333
YIELD_DISTANCE = 5.0


@dataclass(slots=True)
class Segment:
    length: float
    speed_limit: float
    contested: Bits  # its crossings with links that are claimed
    first: Index  # slots, front to back
    last: Index
    first_place: Index  # the places of its vehicles
    end_place: Index
    wants: Index  # the `link` of its first vehicle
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
    claimed: bool  # it has users, or it is green and its start lane wants it
    is_link: bool
    is_turn: bool


@dataclass(slots=True)
class Crossing:
    distance: float
    foe_distance: float
    foe_bit: Bits  # its bit in the other link's `contested`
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
    lookout: float  # nor one on a later segment, beyond this distance from it


@dataclass(slots=True)
class Vehicle:
    position: float
    speed: float
    next_speed: float
    length: float
    top_speed: float  # on its segment
    open_road: float  # up to this position, nothing beyond its segment matters
    milestone: float  # where its rear leaves the link behind it, or else its segment's end
    ahead: Index
    kind: Index
    segment_length: float
    free_flow: float  # earned on the segments behind it
    segment: Index  # NONE in a free slot
    next_segment: Index
    link: Index  # the one that it is on or comes to next, or else its lane
    behind: Index  # also chains the free slots
    place: Index  # one more than that of the vehicle ahead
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
class Work:
    """A row of the lists that the passes of one step hand on. Most columns are lists of slots."""

    following: Index
    leader: Index
    gap: float
    standing: Index
    nearing: Index
    looking: Index
    stopping: Index
    crossing: Index
    eventful: Index
    speed_before: float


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
    time: int = 0
    slots: Index = NOBODY + 1  # how many have ever been used
    free_slot: Index = NONE
    awake: Index = 0
    stopped: int = 0
    queued: int = 0  # those of them on the approaches to real junctions
    stopped_at: float = 0.0  # the sum of the steps in which they stopped
    longest_stop: int = 0
    finished: int = 0
    finished_at: float = 0.0  # the sum of their last steps
    free_flow: float = 0.0  # earned by them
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
    work: Sequence[Work]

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
