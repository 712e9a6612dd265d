"""Tables as plain text cells, which the terminal and the page each lay out in their own way."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tpet.episode.comparison import Row
from tpet.episode.metrics import METRICS, Metrics
from tpet.report.audits import audit_notes, audit_record
from tpet.report.text import csv_text
from tpet.scenario.retiming import Retiming

FIGURES = tuple(METRICS)
SHOWN = tuple(name for name, each in METRICS.items() if each.is_shown)
LABELS = ("scenario", "policy", "protocol", "backend", "guarded")
UNGUARDED = "* runs without the guard"


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()


def figure(metric: str, value: float, places: int = 1) -> str:
    is_whole = metric in METRICS and METRICS[metric].is_whole
    return "-" if math.isnan(value) else f"{value:z.{0 if is_whole else places}f}"


def with_spread(metric: str, mean: float, spread: float | None, places: int = 1) -> str:
    return " ±".join(figure(metric, each, places) for each in (mean, spread) if each is not None)


def setting_of(scenario: str, protocol: str, backend: str) -> str:
    return f"{scenario}: protocol {protocol}, backend {backend}"


def incident_notes(policy: str, metrics: Metrics) -> list[str]:
    found = [f"{kind.replace('_', ' ')} {n:g}" for kind, n in metrics.incidents.items() if n]
    return [f"{policy}: {', '.join(found)}"] if found else []


def tuning_notes(tuned: Mapping[str, Retiming]) -> Iterator[str]:
    """Say what tuning chose, where a baseline's name does not."""
    if rules := [f"{name} {each.interval} s" for name, each in tuned.items() if not each.signals]:
        yield f"Best interval: {', '.join(rules)}."
    for name, each in tuned.items():
        if each.runner in ("actuated", "delay_based"):
            yield f"{name} is SUMO's own {each.runner} controller."


def starred(policy: str, guarded: bool) -> str:
    return policy if guarded else f"{policy} *"


def comparison_table(rows: Sequence[Row], lead: str = "delay") -> Table:
    """Show one scenario's rows on the untouched demand, with `lead` on its resamplings too."""
    first = rows[0]
    samples = len(rows[0].resampled)
    cells = [
        [
            starred(row.policy, row.guarded),
            *(figure(metric, getattr(row.untouched, metric)) for metric in SHOWN),
        ]
        + ([with_spread(lead, row.mean(lead), row.spread(lead))] if samples else [])
        for row in rows
    ]
    notes = [f"On the untouched demand of {first.untouched.vehicles:.0f} vehicles."]
    if samples == 1:
        notes.append(f"resampled: {lead} on one sample of the same trips.")
    elif samples:
        notes.append(f"resampled: mean ± SD of {lead} on {samples} samples of the same trips.")
    if not all(row.guarded for row in rows):
        notes.append(UNGUARDED)
    notes += tuning_notes({row.policy: row.retiming for row in rows if row.retiming})
    notes += [note for row in rows for note in incident_notes(row.policy, row.untouched)]
    notes += audit_notes({row.policy: row.episodes for row in rows})
    header = ["policy", *SHOWN, "resampled"] if samples else ["policy", *SHOWN]
    return Table(setting_of(first.scenario, first.protocol, first.backend), header, cells, notes)


def comparison_records(rows: Sequence[Row]) -> list[dict[str, object]]:
    """Flatten rows: each figure on the untouched demand, then its mean and SD when resampled."""
    return [
        {name: getattr(row, name) for name in LABELS}
        | {metric: getattr(row.untouched, metric) for metric in FIGURES}
        | dict(row.untouched.incidents)
        | {"samples": len(row.resampled)}
        | {f"{metric}_mean": row.mean(metric) if row.resampled else None for metric in FIGURES}
        | {f"{metric}_sd": row.spread(metric) for metric in FIGURES}
        | audit_record(row.episodes)
        for row in rows
    ]


def comparison_csv(rows: Sequence[Row]) -> str:
    return records_csv(comparison_records(rows))


def records_csv(records: Sequence[Mapping[str, object]]) -> str:
    header = list(dict.fromkeys(name for record in records for name in record))
    return csv_text(header, (map(record.get, header) for record in records))
