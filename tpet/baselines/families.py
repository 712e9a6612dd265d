"""What can be tuned in each baseline, where tuning starts, and the timing that comes of it."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from tpet.baselines.cycles import Cycle, planned_seconds, usual_choices, without
from tpet.baselines.watching import TrafficCount
from tpet.control.greens import switched_links
from tpet.control.layout import GREEN_LETTERS, Layout, Signal
from tpet.scenario.retiming import Retiming, Runner, SignalTiming, TimedGreen

SATURATION_FLOW = 1800  # vehicles an hour of green, on one lane
FULLEST = 0.85  # Webster's cycle grows without bound as a junction fills
WATCH_INTERVAL = 5  # where nothing is decided, this only sets how often the lanes are read
KEEP_STEP = 0.45  # a green that is kept starts at 1, one that is skipped at -1


class Guess(NamedTuple):
    """One setting of a baseline. Each knob is an array with a row for each signal."""

    style: str  # what all the signals must agree on
    knobs: dict[str, Any]


class Family(Protocol):
    steps: dict[str, float]  # how far tuning moves each knob

    def starts(self) -> Iterator[Guess]:
        """Yield the likeliest first, but before all one that is sure to keep the rules."""

    def retiming(self, guess: Guess) -> Retiming: ...


class _Signals:
    """The controlled signals of a layout, and which of their greens a guess keeps."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.controlled = [(n, signal) for n, signal in enumerate(layout.signals) if signal.greens]
        self._shape = len(layout.signals), max(len(signal.greens) for signal in layout.signals)
        choices = zip(*(usual_choices(layout, signal) for _, signal in self.controlled))
        self.every, self.fewest, self.other_fewest = (self._keeping(each) for each in choices)

    def per_green(self, value: float) -> Any:
        return np.full(self._shape, value)

    def per_signal(self, value: float) -> Any:
        return np.full(self._shape[0], value)

    def _keeping(self, kept: Sequence[list[int]]) -> Any:
        keep = self.per_green(-1.0)
        for (number, _), greens in zip(self.controlled, kept):
            keep[number, greens] = 1.0
        return keep

    def cycles(self, keep: Any) -> dict[int, Cycle]:
        found = {}
        for number, signal in self.controlled:
            wishes = keep[number, : len(signal.greens)].tolist()
            unwanted = [n for n in np.argsort(wishes, kind="stable").tolist() if wishes[n] < 0]
            found[number] = Cycle(signal, without(self.layout, signal, unwanted))
        return found

    def in_order(self, timings: dict[int, SignalTiming]) -> tuple[SignalTiming, ...]:
        return tuple(timings.get(number, SignalTiming()) for number in range(self._shape[0]))


class FixedPlans:
    """Each signal has a cycle of its own, or all share one and are coordinated by offsets."""

    def __init__(self, layout: Layout, survey: TrafficCount) -> None:
        self.steps = {"keep": KEEP_STEP, "log_split": 0.2, "log_cycle": 0.12, "offset": 0.12}
        self._signals, self._survey = _Signals(layout), survey

    def starts(self) -> Iterator[Guess]:
        signals = self._signals
        yield self._webster(signals.every, "isolated", stretch=1.0)
        yield self._webster(signals.fewest, "isolated", stretch=1.3)
        yield self._from_file(signals.every)
        yield self._webster(signals.fewest, "coordinated", stretch=1.3)
        yield self._from_file(signals.fewest)
        yield self._webster(signals.other_fewest, "isolated", stretch=1.3)
        for style in "isolated", "coordinated":
            for stretch in 1.8, 1.0:
                yield self._webster(signals.fewest, style, stretch=stretch)
            yield self._webster(signals.every, style, stretch=1.5)

    def _blank(self, keep: Any) -> dict[str, Any]:
        zeros = {name: self._signals.per_signal(0.0) for name in ("log_cycle", "offset")}
        return zeros | {"keep": keep, "log_split": self._signals.per_green(0.0)}

    def _from_file(self, keep: Any) -> Guess:
        knobs, lengths = self._blank(keep), set()
        for number, signal in self._signals.controlled:
            seconds = planned_seconds(signal)
            every = usual_choices(self._signals.layout, signal)[0]
            lengths.add(cycle := Cycle(signal, every).lost + sum(seconds[n] for n in every))
            knobs["log_split"][number, : len(seconds)] = np.log(seconds)
            knobs["log_cycle"][number] = math.log(cycle)
            knobs["offset"][number] = self._survey.offsets[number] / cycle
        return Guess("coordinated" if len(lengths) == 1 else "isolated", knobs)

    def _webster(self, keep: Any, style: str, *, stretch: float) -> Guess:
        """Webster's cycle suits steady arrivals, and is often too short for real ones."""
        knobs = self._blank(keep)
        for number, cycle in self._signals.cycles(keep).items():
            ratios = _flow_ratios(self._signals.layout.signals[number], cycle.kept, self._survey)
            seconds = (1.5 * cycle.lost + 5) / (1 - min(FULLEST, ratios.sum()))
            knobs["log_split"][number] = math.log(ratios.min())
            knobs["log_split"][number, cycle.kept] = np.log(ratios)
            knobs["log_cycle"][number] = math.log(stretch * max(seconds, cycle.shortest))
        if style == "coordinated":  # the busiest signal sets the cycle
            knobs["log_cycle"][:] = knobs["log_cycle"].max()
        return Guess(style, knobs)

    def retiming(self, guess: Guess) -> Retiming:
        knobs, cycles, timings = guess.knobs, self._signals.cycles(guess.knobs["keep"]), {}
        lengths = np.exp(knobs["log_cycle"])
        if guess.style == "coordinated":
            shortest = max(cycle.shortest for cycle in cycles.values())
            lengths[:] = max(shortest, lengths[list(cycles)].mean())
        for number, cycle in cycles.items():
            weights = np.exp(knobs["log_split"][number, cycle.kept]).tolist()
            seconds = cycle.shared_out(lengths[number], weights)
            length = cycle.lost + sum(seconds)
            timings[number] = SignalTiming(
                greens=tuple(map(TimedGreen, cycle.kept, seconds, seconds)),
                offset=round(knobs["offset"][number] * length) % length,
            )
        signals = self._signals.in_order(timings)
        return Retiming(runner="fixed", interval=WATCH_INTERVAL, signals=signals)


