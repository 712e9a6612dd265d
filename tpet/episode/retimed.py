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
    on_sumo = isinstance(scenario, SumoScenario)
    signals = list(layout.signals)
    for number, (signal, timing) in enumerate(zip(layout.signals, retiming.signals)):
        if timing.greens:
            plan = () if on_sumo else timing.plan(signal)
            signals[number] = signal._replace(greens=(), ring_phases=(), opening=None, plan=plan)
    unguarded = layout._replace(signals=tuple(signals))
    if isinstance(scenario, SumoScenario):
        unguarded = ActuatedLayout(*unguarded)
        unguarded.programs = retimed_programs(layout, retiming, scenario.begin)
    return unguarded
