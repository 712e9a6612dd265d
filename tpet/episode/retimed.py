"""The layout that a tuned baseline runs on."""

from tpet.control.layout import Layout
from tpet.scenario.base import Scenario
from tpet.scenario.retiming import Retiming
from tpet.scenario.sumo.layout import ActuatedLayout
from tpet.scenario.sumo.retimed import retimed_programs
from tpet.scenario.sumo.scenario import SumoScenario


def retimed_layout(scenario: Scenario, guarded: Layout, retiming: Retiming) -> Layout:
    layout = guarded._replace(interval=retiming.interval)
    if retiming.runner == "guard":
        return layout
    is_sumo = isinstance(scenario, SumoScenario)
    signals = tuple(
        signal._replace(greens=(), opening=None, plan=() if is_sumo else timing.plan(signal))
        if timing.greens
        else signal
        for signal, timing in zip(layout.signals, retiming.signals)
    )
    if not isinstance(scenario, SumoScenario):
        return layout._replace(signals=signals)
    left_to_sumo = ActuatedLayout(*layout._replace(signals=signals))
    left_to_sumo.programs = retimed_programs(layout, retiming, scenario.begin)
    return left_to_sumo
