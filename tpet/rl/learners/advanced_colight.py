"""Advanced-CoLight: CoLight, on efficient pressure and the vehicles that are running."""

from dataclasses import replace
from functools import partial

from tpet.episode.observation import Observation
from tpet.rl.design import phase_code
from tpet.rl.learners import colight
from tpet.rl.moving import moving_within
from tpet.rl.signals import Array, SignalMap
from tpet.rl.states import side_by_side

RUNNING_RANGE = 167  # metres


def observe(observation: Observation, signals: SignalMap) -> Array:
    return side_by_side(
        phase_code(observation, signals),
        signals.pressure(observation.lanes.queue, efficient=True),
        signals.entering(moving_within(observation, RUNNING_RANGE).vehicles),
    )


DESIGN = replace(
    colight.DESIGN, observe=observe, network=partial(colight.CoLight, readings_per_lane=2)
)
