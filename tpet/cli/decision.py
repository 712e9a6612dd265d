"""How `inspect` prints one decision."""

from typing import Any

from tpet.cli.terminal import show_table
from tpet.report.tables import Table
from tpet.search.explaining import Explanation

WIDEST_WORKING = 24
VEHICLES_SHOWN = 8


def _cell(value: Any) -> str:
    """A vehicle is shown by the first of what is read of it."""
    if isinstance(value, dict):
        return _cell(next(iter(value.values()), "?"))
    if isinstance(value, list):
        more = [f"and {len(value) - VEHICLES_SHOWN} more"] if value[VEHICLES_SHOWN:] else []
        return " ".join([*map(_cell, value[:VEHICLES_SHOWN]), *more])
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _starred(name: str, read: tuple[str, ...]) -> str:
    return f"{name} *" if name in read else name


def show_decision(explanation: Explanation) -> None:
    phases, read = explanation.phases, explanation.phase_facts_read
    rows = [
        ["score", *(_cell(phase.score) for phase in phases)],
        ["legal", *(_cell(phase.legal) for phase in phases)],
    ]
    for name in dict.fromkeys(name for phase in phases for name in phase.workings):
        cells = [_cell(phase.workings.get(name, "")) for phase in phases]
        if max(map(len, cells)) <= WIDEST_WORKING:
            rows.append([f"{name} =", *cells])
    for name in sorted(phases[0].facts, key=lambda name: name not in read):
        rows.append([_starred(name, read), *(_cell(phase.facts[name]) for phase in phases)])
    junction = ", ".join(
        f"{_starred(name, explanation.junction_facts_read)} {_cell(value)}"
        for name, value in explanation.junction.items()
    )
    title = (
        f"Candidate {explanation.candidate} on {explanation.scenario}: "
        f"{explanation.signal} chose phase {explanation.chosen} at second {explanation.time}"
    )
    notes = [f"junction: {junction}", "* the policy reads it", "= one of the policy's variables"]
    notes += [f"memory: {_cell(explanation.memory)}"] if explanation.memory else []
    notes += [
        f"phase {number} ({phase.file_phase} in your file): {phase.movements}"
        for number, phase in enumerate(phases)
    ]
    show_table(Table(title, ["phase", *map(str, range(len(phases)))], rows, notes))
    if lanes := explanation.lanes:
        show_table(_lanes_table(lanes))


def _lanes_table(lanes: list[dict[str, Any]]) -> Table:
    vehicles = [each for lane in lanes for each in lane.get("vehicles", ()) if each]
    notes = [f"A vehicle is shown by its {next(iter(each))}." for each in vehicles[:1]]
    rows = [list(map(_cell, lane.values())) for lane in lanes]
    return Table("What the policy reads of the lanes", list(lanes[0]), rows, notes)
