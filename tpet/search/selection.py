"""Who survives, and which candidates trade one cost against another."""

from collections.abc import Iterable, Sequence

import numpy as np

from tpet.archive.records import Candidate
from tpet.search.behaviour import difference
from tpet.search.kinds import same_kind

# Length costs a share of the gain by ratio, so that a program is not crowded out by short sums.
SIZE_COST, SMALL_SIZE = 0.02, 50  # doubling costs 1.4%; a term has about twelve parts
DISTINCT = 0.01  # the share of recorded states in which survivors should differ
IN_REACH = 1.12  # times the best fitness, for another kind of program to be kept


def merit(fitness: float, candidate: Candidate) -> tuple[float, int]:
    """Lower is better. Length is charged against the gain, whose scale varies by objective."""
    growth = (SMALL_SIZE + candidate.size) / (SMALL_SIZE + candidate.given_size)
    burden = max(1, growth) ** SIZE_COST
    return (fitness - 1) * (burden if fitness > 1 else 1 / burden), candidate.size


def _rank(candidate: Candidate) -> tuple[float, ...]:
    assert candidate.fitness is not None, "only scored candidates are ranked"
    return *merit(candidate.fitness, candidate), candidate.id


def ranked(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted((each for each in candidates if each.status == "scored"), key=_rank)


def select(candidates: Iterable[Candidate], count: int) -> list[Candidate]:
    """Return the best few. The last place goes to another kind of program, if one is in reach."""
    order = ranked(candidates)
    kept = _distinct(order, count)
    if len(kept) > 1:
        best = kept[0]
        reach = IN_REACH * (best.fitness or 0)
        close = (c for c in order if c.operator != "seed" and (c.fitness or 0) <= reach)
        if all(same_kind(best.source, each.source) for each in kept):
            kept[-1] = next((c for c in close if not same_kind(best.source, c.source)), kept[-1])
    return ranked(kept)


def _distinct(order: Sequence[Candidate], count: int) -> list[Candidate]:
    """Pass over any that act much like a better one, while others remain."""
    distinct: list[Candidate] = []
    alike = []
    for candidate in order:
        if len(distinct) == count:
            break
        if all(difference(candidate.behaviour, kept.behaviour) >= DISTINCT for kept in distinct):
            distinct.append(candidate)
        else:
            alike.append(candidate)
    return (distinct + alike)[:count]


def trade_off_front(candidates: Iterable[Candidate], costs: Sequence[str]) -> list[int]:
    """Return the candidates that no other matches on every cost and beats on one."""
    front: list[int] = []
    kept = np.empty((0, len(costs)))
    scored = [each for each in candidates if each.status == "scored"]
    # In this order nothing can be beaten by what comes after it.
    for shares, number in sorted(([each.shares[c] for c in costs], each.id) for each in scored):
        if not (kept <= shares).all(axis=1).any():
            front.append(number)
            kept = np.vstack([kept, shares])
    return front
