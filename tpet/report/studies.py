"""Results by movement and by phase, as tables."""

from collections.abc import Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any

from tpet.episode.phase_times import PhaseResult
from tpet.episode.study import MovementResult, along_main_street
from tpet.report.tables import Table
from tpet.report.text import csv_text


def cell(value: float | str | None, form: str = ".1f") -> str:
    return "-" if value in (None, "") else format(value, form)


def results_csv(record: Any, results: Sequence[Any]) -> str:
    names = [field.name for field in fields(record)]
    return csv_text(names, map(attrgetter(*names), results))


def movements_table(results: Sequence[MovementResult]) -> Table:
    header = "signal", "approach", "movement", "volume", "delay", "LOS", "stops", "queue_95"
    rows = [
        [
            *(each.signal, each.approach, each.name, str(each.volume), cell(each.delay)),
            *(cell(each.level_of_service, ""), cell(each.stops, ".2f"), str(each.queue_95)),
        ]
        for each in results
    ]
    notes = ["Delay, in seconds, and stops are for each vehicle. LOS is the level of service."]
    if main := along_main_street(results):
        notes.append(f"Straight along the main street, a vehicle has {main} at each signal.")
    return Table("Results by movement", header, rows, notes)


def phases_table(results: Sequence[PhaseResult]) -> Table:
    header = "signal", "phase", "served", "skipped", "green", "shortest", "mean", "longest"
    rows = [
        [
            *(each.signal, f"{each.phase}: {each.movements}", str(each.served), str(each.skipped)),
            *(f"{each.green_share:.0%}", cell(each.shortest_green, "d"), cell(each.mean_green)),
            cell(each.longest_green, "d"),
        ]
        for each in results
    ]
    return Table("Green times, in seconds", header, rows)
