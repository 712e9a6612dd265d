"""Make a training's folder, and train in it. A new training and a resumed one go alike."""

import logging
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from tpet.archive.folder import unused_folder, writing
from tpet.archive.run import PLAN
from tpet.archive.scenarios import KeptScenario, reopen_scenario
from tpet.archive.session import Session, Terms, open_session
from tpet.episode.evaluator import Evaluator
from tpet.errors import InputError
from tpet.llm.templates import Prompts, own_prompts
from tpet.rl.asking import Asker
from tpet.rl.checkpoint import CHECKPOINT, Checkpoint, read_checkpoint, write_checkpoint
from tpet.rl.fitting import shape_for
from tpet.rl.methods import Recipe
from tpet.rl.records import HISTORY, EpisodeRecord, History, TrainingPlan, read_history
from tpet.rl.run import Training
from tpet.rl.settings import Learning, TrainSettings
from tpet.rl.signals import SignalMap
from tpet.rl.steering import Adviser, ModelAdviser, RuleAdviser, steer
from tpet.rl.traffic import training_evaluator
from tpet.scenario.sources import ScenarioSource

CHECKPOINT_EPISODES = 10
FEWEST_STEPS = 4  # PPO halves an episode, and normalises over each half
EpisodeProgress = Callable[[TrainingPlan, EpisodeRecord], None]

_log = logging.getLogger(__name__)


class Trainee(Protocol):
    """What the loop trains. It can be put away between any two episodes."""

    episodes: int

    def learn_episode(self, alpha: float) -> EpisodeRecord: ...

    def checkpoint(self) -> Checkpoint: ...

    def restore(self, checkpoint: Checkpoint) -> None: ...

    def close(self) -> None: ...


def open_learner(evaluator: Evaluator, learning: Learning, recipe: Recipe) -> Trainee:
    if learning.traits.has_design:
        from tpet.rl.q_learning import QLearner

        return QLearner(evaluator, learning, recipe)
    from tpet.rl.environment import SignalEnv
    from tpet.rl.learner import Learner
    from tpet.rl.vector import JunctionVector

    is_network = len(SignalMap(evaluator.control(0).layout)) > 1
    return Learner((JunctionVector if is_network else SignalEnv)(evaluator), learning, recipe)


def check_learnable(evaluator: Evaluator, learning: Learning, scenario: int = 0) -> None:
    method, signals = learning.traits, SignalMap(evaluator.control(scenario).layout)
    shape_for(method, signals)
    duration = evaluator.scenarios[scenario].duration
    if (steps := -(-duration // signals.layout.interval)) < FEWEST_STEPS:
        raise InputError(
            f"An episode has {steps} decision(s), and learning needs {FEWEST_STEPS}. "
            "Raise --duration, or lower --interval."
        )
    if method.has_design:
        from tpet.rl.q_learning import design_of, new_network

        new_network(design_of(method), signals)  # which may have reasons of its own


def create_training(source: ScenarioSource, settings: TrainSettings, recipe: Recipe) -> Training:
    """Make the run's folder, once nothing is left that could refuse it."""
    learning = settings.learning
    prompts = own_prompts(settings.prompts)
    evaluator = training_evaluator(source, settings.traffic, learning.seed)
    check_learnable(evaluator, learning)

    def plan_for(kept: tuple[KeptScenario, ...]) -> TrainingPlan:
        return TrainingPlan(
            learning=learning,
            recipe=recipe,
            rules=evaluator.rules,
            backend=evaluator.backends[0],
            model=settings.llm.if_named(),
            scenarios=kept,
            episodes=learning.episodes,
            prompts=prompts,
            identity=uuid.uuid4().hex,
        )

    folder = settings.out or unused_folder(learning.method)
    return Training.begin(folder, evaluator.scenarios, plan_for)


def finish_training(
    run: Training,
    terms: Terms,
    *,
    episodes: int | None = None,
    progress: EpisodeProgress | None = None,
) -> Training:
    """Train from the last checkpoint, if any, to the end. `episodes` sets a new total."""
    with writing(run.folder) as store:
        plan = replace(run.plan, episodes=episodes or run.plan.episodes)
        if plan.episodes < run.plan.episodes:
            raise InputError(f"--episodes is the total, and is already {run.plan.episodes}.")
        scenarios = [reopen_scenario(run.folder, kept) for kept in plan.scenarios]
        evaluator = Evaluator(scenarios, plan.rules, plan.backend)
        with open_session(run.folder, store, plan.model, terms) as session:
            store.put_note(PLAN, plan)
            run = Training(run.folder)  # with the new total
            _announce(run.folder, plan)
            _train(run, session, evaluator, progress)
    return run


def _announce(folder: Path, plan: TrainingPlan) -> None:
    _log.info("Training %s in %s", plan.label, folder)
    learning = plan.learning
    first = learning.every if learning.schedule == "periodic" else learning.start_episode
    if learning.is_steered and first >= plan.episodes:
        _log.warning("Alpha is first steered after episode %d, too late to matter here.", first)


def _train(
    run: Training, session: Session, evaluator: Evaluator, progress: EpisodeProgress | None
) -> None:
    """Learn an episode, steer alpha, and now and then save."""
    from tpet.rl.design import on_one_thread

    folder, plan = run.folder, run.plan
    adviser: Adviser = RuleAdviser()
    if session.model:
        adviser = ModelAdviser(Asker(session, Prompts(plan.prompts)))
    with on_one_thread(), closing(open_learner(evaluator, plan.learning, plan.recipe)) as learner:
        history = read_history(session.store)
        past, began = list(history.episodes), time.process_time() - (history.cpu_seconds or 0)
        if checkpoint := read_checkpoint(folder, plan.identity):
            if checkpoint.episodes > len(past):
                raise InputError(f"{folder / CHECKPOINT} is ahead of the run's archive.")
            learner.restore(checkpoint)
        del past[learner.episodes :]
        while learner.episodes < plan.episodes:
            session.budget.check_time()
            past.append(learner.learn_episode(past[-1].next_alpha if past else plan.learning.alpha))
            past[-1] = replace(past[-1], advice=steer(plan.learning, adviser, past))
            if learner.episodes % CHECKPOINT_EPISODES == 0 or learner.episodes == plan.episodes:
                checkpoint = learner.checkpoint()
                seconds = round(time.process_time() - began, 1)
                # In this order, a kill can leave the history ahead of the checkpoint, never behind.
                session.store.put_note(HISTORY, History(tuple(past), seconds, checkpoint.size))
                write_checkpoint(folder, plan.identity, checkpoint)
            if progress:
                progress(plan, past[-1])