def _flow_ratios(signal: Signal, kept: Sequence[int], survey: TrafficCount) -> Any:
    """Return each green's highest ratio of flow to saturation flow.

    A lane with several greens counts mostly toward those that let all of it go.
    """
    links = switched_links(signal)
    ratios = np.full(len(kept), 0.01)
    going = [
        Counter(lane for n in links if lights[n] in GREEN_LETTERS for lane in signal.links[n].lanes)
        for lights in (signal.greens[green].lights for green in kept)
    ]
    for lane in set().union(*going):
        shares = np.array([each[lane] ** 2 for each in going])
        ratios = np.maximum(ratios, survey.flows[lane] / SATURATION_FLOW * shares / shares.sum())
    return ratios


class Detection(NamedTuple):
    runner: Runner
    threshold: float
    reach: float


# Where tuning starts, by gaps and by delay. SUMO's own controllers are left out elsewhere.
BY_GAPS = (
    Detection("guard", threshold=2.5, reach=30),
    Detection("actuated", threshold=2, reach=14),
    Detection("actuated", threshold=3, reach=28),
    Detection("guard", threshold=1.5, reach=60),
    Detection("guard", threshold=4, reach=10),
)
BY_DELAY = (
    Detection("guard", threshold=2, reach=80),
    Detection("delay_based", threshold=1, reach=100),
    Detection("delay_based", threshold=1, reach=45),
    Detection("guard", threshold=4, reach=150),
    Detection("guard", threshold=1, reach=40),
)
FAR_REACH = 80.0  # a phase is called in time for the vehicle to find it green
BUSIEST_FIRST = 8.0  # a priority at which the order of the cycle only breaks ties


class ActuatedControls:
    """`interval` is how often the guard's version decides."""

    def __init__(self, layout: Layout, detections: Sequence[Detection], interval: int) -> None:
        self.steps = {"keep": KEEP_STEP, "extra": 2.0, "log_most": 0.3}
        self.steps |= {"log_threshold": 0.25, "log_reach": 0.3, "log_priority": 0.4}
        self._signals, self._detections, self._interval = _Signals(layout), detections, interval

    def starts(self) -> Iterator[Guess]:
        signals, (first, second, *others) = self._signals, self._detections
        yield from (self._start(each, signals.fewest) for each in (first, second))
        if not signals.layout.follows_order:
            far = first._replace(reach=max(first.reach, FAR_REACH))
            yield self._start(far, signals.every, priority=BUSIEST_FIRST)
            yield self._start(far, signals.fewest, priority=BUSIEST_FIRST)
            yield self._start(first, signals.every, priority=1.5)
        yield self._start(first, signals.every)
        yield from (self._start(each, signals.fewest) for each in reversed(others))
        yield self._start(second, signals.every)
        yield self._start(first, signals.other_fewest)
        yield from (self._start(each, signals.fewest, extra=5.0) for each in (first, second))

    def _start(
        self, detection: Detection, keep: Any, *, extra: float = 0.0, priority: float = 0.0
    ) -> Guess:
        signals = self._signals
        most = signals.per_green(0.0)
        for number, signal in signals.controlled:
            seconds = np.array(planned_seconds(signal))
            most[number, : len(seconds)] = np.log(1.5 * seconds + 5)
        knobs = {"keep": keep, "extra": signals.per_green(extra), "log_most": most}
        knobs["log_threshold"] = signals.per_signal(math.log(detection.threshold))
        knobs["log_reach"] = signals.per_signal(math.log(detection.reach))
        knobs["log_priority"] = signals.per_signal(math.log1p(priority))
        return Guess(detection.runner, knobs)

    def retiming(self, guess: Guess) -> Retiming:
        knobs, layout, timings = guess.knobs, self._signals.layout, {}
        runner = next(each.runner for each in self._detections if each.runner == guess.style)
        for number, cycle in self._signals.cycles(knobs["keep"]).items():
            wished = np.exp(knobs["log_most"][number, cycle.kept]).clip(cycle.least, cycle.most)
            most = cycle.shared_out(cycle.lost + wished.sum(), wished.tolist())
            extra = knobs["extra"][number, cycle.kept].clip(min=0).round().astype(int)
            least = np.minimum(cycle.least + extra, most).tolist()
            reach = min(math.exp(knobs["log_reach"][number]), layout.detector_range)
            priority = round(max(0.0, math.expm1(knobs["log_priority"][number])), 2)
            timings[number] = SignalTiming(
                greens=tuple(map(TimedGreen, cycle.kept, least, most)),
                threshold=round(math.exp(knobs["log_threshold"][number]), 2),
                reach=round(reach, 1),
                priority=0.0 if layout.follows_order else priority,
            )
        interval = self._interval if runner == "guard" else WATCH_INTERVAL
        return Retiming(runner=runner, interval=interval, signals=self._signals.in_order(timings))
