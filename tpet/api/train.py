"""Train an agent, or make an environment for a learner of your own."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, Unpack

from tpet.api.keywords import (
    EnvironmentKeywords,
    NetworkKeywords,
    ResumeTrainingKeywords,
    TrainKeywords,
)
from tpet.api.runs import RunSource
from tpet.archive.folder import check_unused
from tpet.archive.session import Terms, check_model, resumed_terms
from tpet.errors import InputError, nearest, require_extra
from tpet.rl.methods import weighed_by
from tpet.rl.network import REWARDS, NetworkEnv, Reward
from tpet.rl.run import Training
from tpet.rl.settings import (
    EnvironmentSettings,
    NetworkSettings,
    ResumeTrainingSettings,
    TrainSettings,
)
from tpet.rl.states import STATES, Observe
from tpet.rl.traffic import JUNCTION, training_evaluator
from tpet.scenario.sources import ScenarioSource
from tpet.settings.reading import read_settings

if TYPE_CHECKING:
    from tpet.rl.environment import SignalEnv
    from tpet.rl.parallel import SignalsEnv
    from tpet.rl.training import EpisodeProgress

Choice = TypeVar("Choice")


def train_agent(
    scenario: ScenarioSource | None = None,
    *,
    progress: "EpisodeProgress | None" = None,
    **settings: Unpack[TrainKeywords],
) -> Path:
    """Train an agent on every signal, and return its run's folder, which works as a policy."""
    require_extra("stable_baselines3", "rl")
    from tpet.rl.training import create_training, finish_training

    chosen = read_settings(TrainSettings, settings)
    chosen.refuse_unused()
    if chosen.out is not None:
        check_unused(chosen.out)
    check_model(chosen.llm.if_named())
    method = chosen.learning.traits
    if method.episodes and "episodes" not in chosen.given:
        chosen = replace(chosen, learning=replace(chosen.learning, episodes=method.episodes))
    run = create_training(JUNCTION if scenario is None else scenario, chosen, method.recipe)
    terms = Terms(access=chosen.llm, limits=chosen.limits)
    return finish_training(run, terms, progress=progress).folder


def resume_training(
    folder: RunSource,
    *,
    progress: "EpisodeProgress | None" = None,
    **settings: Unpack[ResumeTrainingKeywords],
) -> Path:
    """Finish a training as if it had never stopped. `episodes` sets a new, larger total."""
    require_extra("stable_baselines3", "rl")
    from tpet.rl.training import finish_training

    chosen = read_settings(ResumeTrainingSettings, settings)
    run = Training.open(folder)
    terms = resumed_terms(run.plan.model, chosen.llm, chosen.limits, chosen.given)
    return finish_training(run, terms, episodes=chosen.episodes, progress=progress).folder


def make_environment(
    scenario: ScenarioSource = JUNCTION, **settings: Unpack[EnvironmentKeywords]
) -> "SignalEnv":
    """Return a Gymnasium environment for one signal, with D3QN-LLM's reward."""
    require_extra("gymnasium", "rl")
    from tpet.rl.environment import SignalEnv

    chosen = read_settings(EnvironmentSettings, settings)
    weights = weighed_by(chosen.learning.alpha)
    return SignalEnv(training_evaluator(scenario, chosen.traffic, seed=0), weights)


def make_network_environment(
    scenario: ScenarioSource,
    *,
    observation: str | Observe = "counts",
    reward: str | Reward = "queue",
    **settings: Unpack[NetworkKeywords],
) -> NetworkEnv:
    """Return an environment for every signal at once, in arrays. It needs no extra.

    `observation` and `reward` are each a name, or a function of `(observation, signals)` that
    returns an array with a row for each signal.

    >>> with make_network_environment("grid", duration=60) as env:
    ...     env.reset(seed=0).shape, env.legal.shape
    ((4, 16), (4, 4))
    """
    observe, rewarded = (
        _named("observation", observation, STATES),
        _named("reward", reward, REWARDS),
    )
    traffic = read_settings(NetworkSettings, settings).traffic
    return NetworkEnv(training_evaluator(scenario, traffic, seed=0), observe, rewarded)


def make_parallel_environment(
    scenario: ScenarioSource,
    *,
    observation: str | Observe = "counts",
    reward: str | Reward = "queue",
    **settings: Unpack[NetworkKeywords],
) -> "SignalsEnv":
    """Return the same environment in PettingZoo's parallel form, with an agent for each signal."""
    require_extra("pettingzoo", "rl")
    from tpet.rl.parallel import SignalsEnv

    network = make_network_environment(scenario, observation=observation, reward=reward, **settings)
    return SignalsEnv(network)


def _named(what: str, given: str | Choice, known: Mapping[str, Choice]) -> Choice:
    if callable(given):
        return given
    if not isinstance(given, str) or given not in known:
        raise InputError(f"Unknown {what} {given!r}. {nearest(str(given), known)}")
    return known[given]
