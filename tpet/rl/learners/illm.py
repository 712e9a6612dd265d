"""ILLM-TSC: PPO."""

from typing import Any

from stable_baselines3 import PPO

from tpet.rl.methods import Recipe
from tpet.rl.vector import Junctions


def build(env: Junctions, recipe: Recipe, **shared: Any) -> PPO:
    # A rollout is one episode. Batches that did not divide it could leave one of a single step.
    shared |= {"n_steps": env.steps, "batch_size": env.steps if env.steps % 2 else env.steps // 2}
    return PPO("MlpPolicy", env, n_epochs=6, gae_lambda=0.8, ent_coef=0.01, **shared)
