"""How long each phase was green and how often it was skipped, from the lights that showed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import itemgetter
from statistics import fmean

from tpet.control.greens import calling_phases
from tpet.control.layout import Signal, going, right_of_way
from tpet.episode.movements import NO_PHASE, phase_in_words, phase_reader
from tpet.scenario.streets import SignalMovement

Spans = list[tuple[int, int]]  # when each of a phase's greens began and ended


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
    if signal.ring_phases:
        yield from _ring_results(signal, movements, changes, end)
        return
    read = phase_reader(signal)
    starts = [(phase, next(run)[0]) for phase, run in groupby(changes, lambda c: read(c[1]))]
    spans = defaultdict(list)
    for (phase, began), (_, ended) in pairwise([*starts, (NO_PHASE, end)]):
        spans[phase].append((began, ended))
    skips = _skips(signal, [phase for phase, _ in starts if phase != NO_PHASE])
    for number, green in enumerate(signal.greens):
        words = phase_in_words(signal, green, movements)
        yield _result((signal.id, green.file_index, words), spans[number], skips[number], end)


def _result(name: tuple[str, int, str], spans: Spans, skipped: int, end: int) -> PhaseResult:
    lengths = [ended - began for began, ended in spans]
    # The episode's start and end cut a green short.
    whole = [ended - began for began, ended in spans if 0 < began < ended < end] or lengths
    return PhaseResult(
        signal=name[0],
        phase=name[1],
        movements=name[2],
        served=len(lengths),
        skipped=skipped,
        green_share=round(sum(lengths) / end, 3),
        mean_green=round(fmean(whole), 1) if whole else None,
        shortest_green=min(whole, default=None),
        longest_green=max(whole, default=None),
    )


def _ring_results(
    signal: Signal,
    movements: Sequence[SignalMovement],
    changes: Sequence[tuple[int, str]],
    end: int,
) -> Iterator[PhaseResult]:
    """Give each NEMA phase a row. It is skipped when its side of the barrier runs without it."""
    spans: list[Spans] = []
    for place, phase in enumerate(signal.ring_phases):
        callers = {link: calling_phases(signal, link) for link in going(phase.lights)}
        own = [link for link in callers if callers[link] == [place]] or list(callers)
        rights = {link: right_of_way(phase.lights[link]) for link in own}
        shows = [
            (time, bool(own) and all(right_of_way(lights[n]) >= rights[n] for n in own))
            for time, lights in changes
        ]
        starts = [next(run) for _, run in groupby(shows, itemgetter(1))]
        spans.append([(a, b) for (a, green), (b, _) in pairwise([*starts, (end, False)]) if green])
    begun = sorted((began, place) for place, own in enumerate(spans) for began, _ in own)
    sides = groupby((place for _, place in begun), lambda place: signal.ring_phases[place].side)
    visits = [(side, set(places)) for side, places in sides][1:-1]
    for place, phase in enumerate(signal.ring_phases):
        skipped = sum(side == phase.side and place not in served for side, served in visits)
        words = phase_in_words(signal, signal.greens[0]._replace(lights=phase.lights), movements)
        yield _result((signal.id, phase.number, words), spans[place], skipped, end)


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
