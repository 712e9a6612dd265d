"""FIXED-TSC: the phases in order, each for a set time that is fitted to the demand."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.episode.observation import Observation
from tpet.rl.junction import only_junction
from tpet.scenario.settings import Mode

FIRST_GREEN = 20


@dataclass(frozen=True)
class FixedPlan:
    greens: tuple[int, ...]  # seconds, for each phase of the one controlled signal
    name: str = "FIXED-TSC"
    mode: Mode = "guarded"

    def start(self, observation: Observation, seed: int) -> None:
        return None

    def decide(self, observation: Observation, memory: None) -> NDArray[np.float64]:
        facts = observation.phases
        return 2 * facts.is_current * (facts.time_green < self.greens) + facts.is_next


def fit_fixed_plan(evaluator: Evaluator) -> FixedPlan:
    """Change one green, or all of them, by a decision interval for as long as the delay falls."""
    shape = only_junction(evaluator.control(0).layout, evaluator.scenarios[0].name).shape

    @cache
    def delay(greens: tuple[int, ...]) -> float:
        plan = FixedPlan(greens)
        return sum(play(evaluator, plan, Traffic(n)).delay for n in range(len(evaluator.scenarios)))

    moves = np.vstack([np.ones(shape.phases, int), np.eye(shape.phases, dtype=int)])
    best = (FIRST_GREEN,) * shape.phases
    before = None
    while best != before:
        before = best
        for move, step in product(moves, (-shape.interval, shape.interval)):
            trial = tuple((best + step * move).tolist())
            if min(trial) > 0 and delay(trial) < delay(best):
                best = trial
    return FixedPlan(best)
