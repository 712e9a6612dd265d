"""Film controllers on the untouched demand, for the report's replay and timeline.

They cover the busiest stretch, around the worst signal, so that the footage has a fixed size
however large the network or long the day.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tpet.control.layout import Layout, Link
from tpet.episode.close_up import SURVEY_SECONDS, CloseUp
from tpet.episode.episode import Episode, Observer
from tpet.episode.evaluator import Evaluator
from tpet.episode.movements import own_links
from tpet.scenario.base import Drawing
from tpet.scenario.streets import Streets
from tpet.sim.simulator import Simulator

FRAME_SECONDS = 2
FILM_SECONDS = 600


class FilmLimits(NamedTuple):
    vehicles: int = 2400  # in a frame
    signals: int = 200


class Shot(NamedTuple):
    """What to film. It is the same for every controller."""

    start: int
    end: int
    signals: list[int]  # places in the layout, the nearest to `centre` first
    centre: tuple[float, float]
    vehicles: int


def _totaller(layout: Layout, groups: Sequence[Sequence[Link]]) -> Callable[[Any], Any]:
    """Return a function from each lane's count to each group's, feeder lanes included."""
    terms = [
        (row, source, share)
        for row, links in enumerate(groups)
        for lane in {lane for link in links for lane in link.lanes}
        for source, share in ((lane, 1.0), *((f.lane, f.share) for f in layout.lanes[lane].feeders))
    ]
    table = np.array(terms).reshape(-1, 3)
    rows, lanes, shares = table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2]
    return lambda counts: np.bincount(rows, counts[lanes] * shares, len(groups))


@dataclass
class Film:
    frames: list[Any] = field(default_factory=list)  # rows of vehicle, x and y
    queues: list[Any] = field(default_factory=list)  # in each frame, for each phase of the shot
    lights: list[list[tuple[int, str]]] = field(default_factory=list)  # each signal's changes
    reach: float = np.inf  # metres east, west, north or south within which no vehicle was left out


class Camera(Observer):
    def __init__(self, layout: Layout, shot: Shot) -> None:
        signals = [layout.signals[number] for number in shot.signals]
        phases = [own_links(signal, green) for signal in signals for green in signal.greens]
        self._shot, self.reads = shot, {}
        self._queues = _totaller(layout, phases)
        self.film = Film(lights=[[] for _ in signals])

    def each_second(self, episode: Episode) -> None:
        simulator = episode.simulator
        now = simulator.time
        shot = self._shot
        if shot.start < now <= shot.end:
            shown = simulator.lights()
            for number, changes in zip(shot.signals, self.film.lights):
                if not changes or changes[-1][1] != shown[number]:
                    changes.append((now - 1, shown[number]))
        if shot.start <= now <= shot.end and (now - shot.start) % FRAME_SECONDS == 0:
            self._take_frame(simulator)

    began = each_second

    def _take_frame(self, simulator: Simulator) -> None:
        shot, film = self._shot, self.film
        vehicle, x, y, _ = simulator.positions()
        shown: Any = slice(None)
        if len(vehicle) > shot.vehicles:
            away = np.maximum(np.abs(x - shot.centre[0]), np.abs(y - shot.centre[1]))
            reach = float(np.partition(away, shot.vehicles)[shot.vehicles])
            shown, film.reach = np.flatnonzero(away < reach), min(film.reach, reach)
        film.frames.append(np.column_stack([vehicle[shown], x[shown], y[shown]]))
        film.queues.append(self._queues(simulator.halted()))


class Take(NamedTuple):
    controller: str
    lane_waits: Any
    film: Film


class Footage(NamedTuple):
    layout: Layout
    drawing: Drawing
    streets: Streets
    shot: Shot
    takes: list[Take]  # the policy's first


def signal_waits(layout: Layout, lane_waits: Any) -> Any:
    return _totaller(layout, [signal.links for signal in layout.signals])(lane_waits)


def plan_shot(evaluator: Evaluator, survey: CloseUp, limits: FilmLimits, until: int) -> Shot:
    """Choose by one controller's queues, from the seconds before `until`."""
    layout, drawing = evaluator.control(0).layout, evaluator.scenarios[0].drawing()
    length = min(FILM_SECONDS, until) // FRAME_SECONDS * FRAME_SECONDS
    totals = np.cumsum([0, *survey.stopped[: until // SURVEY_SECONDS + 1]])
    counts = max(1, length // SURVEY_SECONDS)
    busiest = int((totals[counts:] - totals[:-counts]).argmax()) if len(totals) > counts else 0
    start = min(busiest * SURVEY_SECONDS // 60 * 60, until - length)
    waits = signal_waits(layout, np.array(survey.lane_waits))
    places = {n: drawing.signals[s.id] for n, s in enumerate(layout.signals) if s.greens}
    centre = places[max(places, key=waits.__getitem__)]
    nearest = sorted(places, key=lambda n: np.abs(np.subtract(places[n], centre)).max())
    del nearest[limits.signals :]
    return Shot(start, start + length, signals=nearest, centre=centre, vehicles=limits.vehicles)
