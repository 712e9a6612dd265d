"""A Stable-Baselines3 algorithm that learns one episode at a time, and can stop after any."""

from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger

from tpet.episode.samples import seeded
from tpet.rl.algorithms import acting_layers, build_algorithm
from tpet.rl.checkpoint import Checkpoint
from tpet.rl.methods import Recipe
from tpet.rl.records import EpisodeRecord
from tpet.rl.replay import RescoredReplay
from tpet.rl.reward import reward_of
from tpet.rl.settings import Learning
from tpet.rl.tensors import load_moments, load_weights, moments_of, weights_of
from tpet.rl.vector import Junctions


class Learner:
    def __init__(self, env: Junctions, settings: Learning, recipe: Recipe) -> None:
        self._env, self._settings, self._recipe = env, settings, recipe
        self.episodes = 0
        self.algorithm = build_algorithm(env, settings, recipe)
        self.algorithm.set_logger(Logger(None, []))  # the default makes a folder at every call
        self.replay: RescoredReplay | None = getattr(self.algorithm, "replay_buffer", None)

    def learn_episode(self, alpha: float) -> EpisodeRecord:
        algorithm, settings = self.algorithm, self._settings
        number = self.episodes + 1
        assert settings.traits.reward
        self._env.weights = weights = settings.traits.reward(alpha)
        if self.replay:
            self.replay.rescore(weights)
        epsilon = None
        if isinstance(algorithm, DQN):
            algorithm.exploration_rate = epsilon = self._recipe.epsilon(number, settings.episodes)
            algorithm.exploration_schedule = lambda _: epsilon
        algorithm.lr_schedule = lambda _: self._recipe.learning_rate(number, settings.episodes)
        # With a seed for each episode, a resumed training needs no generator's state.
        algorithm.set_random_seed(seeded("episode", settings.seed, number).randrange(2**32))
        algorithm.learn(self._env.steps * algorithm.n_envs)
        self.episodes = number
        outcome = self._env.outcome
        assert outcome.costs
        reward = reward_of(outcome.costs, weights)
        return EpisodeRecord(number, alpha=alpha, epsilon=epsilon, reward=reward, outcome=outcome)

    def checkpoint(self) -> Checkpoint:
        policy = self.algorithm.policy
        groups = {
            "policy": weights_of(policy),
            "optimizer": moments_of(policy.optimizer),
            "replay": self.replay.columns() if self.replay else {},
            "agent": {
                f"{number}.{name}": array
                for number, layer in enumerate(acting_layers(self.algorithm))
                for name, array in weights_of(layer).items()
            },
        }
        return Checkpoint(self.episodes, self._env.junction.shape, groups)

    def restore(self, checkpoint: Checkpoint) -> None:
        policy = self.algorithm.policy
        groups = checkpoint.groups
        load_weights(policy, groups["policy"])
        load_moments(policy.optimizer, groups["optimizer"])
        self.episodes = checkpoint.episodes
        if self.replay:
            self.replay.refill(groups["replay"], self.episodes * self._env.steps)

    def close(self) -> None:
        self._env.close()
