"""Results by movement: for each turn, each approach and each signal."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tpet.episode.episode import Episode, Observer
from tpet.episode.passages import Passages, Queueing, passages_of
from tpet.scenario.base import Scenario
from tpet.scenario.streets import DIRECTIONS, TURN_ORDER, SignalMovement
from tpet.sim.traces import KerbWait

ALL = "all"
# The most delay, in seconds, for each of the levels A to E in the Highway Capacity Manual.
VEHICLE_LEVELS = (10, 20, 35, 55, 80)
PEDESTRIAN_LEVELS = (10, 20, 30, 40, 60)  # as its edition of 2000 has them


@dataclass(frozen=True, kw_only=True)
class MovementResult:
    """One turn. A whole approach has the turn "all", and a whole signal has that approach too."""

    signal: str
    approach: str  # the road that it comes from
    turn: str
    volume: int  # vehicles served
    delay: float | None  # seconds for each vehicle served or unserved; None if there were none
    level_of_service: str
    stops: float | None  # for each of those vehicles
    queue_95: int  # stopped vehicles, exceeded in no more than 5% of the seconds
    queue_max: int
    unserved: int  # vehicles that had stopped for it, and were not through at the end
    total_delay: float  # vehicle-seconds
    direction: str
    to: str  # the road that it leads to
    main_street: bool = False  # it goes straight on, in a dual ring's coordinated phase

    @property
    def is_turn(self) -> bool:
        return self.turn != ALL

    @property
    def name(self) -> str:
        """Such as "northbound left". Two at one signal can share it."""
        if self.turn == "crossing":
            return f"crossing {self.approach}"
        return f"{self.direction} {self.turn}" if self.is_turn else self.direction or "whole signal"


class MainStreet(NamedTuple):
    """The coordinated phases' through traffic. A vehicle counts once at each signal."""

    vehicles: int
    stops: float
    delay: float

    def __str__(self) -> str:
        return f"{self.stops:.2f} stops and {self.delay:.1f} s of delay"


def along_main_street(results: Sequence[MovementResult]) -> MainStreet | None:
    main = [each for each in results if each.main_street]
    counts = [each.volume + each.unserved for each in main]
    if not any(counts):
        return None
    stops, delay = np.average([(m.stops or 0, m.delay or 0) for m in main], 0, counts).tolist()
    return MainStreet(sum(counts), round(stops, 3), round(delay, 2))


def level_of_service(delay: float, limits: Sequence[int] = VEHICLE_LEVELS) -> str:
    return "ABCDEF"[bisect_left(limits, delay)]


class MovementStudy(Observer):
    """Has the `results` once the episode has ended. It runs no Python in each second."""

    def __init__(self, scenario: Scenario) -> None:
        self.streets, self.reads = scenario.streets(), {}
        self.results: list[MovementResult] = []

    def began(self, episode: Episode) -> None:
        episode.simulator.keep_traces()

    def ended(self, episode: Episode) -> None:
        simulator, movements = episode.simulator, self.streets.movements
        self.traces = simulator.traces()
        now = simulator.time
        passages, queueing = passages_of(self.streets, simulator.trips(), self.traces, now)
        found = _Found(movements, passages, queueing, now)
        rows = [
            *found.results(lambda m: (m.signal, m.approach, m.turn, m.direction, m.to)),
            *found.results(lambda m: (m.signal, m.approach, ALL, m.direction, "")),
            *found.results(lambda m: (m.signal, ALL, ALL, "", "")),
            *_crossing_results(movements, self.traces.kerb_waits, now),
        ]
        signals = {name: n for n, name in enumerate(dict.fromkeys(m.signal for m in movements))}
        directions, turns = (*DIRECTIONS, ""), (*TURN_ORDER, ALL)
        self.results = sorted(
            rows,
            key=lambda row: (
                signals[row.signal],
                row.turn == "crossing",
                directions.index(row.direction),
                row.approach,
                turns.index(row.turn),
            ),
        )


Label = tuple[str, str, str, str, str]  # signal, approach, turn, direction and exit road


