"""All that a policy can read, as tables. The source check, the prompts and the docs follow these.

Every column is a float. One of `several` holds the span of some rows of another table.
"""

from dataclasses import dataclass, fields

from tpet.control.vocabulary import (
    JUNCTION_FACTS,
    PHASE_FACTS,
    TRUTH,
    Fact,
    declared_facts,
    fact,
    one,
    several,
    whole,
)

SPAN_BITS = 20  # a span is its first row, shifted by these, plus its length
MEMORY_SIZE = 8
INDEX = "index"  # the table whose rows a policy sees as plain whole numbers
KINDS = ("car", "bus", "emergency", "bicycle", "pedestrian")
# By SUMO's name for a class. Any other is a car.
KIND_NUMBERS = {kind: number for number, kind in enumerate(KINDS)} | {"coach": 1, "tram": 1}
TURNS = ("straight", "left", "right", "crossing", "mixed")


@dataclass(slots=True)
class IndexRow:
    value: float = whole("A place in `junction.phases` or `junction.lanes`.")


@dataclass(slots=True)
class VehicleRow:
    """A vehicle, or a person at a crossing. Nobody's route is known."""

    distance: float = fact("To the stop line.", "m")
    speed: float = fact("Its speed.", "m/s")
    wait: float = fact("How long it has been stopped; 0 while it moves.", "s")
    arrival: float = fact("When it would reach the line with nothing in its way.", "s from now")
    share: float = fact(
        "How many vehicles it counts as: 1 on the lane itself, and less before a fork or if "
        "loops have not yet counted it.",
        "vehicles",
    )
    kind: float = fact("Its class.", labels=KINDS)
    can_stop: float = fact("It could still brake before the line.", labels=TRUTH)


@dataclass(slots=True)
class LaneRow:
    """A lane whose light the signal switches, with the lanes that feed it."""

    index: float = whole("Its place in `junction.lanes`.")
    turn: float = fact("Where its traffic goes.", labels=TURNS)
    length: float = fact("How far upstream its vehicles are seen.", "m")
    speed_limit: float = fact("Its speed limit.", "m/s")
    queue: float = fact("Stopped on it.", "vehicles")
    arrival_rate: float = fact("Its flow over about the last 5 minutes.", "vehicles/min")
    green: float = fact("The share of its movements that are green now.", "0 to 1")
    stalled: float = fact("Stopped on it, if its green is not moving them.", "vehicles")
    room: float = fact("Space left on the fullest lane that it leads to.", "vehicles")
    blocked: float = fact("The share of its exits that are backed up to the junction.", "0 to 1")
    phases: float = several(INDEX, "The indexes of the phases that let it go.")
    vehicles: float = several("vehicle", "Its vehicles, nearest first.")
    expected: float = several(
        "vehicle",
        "What neighbouring signals are about to send, in groups, soonest first. "
        "A group's `share` is its expected size.",
    )


@dataclass(slots=True)
class ServiceRow:
    """What one phase does for one lane."""

    lane: float = one("lane", "The lane.")
    share: float = fact("The share of the lane's movements that go.", "0 to 1")
    gives_way: float = fact("The share of its movements that go, but must give way.", "0 to 1")
    yields_to: float = several(INDEX, "The indexes of the lanes that those give way to.")


@dataclass(slots=True)
class ChangeRow:
    """The way from one phase to another, or to itself, which holds the green."""

    seconds: float = fact("The clearance before the new green starts; 0 for a hold.", "s")
    duration: float = fact("From the choice to the signal's next decision.", "s")
    allowed: float = fact(
        "The signal's rules permit it, given the calls that stand now. From the current phase, "
        "that includes the longest red.",
        labels=TRUTH,
    )


@dataclass(slots=True)
class PhaseRow:
    """A set of lights that may be green together."""

    source: float = 0.0  # its row among the facts of phases
    is_legal: float = fact("The guard would grant it now.", labels=TRUTH)
    min_green: float = fact("Its minimum green.", "s")
    max_green: float = fact("Its maximum green while anyone else waits.", "s")
    services: float = several("service", "One for each lane that it lets go.")
    changes: float = several("change", "The change from it to each phase, by that one's index.")


@dataclass(slots=True)
class NeighbourRow:
    """A controlled signal next to this one. It also has a junction's facts from `queue` to
    `imbalance`, up to date.
    """

    source: float = 0.0  # its row among the facts of junctions
    distance: float = fact("Along the shortest road between the two.", "m")
    is_upstream: float = fact("It sends traffic here.", labels=TRUTH)
    is_downstream: float = fact("It gets traffic from here.", labels=TRUTH)
    current: float = whole("The index of its phase that is green, or about to be.")
    phases: float = several("phase", "Its phases.")
    lanes: float = several("lane", "Its lanes.")


@dataclass(slots=True)
class JunctionRow:
    """The signal that is deciding."""

    source: float = 0.0  # its row among the facts of junctions
    signal: float = 0.0  # and among the memories
    time: float = fact("Since the episode began.", "s")
    interval: float = fact("Between decisions, while a green is held.", "s")
    headway: float = fact("Between vehicles that leave a long queue on one lane.", "s")
    current: float = whole("The index of the phase that is green.")
    phases: float = several("phase", "Its phases.", raw=True)
    lanes: float = several("lane", "The lanes whose lights it switches.")
    neighbours: float = several("neighbour", "The controlled signals next to it.")


MEMORY = Fact(
    name="memory",
    meaning=f"{MEMORY_SIZE} numbers: what `remember(junction)` last returned here, then zeros.",
    form="memory",
)
# A table refers only to those before it.
ROWS: dict[str, type] = {
    INDEX: IndexRow,
    "vehicle": VehicleRow,
    "lane": LaneRow,
    "service": ServiceRow,
    "change": ChangeRow,
    "phase": PhaseRow,
    "neighbour": NeighbourRow,
    "junction": JunctionRow,
}
# These are kept apart from the tables, and found by a row's `source`.
SSA_FACTS = {"phase": PHASE_FACTS, "neighbour": JUNCTION_FACTS, "junction": JUNCTION_FACTS}
ENTITIES = {
    name: SSA_FACTS.get(name, {})
    | declared_facts(row)
    | ({"memory": MEMORY} if name == "junction" else {})
    for name, row in ROWS.items()
}
_EVERY_COLUMN = [
    (entity, name)
    for entity, row in ROWS.items()
    for name in (*SSA_FACTS.get(entity, ()), *(each.name for each in fields(row)))
]
COLUMNS = {column: number for number, column in enumerate(_EVERY_COLUMN)}
