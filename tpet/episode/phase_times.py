"""How long each phase was green and how often it was skipped, from the lights that showed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import fmean

from tpet.control.layout import Signal
from tpet.episode.movements import NO_PHASE, phase_in_words, phase_reader
from tpet.scenario.streets import SignalMovement


@dataclass(frozen=True, kw_only=True)
class PhaseResult:
    """The green times are None if it was never served."""

    signal: str
    phase: int  # as the file numbers it
    movements: str
    served: int
    skipped: int  # how often a change went past it, in the plan's order
    green_share: float  # of the episode
    mean_green: float | None
    shortest_green: int | None
    longest_green: int | None


def phase_results(
    signal: Signal,
    movements: Sequence[SignalMovement],
    changes: Sequence[tuple[int, str]],
    end: int,
) -> Iterator[PhaseResult]:
    """`changes` holds the second in which each of the signal's lights began to show."""
    read = phase_reader(signal)
    starts = [(phase, next(run)[0]) for phase, run in groupby(changes, lambda c: read(c[1]))]
    spans = defaultdict(list)
    for (phase, began), (_, ended) in pairwise([*starts, (NO_PHASE, end)]):
        spans[phase].append((began, ended))
    skips = _skips(signal, [phase for phase, _ in starts if phase != NO_PHASE])
    for number, green in enumerate(signal.greens):
        lengths = [ended - began for began, ended in spans[number]]
        # The episode's start and end cut a green short.
        whole = [ended - began for began, ended in spans[number] if 0 < began < ended < end]
        whole = whole or lengths
        yield PhaseResult(
            signal=signal.id,
            phase=green.file_index,
            movements=phase_in_words(signal, green, movements),
            served=len(lengths),
            skipped=skips[number],
            green_share=round(sum(lengths) / end, 3),
            mean_green=round(fmean(whole), 1) if whole else None,
            shortest_green=min(whole, default=None),
            longest_green=max(whole, default=None),
        )


def _skips(signal: Signal, shown: Sequence[int]) -> Counter[int]:
    cycle = [split.green for split in signal.cycle]
    if set(cycle) != set(range(len(signal.greens))):
        cycle = list(range(len(signal.greens)))

    def from_place(place: int) -> Counter[int]:
        skips: Counter[int] = Counter()
        for phase, _ in groupby(shown):
            while (due := cycle[place % len(cycle)]) != phase:
                skips[due] += 1
                place += 1
            place += 1
        return skips

    # A cycle may hold the first phase twice, and the episode may begin at either.
    places = (place for place, phase in enumerate(cycle) if [phase] == shown[:1])
    return min(map(from_place, places), key=Counter.total, default=Counter())
