"""Show facts to a policy as read-only objects, and collect its scores."""

import math
from collections import namedtuple
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import accumulate, chain, repeat
from typing import Any

Labels = dict[str, Sequence[Any]]
Columns = Sequence[Sequence[float]]


def labelled_rows(columns: Columns, labels: Labels) -> list[Iterable[Any]]:
    return [
        map(dict(enumerate(names)).__getitem__, column) if names else column  # type: ignore[arg-type]
        for column, names in zip(columns, labels.values())
    ]


class Scorer:
    """Calls a policy. The labels name the facts that it reads, in the order of their columns."""

    def __init__(self, score: Callable[..., float], phase: Labels, junction: Labels) -> None:
        self._score = score
        self.phase_labels, self.junction_labels = phase, junction
        self._phase = namedtuple("phase", list(phase))  # type: ignore[misc]
        self._junction = namedtuple("junction", [*junction, "phases"])  # type: ignore[misc]

    def __call__(self, sizes: Sequence[int], phase: Columns, junction: Columns) -> list[float]:
        """Score every phase of some signals. `sizes` gives each one's number of phases."""
        rows = zip(*labelled_rows(phase, self.phase_labels)) if phase else repeat((), sum(sizes))
        phases: tuple[Any, ...] = tuple(map(tuple.__new__, repeat(self._phase), rows))
        groups = [phases[end - size : end] for size, end in zip(sizes, accumulate(sizes))]
        rows = zip(*labelled_rows(junction, self.junction_labels), groups)
        junctions: Any = map(tuple.__new__, repeat(self._junction), rows)
        scores = list(map(self._score, phases, chain.from_iterable(map(repeat, junctions, sizes))))
        check_scores(scores)
        return scores


def check_scores(scores: list[float]) -> None:
    """Allow infinities, which order well enough, but nothing else that is not a number."""
    with suppress(TypeError):
        if math.isfinite(sum(scores)):
            return
    for score in scores:
        if not isinstance(score, float | int):
            raise TypeError(f"score must return a number, not {type(score).__name__}")
        if math.isnan(score):
            raise ValueError("score must return a number, not NaN")
