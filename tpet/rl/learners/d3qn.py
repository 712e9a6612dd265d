"""D3QN, with what Stable-Baselines3's DQN lacks: a dueling network, and the double estimate."""

from typing import Any

import torch
from stable_baselines3 import DQN
from stable_baselines3.common.torch_layers import create_mlp
from stable_baselines3.common.type_aliases import PyTorchObs, ReplayBufferSamples
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import nn

from tpet.rl.algorithms import replay_options
from tpet.rl.methods import Recipe
from tpet.rl.vector import Junctions


class DuelingNetwork(QNetwork):
    """`q_net` gives the advantages. A stream for the state's value shares its first layer."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        shared, *own = self.net_arch
        self.value_net = nn.Sequential(*create_mlp(shared, 1, own, self.activation_fn))

    def forward(self, obs: PyTorchObs) -> torch.Tensor:
        first, activation, *rest = self.q_net
        advantages = shared = activation(first(self.features_extractor(obs)))
        for layer in rest:
            advantages = layer(advantages)
        values: torch.Tensor = self.value_net(shared) + advantages - advantages.mean(1, True)
        return values


class DuelingPolicy(DQNPolicy):
    def make_q_net(self) -> DuelingNetwork:
        return DuelingNetwork(**self._update_features_extractor(self.net_args)).to(self.device)


class DoubleDQN(DQN):
    @torch.no_grad()
    def targets(self, batch: ReplayBufferSamples) -> torch.Tensor:
        """The online network chooses the next action, and the target network values it."""
        chosen = self.q_net(batch.next_observations).argmax(dim=1, keepdim=True)
        future: torch.Tensor = self.q_net_target(batch.next_observations).gather(1, chosen)
        return batch.rewards + (1 - batch.dones) * self.gamma * future

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        assert self.replay_buffer is not None
        optimizer = self.policy.optimizer
        self._update_learning_rate(optimizer)
        parameters = optimizer.param_groups[0]["params"]
        for _ in range(gradient_steps):
            batch = self.replay_buffer.sample(batch_size)
            values = self.q_net(batch.observations).gather(1, batch.actions.long())
            optimizer.zero_grad()
            torch.autograd.backward(nn.functional.smooth_l1_loss(values, self.targets(batch)))
            nn.utils.clip_grad_norm_(parameters, self.max_grad_norm, foreach=True)
            optimizer.step()


def build(env: Junctions, recipe: Recipe, **shared: Any) -> DQN:
    return DoubleDQN(DuelingPolicy, env, **replay_options(env, recipe), **shared)
