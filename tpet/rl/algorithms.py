"""Each method's Stable-Baselines3 algorithm. They share their inputs, sizes and discount."""

from typing import Any

import torch
from gymnasium import Space
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from tpet.rl.d3qn import DoubleDQN, DuelingPolicy
from tpet.rl.environment import SignalEnv
from tpet.rl.junction import network_inputs
from tpet.rl.replay import RescoredReplay
from tpet.rl.settings import Recipe, TrainingSettings

HIDDEN_LAYERS = (64, 64)


class Inputs(FlattenExtractor):
    """Give a network the same inputs in training as `Agent` gives it afterwards."""

    def __init__(self, observation_space: Space[Any], recipe: Recipe, lanes: int) -> None:
        super().__init__(observation_space)
        self._recipe, self._lanes = recipe, lanes

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(network_inputs(observations.numpy(), self._recipe, self._lanes))


def build_algorithm(env: SignalEnv, settings: TrainingSettings) -> DQN | PPO:
    shared: dict[str, Any] = {
        "env": env,
        "gamma": settings.recipe.discount,
        "seed": settings.seed,
        "device": "cpu",  # a network this small is slower on a GPU
        "policy_kwargs": {
            "net_arch": list(HIDDEN_LAYERS),
            "activation_fn": nn.ReLU,
            "features_extractor_class": Inputs,
            "features_extractor_kwargs": {
                "recipe": settings.recipe,
                "lanes": len(env.junction.lanes),
            },
            "optimizer_kwargs": {"fused": True},
        },
    }
    if settings.method == "illm-tsc":
        # A rollout is one episode. Batches that did not divide it could leave one of a single step.
        batch_size = env.steps if env.steps % 2 else env.steps // 2
        return PPO(
            "MlpPolicy",
            n_steps=env.steps,
            batch_size=batch_size,
            n_epochs=6,
            gae_lambda=0.8,
            ent_coef=0.01,
            **shared,
        )
    shared |= {
        "replay_buffer_class": RescoredReplay,
        "buffer_size": settings.recipe.replay_steps,
        "learning_starts": 0,
        "batch_size": 128,
        "train_freq": (1, "episode"),
        "gradient_steps": max(1, env.steps // 6),
        # The target network is copied once an episode, before that episode's updates.
        "target_update_interval": env.steps,
    }
    if settings.method == "lit-tsc":
        return DQN("MlpPolicy", **shared)
    return DoubleDQN(DuelingPolicy, **shared)


def acting_layers(algorithm: DQN | PPO) -> list[nn.Linear]:
    """Return the layers that rank the actions. A state's value plays no part in that."""
    if isinstance(algorithm, DQN):
        modules = list(algorithm.q_net.q_net)
    else:
        modules = [*algorithm.policy.mlp_extractor.policy_net, algorithm.policy.action_net]
    return [module for module in modules if isinstance(module, nn.Linear)]
