"""Each backend's traits. Reading them loads no simulator."""

import os
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Backend:
    simulator: str  # the class, as MODULE:NAME
    # The function that builds a generated grid in its format.
    generator: str = "tpet.scenario.cityflow.generating:generate_cityflow"
    check: str | None = None  # a function that refuses if the simulator is not installed
    episodes_per_generation: int  # a search's budget, by default
    baseline_episodes: int = 40  # for tuning each baseline, by default
    search_interval: int | None = None  # an evolution's, by default, if not the protocol's
    in_process: bool = False  # it neither crashes nor hangs, so it needs no worker
    can_fork: bool = False
    changes_lanes: bool = True
    has_actuated: bool = False


BACKENDS = {
    "builtin": Backend(
        simulator="tpet.sim.builtin.simulator:BuiltinSimulator",
        episodes_per_generation=500,
        baseline_episodes=120,
        in_process=True,
        can_fork=True,
        changes_lanes=False,
    ),
    "cityflow": Backend(
        simulator="tpet.sim.cityflow.simulator:CityFlowSimulator",
        check="tpet.sim.cityflow.simulator:require_cityflow",
        episodes_per_generation=50,
    ),
    "sumo": Backend(
        simulator="tpet.sim.sumo.simulator:SumoSimulator",
        generator="tpet.scenario.sumo.generating:generate_sumo",
        episodes_per_generation=100,
        search_interval=1,
        can_fork=hasattr(os, "fork"),
        has_actuated=True,
    ),
}
