"""Replay that keeps the parts of each reward, so that a new alpha applies to the past too."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.buffers import ReplayBuffer

from tpet.rl.reward import Costs

# The rewards are not among them, since they follow from the costs.
COLUMNS = ("observations", "next_observations", "actions", "dones", "timeouts", "costs")


class RescoredReplay(ReplayBuffer):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.costs = np.zeros((self.buffer_size, self.n_envs, len(Costs._fields)))

    def add(
        self,
        obs: NDArray[Any],
        next_obs: NDArray[Any],
        action: NDArray[Any],
        reward: NDArray[Any],
        done: NDArray[Any],
        infos: list[dict[str, Any]],
    ) -> None:
        self.costs[self.pos] = [info["costs"] for info in infos]
        super().add(obs, next_obs, action, reward, done, infos)

    def rescore(self, weights: Costs) -> None:
        self.rewards[: self.size()] = self.costs[: self.size()] @ np.array(weights)

    def columns(self) -> dict[str, NDArray[Any]]:
        return {name: getattr(self, name)[: self.size()] for name in COLUMNS}

    def refill(self, columns: Mapping[str, NDArray[Any]], steps: int) -> None:
        """Take back the columns as they stood after some steps. Then call `rescore`."""
        self.pos, self.full = steps % self.buffer_size, steps >= self.buffer_size
        for name, column in self.columns().items():
            column[:] = columns[name]
