"""A network as a controller sees it: lanes, signals and the lights that each may show.

Lights are text with one letter per link: G is green, g is green but giving way, y is yellow
and r is red. O and o are a dark signal, which lets traffic go as G and g do.
"""

from typing import NamedTuple

UNLIMITED = 10**9
RIGHTS_OF_WAY = {"G": 2, "O": 2, "g": 1, "o": 1}
GREEN_LETTERS = "".join(RIGHTS_OF_WAY)


def right_of_way(letter: str) -> int:
    """Return 2 for a link with priority, 1 for one that gives way, and 0 for one that is shut."""
    return RIGHTS_OF_WAY.get(letter, 0)


def gives_way(letter: str) -> bool:
    return right_of_way(letter) == 1


def has_priority(letter: str) -> bool:
    return right_of_way(letter) == 2


def going(lights: str) -> set[int]:
    return {link for link, letter in enumerate(lights) if letter in GREEN_LETTERS}


class Thresholds(NamedTuple):
    """Where the predicates change level, and the driving model behind the crossing times."""

    moderate_queue: float = 2.0
    high_queue: float = 5.0
    critical_queue: float = 10.0
    starvation_demand: float = 1.0
    starvation_time: float = 90.0
    urgent_wait: float = 45.0
    critical_wait: float = 90.0
    imbalance_ratio: float = 2.0
    approach_range: float = 167.0
    acceleration: float = 2.0
    braking: float = 4.5
    headway: float = 2.3
    spacing: float = 7.5
    saturation_headway: float = 1.9  # the Highway Capacity Manual's 1,900 vehicles an hour
    braking_lead: float = 0.0


class Feeder(NamedTuple):
    """A lane upstream of an approach, with no signal between them."""

    lane: int
    offset: float  # metres from its end to the approach's stop line
    share: float  # the part of its traffic that is expected on the approach


class Lane(NamedTuple):
    id: str
    length: float
    speed: float
    feeders: tuple[Feeder, ...] = ()


class Loop(NamedTuple):
    """A detector in the road, or with no length the push button of a crossing."""

    id: str
    lane: int
    near: float  # metres from the lane's end to each of its edges
    far: float


class Link(NamedTuple):
    """The movement that one letter of the lights governs."""

    lanes: tuple[int, ...]
    exits: tuple[int, ...]  # every lane of the road that it leads to
    turn: str  # "straight", "left", "right" or "crossing"
    east_west: bool  # whether its approach runs closer to east-west than to north-south
    share: float = 1.0  # below 1 where several letters govern one movement
    inside: tuple[int, ...] = ()  # lanes in the junction, where a turn waits for a gap
    yields_to: tuple[int, ...] = ()  # the links that it gives way to, while they have priority


class Stage(NamedTuple):
    lights: str
    seconds: float


class Pause(NamedTuple):
    """A red that a change shows only while vehicles of the old green stand in the junction."""

    place: int  # how many of the change's stages come before it
    lights: str
    turning: tuple[int, ...]  # the lanes inside the junction of the turns that gave way
    others: tuple[int, ...]  # and of the other links that end


class RingPhase(NamedTuple):
    """One phase of a dual ring, which has its own timers."""

    number: int
    lights: str
    side: int  # of the barrier
    min_green: int
    max_green: int
    walk: int  # its minimum green if a pedestrian waits for it
    recall: bool
    leads: bool  # its ring has a later phase on this side of the barrier


class Pairing(NamedTuple):
    """The ring phases of one green. Each is given by its place among the signal's."""

    name: str  # such as "2+6"
    phases: tuple[int, ...]
    following: int  # the green that comes when each ring moves on as far as one phase
    kept: tuple[tuple[int, ...], ...]  # for each green: those that stay green on the way to it
    passed: tuple[tuple[int, ...], ...]  # and those that the way to it passes over
    settling: tuple[int, ...]  # and how long it then shows before either ring changes again


class Green(NamedTuple):
    """A phase that a policy may choose. On a dual ring, it is a pair of NEMA phases."""

    file_index: int
    lights: str
    min_green: int
    max_green: int
    changes: tuple[tuple[Stage, ...], ...]  # what shows on the way to each of the signal's greens
    # The least time that each of those greens then lasts, if that may be more than its minimum.
    holds: tuple[int, ...] = ()
    forbidden: tuple[int, ...] = ()  # the greens that it reaches only by way of others
    pairing: Pairing | None = None
    pauses: tuple[Pause | None, ...] = ()  # for each change, if any has one

    @property
    def label(self) -> int | str:
        """What a user calls it."""
        return self.pairing.name if self.pairing else self.file_index


class Opening(NamedTuple):
    """What shows before a signal's first green, and the least time that the green then lasts."""

    stages: tuple[Stage, ...]
    hold: int


class Split(NamedTuple):
    """One green of the network's own cycle."""

    green: int  # its place in the signal's `greens`
    seconds: int  # the planned green time, without the change that follows


class Signal(NamedTuple):
    """A signal with greens is controlled. One without runs `plan`, or is left to the simulator."""

    id: str
    links: tuple[Link, ...]
    greens: tuple[Green, ...]
    plan: tuple[Stage, ...]
    cycle: tuple[Split, ...] = ()  # in the plan's order, where a green may come more than once
    opening: Opening | None = None  # with none, the first green may be left before it has shown
    max_red: int | None = None  # if not the layout's
    ring_phases: tuple[RingPhase, ...] = ()


class Layout(NamedTuple):
    lanes: tuple[Lane, ...]
    signals: tuple[Signal, ...]
    interval: int
    max_red: int  # no signal's is longer
    keep_order: bool
    detector_range: float
    thresholds: Thresholds
    notes: tuple[str, ...] = ()  # what the user should be told of how the rules were applied
    loops: tuple[Loop, ...] = ()  # with any, they are all that the controller sees
    skip_uncalled: bool = False

    @property
    def follows_order(self) -> bool:
        return self.keep_order or self.skip_uncalled
