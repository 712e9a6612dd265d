"""Assemble a controller's layout, whichever kind of file the lanes and signals came from."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from tpet.control.flatten import CALL_RANGE
from tpet.control.layout import UNLIMITED, Feeder, Lane, Layout, Loop, Signal, Thresholds
from tpet.control.rounds import least_max_red
from tpet.errors import InputError, nearest
from tpet.scenario.loops import place_loops
from tpet.scenario.settings import Mode, Rules

DEFAULT_REACH = 250.0  # how far an approach is followed upstream when no range is set
# Seconds by which an estimated vehicle may be further off. To think wrongly that it cannot stop
# ends its green, which costs more than the opposite mistake.
ESTIMATE_ERROR = 0.6

# For each lane, the lanes that lead into it with no signal between, and the metres between.
Upstream = Mapping[int, Sequence[tuple[int, float]]]


def is_controlled(name: str, rules: Rules) -> bool:
    return not rules.only or name in rules.only


def assemble_layout(
    lanes: Sequence[Lane],
    signals: Sequence[Signal],
    upstream: Upstream,
    rules: Rules,
    mode: Mode,
    own_loops: Sequence[Loop] = (),
    *,
    driving: Thresholds,
) -> Layout:
    """`driving` has the defaults that suit the scenario's vehicles. The user's own win."""
    if rules.keep_order and rules.skip_uncalled:
        raise InputError(
            "--keep-order serves every phase in turn, and --skip-uncalled does not. Turn one off."
        )
    names = [signal.id for signal in signals]
    for name in *rules.only, *rules.signals:
        if name not in names:
            raise InputError(f"There is no signal {name!r}. {nearest(name, names)}")
    if mode in ("guarded", "every-green"):
        check_stated(signals, rules)
    signals = with_max_reds(signals, rules)
    approaches = {lane for signal in signals for link in signal.links for lane in link.lanes}
    branches = Counter(lane for feeders in upstream.values() for lane, _ in feeders)
    # However short the range of the facts, the guard must see who waits behind a short approach.
    reach = max(CALL_RANGE, rules.detector_range or DEFAULT_REACH)
    followed = [
        lane._replace(feeders=find_feeders(number, lanes, upstream, branches, reach))
        if number in approaches
        else lane
        for number, lane in enumerate(lanes)
    ]
    sight = rules.detector_range or float(UNLIMITED)
    loops: tuple[Loop, ...] = ()
    if rules.sensing == "loops":
        loops = place_loops(followed, signals, upstream, own=own_loops, sight=sight)
        driving = driving._replace(braking_lead=driving.braking_lead + ESTIMATE_ERROR)
    return Layout(
        lanes=tuple(followed),
        signals=tuple(signals),
        interval=rules.decision_interval,
        max_red=max([rules.longest_red, *(signal.max_red or 0 for signal in signals)]),
        keep_order=rules.keep_order,
        detector_range=sight,
        thresholds=driving._replace(**rules.thresholds),
        notes=tuple(note for signal in signals for note in notes_on(signal, rules)),
        loops=loops,
        skip_uncalled=rules.skip_uncalled,
    )


def find_feeders(
    approach: int, lanes: Sequence[Lane], upstream: Upstream, branches: Counter[int], reach: float
) -> tuple[Feeder, ...]:
    """Follow an approach upstream, nearest first. Where a lane forks, its traffic splits evenly."""
    found: dict[int, Feeder] = {}
    frontier = [(0.0, approach, 1.0)]
    while frontier:
        offset, lane, share = heapq.heappop(frontier)
        if lane in found:
            continue
        found[lane] = Feeder(lane, offset, share)
        for feeder, between in upstream.get(lane, ()):
            further = offset + lanes[lane].length + between
            if further < reach:
                heapq.heappush(frontier, (further, feeder, share / branches[feeder]))
    return tuple(found.values())[1:]


def check_stated(signals: Sequence[Signal], rules: Rules) -> None:
    for signal in signals:
        if signal.id in rules.signals and is_controlled(signal.id, rules) and not signal.greens:
            raise InputError(
                f"Signal {signal.id!r} stays on its own plan, so the rules under signals cannot "
                "be applied to it."
            )


def with_max_reds(signals: Sequence[Signal], rules: Rules) -> list[Signal]:
    """Raise the default longest red where it cannot be kept. Refuse the user's own."""
    least = [least_max_red(signal, rules.follows_order) for signal in signals]
    if rules.max_red and max(least, default=0) > rules.max_red:
        raise InputError(
            f"Signal {signals[least.index(max(least))].id!r}: a longest red of {rules.max_red} s "
            f"cannot be kept, since serving every movement in turn can take {max(least)} s. Raise "
            "--max-red to that, or shorten the minimum green or the clearance."
        )
    return [
        signal._replace(max_red=max(seconds, rules.longest_red))
        for signal, seconds in zip(signals, least)
    ]


def notes_on(signal: Signal, rules: Rules) -> Iterator[str]:
    name = f"Signal {signal.id!r}"
    if signal.max_red != rules.longest_red:
        yield (
            f"{name} has a longest red of {signal.max_red} s, not {rules.longest_red} s: serving "
            "every movement in turn can take that long."
        )
    if signal.ring_phases:
        return
    for green in signal.greens:
        asked = rules.green_limits(signal.id, green.file_index)[0]
        if asked and asked < green.min_green:
            yield (
                f"{name}: phase {green.file_index} has a minimum green of {green.min_green} s, "
                f"not {asked} s, so that no WALK or intergreen is cut."
            )
    if forbidden := sum(len(green.forbidden) for green in signal.greens):
        yield f"{name}: {forbidden} forbidden change(s) will run through other phases."
