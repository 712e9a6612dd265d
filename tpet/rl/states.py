"""What an environment shows of each signal. A state has a row for each."""

from collections.abc import Callable
from operator import attrgetter

import numpy as np

from tpet.control.vocabulary import JUNCTION_FACTS, PHASE_FACTS
from tpet.episode.observation import Observation
from tpet.rl.signals import Array, SignalMap

Observe = Callable[[Observation, SignalMap], Array]
_of_phases, _of_junctions = attrgetter(*PHASE_FACTS), attrgetter(*JUNCTION_FACTS)


def side_by_side(*parts: Array) -> Array:
    return np.concatenate(parts, axis=-1, dtype=np.float32)


def counts(observation: Observation, signals: SignalMap) -> Array:
    return side_by_side(signals.entering(observation.lanes.vehicles), signals.current(observation))


def queues(observation: Observation, signals: SignalMap) -> Array:
    return side_by_side(signals.entering(observation.lanes.queue), signals.current(observation))


def pressure(observation: Observation, signals: SignalMap) -> Array:
    return side_by_side(signals.pressure(observation.lanes.queue), signals.current(observation))


def facts(observation: Observation, signals: SignalMap) -> Array:
    by_phase = signals.by_phase(np.array(_of_phases(observation.phases))).transpose(1, 2, 0)
    junctions = np.array(_of_junctions(observation.junctions)).T[signals.numbers]
    return side_by_side(junctions, by_phase.reshape(len(signals), -1))


STATES: dict[str, Observe] = {each.__name__: each for each in (counts, queues, pressure, facts)}
