"""An environment for a whole network, in arrays. It needs none of the `rl` extra."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from tpet.episode.episode import Episode, Observer
from tpet.episode.evaluator import Evaluator, Traffic
from tpet.episode.metrics import Metrics
from tpet.episode.observation import Observation
from tpet.episode.samples import sample_numbers
from tpet.episode.settings import EpisodeSettings
from tpet.errors import InputError, PolicyError
from tpet.rl.signals import Array, SignalMap
from tpet.rl.states import Observe
from tpet.scenario.settings import Mode

Act = Callable[[Array, Array], ArrayLike]  # given the state and the mask of legal phases


@dataclass(frozen=True)
class EachSecond:
    """A reward that is the mean over a step's seconds, from those who truly stood on each lane."""

    of_stopped: Callable[[Array, SignalMap], Array]


Reward = Observe | EachSecond


def _minus_entering(values: Array, signals: SignalMap) -> Any:
    return -signals.entering(values).sum(axis=-1)


def _minus_pressure(stopped: Array, signals: SignalMap) -> Any:
    return -np.abs(_minus_entering(stopped, signals) + signals.leaving(stopped).sum(axis=-1))


REWARDS: dict[str, Reward] = {
    "queue": lambda observation, signals: _minus_entering(observation.lanes.queue, signals),
    "pressure": lambda observation, signals: _minus_pressure(observation.lanes.queue, signals),
    "waiting": lambda observation, signals: _minus_entering(observation.lanes.total_wait, signals),
    "mean-queue": EachSecond(_minus_entering),
    "mean-pressure": EachSecond(_minus_pressure),
}


class _Census(Observer):
    def __init__(self) -> None:
        self._seconds: list[bytes] = []

    def each_second(self, episode: Episode) -> None:
        self._seconds.append(episode.simulator.halted().tobytes())  # the quickest copy

    def take(self) -> Array:
        taken, self._seconds = self._seconds, []
        return np.frombuffer(b"".join(taken), np.int32).reshape(len(taken), -1)


def _state(observe: Observe, observation: Observation, signals: SignalMap) -> Array:
    state = np.array(observe(observation, signals), np.float32)  # a copy, which is safe to keep
    if state.shape[:1] != (len(signals),):
        raise InputError(
            f"The observation must have a row for each of the {len(signals)} signal(s), "
            f"but its shape is {state.shape}."
        )
    return state


class NetworkEnv:
    """Every signal at once. A step is one decision interval, and the guard vets each action."""

    signals: SignalMap
    steps: int
    """How many an episode has."""
    legal: Array
    """By signal and phase: whether the guard would grant it at this decision."""

    def __init__(self, evaluator: Evaluator, observe: Observe, reward: Reward) -> None:
        self._evaluator, self._observe, self._reward = evaluator, observe, reward
        self.signals = SignalMap(evaluator.control(0).layout)
        self.steps = -(-evaluator.scenarios[0].duration // self.signals.layout.interval)
        self.random = np.random.default_rng()
        self._episode: Episode | None = None

    @property
    def is_running(self) -> bool:
        """Whether an episode has begun, and has a step left."""
        return self._episode is not None and not self._episode.done

    def reset(self, seed: int | None = None, *, untouched: bool = False) -> Array:
        """Begin an episode on a new sample of the demand, or on it untouched. Return the state."""
        self.close()
        if seed is not None:
            self.random = np.random.default_rng(seed)
        scenarios = self._evaluator.scenarios
        number = int(self.random.integers(len(scenarios)))
        (sample,) = sample_numbers("training", 1, self.random.integers(2**63))
        simulator = self._evaluator.simulator(Traffic(number, None if untouched else sample))
        self._census = _Census()
        observers = [self._census] if isinstance(self._reward, EachSecond) else []
        self._episode = Episode(simulator, scenarios[number].duration, observers)
        return self._look(self._episode)

    def step(self, actions: ArrayLike) -> tuple[Array, Array, bool]:
        """Take a phase for each signal, or a score for each of its phases, such as Q-values.

        Return the state, each signal's reward, and whether the episode is over.
        """
        episode, signals = self._episode, self.signals
        if episode is None or episode.done:
            raise InputError("Call reset() to begin an episode.")
        try:
            episode.act(signals.scores(actions, self.observation))
        except PolicyError:
            self.close()  # the guard has already acted on them
            raise InputError("A legal phase's score is NaN. Call reset() to begin again.") from None
        state = self._look(episode)
        if isinstance(self._reward, EachSecond):
            rewards = self._reward.of_stopped(self._census.take(), signals).mean(axis=0)
        else:
            rewards = np.array(self._reward(self.observation, signals), np.float64)
        if rewards.shape != (len(signals),):
            raise InputError(
                f"The reward must be a number for each of the {len(signals)} signal(s), "
                f"but its shape is {rewards.shape}."
            )
        return state, rewards, episode.done

    def _look(self, episode: Episode) -> Array:
        self.observation = episode.observe()
        self.legal = self.signals.legal(self.observation)
        return _state(self._observe, self.observation, self.signals)

    def metrics(self) -> Metrics:
        """Return the figures of the episode so far."""
        if self._episode is None:
            raise InputError("Call reset() to begin an episode.")
        return self._episode.metrics()

    def controller(self, name: str, act: Act) -> "TrainedController":
        """Wrap `act(state, legal)`, which returns what `step` takes, for `tpet.compare`."""
        evaluator = self._evaluator
        made_under = EpisodeSettings(rules=evaluator.rules, backend=evaluator.backends[0])
        return TrainedController(name, self._observe, act, made_under)

    def close(self) -> None:
        """End the episode, and its simulator's process if it has one."""
        if self._episode:
            self._episode.simulator.close()
        self._episode = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@dataclass(frozen=True)
class TrainedController:
    name: str
    observe: Observe
    act: Act
    made_under: EpisodeSettings = field(compare=False)
    mode: Mode = "guarded"

    def start(self, observation: Observation, seed: int) -> SignalMap:
        return SignalMap(observation.layout)

    def decide(self, observation: Observation, memory: SignalMap) -> Array:
        state = _state(self.observe, observation, memory)
        return memory.scores(self.act(state, memory.legal(observation)), observation)
