"""LIT-TSC: a plain DQN."""

from typing import Any

from stable_baselines3 import DQN

from tpet.rl.algorithms import replay_options
from tpet.rl.methods import Recipe
from tpet.rl.vector import Junctions


def build(env: Junctions, recipe: Recipe, **shared: Any) -> DQN:
    return DQN("MlpPolicy", env, **replay_options(env, recipe), **shared)
