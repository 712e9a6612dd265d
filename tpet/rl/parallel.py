"""The network's environment in PettingZoo's parallel form, with an agent for each signal."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from tpet.errors import InputError
from tpet.rl.network import NetworkEnv
from tpet.rl.signals import Array

Infos = dict[str, dict[str, Any]]


class SignalsEnv(ParallelEnv):  # type: ignore[misc]
    """Each agent's `info` has its `action_mask`. `network` is the same environment in arrays."""

    render_mode = None

    def __init__(self, network: NetworkEnv) -> None:
        self.network, signals = network, network.signals
        self.metadata = {"name": "tpet", "render_modes": []}
        self.possible_agents = list(signals.ids)
        self.agents: list[str] = []
        with network:  # only an episode shows the size of a user's own observation
            self._state = network.reset()
        self.state_space = _box(self._state.shape)
        self.observation_spaces = {name: _box(self._state.shape[1:]) for name in signals.ids}
        self.action_spaces = dict(zip(signals.ids, map(spaces.Discrete, signals.phase_counts)))

    def observation_space(self, agent: str) -> spaces.Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, Array], Infos]:
        untouched = bool(options and options.get("untouched"))
        self._state = self.network.reset(seed, untouched=untouched)
        self.agents = list(self.possible_agents)
        return dict(zip(self.agents, self._state)), self._infos()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Array], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        names = self.agents
        if missing := [name for name in names if name not in actions]:
            raise InputError(f"Signal {missing[0]!r} was given no action.")
        self._state, rewards, is_over = self.network.step([actions[name] for name in names])
        self.agents = [] if is_over else names
        # Traffic goes on after the last step, so an episode is cut short and never terminates.
        ends = dict.fromkeys(names, False), dict.fromkeys(names, is_over)
        states = dict(zip(names, self._state))
        return states, dict(zip(names, rewards.tolist())), *ends, self._infos()

    def state(self) -> Array:
        return self._state

    def _infos(self) -> Infos:
        signals, masks = self.network.signals, self.network.legal.astype(np.int8)
        return {
            name: {"action_mask": mask[:phases]}
            for name, mask, phases in zip(signals.ids, masks, signals.phase_counts)
        }

    def close(self) -> None:
        self.agents = []
        self.network.close()


def _box(shape: tuple[int, ...]) -> spaces.Box:
    return spaces.Box(-np.inf, np.inf, shape, np.float32)
