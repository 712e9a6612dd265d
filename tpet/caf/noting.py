"""The compiled parts of a log. One that is full notes no more decisions."""

import math
from typing import Any

from tpet.sim.jit import compiled


@compiled
def note_currents(signals: Any, currents: Any, interval: int, now: int) -> None:
    row = now // interval
    if row < len(currents):
        for number in range(len(signals)):
            currents[row, number] = signals[number].current


@compiled
def note_facts(
    states: Any,
    scores: Any,
    phase_facts: Any,
    junction_facts: Any,
    phase_columns: Any,
    junction_columns: Any,
    phases: Any,
    junctions: Any,
    legal: Any,
    kept_scores: Any,
    interval: int,
    now: int,
) -> None:
    row = now // interval
    if row >= len(legal):
        return
    kept = phases[:, row]
    for phase in range(len(states)):
        legal[row, phase] = states[phase].legal
        kept_scores[row, phase] = min(max(scores[phase], -1e30), 1e30)
        for place in range(len(phase_columns)):
            kept[place, phase] = phase_facts[phase, phase_columns[place]]
    for place in range(len(junction_columns)):
        for signal in range(len(junction_facts)):
            junctions[place, row, signal] = junction_facts[signal, junction_columns[place]]


@compiled
def keep_best(rows: Any, others: Any, merits: Any, signals: Any) -> int:
    """Move to the front each decision's first phase of most merit. Return how many there are."""
    count = 0
    for place in range(len(rows)):
        row, other, merit = rows[place], others[place], merits[place]
        merit = 0.0 if math.isnan(merit) else merit
        if not count or row != rows[count - 1] or signals[other] != signals[others[count - 1]]:
            count += 1
        elif merit <= merits[count - 1]:
            continue
        rows[count - 1], others[count - 1], merits[count - 1] = row, other, merit
    return count
