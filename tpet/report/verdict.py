"""A run's verdict in words."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from tpet.archive.records import Gain, Setback, UnservedPhase, Verdict
from tpet.episode.comparison import by_scenario
from tpet.episode.metrics import METRICS
from tpet.report.tables import Table, comparison_table, figure
from tpet.search.plan import UNCHANGED, start_label

NO_WINNER = "Nothing was evolved: no reply gave a valid policy that acts unlike the seeds."
YOUR_PLAN, BEST_BASELINE = "your own plan", "the best baseline"
BEST_START = "the best policy that the search started from"
SHOWN_SIGNALS = 4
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


def objective_name(objective: Mapping[str, float]) -> str:
    return next(iter(objective)) if len(objective) == 1 else f"mix of {', '.join(objective)}"


def _change(gain: float) -> str:
    return f"{abs(gain):.1%} {'higher' if gain < 0 else 'lower'}"


def answer(rival: str, gain: Gain, objective: Mapping[str, float]) -> str:
    low = gain.resampled - gain.margin
    high = min(1, gain.resampled + gain.margin)  # no cost can fall by more than all of it
    return (
        f"Against {rival}: {objective_name(objective)} is {_change(gain.resampled)}, which is "
        f"{'within' if gain.within_noise else 'more than'} noise (95% interval for the gain: "
        f"{low:z.1%} to {high:z.1%}). On the untouched demand it is {_change(gain.untouched)}."
    )


def gain_sentence(gain: Gain, objective: Mapping[str, float]) -> str:
    place = f"{gain.scenario} (other traffic)" if gain.is_test else gain.scenario
    return answer(f"{BEST_BASELINE} on {place}, {gain.baseline}", gain, objective)


def added_sentence(gain: Gain, objective: Mapping[str, float], is_unchanged: bool) -> str:
    start = gain.baseline.removeprefix(start_label(""))
    # A gap between two starting policies is not the search's doing.
    if is_unchanged and gain.resampled < 0:
        against = answer(f"another of them, {start}", gain, objective)
        return f"The search added nothing to its starting policies. {against}"
    if is_unchanged or gain.untouched == gain.resampled == gain.margin == 0:
        return f"The search added nothing to its best starting policy, {start}."
    return answer(f"{BEST_START}, {start}", gain, objective)


def places_of(metric: str) -> int:
    return 2 if metric == "stops" else 1


def _setback_in_words(setback: Setback) -> str:
    name = setback.metric
    words, unit = PLAIN_METRICS.get(name, (METRICS[name].meaning, ""))
    own, rival = (
        f"{figure(name, value, places_of(name))} {unit}".rstrip()
        for value in (setback.own, setback.rival)
    )
    return f"{words} ({name}) {own} against {rival}"


def setback_sentences(gain: Gain, rival: str) -> Iterator[str]:
    if worse := [_setback_in_words(each) for each in gain.setbacks if each.metric in METRICS]:
        yield f"Worse than under {rival}, by more than noise: {'; '.join(worse)}."


def unserved_sentences(phases: Sequence[UnservedPhase]) -> Iterator[str]:
    signals = [
        f"at {signal}, {' and '.join(f'phase {each.phase} [{each.movements}]' for each in own)}"
        for signal, own in groupby(phases, key=lambda each: each.signal)
    ]
    if signals:
        others = len(signals) - SHOWN_SIGNALS
        more = f"; and at {others} more signal(s)" if others > 0 else ""
        yield (
            f"Never served on the untouched demand: {'; '.join(signals[:SHOWN_SIGNALS])}{more}. "
            "To serve every phase, use --keep-order or never_skip."
        )


def verdict_sentences(verdict: Verdict, scenario: int) -> list[str]:
    """Return one scenario's three answers, then what got worse and what is never served."""
    objective, gain = verdict.objective, verdict.gains[scenario]
    # A run that an earlier version stored has only the second answer.
    plan, added = (each[scenario : scenario + 1] for each in (verdict.over_plan, verdict.added))
    is_unchanged = verdict.rows[0].policy == UNCHANGED
    return [
        *(answer(YOUR_PLAN, each, objective) for each in plan),
        gain_sentence(gain, objective),
        *(added_sentence(each, objective, is_unchanged) for each in added),
        *(words for each in plan for words in setback_sentences(each, YOUR_PLAN)),
        *(() if gain in plan else setback_sentences(gain, gain.baseline)),
        *unserved_sentences([each for each in verdict.unserved if each.scenario == scenario]),
    ]


def overall_sentences(verdict: Verdict) -> list[str]:
    """Return the three answers over all the scenarios, if there are several."""
    rivals = YOUR_PLAN, f"{BEST_BASELINE} of each", BEST_START
    answers = [answer(*each, verdict.objective) for each in zip(rivals, verdict.overall)]
    return [f"On average over the {len(verdict.gains)} scenarios:", *answers] if answers else []


def verdict_tables(verdict: Verdict) -> list[tuple[Table, str]]:
    """Return a table and its words for each scenario, a sentence or two to a line."""
    lead = max(verdict.objective, key=verdict.objective.__getitem__)
    return [
        (comparison_table(rows, lead), "\n".join(verdict_sentences(verdict, number)))
        for number, rows in enumerate(by_scenario(verdict.rows))
    ]
