"""The D3QN-LLM experiments as tables."""

from collections.abc import Sequence
from statistics import fmean

from tpet.episode.metrics import spread_of
from tpet.experiments.d3qn_paper.results import Bar, BarChart, figure_of
from tpet.report.audits import audit_notes, audit_record
from tpet.report.tables import FIGURES, Table, figure, incident_notes, with_spread

SHOWN = ("delay", "travel_time", "att", "aql", "awt", "finished")
# The paper's improvement over each baseline, across its weathers and rates.
PAPER_GAINS = {"ILLM-TSC": "21-29%", "LIT-TSC": "27-40%", "FIXED-TSC": "46-56%"}
WAITING = "waiting: seconds per vehicle stopped on an approach or kept off the map, ± SD of seeds."
GAIN = "gain: how much less D3QN-LLM waits. paper: the improvement that the paper reports."


def _waiting(seeds: Sequence[float]) -> str:
    return with_spread("waiting", fmean(seeds), spread_of(seeds))


def _gain(own: Sequence[float], other: Sequence[float]) -> str:
    return "" if own is other or fmean(other) == 0 else f"{1 - fmean(own) / fmean(other):z.0%}"


def _papers_gain(series: str) -> str:
    return PAPER_GAINS.get(series.partition(" ")[0], "")


def _bar_notes(bar: Bar) -> list[str]:
    name = f"{bar.series} at {bar.x}"
    notes = [f"{name}: {each.note}" for each in bar.seeds if each.note]
    notes += [note for each in bar.episodes for note in incident_notes(name, each)]
    return list(dict.fromkeys(notes))


def chart_table(chart: BarChart) -> Table:
    """The first two columns are text."""
    compared = chart.against_baselines
    rows = []
    for x, bars in chart.grouped("x").items():
        waits = [bar.values("waiting") for bar in bars]
        rows += [
            [x, bar.series, _waiting(waiting)]
            + ([_gain(waits[0], waiting), _papers_gain(bar.series)] if compared else [])
            + [figure(name, fmean(bar.values(name))) for name in SHOWN]
            for bar, waiting in zip(bars, waits)
        ]
    gains = ["gain", "paper"] if compared else []
    header = [chart.x_label, "controller", "waiting", *gains, *SHOWN]
    notes = [*chart.notes, WAITING, GAIN] if compared else [*chart.notes, WAITING]
    notes += [note for bar in chart.bars for note in _bar_notes(bar)]
    notes += audit_notes({f"{each.series} at {each.x}": each.episodes for each in chart.bars})
    return Table(chart.title, header, rows, notes)


def weather_table(charts: Sequence[BarChart]) -> Table:
    """Put the charts against the baselines side by side, each averaged over its arrival rates."""
    header = ["controller"]
    rows = {series: [series] for series in charts[0].grouped("series")}
    for chart in charts:
        header += [chart.name.removeprefix("weather-"), "gain"]
        waits = {
            series: list(map(fmean, zip(*(bar.values("waiting") for bar in bars))))
            for series, bars in chart.grouped("series").items()
        }
        for series, waiting in waits.items():
            rows[series] += [_waiting(waiting), _gain(next(iter(waits.values())), waiting)]
    return Table(
        f"Waiting in each weather, averaged over {', '.join(charts[0].grouped('x'))} vehicles/h",
        [*header, "paper"],
        [[*row, _papers_gain(series)] for series, row in rows.items()],
        [*charts[0].notes, WAITING, GAIN],
    )


def chart_records(chart: BarChart) -> list[dict[str, object]]:
    return [
        {"controller": bar.series, chart.x_label: bar.x, "seed": seed}
        | {name: figure_of(measured, name) for name in ("waiting", *FIGURES)}
        | {"notes": " ".join([*chart.notes, measured.note]).strip()}
        | audit_record([measured.metrics] if measured.metrics else [])
        for bar in chart.bars
        for seed, measured in enumerate(bar.seeds)
    ]
