"""Write one decision into the tables of a log, unless they are full."""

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
    for phase in range(len(states)):
        legal[row, phase] = states[phase].legal
        kept_scores[row, phase] = min(max(scores[phase], -1e30), 1e30)
    for place in range(len(phase_columns)):
        kept, column = phases[place, row], phase_columns[place]
        for phase in range(len(kept)):
            kept[phase] = phase_facts[phase, column]
    for place in range(len(junction_columns)):
        for signal in range(len(junction_facts)):
            junctions[place, row, signal] = junction_facts[signal, junction_columns[place]]
