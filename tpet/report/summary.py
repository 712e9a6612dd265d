"""The verdict in an engineer's words, laid out for the head of the page."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from tpet.archive.records import Gain, Verdict
from tpet.episode.comparison import Row, by_scenario
from tpet.report.audits import first_findings
from tpet.report.tables import Table, incident_notes, with_spread
from tpet.report.verdict import (
    BEST_BASELINE,
    PLAIN_METRICS,
    YOUR_PLAN,
    places_of,
    setback_sentences,
    unserved_sentences,
    verdict_tables,
)
from tpet.search.plan import EVOLVED, OWN_PLAN, start_label

WINNER = "winner"
QUESTIONS = YOUR_PLAN, BEST_BASELINE, "the best starting policy"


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
            *(
                words
                for gain in rivals.values()
                for words in setback_sentences(gain, rival_in_words(gain))
            ),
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


def _glance(verdict: Verdict, rows: Sequence[Row], rivals: Sequence[str]) -> Table:
    by_name = {row.policy: row for row in rows[1:]}
    shown = [rows[0], *map(by_name.__getitem__, rivals)]
    cells = [
        [
            metric_label(name),
            *(
                with_spread(name, row.mean(name), row.spread(name), places_of(name))
                for row in shown
            ),
        ]
        for name in dict.fromkeys([*verdict.objective, *PLAIN_METRICS])
        if not math.isnan(rows[0].mean(name))
    ]
    note = f"Mean ± standard deviation on {len(rows[0].resampled)} samples of the traffic."
    return Table("At a glance", ["", WINNER, *map(name_in_words, rivals)], cells, [note])
