"""What the methods' Stable-Baselines3 algorithms share: their inputs, sizes and discount."""

from importlib import import_module
from typing import Any

import torch
from gymnasium import Space
from stable_baselines3 import DQN
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from tpet.rl.junction import network_inputs
from tpet.rl.methods import Recipe
from tpet.rl.replay import RescoredReplay
from tpet.rl.settings import Learning
from tpet.rl.vector import Junctions

Algorithm = DQN | OnPolicyAlgorithm
HIDDEN_LAYERS = (64, 64)
LARGEST_REPLAY = 5  # as a multiple of one signal's, which keeps a checkpoint small


class Inputs(FlattenExtractor):
    """Give a network the same inputs in training as `Agent` gives it afterwards."""

    def __init__(self, observation_space: Space[Any], lanes: int) -> None:
        super().__init__(observation_space)
        self._lanes = lanes

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(network_inputs(observations.numpy(), self._lanes))


def build_algorithm(env: Junctions, learning: Learning, recipe: Recipe) -> Algorithm:
    shared = {
        "gamma": recipe.discount,
        "seed": learning.seed,
        "device": "cpu",  # a network this small is slower on a GPU
        "policy_kwargs": {
            "net_arch": list(HIDDEN_LAYERS),
            "activation_fn": nn.ReLU,
            "features_extractor_class": Inputs,
            "features_extractor_kwargs": {"lanes": len(env.junction.lanes)},
            "optimizer_kwargs": {"fused": True},
        },
    }
    algorithm: Algorithm = import_module(learning.traits.learner).build(env, recipe, **shared)
    return algorithm


def replay_options(env: Junctions, recipe: Recipe) -> dict[str, Any]:
    """Return the further arguments of a DQN."""
    signals = len(env.network.signals)
    return {
        "replay_buffer_class": RescoredReplay,
        "buffer_size": recipe.replay_steps * min(signals, LARGEST_REPLAY),
        "learning_starts": 0,
        "batch_size": recipe.batch,
        "train_freq": (env.steps, "step"),
        "gradient_steps": recipe.updates(env.steps),
        # The target network is copied once an episode, before that episode's updates.
        "target_update_interval": env.steps * signals,
    }


def acting_layers(algorithm: Algorithm) -> list[nn.Linear]:
    """Return the layers that rank the actions. A state's value plays no part in that."""
    if isinstance(algorithm, DQN):
        modules = list(algorithm.q_net.q_net)
    else:
        modules = [*algorithm.policy.mlp_extractor.policy_net, algorithm.policy.action_net]
    return [module for module in modules if isinstance(module, nn.Linear)]
