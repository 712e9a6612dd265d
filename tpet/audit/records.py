"""The rules of an audit and its working state, as flat sequences of records."""

from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tpet.control.records import NONE, Index
from tpet.sim.journal import UNSEEN

LONG_AGO = -(10**9)


@dataclass(slots=True)
class AuditedLink:
    first_foe: Index
    end_foe: Index
    first_place: Index
    end_place: Index
    min_green: int
    yellow: int
    max_red: int
    is_crossing: bool
    served: bool  # the plan makes it green at times
    protected: bool  # it gives way at times, and some stage gives it priority
    aspect: int = UNSEEN
    previous: int = UNSEEN  # its aspect before `changed`
    changed: int = LONG_AGO
    green_began: int = LONG_AGO
    green_ended: int = LONG_AGO
    priority_ended: int = LONG_AGO
    giving_way_began: int = LONG_AGO
    giving_way_ended: int = LONG_AGO
    red_wait_began: int = NONE
    gap_wait_began: int = NONE
    last_late: int = LONG_AGO  # when its last wait that was too long ended
    longest_wait: int = 0


@dataclass(slots=True)
class FoeRule:
    """What a link owes to a foe, when it reaches `aspect`."""

    aspect: int
    foe: Index
    foe_aspect: int  # the foe counts as going at this aspect or above
    conflict: bool
    intergreen: int
    foe_lead: int  # the head start that the foe has over the link
    own_lead: int
    trap: bool


@dataclass(slots=True)
class WaitingPlace:
    lane: Index
    before_line: bool  # and not inside the junction, where no red holds a vehicle


@dataclass(slots=True)
class AuditedLane:
    first_link: Index  # in `lane_links`
    end_link: Index
    standing: bool = False
    first_stopped: int = NONE


@dataclass(slots=True)
class AuditedSignal:
    first_link: int
    end_link: int
    first_phase: int
    end_phase: int
    in_sequence: bool  # no change may pass over a phase for which someone waits
    showing: int = NONE
    left: int = 0  # when the last phase that surely ran ended
    began: int = 0
    overran: bool = False  # it has outlasted its maximum while someone waited


@dataclass(slots=True)
class AuditedPhase:
    first_aspect: int  # in `phase_aspects`, which has one for each of the signal's links
    first_ban: int  # in `bans`, which has one for each of the signal's phases
    min_green: int
    max_green: int
    # If its lights are a part of another phase's, a change can show them for this long.
    in_passing: int
    may_be_last: bool = True  # to have run


@dataclass(slots=True)
class AuditedRings:
    first_phase: int  # in `ring_phases`. A set of its phases has a bit for each.
    end_phase: int
    is_guarded: bool
    keeps_order: bool
    in_sequence: bool
    max_red: int
    unseen: int  # seconds for which a ring can be busy with no sign of it in the lights
    side: int = NONE
    crossed: int = 0  # when the barrier last was


@dataclass(slots=True)
class AuditedRingPhase:
    first_mark: int  # in `marks`: its own links, and then those that it keeps waiting
    end_own: int
    end_mark: int
    first_place: int  # in each ring
    second_place: int
    side: int
    rivals: int  # the phases that it may not run with
    forbidden: int  # those that it may not follow
    min_green: int
    walk: int
    max_green: int
    yellow: int
    red: int
    clearance: int
    recall: bool
    green: bool = False
    began: int = LONG_AGO
    ended: int = LONG_AGO
    yellow_ended: int = LONG_AGO
    owed: int = 0  # this green's minimum
    overstayed: int = 0  # how often other phases have begun since it was due to end
    overran: bool = False


@dataclass(slots=True)
class LinkAspect:
    link: Index
    aspect: int


@dataclass(slots=True)
class Example:
    time: int
    subject: Index  # the links of all the signals come first, then the phases, then the rings'
    other: Index
    got: int
    required: int


class Docket(NamedTuple):
    links: Sequence[AuditedLink]
    foes: Sequence[FoeRule]
    places: Sequence[WaitingPlace]
    lanes: Sequence[AuditedLane]
    lane_links: Sequence[Index]
    signals: Sequence[AuditedSignal]  # only those with rules for their phases
    phases: Sequence[AuditedPhase]
    phase_aspects: Sequence[int]
    bans: Sequence[int]
    rings: Sequence[AuditedRings]
    ring_phases: Sequence[AuditedRingPhase]
    marks: Sequence[LinkAspect]
    counts: MutableSequence[int]  # for each Breach
    examples: Sequence[Example]  # the first few of each, one kind after another
