"""The paper's charts as a grid, and as files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tpet.episode.controllers import PolicyController
from tpet.errors import require_extra
from tpet.experiments.d3qn_paper.entrants import Entrants, Regime, RoadState, Size
from tpet.experiments.d3qn_paper.figure import chart_png
from tpet.experiments.d3qn_paper.results import Bar, BarChart
from tpet.experiments.d3qn_paper.tables import chart_records
from tpet.experiments.grid import Cell, Grid, Measurement, Reproduction, Say
from tpet.experiments.runner import kept_in, run_grid
from tpet.experiments.settings import D3qnSettings
from tpet.report.tables import records_csv
from tpet.rl.methods import METHODS, STAND_IN, Recipe
from tpet.scenario.settings import Rules

ALPHAS = (0.2, 0.5, 0.8)
WEATHERS = ("sunny", "rainy", "snowy")
USUAL_POLICIES = ("fixed-time", "advanced-pressure", "evolved-responsive")
RATE_LABEL = "arrival rate (vehicles/h)"
REGIME = "training"  # the note that keeps it

# A chart that has no bars yet, and the cells behind each of them, by series and place.
Planned = tuple[BarChart, Mapping[tuple[str, float], Sequence[Cell]]]


SIZES = {
    "full": Size(),
    "quick": Size(
        episodes=20,
        episode_seconds=300,
        test_seconds=900,
        test_backend="builtin",
        seeds=1,
        arrival_rates=(900, 1500),
        intervals=(1, 5, 10),
        starts=(10, 15),
        usual_start=10,
    ),
}


class D3qnPaper:
    def __init__(self, policies: Sequence[PolicyController], settings: D3qnSettings) -> None:
        self._policies = policies
        self._settings = settings
        self._folder = settings.out or Path(f"runs/d3qn-{settings.size}")
        usual = SIZES[settings.size]
        self._size = size = replace(
            usual,
            test_backend=settings.backend or usual.test_backend,
            seeds=settings.seeds or usual.seeds,
        )
        # As a folder's name spells them, so that two rates never share one.
        self._rates = sorted(
            {float(f"{rate:g}") for rate in settings.arrival_rate or size.arrival_rates}
        )
        regime = kept_in(self._folder, REGIME, Regime(size.episode_seconds, Recipe()))
        self._entrants = Entrants(
            agents=self._folder / "agents", size=size, regime=regime, llm=settings.llm
        )
        if size.test_backend == "sumo":
            require_extra("libsumo", "sumo")

    def reproduce(self, say: Say) -> Reproduction[BarChart]:
        """The rows are the charts whose every bar is measured."""
        settings = self._settings
        experiments = {"alpha": self._alpha, "start": self._start, "weather": self._weather}
        chosen = dict.fromkeys(settings.experiment or experiments)
        planned = [each for name in chosen for each in experiments[name]()]
        grid = Grid(
            kind="d3qn-experiments",
            folder=self._folder,
            cells=[cell for _, bars in planned for cells in bars.values() for cell in cells],
            fixed={"size": settings.size, "model": settings.llm.model},
            kept={REGIME: self._entrants.regime},
            rows=lambda done: [chart for each in planned if (chart := _filled(each, done))],
            files=_files,
        )
        return run_grid(grid, settings, say)

    def _chart(self, name: str, title: str, x_label: str) -> BarChart:
        size, model = self._size, self._settings.llm.model
        seconds = self._entrants.regime.episode_seconds
        notes = [
            f"Advised by {model}." if model else f"No model was asked: a {STAND_IN} advised.",
            f"Trained for {size.episodes} episodes of {seconds} s on "
            f"backend builtin. Tested on {size.test_seconds} s of unseen arrivals on backend "
            f"{size.test_backend}, protocol {Rules().describe()}, "
            f"with {size.seeds} seed(s).",
        ]
        if size.episodes < SIZES["full"].episodes:
            notes.insert(
                0, "So few episodes show only that everything runs. For results, use --size full."
            )
        return BarChart(name, title, x_label, bars=(), notes=notes)

    def _alpha(self) -> Iterator[Planned]:
        road = RoadState("sunny", self._rates[len(self._rates) // 2])
        schedules: dict[str, dict[str, Any]] = {"fixed alpha": {"schedule": "fixed"}} | {
            f"adjusted every {every}": {"schedule": "periodic", "every": every}
            for every in self._size.intervals
        }
        bars = {
            (name, alpha): self._entrants.agent(road, alpha=alpha, **schedule)
            for name, schedule in schedules.items()
            for alpha in ALPHAS
        }
        title = f"Initial alpha by episodes between adjustments, at {road.rate:g} vehicles/h"
        yield self._chart("alpha", title, "initial alpha"), bars

    def _adaptive(self, road: RoadState, start: int) -> list[Cell]:
        return self._entrants.agent(road, schedule="adaptive", start_episode=start)

    def _start(self) -> Iterator[Planned]:
        bars = {
            (f"from episode {start}", rate): self._adaptive(RoadState("sunny", rate), start)
            for start in self._size.starts
            for rate in self._rates
        }
        yield self._chart("start", "First episode of adjustment by arrival rate", RATE_LABEL), bars

    def _weather(self) -> Iterator[Planned]:
        for weather in WEATHERS:
            bars = {
                (name, rate): cells
                for rate in self._rates
                for name, cells in self._rivals(RoadState(weather, rate)).items()
            }
            title = f"Against the baselines in {weather} weather"
            chart = self._chart(f"weather-{weather}", title, RATE_LABEL)
            yield replace(chart, against_baselines=True), bars

    def _rivals(self, road: RoadState) -> dict[str, list[Cell]]:
        entrants, model = self._entrants, self._settings.llm.model
        return {
            METHODS["d3qn-llm"].advised_by(model): self._adaptive(road, self._size.usual_start),
            METHODS["illm-tsc"].advised_by(model): entrants.agent(road, method="illm-tsc"),
            "LIT-TSC": entrants.agent(road, method="lit-tsc"),
            "FIXED-TSC": entrants.fixed_plan(road),
        } | {policy.name: entrants.policy(road, policy) for policy in self._policies}


def _filled(planned: Planned, done: Mapping[str, Measurement]) -> BarChart | None:
    chart, bars = planned
    if any(cell.key not in done for cells in bars.values() for cell in cells):
        return None
    found = {place: tuple(done[cell.key] for cell in cells) for place, cells in bars.items()}
    return replace(chart, bars=[Bar(name, f"{x:g}", each) for (name, x), each in found.items()])


def _files(charts: Sequence[BarChart]) -> Iterator[tuple[str, str | bytes]]:
    for chart in charts:
        yield f"{chart.name}.png", chart_png(chart)
        yield f"{chart.name}.csv", records_csv(chart_records(chart))
