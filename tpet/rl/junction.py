"""Each signal as D3QN sees it: a junction on its own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tpet.control.layout import Layout
from tpet.episode.observation import Observation
from tpet.errors import InputError
from tpet.rl.signals import LaneRole, lane_roles

# Metres within which a moving vehicle is counted. One further off cannot use the next green, and
# a count cannot tell it from one that can.
COUNT_RANGE = 80.0
COUNT_UNIT = 4  # vehicles, which makes a usual count about as large as the state's flags


class AgentShape(NamedTuple):
    """What gives an agent's inputs and outputs their meaning."""

    phases: int
    lanes: tuple[LaneRole, ...]
    interval: int
    detector_range: float
    count_range: float


def network_inputs(states: NDArray[np.float32], lanes: int) -> NDArray[np.float32]:
    """Scale a state, or a batch of them, whose first values are the lanes' counts."""
    inputs = states.copy()
    inputs[..., :lanes] /= COUNT_UNIT
    return inputs


def _watched_lanes(layout: Layout, number: int) -> dict[int, LaneRole]:
    """Return the straight and left lanes, in an order that no file's numbering of links affects."""
    signal = layout.signals[number]
    if not (roles := lane_roles(signal, ("straight", "left"))):
        raise InputError(
            f"Signal {signal.id!r} has no straight or left lane for an agent to watch."
        )
    return dict(sorted(roles.items(), key=lambda item: (item[1], layout.lanes[item[0]].id)))


class AgentView:
    def __init__(self, layout: Layout, number: int) -> None:
        self.number = number
        roles = _watched_lanes(layout, number)
        signal = layout.signals[number]
        self.name = signal.id
        self.lanes = np.array(list(roles))
        self.shape = AgentShape(
            phases=len(signal.greens),
            lanes=tuple(roles.values()),
            interval=layout.interval,
            detector_range=layout.detector_range,
            count_range=COUNT_RANGE,
        )
        self.state_size = len(roles) + self.shape.phases + 1
        # Both CityFlow and SUMO name a lane ROAD_INDEX.
        roads = [layout.lanes[lane].id.rpartition("_")[0] for lane in roles]
        self.directions = sorted(set(roads))
        self._roads = np.array([self.directions.index(road) for road in roads])

    def by_direction(self, measure: NDArray[np.float64]) -> list[float]:
        """Total a measure of the lanes over each road."""
        totals: list[float] = np.bincount(self._roads, measure[self.lanes]).tolist()
        return totals


class LikeJunctions:
    """Junctions of one shape, which one small network can run."""

    def __init__(self, views: Sequence[AgentView]) -> None:
        self.views = views
        self._lanes = np.array([view.lanes for view in views])
        self._numbers = np.array([view.number for view in views])
        self._phases = np.eye(views[0].shape.phases)

    def states(self, near: Observation) -> NDArray[np.float32]:
        """Return each lane's count, a 1 for the current phase, and a 1 if it cannot change yet.

        It takes an observation `within(COUNT_RANGE)`.
        """
        lanes = near.lanes
        counts = (lanes.queue + lanes.approaching)[self._lanes]
        current, is_held = near.current[self._numbers], ~near.deciding[self._numbers, None]
        return np.concatenate([counts, self._phases[current], is_held], axis=1, dtype=np.float32)


def junctions_of(layout: Layout) -> list[AgentView]:
    return [AgentView(layout, n) for n, signal in enumerate(layout.signals) if signal.greens]


def only_junction(layout: Layout, scenario: str) -> AgentView:
    names = [signal.id for signal in layout.signals if signal.greens]
    if len(names) == 1:
        return junctions_of(layout)[0]
    raise InputError(
        f"Gymnasium's environment has one signal, and {scenario} has {len(names)}. "
        f"Choose one, as in only={names[0]!r}, or take them all with make_network_environment "
        "or make_parallel_environment."
    )
