"""A policy beside the network's own plan, movement by movement and phase by phase."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from tpet.episode.close_up import CloseUp
from tpet.episode.phase_times import PhaseResult
from tpet.episode.study import ALL, MainStreet, MovementResult, along_main_street
from tpet.search.gains import margin_of

SMALLEST_CHANGE = 1.0  # seconds. Nobody would notice less.


class Difference(NamedTuple):
    """`own` and `plan` are on the untouched demand."""

    own: MovementResult
    plan: MovementResult
    on_samples: float | None  # the mean change in delay, if two or more samples had traffic
    margin: float  # of its 95% interval

    @property
    def change(self) -> float | None:
        own, plan = self.own.delay, self.plan.delay
        return None if own is None or plan is None else own - plan

    @property
    def has_traffic(self) -> bool:
        return any(each is not None for each in (self.own.delay, self.plan.delay, self.on_samples))

    @property
    def is_clear(self) -> bool:
        return self.on_samples is not None and abs(self.on_samples) > max(
            self.margin, SMALLEST_CHANGE
        )

    @property
    def size(self) -> float:
        """The change that the samples confirm, or else the one that was seen."""
        return (self.on_samples if self.is_clear else self.change) or 0.0

    @property
    def outcome(self) -> str:
        if abs(self.size) < SMALLEST_CHANGE:
            return "same"
        if self.is_clear:
            return "worse" if self.size > 0 else "better"
        return "higher" if self.size > 0 else "lower"


class SignalDifferences(NamedTuple):
    number: int  # which labels it on the map
    whole: Difference | None  # None if it governs only crossings
    rows: list[Difference]
    phases: list[tuple[PhaseResult, PhaseResult]]  # the policy's and the plan's

    @property
    def id(self) -> str:
        return self.rows[0].own.signal

    @property
    def turns(self) -> list[Difference]:
        return [each for each in self.rows if each.own.is_turn]

    @property
    def worse(self) -> list[Difference]:
        return [each for each in self.turns if each.outcome == "worse"]


class Differences(NamedTuple):
    signals: list[SignalDifferences]
    samples: int
    fuel: tuple[float | None, float | None]  # under the policy, and under the plan
    co2: tuple[float | None, float | None]

    def main_street(self) -> tuple[MainStreet, MainStreet] | None:
        """Under the policy, and under the plan."""
        turns = self.used_turns()
        own, plan = (
            along_main_street([t.own for t in turns]),
            along_main_street([t.plan for t in turns]),
        )
        return (own, plan) if own and plan else None

    def used_turns(self) -> list[Difference]:
        turns = (each for signal in self.signals for each in signal.turns)
        return [each for each in turns if each.has_traffic]

    def raised_turns(self) -> list[tuple[SignalDifferences, Difference]]:
        """Return the turns with more delay: first those that the samples confirm, by size."""
        found = [
            (s, each)
            for s in self.signals
            for each in s.turns
            if each.outcome in ("worse", "higher")
        ]
        return sorted(found, key=lambda pair: (not pair[1].is_clear, -pair[1].size))

    def most_notable(self, count: int) -> list[SignalDifferences]:
        """Return the signals with the worst turns, and then those with the most delay."""

        def concern(signal: SignalDifferences) -> tuple[float, float]:
            turns = signal.worse if self.samples else signal.turns
            worst = max((each.size for each in turns), default=0.0)
            return worst, signal.whole.own.total_delay if signal.whole else 0.0

        return sorted(sorted(self.signals, key=concern, reverse=True)[:count])


def _noise(own: Sequence[float | None], plan: Sequence[float | None]) -> tuple[float | None, float]:
    changes = [a - b for a, b in zip(own, plan) if a is not None and b is not None]
    return (fmean(changes), margin_of(changes)) if len(changes) > 1 else (None, 0.0)


def differences_from_plan(own: CloseUp, plan: CloseUp) -> Differences:
    rows, phases = defaultdict(list), defaultdict(list)
    for row, (mine, theirs) in enumerate(zip(own.movements, plan.movements)):
        noise = _noise(*([delays[row] for delays in each.sampled_delays] for each in (own, plan)))
        rows[mine.signal].append(Difference(mine, theirs, *noise))
    for own_phase, plan_phase in zip(own.phases, plan.phases):
        phases[own_phase.signal].append((own_phase, plan_phase))
    signals = [
        SignalDifferences(
            number=number,
            whole=next((each for each in found if each.own.approach == ALL), None),
            rows=found,
            phases=phases[name],
        )
        for number, (name, found) in enumerate(rows.items(), 1)
    ]
    samples = len(own.sampled_delays)
    return Differences(signals, samples, fuel=(own.fuel, plan.fuel), co2=(own.co2, plan.co2))
