"""A tuned baseline's timing: other times for the guard's own greens, with the guard's changes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from tpet.control.greens import change_seconds
from tpet.control.layout import Signal, Stage

# Who runs the lights: the guard, a fixed plan, or one of SUMO's own two types of controller.
Runner = Literal["guard", "fixed", "actuated", "delay_based"]


class TimedGreen(NamedTuple):
    green: int  # its place in the signal's `greens`
    least: int
    most: int


@dataclass(frozen=True, kw_only=True)
class SignalTiming:
    greens: tuple[TimedGreen, ...] = ()  # one cycle, less the phases that are skipped
    offset: int = 0  # a fixed plan's first green begins at this second of the episode
    threshold: float = 0.0  # the gap, or the loss of time, at which a green ends
    reach: float = 0.0  # metres from the stop line to the furthest detector
    # The places in the cycle that a called phase moves up for each vehicle that it would serve.
    priority: float = 0.0

    def turns(self, signal: Signal) -> Iterator[tuple[TimedGreen, tuple[Stage, ...]]]:
        """Yield each green with the change that follows it."""
        for timed, following in pairwise([*self.greens, *self.greens[:1]]):
            yield timed, signal.greens[timed.green].changes[following.green]

    def cycle(self, signal: Signal) -> int:
        return sum(timed.least + change_seconds(change) for timed, change in self.turns(signal))

    def plan(self, signal: Signal) -> tuple[Stage, ...]:
        """Return one cycle of a fixed plan, from the start of the episode."""
        stages = [
            stage
            for timed, change in self.turns(signal)
            for stage in (Stage(signal.greens[timed.green].lights, timed.least), *change)
        ]
        past: float = -self.offset % self.cycle(signal)
        while past >= stages[0].seconds:
            past -= stages[0].seconds
            stages.append(stages.pop(0))
        first, *others = stages
        cut = [Stage(first.lights, past)] if past else []
        return Stage(first.lights, first.seconds - past), *others, *cut


@dataclass(frozen=True, kw_only=True)
class Retiming:
    runner: Runner
    interval: int  # seconds between decisions
    signals: tuple[SignalTiming, ...] = ()  # for each of the layout's, unless a policy scores them
