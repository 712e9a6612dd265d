"""Deep Q-learning on a whole network, for every method that declares a `Design`."""

from importlib import import_module

import numpy as np
import torch
from torch import nn

from tpet.episode.evaluator import Evaluator
from tpet.episode.samples import seeded
from tpet.rl.checkpoint import Checkpoint
from tpet.rl.design import Design
from tpet.rl.fitting import shape_for
from tpet.rl.methods import Method, Recipe
from tpet.rl.network import NetworkEnv
from tpet.rl.records import EpisodeRecord, TrafficSummary
from tpet.rl.settings import Learning
from tpet.rl.signals import Array, SignalMap
from tpet.rl.tensors import load_moments, load_weights, moments_of, weights_of

Steps = dict[str, Array]  # `states`, `legal`, `actions` and `rewards`, by step and signal


def design_of(method: Method) -> Design:
    design: Design = import_module(method.learner).DESIGN
    return design


def new_network(design: Design, signals: SignalMap, seed: int = 0) -> nn.Module:
    with torch.random.fork_rng(devices=[]):  # which leaves the caller's generator as it was
        torch.default_generator.manual_seed(seed)
        return design.network(signals)


@torch.inference_mode()
def phase_values(network: nn.Module, states: Array) -> Array:
    values: Array = network(torch.from_numpy(states)).numpy()
    return values


class QLearner:
    """It plays an episode, draws steps from its replay, fixes their targets, and fits them."""

    def __init__(self, evaluator: Evaluator, settings: Learning, recipe: Recipe) -> None:
        self._settings, self._recipe = settings, recipe
        self._design = design = design_of(settings.traits)
        self.env = NetworkEnv(evaluator, design.observe, design.reward)
        self._shape = shape_for(settings.traits, self.env.signals)
        self.network = new_network(design, self.env.signals, settings.seed)
        self._optimizer = torch.optim.Adam(self.network.parameters(), fused=True)
        self._loss = nn.HuberLoss(delta=design.small_error)
        self._capacity = -(-recipe.replay_steps // self.env.steps)  # in episodes
        self._replay: Steps = {}  # by episode too
        self.episodes = 0

    def learn_episode(self, alpha: float) -> EpisodeRecord:
        number, settings = self.episodes + 1, self._settings
        # With a seed for each episode, a resumed training needs no generator's state.
        random = np.random.default_rng(seeded("episode", settings.seed, number).randrange(2**32))
        epsilon = self._recipe.epsilon(number, settings.episodes)
        with self.env:
            played = self._play(epsilon, random)
            outcome = TrafficSummary.of(self.env.metrics(), signals=len(self.env.signals))
        self._remember(self.episodes % self._capacity, played)
        self.episodes = number
        self._optimizer.param_groups[0]["lr"] = self._recipe.learning_rate(
            number, settings.episodes
        )
        self._fit(random)
        reward = float(played["rewards"].mean())
        return EpisodeRecord(number, alpha=alpha, epsilon=epsilon, reward=reward, outcome=outcome)

    def _play(self, epsilon: float, random: np.random.Generator) -> Steps:
        env = self.env
        env.random = random
        states, legal, actions, rewards = [env.reset()], [env.legal], [], []
        explores = random.random((env.steps, len(env.signals), 1)) < epsilon
        for is_random, chance in zip(explores, random.random((env.steps, *env.legal.shape))):
            scores = np.where(is_random, chance, phase_values(self.network, states[-1][None])[0])
            actions.append(np.where(env.legal, scores, -np.inf).argmax(axis=-1))
            state, reward, _ = env.step(scores)
            states.append(state)
            legal.append(env.legal)
            rewards.append(reward / self._design.reward_unit)
        return {
            "states": np.array(states),
            "legal": np.array(legal),
            "actions": np.array(actions),
            "rewards": np.array(rewards, np.float32),
        }

    def _remember(self, place: int, played: Steps) -> None:
        for name, column in played.items():
            if name not in self._replay:
                self._replay[name] = np.zeros((self._capacity, *column.shape), column.dtype)
            self._replay[name][place] = column

    def _fit(self, random: np.random.Generator) -> None:
        size = self._recipe.updates(self.env.steps), self._recipe.batch
        episodes = random.integers(min(self.episodes, self._capacity), size=size)
        batches = list(zip(episodes, random.integers(self.env.steps, size=size)))
        # Fixed before the first update, the targets need no second network.
        for batch, targets in [(batch, self.targets(*batch)) for batch in batches]:
            states, actions = (
                torch.from_numpy(self._replay[n][batch]) for n in ("states", "actions")
            )
            values = self.network(states).gather(-1, actions[..., None])[..., 0]
            self._optimizer.zero_grad()
            torch.autograd.backward(self._loss(values, torch.from_numpy(targets)))
            self._optimizer.step()

    def targets(self, episodes: Array, steps: Array) -> Array:
        """The traffic goes on after an episode, so no step goes without its future."""
        replay, after = self._replay, (episodes, steps + 1)
        values = phase_values(self.network, replay["states"][after])
        future = np.where(replay["legal"][after], values, -np.inf).max(axis=-1)
        return np.asarray(replay["rewards"][episodes, steps] + self._recipe.discount * future)

    def checkpoint(self) -> Checkpoint:
        groups = {
            "agent": weights_of(self.network),
            "optimizer": moments_of(self._optimizer),
            "replay": {name: column[: self.episodes] for name, column in self._replay.items()},
        }
        return Checkpoint(self.episodes, self._shape, groups)

    def restore(self, checkpoint: Checkpoint) -> None:
        load_weights(self.network, checkpoint.groups["agent"])
        load_moments(self._optimizer, checkpoint.groups["optimizer"])
        replay = checkpoint.groups["replay"]
        for place, columns in enumerate(zip(*replay.values())):
            self._remember(place, dict(zip(replay, columns)))
        self.episodes = checkpoint.episodes

    def close(self) -> None:
        self.env.close()
