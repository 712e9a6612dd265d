"""The settings of each experiment."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from annotated_types import Interval

from tpet.episode.settings import EpisodeSettings
from tpet.llm.settings import Limits, ModelSettings
from tpet.pool.settings import Workers
from tpet.rl.methods import METHODS, ROUNDS
from tpet.scenario.settings import Conditions, Rules
from tpet.search.settings import SearchSettings
from tpet.settings import (
    Count,
    FileSettings,
    PolicyArgument,
    Positive,
    ScenarioArgument,
    declared,
    group,
    setting,
    settings_group,
)

Repeats = Annotated[int, Interval(ge=1, le=1000)]


class PaperRow(NamedTuple):
    title: str
    kind: Literal["classic", "learned", "online", "evolved"]
    ssa: bool = True
    caf: bool = True


# A classic row's key is also its policy's name, and a learned row's is its method's.
ROWS = {
    "random": PaperRow("Random", "classic"),
    "fixed-time": PaperRow("FixedTime", "classic"),
    "max-pressure": PaperRow("MaxPressure", "classic"),
    **{
        name: PaperRow(METHODS[name].title, "learned")
        for name in ("mplight", "attendlight", "presslight", "colight", "advanced-colight")
    },
    "llmlight": PaperRow("LLMLight", "online"),
    "nerm": PaperRow("NeRM", "evolved", ssa=False, caf=False),
    "without-ssa": PaperRow("without SSA", "evolved", ssa=False),
    "without-caf": PaperRow("without CAF", "evolved", caf=False),
    "tpet": PaperRow("TPET", "evolved"),
}
RESCO_ROWS = {
    "fixed-time": "Fixed time",
    "greedy": "Greedy",
    "max-pressure": "Max-pressure",
    "idqn": "IDQN",
}


@settings_group("Experiment")
class GridSettings(FileSettings):
    dry_run: bool = setting(False, "Show the requests and the time needed, and stop.")
    llm: ModelSettings = group(ModelSettings())
    pool: Workers = group(Workers())
    limits: Limits = group(Limits(), without=("cost_limit",))


@settings_group("Experiment")
class ReproduceSettings(GridSettings):
    out: Path | None = setting(None, "The folder for the results.", unset="runs/reproduction")
    scenarios: tuple[ScenarioArgument, ...] = setting(
        (), "Use this scenario.", unset="the paper's three", flags=("--scenario",)
    )
    rows: tuple[str, ...] = setting(
        (), "Run only this row now.", unset="all", flags=("--row",), choices=ROWS, noun="row"
    )
    runs: Repeats = setting(3, "Runs of each row, with seeds from --seed upwards.")
    rounds: Count = setting(ROUNDS, "Episodes of training, for the rows that learn.")
    # Each row sets SSA and CAF for itself.
    search: SearchSettings = group(
        SearchSettings(objective={"att": 1.0, "aql": 1.0, "awt": 1.0}), without=("ssa", "caf")
    )
    episode: EpisodeSettings = group(
        EpisodeSettings(rules=Rules(protocol="paper")), without=declared(Rules)
    )


@settings_group("Experiment")
class D3qnSettings(GridSettings):
    out: Path | None = setting(None, "The folder for the results.", unset="runs/d3qn-SIZE")
    size: Literal["quick", "full"] = setting("quick", "The quick size shows only that all runs.")
    experiment: tuple[Literal["alpha", "start", "weather"], ...] = setting(
        (), "Run only this experiment.", unset="all"
    )
    arrival_rate: tuple[Positive, ...] = setting(
        (), "Use this rate, in vehicles an hour.", unset="the size's"
    )
    seeds: Repeats | None = setting(None, "Trainings and tests of each.", unset="the size's")
    backend: Literal["builtin", "sumo"] | None = setting(None, "Where to test.", unset="the size's")
    policy: tuple[PolicyArgument, ...] = setting((), "Also test this policy beside the baselines.")
    pool: Workers = group(Workers(), only=("workers",))  # a training writes to this disk


@settings_group("Experiment")
class RescoSettings(GridSettings):
    out: Path | None = setting(None, "The folder for the results.", unset="runs/resco")
    scenarios: tuple[ScenarioArgument, ...] = setting(
        (), "Use this SUMO scenario.", unset="the catalogue's four", flags=("--scenario",)
    )
    rows: tuple[str, ...] = setting(
        (), "Run only this row now.", unset="all", flags=("--row",), choices=RESCO_ROWS, noun="row"
    )
    policy: tuple[PolicyArgument, ...] = setting((), "Also test this policy beside the baselines.")
    episodes: Count = setting(ROUNDS, "Episodes of each training of IDQN.")
    seeds: Repeats = setting(3, "Trainings of IDQN on each network.")
    tests: Repeats = setting(10, "Episodes in which each controller is tested.")
    conditions: Conditions = group(Conditions(), only=("duration",))
    llm: ModelSettings = group(ModelSettings(), without=declared(ModelSettings))
    limits: Limits = group(Limits(), only=("time_limit",))
