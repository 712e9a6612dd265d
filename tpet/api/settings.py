"""The settings of the commands that keep no run of their own."""

from pathlib import Path
from typing import Annotated

from annotated_types import Interval

from tpet.episode.settings import EpisodeSettings, PolicyFileSettings
from tpet.errors import InputError
from tpet.pool.settings import Workers
from tpet.scenario.settings import Conditions, Faults, Rules
from tpet.search.settings import EvolveSettings, SearchSettings
from tpet.settings import (
    CommandSettings,
    FileSettings,
    ScenarioArgument,
    declared,
    group,
    setting,
    settings_group,
)

EVOLVE_KEYS = declared(EvolveSettings).keys()  # so that one settings file serves a whole study


@settings_group("Options")
class LoadSettings(CommandSettings):
    episode: EpisodeSettings = group(EpisodeSettings(), without=declared(Rules))


@settings_group("Options")
class CheckSettings(FileSettings):
    episode: EpisodeSettings = group(EpisodeSettings())


@settings_group("Options")
class ScoreSettings(PolicyFileSettings, CheckSettings):
    tuning: SearchSettings = group(SearchSettings(), only=("objective", "baseline_episodes"))


@settings_group("Options")
class EvaluateSettings(ScoreSettings):
    save_plan: tuple[Path, ...] = setting(
        (), "Write tuned-plan to a .csv timing sheet, or an .xml SUMO program.", metavar="FILE"
    )
    pool: Workers = group(Workers(), only=("workers",))
    trips: Path | None = setting(None, "Write each trip to this CSV file.")
    changes: Path | None = setting(None, "Write each change of the lights to this CSV file.")
    movements: Path | None = setting(
        None, "Write the results of each turn, approach and signal to this CSV file."
    )
    phases: Path | None = setting(None, "Write each phase's green times to this CSV file.")
    by_movement: bool = setting(False, "Also give the results by movement and by phase.")


@settings_group("Options")
class CompareSettings(ScoreSettings):
    samples: Annotated[int, Interval(ge=0, le=10_000)] = setting(
        5, "Resamplings of the demand, for the spread."
    )
    csv: Path | None = setting(None, "Also write every figure to this file.")
    pool: Workers = group(Workers())


@settings_group("Options")
class ExportSettings(PolicyFileSettings):
    candidate: int | None = setting(None, "Export this candidate of a run.", unset="its winner")
    scenario: ScenarioArgument | None = setting(
        None, "Control this scenario's signals.", unset="a run's first"
    )
    policy_only: bool = setting(False, "Write just the policy's source.")
    episode: EpisodeSettings = group(
        EpisodeSettings(), without=declared(Conditions) | declared(Faults)
    )


@settings_group("Options")
class InspectSettings(CommandSettings):
    generation: int | None = setting(None, "List this generation's candidates.")
    candidate: int | None = setting(None, "Show all that is known of this candidate.")
    signal: str | None = setting(None, "Explain a decision of this signal.")
    second: int | None = setting(None, "Explain its last decision up to this second.")
    scenario: str | None = setting(None, "Explain it on this scenario.", unset="the run's first")

    def __post_init__(self) -> None:
        if (self.signal is None) != (self.second is None) or (self.scenario and not self.signal):
            raise InputError("To explain a decision, give both --signal and --second.")
        if self.generation is not None and (self.candidate, self.signal) != (None, None):
            raise InputError("--generation goes with neither --candidate nor --signal.")
