"""One controller against another on the same samples, with the noise of their difference."""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tpet.archive.records import Gain, Setback, Verdict
from tpet.episode.comparison import Row, by_scenario
from tpet.episode.metrics import COSTS
from tpet.search.objective import fitness, mean_metrics
from tpet.search.plan import OWN_PLAN

# Student's t for a two-sided 95% interval, by degrees of freedom. It is cautious between entries.
T_VALUES = {1: 12.71, 2: 4.30, 3: 3.18, 4: 2.78, 5: 2.57, 6: 2.45, 8: 2.31, 11: 2.20, 20: 2.09}


def margin_of(values: Sequence[float]) -> float:
    """Return half the width of a 95% interval for their mean."""
    t_value = T_VALUES[max(freedom for freedom in T_VALUES if freedom < len(values))]
    return t_value * statistics.stdev(values) / math.sqrt(len(values))


def _by_sample(objective: Mapping[str, float], own: Row, rival: Row) -> list[float]:
    """Each is a share of the rival's mean, so that their mean agrees with the rows' means."""
    scale = [mean_metrics(rival.resampled)]
    return [
        fitness(objective, [theirs], scale) - fitness(objective, [ours], scale)
        for ours, theirs in zip(own.resampled, rival.resampled)
    ]


def strongest(objective: Mapping[str, float], own: Row, rivals: Sequence[Row]) -> Row:
    """Return the rival over which the gain is least."""
    return min(rivals, key=lambda rival: sum(_by_sample(objective, own, rival)))


def gain_over(objective: Mapping[str, float], own: Row, rival: Row, *, is_test: bool) -> Gain:
    gains = _by_sample(objective, own, rival)
    return Gain(
        scenario=own.scenario,
        is_test=is_test,
        baseline=rival.policy,
        untouched=1 - fitness(objective, [own.untouched], [rival.untouched]),
        resampled=statistics.fmean(gains),
        margin=margin_of(gains),
        setbacks=tuple(_setbacks(own, rival)),
    )


def mean_gain(objective: Mapping[str, float], pairs: Sequence[tuple[Row, Row]]) -> Gain:
    """Average over scenarios. The interval covers these scenarios' noise, and no others'."""
    gains = list(map(statistics.fmean, zip(*(_by_sample(objective, *pair) for pair in pairs))))
    each = [gain_over(objective, *pair, is_test=False) for pair in pairs]
    return Gain(
        scenario=", ".join(gain.scenario for gain in each),
        is_test=False,
        baseline=", ".join(dict.fromkeys(gain.baseline for gain in each)),
        untouched=statistics.fmean(gain.untouched for gain in each),
        resampled=statistics.fmean(gains),
        margin=margin_of(gains),
    )


def with_todays_answers(verdict: Verdict) -> Verdict:
    """The first release stored every rival's episodes, but chose its best baseline on one."""
    if verdict.over_plan or verdict.added:
        return verdict
    objective, best, over_plan = verdict.objective, [], []
    for old, (own, *rivals) in zip(verdict.gains, by_scenario(verdict.rows)):
        gains = {r.policy: gain_over(objective, own, r, is_test=old.is_test) for r in rivals}
        # What it did record stays as it was.
        gains[old.baseline] = replace(old, setbacks=gains[old.baseline].setbacks)
        best.append(gains[strongest(objective, own, rivals).policy])
        over_plan += [gains[OWN_PLAN]] if OWN_PLAN in gains else []
    has_plans = len(over_plan) == len(best)
    return replace(verdict, gains=tuple(best), over_plan=tuple(over_plan) if has_plans else ())


def _setbacks(own: Row, rival: Row) -> Iterator[Setback]:
    for metric in COSTS:
        rises = [ours - theirs for ours, theirs in zip(own.values(metric), rival.values(metric))]
        if math.isfinite(sum(rises)) and statistics.fmean(rises) > margin_of(rises):
            yield Setback(metric, own=own.mean(metric), rival=rival.mean(metric))
