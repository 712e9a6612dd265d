"""The facts that a policy can read. Prompts, the source check and the docs derive from these."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

TRUTH = (False, True)
LEVELS = ("low", "moderate", "high", "critical")
AXES = ("none", "east_west", "north_south")


class Fact(NamedTuple):
    name: str
    meaning: str
    unit: str
    labels: tuple[str | bool, ...]  # a predicate is stored as an index into these
    raw: bool  # a plain reading, which a policy may use even with SSA turned off


def fact(meaning: str, unit: str = "", labels: tuple[Any, ...] = (), raw: bool = False) -> Any:
    return field(default=0.0, metadata={"declared": (meaning, unit, labels, raw)})


@dataclass(slots=True)
class PhaseFacts:
    """About one phase. Its lanes are those it lets go, less any that every phase lets go."""

    queue: float = fact("Stopped on its lanes.", "vehicles", raw=True)
    vehicles: float = fact("On its lanes, stopped or moving.", "vehicles", raw=True)
    longest_queue: float = fact("Stopped on its fullest lane.", "vehicles")
    approaching: float = fact("Moving, near the stop line: by default within 167 m.", "vehicles")
    arrival_rate: float = fact("Flow on its lanes over about the last 5 minutes.", "vehicles/min")
    pressure: float = fact("Queue on each movement less the queue on its exit road.", "vehicles")
    efficient_pressure: float = fact("Pressure, each queue averaged over its lanes.", "vehicles")
    servable: float = fact("Would cross within `junction.horizon` if it is chosen.", "vehicles")
    servable_soon: float = fact(
        "Would just miss that, by up to a third of the horizon, or 5 s if that is more.", "vehicles"
    )
    servable_later: float = fact("Would cross in one more horizon after those.", "vehicles")
    left_behind: float = fact(
        "Would reach the line within the horizon, but not get through the queue.", "vehicles"
    )
    delay_saved: float = fact(
        "Delay avoided by giving it the green now and not one horizon later.", "vehicle-s"
    )
    cut_off: float = fact(
        "Would cross before the next decision on green lanes that choosing it shuts.", "vehicles"
    )
    cut_off_soon: float = fact("Follow within 5 s behind those that are cut off.", "vehicles")
    cut_off_later: float = fact("Follow within another 10 s on those lanes.", "vehicles")
    opened: float = fact("Its lanes that are red now.", "lanes")
    total_wait: float = fact("Sum of the current stops of its vehicles.", "vehicle-s")
    longest_wait: float = fact("Longest current stop among its vehicles.", "s")
    time_red: float = fact("Longest that any of its movements has been red.", "s")
    time_green: float = fact("How long it has been green; 0 unless it is current.", "s")
    stalled: float = fact("Stopped on lanes whose green is not moving them.", "vehicles")
    giving_way: float = fact("Stopped for movements that it makes give way.", "vehicles")
    downstream_queue: float = fact("Stopped on its exit roads.", "vehicles", raw=True)
    downstream_green: float = fact("Share of its exit lanes with no red at the far end.", "0 to 1")
    room: float = fact("Space left on its fullest exit lane.", "vehicles")
    blocked: float = fact("Stopped for an exit that is backed up to the junction.", "vehicles")
    incoming: float = fact("About to be sent to its lanes by neighbouring signals.", "vehicles")
    lanes: float = fact("How many lanes it lets go.", "lanes")
    index: float = fact("Its place among the signal's phases, from 0.", raw=True)
    is_current: float = fact("It has the green now.", labels=TRUTH, raw=True)
    is_next: float = fact("It follows the current phase in the file's order.", labels=TRUTH)
    is_dominant: float = fact("It is the junction's dominant flow.", labels=TRUTH)
    axis: float = fact("The direction of its approaches, if they share one.", labels=AXES)
    congestion: float = fact("Level of its pressure per lane.", labels=LEVELS)
    starvation_risk: float = fact(
        "High when it has a queue and has long been red.", labels=("low", "moderate", "high")
    )
    queue_urgency: float = fact("Level of its longest wait.", labels=("normal", "high", "critical"))


@dataclass(slots=True)
class JunctionFacts:
    """About the whole signal. `junction.phases` also holds the facts of each of its phases."""

    queue: float = fact("Stopped on all the lanes that it controls.", "vehicles", raw=True)
    vehicles: float = fact("On those lanes, stopped or moving.", "vehicles", raw=True)
    top_pressure: float = fact("The largest efficient pressure among its phases.", "vehicles")
    longest_wait: float = fact("Longest current stop at the signal.", "s")
    time_green: float = fact("How long the current phase has been green.", "s")
    horizon: float = fact("Time from a change of phase to the signal's next decision.", "s")
    dominant_flow: float = fact("Index of the phase with the most positive pressure, or -1.")
    congestion: float = fact("The highest congestion among its phases.", labels=LEVELS)
    imbalance: float = fact("The direction with much the longer queue, if any.", labels=AXES)


def declared_facts(record: Any) -> dict[str, Fact]:
    return {each.name: Fact(each.name, *each.metadata["declared"]) for each in fields(record)}


PHASE_FACTS = declared_facts(PhaseFacts)
JUNCTION_FACTS = declared_facts(JunctionFacts)
