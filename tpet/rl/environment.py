"""D3QN's state and reward on the network's environment, and Gymnasium's view of one signal."""

from itertools import chain
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from tpet.episode.evaluator import Evaluator
from tpet.episode.observation import Observation
from tpet.rl.junction import COUNT_RANGE, LikeJunctions, junctions_of, only_junction
from tpet.rl.methods import weighed_by
from tpet.rl.network import NetworkEnv
from tpet.rl.records import Direction, TrafficSummary
from tpet.rl.reward import Costs, costs_of, reward_of
from tpet.rl.signals import Array, SignalMap
from tpet.scenario.settings import MAX_TRIPS

State = NDArray[np.float32]
EVEN_WEIGHTS = weighed_by(0.5)


class JunctionTask:
    """Each episode is a training sample of one of the evaluator's scenarios, on like junctions.

    `costs` holds the parts of each signal's last reward, and `outcome` describes the last whole
    episode.
    """

    costs: list[Costs]
    outcome: TrafficSummary

    def __init__(self, evaluator: Evaluator, weights: Costs = EVEN_WEIGHTS) -> None:
        self.weights = weights
        self._junctions = LikeJunctions(junctions_of(evaluator.control(0).layout))
        self.junction = junction = self._junctions.views[0]  # which stands for them all
        self.network = NetworkEnv(evaluator, self._states, self._rewards)
        self.steps = self.network.steps
        highest = np.ones(junction.state_size, np.float32)
        highest[: len(junction.lanes)] = MAX_TRIPS
        self.observation_space: spaces.Space[State] = spaces.Box(np.zeros_like(highest), highest)
        self.action_space: spaces.Space[np.int64] = spaces.Discrete(junction.shape.phases)
        self._one_hot = np.eye(junction.shape.phases)

    def begin(self, seed: int | None = None) -> State:
        self._measures: list[tuple[list[float], list[float]]] = []
        self._all_costs: list[Costs] = []
        return self.network.reset(seed)

    def act(self, actions: Any) -> tuple[State, Array, bool]:
        states, rewards, is_over = self.network.step(self._one_hot[actions])
        if is_over:
            self.outcome = self._outcome()
        return states, rewards, is_over

    def _states(self, observation: Observation, _: SignalMap) -> State:
        self._near = observation.within(COUNT_RANGE)
        return self._junctions.states(self._near)

    def _rewards(self, *_: object) -> Array:
        lanes, views = self._near.lanes, self._junctions.views
        waiting = [view.by_direction(lanes.total_wait) for view in views]
        queues = [view.by_direction(lanes.queue) for view in views]
        self.costs = list(map(costs_of, waiting, queues))
        self._measures.append((list(chain(*waiting)), list(chain(*queues))))
        self._all_costs += self.costs
        return np.array([reward_of(costs, self.weights) for costs in self.costs])

    def _outcome(self) -> TrafficSummary:
        views = self._junctions.views
        names = chain(*(view.directions for view in views))
        return TrafficSummary.of(
            self.network.metrics(),
            signals=len(views),
            costs=Costs(*np.mean(self._all_costs, axis=0).tolist()),
            directions=tuple(map(Direction, names, *np.mean(self._measures, axis=0).tolist())),
        )

    def close(self) -> None:
        self.network.close()


class SignalEnv(JunctionTask, gymnasium.Env[State, np.int64]):
    """A step is one decision interval, and its action is the next green, which the guard vets."""

    def __init__(self, evaluator: Evaluator, weights: Costs = EVEN_WEIGHTS) -> None:
        only_junction(evaluator.control(0).layout, evaluator.scenarios[0].name)
        super().__init__(evaluator, weights)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[State, dict[str, Any]]:
        super().reset(seed=seed)
        self.network.random = self.np_random
        return self.begin()[0], {}

    def step(self, action: np.int64) -> tuple[State, float, bool, bool, dict[str, Any]]:
        if not self.network.is_running:
            raise gymnasium.error.ResetNeeded("Call reset() to begin an episode.")
        if not 0 <= action < self.junction.shape.phases:
            raise gymnasium.error.InvalidAction(f"The signal has no phase {action}.")
        states, rewards, is_over = self.act(np.reshape(action, 1))
        # Traffic goes on after the last step, so an episode is cut short and never terminates.
        return states[0], float(rewards[0]), False, is_over, {"costs": tuple(self.costs[0])}
