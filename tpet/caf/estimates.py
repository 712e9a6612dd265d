"""Costs with standard errors: from replays, and pooled with a related policy's."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, stdev
from typing import NamedTuple

from tpet.caf.critique import Critique, Defect

FEWEST_REPLAYS = 6
AGREEMENT = 2  # standard errors


class MeanCost(NamedTuple):
    mean: float
    error: float


def estimate(costs: Sequence[float]) -> MeanCost | None:
    """Replays that did worse count too, or chaos alone would make everything look costly."""
    if len(costs) < FEWEST_REPLAYS:
        return None
    # A few replays understate their own spread, as Student's t allows for.
    return MeanCost(fmean(costs), stdev(costs) / math.sqrt(len(costs) - 3))


def with_cost(defect: Defect, costs: Sequence[float]) -> Defect:
    """The error covers the count too, which other traffic would change. Mistakes come in pairs."""
    if not (each := estimate(costs)):
        return replace(defect, tried=len(costs))
    error = math.hypot(defect.count * each.error, math.sqrt(2 * defect.count) * each.mean)
    cost = defect.count * each.mean
    return replace(defect, tried=len(costs), cost=round(cost, 1), error=round(error, 1))


def with_defects(critique: Critique, defects: Sequence[Defect]) -> Critique:
    """Rank the defects whose cost can be told from zero, and set the rest aside."""
    costly = sorted((each for each in defects if each.is_costly), key=lambda d: -(d.cost or 0))
    cleared = (replace(each, moments=()) for each in defects if not each.is_costly)
    return replace(critique, defects=tuple(costly), cleared=tuple(cleared), costed=True)


def pooled(critique: Critique, related: Critique) -> Critique:
    """Add the replays of a policy that acts much alike, for each pattern on which they agree."""
    if related.scenario != critique.scenario:
        return critique
    theirs = {each.name: each for each in (*related.defects, *related.cleared) if not each.rule}
    own = *critique.defects, *critique.cleared
    return with_defects(critique, [_joined(each, theirs.get(each.name)) for each in own])


def _joined(own: Defect, other: Defect | None) -> Defect:
    if not (other and own.error and other.error) or own.cost is None or other.cost is None:
        return own
    cost, error = (each * own.count / other.count for each in (other.cost, other.error))
    if abs(own.cost - cost) > AGREEMENT * math.hypot(own.error, error):
        return own
    # A long line of ancestors must not outweigh the policy's own replays.
    error = max(error, own.error)
    share = own.error**2 / (own.error**2 + error**2)
    return replace(
        own,
        cost=round(own.cost + share * (cost - own.cost), 1),
        error=round(own.error * math.sqrt(1 - share), 1),
        tried=own.tried + other.tried,
    )
