"""What a report shows of one controller on one scenario, beyond its metrics. A run keeps it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tpet.episode.controllers import Controller
from tpet.episode.episode import Episode, Observer
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.episode.metrics import Metrics
from tpet.episode.phase_times import PhaseResult
from tpet.episode.recording import LightsRecorder, phases_of
from tpet.episode.study import MovementResult, MovementStudy

SURVEY_SECONDS = 7  # out of step with the usual decision intervals, which would bias the counts
STUDIED_SAMPLES = 5

Delays = tuple[float | None, ...]  # one for each result by movement


@dataclass(frozen=True, kw_only=True)
class CloseUp:
    """All but `sampled_delays` are from the first `seconds` of the untouched demand."""

    seconds: int
    lane_waits: tuple[int, ...]  # vehicle-seconds spent stopped on each lane
    stopped: tuple[int, ...]  # on the whole map, every SURVEY_SECONDS
    movements: tuple[MovementResult, ...] = ()
    phases: tuple[PhaseResult, ...] = ()
    fuel: float | None = None
    co2: float | None = None
    sampled_delays: tuple[Delays, ...] = ()


class Survey(Observer):
    """Who stood still, where and when."""

    def __init__(self) -> None:
        self.reads, self._stopped = {}, [0]

    def began(self, episode: Episode) -> None:
        self._counts = np.zeros(len(episode.control.layout.lanes), int)

    def each_second(self, episode: Episode) -> None:
        if episode.simulator.time % SURVEY_SECONDS == 0:
            halted = episode.simulator.halted()
            self._counts += halted
            self._stopped.append(int(halted.sum()))

    def ended(self, episode: Episode) -> None:
        self.close_up = CloseUp(
            seconds=episode.simulator.time,
            lane_waits=tuple((self._counts * SURVEY_SECONDS).tolist()),
            stopped=tuple(self._stopped),
        )


def play_and_survey(
    evaluator: Evaluator, /, controller: Controller, traffic: Traffic, *others: Observer, **how: Any
) -> CloseUp:
    """A job, which leaves out the movements and the phases. `how` is for `play`."""
    play(evaluator, controller, traffic, observers=[survey := Survey(), *others], **how)
    return survey.close_up


def play_close_up(
    evaluator: Evaluator, /, controller: Controller, traffic: Traffic, *others: Observer, **how: Any
) -> tuple[Metrics, CloseUp]:
    """A job."""
    scenario = evaluator.scenarios[traffic.scenario]
    survey, study, lights = Survey(), MovementStudy(scenario), LightsRecorder()
    metrics = play(
        evaluator, controller, traffic, observers=[survey, study, lights, *others], **how
    )
    layout, found = evaluator.control(traffic.scenario).layout, survey.close_up
    return metrics, replace(
        found,
        movements=tuple(study.results),
        phases=tuple(phases_of(layout, study.streets, lights.changes, found.seconds)),
        fuel=study.traces.fuel,
        co2=study.traces.co2,
    )


def play_for_delays(
    evaluator: Evaluator, /, controller: Controller, traffic: Traffic, **how: Any
) -> tuple[Metrics, Delays]:
    """A job."""
    study = MovementStudy(evaluator.scenarios[traffic.scenario])
    metrics = play(evaluator, controller, traffic, observers=[study], **how)
    return metrics, tuple(each.delay for each in study.results)