@dataclass
class _Found:
    movements: Sequence[SignalMovement]
    passages: Passages
    queueing: Queueing
    seconds: int

    def results(
        self, label: Callable[[SignalMovement], Label], of_people: bool = False
    ) -> Iterator[MovementResult]:
        """Sum up the movements that share a label."""
        labels = [label(m) if (m.turn == "crossing") == of_people else None for m in self.movements]
        numbers = {each: number for number, each in enumerate(dict.fromkeys(labels))}
        groups = np.array([numbers[each] for each in labels], int)
        passages = self.passages
        group = groups[passages.movement]
        # Where one signal has several stop lines in a row, a vehicle counts at its last.
        is_last = (np.diff(group, append=-1) != 0) | (np.diff(passages.trip, append=-1) != 0)
        weights = is_last & passages.is_served, is_last, passages.delay, passages.stops
        totals = zip(*(np.bincount(group, each, len(numbers)).tolist() for each in weights))
        main = {each for each, movement in zip(labels, self.movements) if movement.main_street}
        limits = PEDESTRIAN_LEVELS if of_people else VEHICLE_LEVELS
        for each, (served, count, delay, stops), queue in zip(
            numbers, totals, self._queues(groups)
        ):
            if each is None:
                continue
            mean = round(max(0.0, delay) / count, 2) if count else None
            yield MovementResult(
                **dict(zip(("signal", "approach", "turn", "direction", "to"), each)),
                volume=int(served),
                delay=mean,
                level_of_service="" if mean is None else level_of_service(mean, limits),
                stops=round(stops / count, 3) if count else None,
                queue_95=queue[0],
                queue_max=queue[1],
                unserved=int(count - served),
                total_delay=round(max(0.0, delay), 1),
                main_street=each in main and each[2] != ALL,
            )

    def _queues(self, groups: Any) -> list[tuple[int, int]]:
        """Return each group's 95th-percentile queue, and its longest."""
        count, (group, sizes, lasted) = groups.max(initial=-1) + 1, self._spells(groups)
        longest = np.zeros(count, int)
        np.maximum.at(longest, group, sizes)
        # Each group has a place for each length of its queue, the longest first.
        ends, owners = longest.cumsum(), np.arange(count).repeat(longest)
        totals = np.append(0, np.bincount(ends[group] - sizes, lasted, len(owners)).cumsum())
        at_least = totals[1:] - totals[ends - longest][owners]
        usual = np.bincount(owners[at_least > self.seconds / 20], minlength=count)
        return list(zip(usual.tolist(), longest.tolist()))

    def _spells(self, groups: Any) -> tuple[Any, Any, Any]:
        """Return the group, the length and the seconds of each queue that stood unchanged."""
        movement, began, ended = self.queueing
        # In order of group, then of time, with a vehicle that leaves before one that joins.
        events = (np.array([ended << 1, began << 1 | 1]) | groups[movement] << 32).ravel()
        events.sort()
        moments = events.astype(np.int32)  # without the group
        sizes = np.cumsum((moments & 1) * 2 - 1, dtype=np.int32)
        lasted = np.diff(moments >> 1)
        stood = (sizes[:-1] > 0) & (lasted > 0)
        return events[:-1][stood] >> 32, sizes[:-1][stood], lasted[stood]


def _crossing_results(
    movements: Sequence[SignalMovement], kerb_waits: Sequence[KerbWait], seconds: int
) -> Iterator[MovementResult]:
    numbers = {m.approach: number for number, m in enumerate(movements) if m.turn == "crossing"}
    waits = [w for w in kerb_waits if w.crossing in numbers and (w.has_crossed or w.stood)]
    crossing = np.array([numbers[each.crossing] for each in waits], int)
    delay = np.array([len(each.stood) for each in waits], int)
    stood = np.array([second for each in waits for second in each.stood], int)
    passages = Passages(
        movement=crossing,
        trip=np.arange(len(waits)),
        delay=delay,
        stops=delay > 0,
        is_served=np.array([each.has_crossed for each in waits], bool),
    )
    found = _Found(movements, passages, Queueing(crossing.repeat(delay), stood, stood + 1), seconds)
    return found.results(lambda m: (m.signal, m.approach, m.turn, "", ""), of_people=True)
