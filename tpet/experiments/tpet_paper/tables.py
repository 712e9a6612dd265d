"""The TPET paper's Tables 1 and 2, as text cells and as records."""

from collections.abc import Iterator, Sequence

from tpet.experiments.tpet_paper.results import Result, published
from tpet.report.audits import audit_notes, audit_record
from tpet.report.tables import FIGURES, Table, setting_of, with_spread
from tpet.search.plan import BUILT_IN

SHOWN = ("att", "aql", "awt", "travel_time", "finished")
TEXT_COLUMNS = ("method", "figures", "proposer", "tuning")
COUNTS = ("tuned", "replies", "invalid_replies")
ABLATIONS = ("without SSA", "without CAF")


def paper_tables(rows: Sequence[Result]) -> Iterator[Table]:
    """Yield Table 1 for each scenario, and then Table 2."""
    first = [row for row in rows if row.method not in ABLATIONS]
    second = [row for row in rows if row.method in ("TPET", *ABLATIONS)]
    for title, chosen in ("Table 1", first), ("Table 2", second):
        for scenario in dict.fromkeys(row.scenario for row in chosen):
            own = [row for row in chosen if row.scenario == scenario]
            setting = setting_of(scenario, "paper", own[0].backend)
            header = (*TEXT_COLUMNS, "runs", *SHOWN)
            yield Table(f"{title}, {setting}", header, list(map(_cells, own)), list(_notes(own)))


def _cells(row: Result) -> list[str]:
    figures = (
        with_spread(name, row.mean[name], row.sd.get(name), 2) if name in row.mean else "-"
        for name in SHOWN
    )
    tuning = "on" if row.tuning else "off"
    return [row.method, row.status, row.proposer, tuning, str(row.runs), *figures]


def _notes(rows: Sequence[Result]) -> Iterator[str]:
    yield f"measured: mean ± SD over the runs, on {rows[0].duration:,} s of the untouched demand."
    if quoted := next((row for row in rows if row.status == "published"), None):
        yield (
            f'published: quoted from "{published()["paper"]}". '
            "It used CityFlow, and gives no travel_time or finished."
        )
        if quoted.duration != rows[0].duration:
            yield f"Its episodes last {quoted.duration:,} s, so the two cannot be compared."
    else:
        yield "The paper has no figures for this scenario, so none is quoted."
    if any(row.proposer == BUILT_IN for row in rows):
        yield f"{BUILT_IN}: TPET's own proposer, not a language model. Set one with --model."
    for row in rows:
        runs = row.measurements.values()
        if row.obstacle:
            yield f"{row.method}: {row.obstacle}"
        if row.training["parameters"]:
            size = "{parameters:,} parameters, trained in {cpu_seconds:.0f} s of CPU time"
            yield f"{row.method}: {size.format(**row.training)}."
        if replies := sum(each.replies or 0 for each in runs):
            invalid = sum(each.invalid_replies or 0 for each in runs)
            yield f"{row.method}: {invalid:,} of {replies:,} replies were invalid (phase kept)."
        if failed := sum(each.metrics is None for each in runs):
            yield f"{row.method}: {failed} of {len(runs)} runs wrote no valid policy."
        if row.tuning and (idle := sum(not each.tuned for each in runs)):
            yield f"{row.method}: {idle} of {len(runs)} runs had no episodes or constants to tune."
    yield from audit_notes({row.method: row.episodes for row in rows})


def _labels(row: Result) -> dict[str, object]:
    names = "scenario", "method", "status", "proposer", "tuning", "backend", "duration"
    return {name: getattr(row, name) for name in names} | {"protocol": "paper"}


def result_records(rows: Sequence[Result]) -> list[dict[str, object]]:
    """Flatten each row to its means and standard deviations."""

    def total(row: Result, name: str) -> int | None:
        counts = [getattr(each, name) for each in row.measurements.values()]
        return sum(counts) if counts and None not in counts else None

    return [
        _labels(row)
        | {"runs": row.runs}
        | {name: row.mean.get(name) for name in FIGURES}
        | {f"{name}_sd": row.sd.get(name) for name in FIGURES}
        | {name: total(row, name) for name in COUNTS}
        | row.training
        | audit_record(row.episodes)
        | {"quoted_from": published()["paper"] if row.status == "published" else None}
        for row in rows
    ]


def run_records(rows: Sequence[Result]) -> list[dict[str, object]]:
    return [
        _labels(row)
        | {"run": run, "status": "measured" if each.metrics else "no valid policy"}
        | {name: getattr(each.metrics, name, None) for name in FIGURES}
        | {name: getattr(each, name) for name in (*COUNTS, *row.training)}
        | audit_record([each.metrics] if each.metrics else [])
        for row in rows
        for run, each in row.measurements.items()
    ]


def curve_records(rows: Sequence[Result]) -> list[dict[str, object]]:
    return [
        _labels(row) | {"run": run, "generation": generation, "fitness": fitness}
        for row in rows
        for run, each in row.measurements.items()
        for generation, fitness in enumerate(each.fitness)
    ]
