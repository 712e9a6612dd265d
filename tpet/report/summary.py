"""The verdict in an engineer's words, laid out for the head of the page."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from tpet.archive.records import Gain, Verdict
from tpet.episode.comparison import Row
from tpet.report.audits import first_findings
from tpet.report.tables import Table, by_scenario, figure, incident_notes, with_spread
from tpet.report.verdict import BEST_BASELINE, YOUR_PLAN, unserved_sentences, verdict_tables
from tpet.search.plan import EVOLVED, OWN_PLAN, start_label

WINNER = "winner"
QUESTIONS = YOUR_PLAN, BEST_BASELINE, "the best starting policy"
# The metrics that an engineer reads first, with their units.
PLAIN_METRICS = {
    "delay": ("delay per vehicle", "s"),
    "travel_time": ("trip time", "s"),
    "stops": ("stops per vehicle", ""),
    "aql": ("vehicles queued", ""),
    "max_wait": ("longest stop", "s"),
    "max_red": ("longest red", "s"),
    "bus_delay": ("delay per bus", "s"),
    "bicycle_delay": ("delay per bicycle", "s"),
    "pedestrian_delay": ("wait per pedestrian", "s"),
    "finished": ("trips finished", ""),
}


class ScenarioSummary(NamedTuple):
    answers: dict[str, Gain]  # by question
    cautions: list[str]
    glance: Table
    sentences: list[str]  # as the terminal has them
    table: Table
    rows: list[Row]


def name_in_words(policy: str) -> str:
    name = policy.removesuffix(" *")
    return {OWN_PLAN: YOUR_PLAN, EVOLVED: WINNER}.get(name, name) + policy[len(name) :]


def rival_in_words(gain: Gain) -> str:
    return name_in_words(gain.baseline.removeprefix(start_label("")))


def metric_label(metric: str) -> str:
    if metric not in PLAIN_METRICS:
        return metric
    return ", ".join(filter(None, PLAIN_METRICS[metric])).capitalize()


def summaries_of(verdict: Verdict) -> Iterator[ScenarioSummary]:
    groups = zip(by_scenario(verdict.rows), verdict_tables(verdict))
    for number, (rows, (table, words)) in enumerate(groups):
        stored = zip(QUESTIONS, (verdict.over_plan, verdict.gains, verdict.added))
        answers = {question: gains[number] for question, gains in stored if gains}
        rivals = {answers[q].baseline: answers[q] for q in QUESTIONS[:2] if q in answers}
        cautions = [
            *filter(None, map(_setbacks, rivals.values())),
            *unserved_sentences([each for each in verdict.unserved if each.scenario == number]),
            *incident_notes("Incidents under the winner", rows[0].untouched),
            *first_findings("Breaches in the winner's lights", rows[0].episodes),
        ]
        named = [[name_in_words(name), *cells] for name, *cells in table.rows]
        yield ScenarioSummary(
            answers=answers,
            cautions=cautions,
            glance=_glance(verdict, rows, list(rivals)),
            sentences=words.split("\n"),
            table=replace(table, title="Every controller", rows=named),
            rows=rows,
        )


def _places(metric: str) -> int:
    return 2 if metric == "stops" else 1


def _setbacks(gain: Gain) -> str:
    def amount(metric: str, value: float) -> str:
        return f"{figure(metric, value, _places(metric))} {PLAIN_METRICS[metric][1]}".rstrip()

    worse = "; ".join(
        f"{PLAIN_METRICS[name][0]} {amount(name, each.own)} against {amount(name, each.rival)}"
        for each in gain.setbacks
        if (name := each.metric) in PLAIN_METRICS
    )
    return worse and f"Worse than under {rival_in_words(gain)}, by more than noise: {worse}."


def _glance(verdict: Verdict, rows: Sequence[Row], rivals: Sequence[str]) -> Table:
    by_name = {row.policy: row for row in rows[1:]}
    shown = [rows[0], *map(by_name.__getitem__, rivals)]
    cells = [
        [
            metric_label(name),
            *(with_spread(name, row.mean(name), row.spread(name), _places(name)) for row in shown),
        ]
        for name in dict.fromkeys([*verdict.objective, *PLAIN_METRICS])
        if not math.isnan(rows[0].mean(name))
    ]
    note = f"Mean ± standard deviation on {len(rows[0].resampled)} samples of the traffic."
    return Table("At a glance", ["", WINNER, *map(name_in_words, rivals)], cells, [note])
