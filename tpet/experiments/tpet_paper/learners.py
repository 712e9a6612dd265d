"""The rows for reinforcement learning: train on samples, and score on the untouched demand."""

from pathlib import Path

from tpet.archive.folder import is_run
from tpet.archive.session import Terms
from tpet.episode.evaluator import Evaluator, Traffic, play_audited
from tpet.episode.settings import EpisodeSettings
from tpet.errors import InputError, require_extra
from tpet.experiments.grid import Measurement
from tpet.llm.settings import Limits, ModelSettings
from tpet.rl.run import Training
from tpet.rl.settings import Learning, TrainingTraffic, TrainSettings

SECONDS_PER_STEP = 0.001  # of choosing and learning, on a dozen signals


def obstacle(evaluator: Evaluator, scenario: int, learning: Learning) -> str | None:
    """Return why a method cannot be trained on a scenario here, if it cannot."""
    try:
        require_extra("stable_baselines3", "rl")
        from tpet.rl.training import check_learnable

        check_learnable(evaluator, learning, scenario)
    except InputError as error:
        return str(error)
    return None


def train_and_test(
    evaluator: Evaluator, *, scenario: int, learning: Learning, folder: Path
) -> Measurement:
    from tpet.rl.training import create_training, finish_training

    if not is_run(folder):
        episode = EpisodeSettings(rules=evaluator.rules, backend=evaluator.backends[scenario])
        traffic = TrainingTraffic(episode=episode)
        settings = TrainSettings(out=folder, learning=learning, traffic=traffic)
        create_training(evaluator.scenarios[scenario], settings, learning.traits.recipe)
    run = finish_training(Training.open(folder), Terms(access=ModelSettings(), limits=Limits()))
    metrics, done = play_audited(evaluator, run.controller(), Traffic(scenario)), run.progress()
    return Measurement(metrics, cpu_seconds=done.cpu_seconds, parameters=done.parameters)
