"""What a training is asked to do."""

from pathlib import Path
from typing import Annotated, Literal

from annotated_types import Interval

from tpet.episode.settings import EpisodeSettings
from tpet.errors import InputError
from tpet.llm.settings import ACCESS, Limits, ModelSettings
from tpet.rl.methods import METHODS, ROUNDS, Method
from tpet.settings import (
    CommandSettings,
    Count,
    FileSettings,
    Positive,
    group,
    setting,
    settings_group,
)

Alpha = Annotated[float, Interval(ge=0, le=1)]


@settings_group("Learning")
class Learning:
    method: str = setting("d3qn-llm", "What to train.", choices=METHODS)
    episodes: Count = setting(
        200, f"How many episodes in all. The published methods for networks take {ROUNDS}."
    )
    schedule: Literal["fixed", "periodic", "adaptive"] = setting(
        "adaptive", "When alpha is adjusted."
    )
    alpha: Alpha = setting(0.5, "The first weight of waiting time against queues.")
    every: Count = setting(10, "On the periodic schedule, episodes between adjustments.")
    start_episode: Count = setting(70, "On the adaptive schedule, the first that may end in one.")
    seed: Annotated[int, Interval(ge=0, lt=2**31)] = setting(
        0, "The seed of the network, the exploration and the arrivals."
    )

    @property
    def traits(self) -> Method:
        return METHODS[self.method]

    @property
    def is_steered(self) -> bool:
        return self.traits.has_alpha and self.schedule != "fixed"


@settings_group("Traffic")
class TrainingTraffic:
    arrival_rate: Positive | None = setting(
        None, "Vehicles an hour into a generated junction, in all.", unset="the scenario's"
    )
    episode: EpisodeSettings = group(EpisodeSettings())


@settings_group("Run")
class TrainSettings(FileSettings):
    out: Path | None = setting(None, "The run's folder.", unset="runs/METHOD-N", metavar="RUN")
    prompts: Path | None = setting(None, "A folder with your own rl_decision.j2 or rl_weight.j2.")
    learning: Learning = group(Learning())
    llm: ModelSettings = group(ModelSettings())
    # Training draws its own samples of the demand, and an agent reads no predicates.
    traffic: TrainingTraffic = group(TrainingTraffic(), without=("traffic_seed", "thresholds"))
    limits: Limits = group(Limits(), without=("concurrency", "cost_limit"))

    def refuse_unused(self) -> None:
        """Refuse a setting that this method or schedule would ignore."""
        learning, is_steered = self.learning, self.learning.is_steered
        with_alpha = "--method " + " or ".join(n for n, each in METHODS.items() if each.has_alpha)
        needs = {
            "alpha": (learning.traits.has_alpha, with_alpha),
            "schedule": (learning.traits.has_alpha, with_alpha),
            "every": (is_steered and learning.schedule == "periodic", "--schedule periodic"),
            "start_episode": (
                is_steered and learning.schedule == "adaptive",
                "--schedule adaptive",
            ),
            "model": (is_steered, f"{with_alpha} with a periodic or adaptive schedule"),
            "prompts": (self.llm.model is not None, "a run with --model"),
        }
        for name, (is_met, need) in needs.items():
            if self.given.get(name) is not None and not is_met:
                raise InputError(f"--{name.replace('_', '-')} applies only to {need}.")


@settings_group("Length")
class ResumeTrainingSettings(CommandSettings):
    episodes: Count | None = setting(None, "For a trained agent: a new, larger total of episodes.")
    llm: ModelSettings = group(ModelSettings(), only=ACCESS)
    limits: Limits = group(Limits(), without=("concurrency", "cost_limit"))


@settings_group("Options")
class EnvironmentSettings(FileSettings):
    learning: Learning = group(Learning(), only=("alpha",))
    traffic: TrainingTraffic = group(TrainingTraffic())


@settings_group("Options")
class NetworkSettings(FileSettings):
    traffic: TrainingTraffic = group(TrainingTraffic())
