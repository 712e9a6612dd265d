"""A network's like junctions as Stable-Baselines3's vector of environments, which share a model."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from tpet.episode.evaluator import Evaluator
from tpet.rl.environment import JunctionTask, SignalEnv, State
from tpet.rl.signals import Array


class JunctionVector(JunctionTask, VecEnv):
    """The learner resets it before each episode, so it does not begin the next by itself."""

    def __init__(self, evaluator: Evaluator) -> None:
        JunctionTask.__init__(self, evaluator)
        VecEnv.__init__(self, len(self.network.signals), self.observation_space, self.action_space)

    def reset(self) -> State:
        return self.begin(self._seeds[0])

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[State, Array, Array, list[dict[str, Any]]]:
        states, rewards, is_over = self.act(self._actions)
        infos: list[dict[str, Any]] = [{"costs": tuple(costs)} for costs in self.costs]
        for info, state in zip(infos, states) if is_over else ():
            info |= {"TimeLimit.truncated": True, "terminal_observation": state}
        return states, rewards.astype(np.float32), np.full(self.num_envs, is_over), infos

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name, None)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *_: Any, **__: Any) -> list[Any]:
        raise NotImplementedError("The signals share one simulation.")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs


Junctions = SignalEnv | JunctionVector
