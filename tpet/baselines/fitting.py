"""Fit a baseline within a budget of episodes.

A network has too many knobs for one figure an episode to steer. But each signal's knobs mostly
move its own queues, so every trial moves all the signals, and each learns from its own result.
"""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from tpet.baselines.families import Family, Guess
from tpet.scenario.retiming import Retiming

WEIGHTS = np.array([0.45, 0.33, 0.22, 0, 0, 0])  # of a round's trials, the best first
LIKELY_STARTS = 6  # they come before any improving
FAR_BEHIND = 1.2
LAST_STEP = 0.6  # as a share of the first


class Score(NamedTuple):
    cost: float
    loads: Any  # of each signal


# Plays each timing on one numbered sample.
Trials = Callable[[Sequence[Retiming], int], list[Score]]


def race(entrants: Iterable[Retiming], trials: Trials, budget: int, first_sample: int) -> Retiming:
    """Play them on one sample after another, and drop the worst once two have been played."""
    costs: dict[Retiming, list[float]] = {each: [] for each in entrants}
    left, sample = list(costs)[: max(1, budget)], first_sample
    while 1 < len(left) <= budget:
        for each, score in zip(left, trials(left, sample)):
            costs[each].append(score.cost)
        budget, sample = budget - len(left), sample + 1
        left.sort(key=lambda each: fmean(costs[each]))
        if sample > first_sample + 1 or budget < len(left):
            left = left[: max(2, min(budget, len(left) - 1))]
    return left[0]


def fit(family: Family, trials: Trials, budget: int) -> Retiming:
    """Try the starts, improve on the best, and race what came of that against them."""
    starts = {family.retiming(each): each for each in family.starts()}
    timings = list(starts)[: max(min(budget, LIKELY_STARTS), budget // 3)]
    tried = sorted(zip(trials(timings, 0), timings), key=lambda each: each[0].cost)
    budget -= len(timings)
    alike = [(s, starts[t]) for s, t in tried if starts[t].style == starts[tried[0][1]].style]
    centres = [_best_of_each_signal(alike)]
    rounds = (budget - max(len(WEIGHTS), budget // 3)) // len(WEIGHTS)
    chance = np.random.default_rng(0)
    for number, size in enumerate(np.linspace(1, LAST_STEP, max(0, rounds)), 1):
        guesses = list(_around(centres[-1], {n: size * s for n, s in family.steps.items()}, chance))
        scores = trials([family.retiming(each) for each in guesses], number)
        centres.append(_blend(guesses, WEIGHTS[_signal_costs(scores).argsort(0).argsort(0)]))
        budget -= len(guesses)
    late = centres[len(centres) // 2 :]
    settled = _blend(late, np.full((len(late), len(tried[0][0].loads)), 1 / len(late)))
    best, *others = (each for score, each in tried if score.cost <= FAR_BEHIND * tried[0][0].cost)
    # Those of another style go in too: a single sample is little to rule a style out on.
    others.sort(key=lambda timing: starts[timing].style == settled.style)
    entrants = [best, family.retiming(settled), *others[:1], family.retiming(centres[-1])]
    return race(entrants, trials, budget, first_sample=len(centres))


def _signal_costs(scores: Sequence[Score]) -> Any:
    """For each trial and signal. The whole network counts too, or a signal could shed its load."""
    loads = np.array([score.loads for score in scores]) + 1e-9
    costs = np.array([[score.cost] for score in scores])
    return loads / np.median(loads, axis=0) + costs / np.median(costs)


def _best_of_each_signal(tried: Sequence[tuple[Score, Guess]]) -> Guess:
    scores, guesses = zip(*tried)
    if guesses[0].style == "coordinated":  # whose signals make sense only together
        return tried[0][1]
    return _blend(guesses, _signal_costs(scores).argsort(0).argsort(0) == 0)


def _blend(guesses: Sequence[Guess], weights: Any) -> Guess:
    """`weights` has a row for each guess, and a column for each signal."""
    knobs = {
        name: np.einsum("gs,gs...->s...", weights, np.array([each.knobs[name] for each in guesses]))
        for name in guesses[0].knobs
    }
    return Guess(guesses[0].style, knobs)


def _around(centre: Guess, steps: dict[str, float], chance: np.random.Generator) -> Iterable[Guess]:
    """Yield pairs of opposite moves. Half of each move is common to all the signals."""
    for _ in range(len(WEIGHTS) // 2):
        moves = {
            name: (chance.normal(size=values.shape) + chance.normal(size=values.shape[1:]))
            * (steps[name] / 2**0.5)
            for name, values in centre.knobs.items()
        }
        for sign in 1, -1:
            yield Guess(centre.style, {n: centre.knobs[n] + sign * moves[n] for n in moves})
