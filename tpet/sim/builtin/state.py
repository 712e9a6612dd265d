"""The engine's records. A segment is a lane or a lane link; a slot is a place in `vehicles`."""

from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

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

# The rows of `lists`.
BUSY, FOLLOWING, STANDING, NEARING, ENDING_LANE, ENDING_LINK = range(6)
STOPPING, CROSSING, NOTABLE, FREE, LISTS = range(6, 11)


@dataclass(slots=True)
class Segment:
    length: float
    first: Index  # slots, front to back
    last: Index
    first_sibling: Index  # the links from the same start lane, or else the lane alone
    end_sibling: Index
    wants: Index  # the `link` of its first vehicle
    light: Index  # from here to `claimed`, they describe a link
    start_lane: Index
    end_lane: Index
    first_crossing: Index
    end_crossing: Index
    contested: Bits  # its crossings with links that are claimed
    last_crossing: float  # its distance
    rank: int
    users: int  # vehicles with any part on it
    is_turn: bool
    claimed: bool  # it has users, or it is green and its start lane wants it
    is_link: bool
    junction: Index  # the real junction that a lane leads to
    speed_limit: float
    first_place: Index  # the places of its vehicles
    end_place: Index
    first_watcher: Index
    end_watcher: Index
    first_held: Index  # of the vehicles that wait for room on it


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
    usual_a: float  # the model's `a` for each kind of braking, and a half over it
    usual_scale: float
    hard_a: float
    hard_scale: float
    horizon: float
    free_gap: float  # no leader matters beyond this
    lookout: float  # nor one on a later segment, beyond this distance from it
    brakes_two_ways: bool  # its usual braking is not its hardest
    room_to_start: float = 0.0


@dataclass(slots=True)
class Vehicle:
    """It fills three cache lines, with the fields that are most used in the first."""

    position: float
    speed: float
    coasts_to: float  # the position up to which it keeps its speed
    length: float
    next_speed: float  # once it has moved, the speed that it had before
    ahead: Index
    kind: Index
    inserted: int
    came_from: Index
    stopped_since: int
    awake: bool
    on_link: bool
    trailing: bool  # its rear may still be on the link that it came from
    top_speed: float  # on its segment
    open_road: float  # up to this position, nothing beyond its segment matters
    milestone: float  # where its rear leaves the link behind it, or else its segment's end
    segment_length: float
    gap: float
    leader: Index
    segment: Index  # NONE in a free slot
    next_segment: Index
    link: Index  # the one that it is on or comes to next, or else its lane
    leg: Index  # its segment's place in `paths`
    place: Index  # one more than that of the vehicle ahead
    free_flow: float  # earned on the segments behind it
    behind: Index  # also chains the free slots
    blocker: Index
    blocked_at: int  # the step in which it gave way to that
    next_blocker: Index
    held_by: Index  # the lane on which it waits for room
    next_held: Index
    joined: int  # the step in which it came onto its segment
    entry_step: int
    trip: int
    priority: int
    visit: Index
    padding: float


@dataclass(slots=True)
class Watch:
    """There is one for each of the guard's links, and one to spare."""

    signal: Index
    listed: bool
    listing: Index  # this column is the list of the links that may keep someone waiting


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
    watched: Index = 0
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
    watches: Sequence[Watch]
    shown: MutableSequence[Index]  # the `lights` of each signal
    lists: Any  # a row for each list of slots that the passes of one step hand on

    crossings: Sequence[Crossing]
    kinds: Sequence[Kind]
    watchers: Sequence[Index]  # the guard's links, by the lanes on which one may wait for them
    paths: Sequence[Index]
    departures: Sequence[Departure]

    outcomes: Sequence[Outcome]
    visits: Sequence[Visit]
    marks: Sequence[Mark]  # these two are empty unless the trips are traced
    halts: Sequence[Halt]
    journal: Sequence[JournalEntry]  # empty unless the episode is audited
    noted: MutableSequence[int]  # the last state that it gave each link and lane
