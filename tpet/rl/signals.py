"""A network's controlled signals as arrays with a row for each, padded to the largest."""

import heapq
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tpet.control.layout import GREEN_LETTERS, Layout, Link, Signal
from tpet.control.wiring import wire_up
from tpet.episode.observation import Observation, live_control
from tpet.errors import InputError

PADDING = -1
Array = NDArray[Any]


class LaneRole(NamedTuple):
    phases: tuple[int, ...]  # those that let it go
    turns: tuple[str, ...]


def lane_roles(signal: Signal, turns: Iterable[str] | None = None) -> dict[int, LaneRole]:
    """Return the lanes that make these turns, or any, in the order of the signal's links."""
    roles: dict[int, LaneRole] = {}
    for place, link in enumerate(signal.links):
        phases = {
            n for n, green in enumerate(signal.greens) if green.lights[place] in GREEN_LETTERS
        }
        for lane in link.lanes if turns is None or link.turn in turns else ():
            known = roles.get(lane, LaneRole((), ()))
            roles[lane] = LaneRole(
                tuple(sorted({*known.phases, *phases})), tuple(sorted({*known.turns, link.turn}))
            )
    return roles


def _padded(rows: Sequence[Sequence[Any]], filler: Any = PADDING) -> Array:
    width = max(1, *map(len, rows))
    return np.array([[*row, *[filler] * (width - len(row))] for row in rows])


class SignalMap:
    """The controlled signals of a layout. Each array has a row for each, in the order of `ids`.

    A signal with fewer lanes or phases than another is padded: with -1 among places, and with 0
    among values. Lanes are sorted by the phases that serve them, so like signals have like rows.
    """

    ids: list[str]
    lanes: Array
    """The places in `layout.lanes` of the lanes that enter each signal."""
    exits: Array
    """The same for the lanes that leave it."""
    has_phase: Array
    """By signal and phase: false for padding."""
    serves: Array
    """By signal, phase and entering lane: whether the phase lets the lane go."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.numbers = np.array([n for n, signal in enumerate(layout.signals) if signal.greens])
        self._column = self.numbers[:, None]
        self._signals = signals = [layout.signals[number] for number in self.numbers]
        self.ids = [signal.id for signal in signals]
        roles = [dict(sorted(lane_roles(s).items(), key=lambda item: item[1])) for s in signals]
        self.roles = [tuple(own.values()) for own in roles]
        self.lanes = _padded([list(own) for own in roles])
        self.exits = _padded(
            [list(dict.fromkeys(n for link in s.links for n in link.exits)) for s in signals]
        )
        self.phase_counts = np.array([len(signal.greens) for signal in signals])
        self._phases = np.arange(self.phase_counts.max())
        self.has_phase = self._phases < self.phase_counts[:, None]
        self._phase_places = np.where(
            self.has_phase, self.has_phase.cumsum().reshape(self.has_phase.shape) - 1, PADDING
        )
        self.serves = np.zeros((*self.has_phase.shape, self.lanes.shape[1]), bool)
        for row, own in enumerate(self.roles):
            for column, role in enumerate(own):
                self.serves[row, list(role.phases), column] = True

    def __len__(self) -> int:
        return len(self.ids)

    def entering(self, values: Array) -> Array:
        """Lay out a value for each lane, such as `observation.lanes.queue`, as `lanes` is."""
        return _gathered(values, self.lanes)

    def leaving(self, values: Array) -> Array:
        """Lay out a value for each lane as `exits` is."""
        return _gathered(values, self.exits)

    def by_phase(self, values: Array) -> Array:
        """Lay out a value for each phase, such as `observation.phases.queue`, by signal."""
        return _gathered(values, self._phase_places)

    def pressure(self, values: Array, *, efficient: bool = False) -> Array:
        """Return each entering lane's value, less the total on the road that it leads to.

        `efficient` takes that road's mean lane. A lane that leads to several takes their mean.
        """
        shares = self.exit_shares[efficient]
        beyond = shares @ self.leaving(values)[..., None]
        return np.asarray(self.entering(values) - beyond[..., 0])

    def current(self, observation: Observation) -> Array:
        """By signal and phase: whether it has the green, or is the one being changed to."""
        return np.asarray(live_control(observation).current[self._column] == self._phase_places)

    def legal(self, observation: Observation) -> Array:
        """By signal and phase: whether the guard would grant it. One that must wait has one."""
        control = live_control(observation)
        granted = control.legal[self._phase_places] & self.has_phase
        return np.where(control.deciding[self._column], granted, self.current(observation))

    @cached_property
    def adjacency(self) -> Array:
        """By signal and signal: whether a road joins them, as for `junction.neighbours`."""
        joined = np.zeros((len(self), len(self)), bool)
        for row, others in enumerate(self._distances):
            joined[row, list(others)] = True
        return joined

    def nearest(self, count: int) -> Array:
        """Return the rows of the signals that are nearest to each by road, itself first."""
        rows = []
        for start in range(len(self)):
            found: list[int] = []
            frontier = [(0.0, start)]
            while frontier and len(found) < count:
                distance, row = heapq.heappop(frontier)
                if row not in found:
                    found.append(row)
                    for other, metres in self._distances[row].items():
                        heapq.heappush(frontier, (distance + metres, other))
            rows.append(found)
        return _padded(rows)

    @cached_property
    def _distances(self) -> list[dict[int, float]]:
        wiring, rows = wire_up(self.layout), {n: row for row, n in enumerate(self.numbers)}
        spans = (wiring.signals[number] for number in self.numbers)
        near = (wiring.adjacent[span.first_adjacent : span.end_adjacent] for span in spans)
        return [{rows[each.signal]: each.distance for each in own} for own in near]

    @cached_property
    def exit_shares(self) -> tuple[Array, Array]:
        """By signal, entering lane and exit: its weight in plain and in efficient pressure."""
        plain, efficient = np.zeros((2, *self.lanes.shape, self.exits.shape[1]))
        for row, signal in enumerate(self._signals):
            for column, lane in enumerate(self.lanes[row]):
                roads = _roads_from(lane, signal.links)
                for road in roads:
                    on_road = np.isin(self.exits[row], road) / len(roads)
                    plain[row, column] += on_road
                    efficient[row, column] += on_road / len(road)
        return plain, efficient

    def scores(self, choice: ArrayLike, observation: Observation) -> Array:
        """Return the guard's scores, given a phase for each signal or a score for each phase."""
        given = np.asarray(choice)
        if given.shape == self.has_phase.shape and given.dtype.kind in "fiub":
            return np.asarray(given[self.has_phase])
        if given.shape != self.numbers.shape or given.dtype.kind not in "iu":
            raise InputError(
                f"Give a whole number for each of the {len(self)} signal(s), or scores of shape "
                f"{self.has_phase.shape}, and not {given.dtype} of shape {given.shape}."
            )
        chosen = (given[:, None] == self._phases) & self.has_phase
        if np.count_nonzero(chosen) < len(self):
            row = chosen.any(axis=1).argmin()
            raise InputError(f"Signal {self.ids[row]!r} has no phase {given[row]}.")
        return np.asarray((2 * chosen + self.current(observation))[self.has_phase])


def _roads_from(lane: int, links: Iterable[Link]) -> list[tuple[int, ...]]:
    return sorted({link.exits for link in links if lane in link.lanes and link.exits})


def _gathered(values: Array, places: Array) -> Array:
    return np.asarray(values.take(places, axis=-1) * (places != PADDING))
