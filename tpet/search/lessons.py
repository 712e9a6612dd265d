"""What a request is told beyond its parents: what was tried before, and what studies showed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tpet.archive.records import Candidate, Gap
from tpet.caf.duel import Duel

MOST_ATTEMPTS = 24


class Attempt(NamedTuple):
    candidate: Candidate
    tuned: Gap | None  # what fitting its constants then changed


@dataclass(frozen=True)
class Lessons:
    attempts: Sequence[Attempt] = ()
    # By a parent's id: how its fitness changes with each constant at zero.
    worth: Mapping[int, Mapping[str, Gap]] = field(default_factory=dict)
    duels: Mapping[tuple[int, ...], Duel] = field(default_factory=dict)  # by two parents' ids
    gaps: Mapping[tuple[int, ...], Gap] = field(default_factory=dict)  # the first less the second


def attempts_among(candidates: Sequence[Candidate]) -> list[Attempt]:
    """Return the latest ideas that were judged, and of older ones those with the most to teach."""
    tuned = {c.parents[0]: c.gap for c in reversed(candidates) if c.operator == "tuning"}
    judged = [each for each in candidates if each.idea and (each.gap or each.status == "duplicate")]
    older, latest = judged[: -MOST_ATTEMPTS * 2 // 3], judged[-MOST_ATTEMPTS * 2 // 3 :]
    older.sort(key=lambda each: not (each.gap and each.gap.is_clear))
    kept = sorted([*older[: MOST_ATTEMPTS - len(latest)], *latest], key=lambda each: each.id)
    return [Attempt(each, tuned.get(each.id)) for each in kept]
