"""Who survives, and which candidates trade one cost against another."""

from collections.abc import Iterable, Sequence

import numpy as np

from tpet.archive.records import Candidate
from tpet.search.behaviour import difference

SIZE_PENALTY = 5e-6  # fitness for each part of a policy; a term has about eight
DISTINCT = 0.01  # the share of recorded states in which survivors should differ


def merit(candidate: Candidate) -> tuple[float, int]:
    """Lower is better. Of two policies that do equally well, the shorter wins."""
    assert candidate.fitness is not None, "only scored candidates are ranked"
    return candidate.fitness + SIZE_PENALTY * candidate.size, candidate.id


def ranked(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted((each for each in candidates if each.status == "scored"), key=merit)


def select(candidates: Iterable[Candidate], count: int) -> list[Candidate]:
    """Return the best few, passing over any that act much like a better one while others remain."""
    distinct: list[Candidate] = []
    alike = []
    for candidate in ranked(candidates):
        if len(distinct) == count:
            break
        if all(difference(candidate.behaviour, kept.behaviour) >= DISTINCT for kept in distinct):
            distinct.append(candidate)
        else:
            alike.append(candidate)
    return ranked((distinct + alike)[:count])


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
