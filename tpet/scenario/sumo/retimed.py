"""A tuned baseline's timing as SUMO programs."""

from xml.etree.ElementTree import Element, SubElement, indent

from tpet.control.layout import Layout, Signal
from tpet.scenario.retiming import Retiming, Runner, SignalTiming
from tpet.scenario.sumo.documents import xml_bytes
from tpet.scenario.sumo.programs import JAM_DETECTION

PROGRAM_ID = "tpet-tuned"
TOWN_SPEED = 13.9  # SUMO places a loop by seconds of travel


def retimed_programs(layout: Layout, retiming: Retiming, begin: float) -> bytes:
    """Return an additional file, for episodes that start at SUMO's time `begin`."""
    additional, runner = Element("additional"), retiming.runner
    for signal, timing in zip(layout.signals, retiming.signals):
        if timing.greens:
            additional.append(_program(signal, timing, runner, begin))
    indent(additional)
    return xml_bytes(additional)


def _program(signal: Signal, timing: SignalTiming, runner: Runner, begin: float) -> Element:
    logic = Element(
        "tlLogic",
        id=signal.id,
        type="static" if runner == "fixed" else runner,
        programID=PROGRAM_ID,
        offset=f"{(begin + timing.offset) % timing.cycle(signal):g}",
    )
    for key, value in _parameters(timing, runner).items():
        SubElement(logic, "param", key=key, value=f"{value:.3g}")
    for timed, change in timing.turns(signal):
        lights = signal.greens[timed.green].lights
        phase = SubElement(logic, "phase", duration=str(timed.least), state=lights)
        if timed.least < timed.most:
            phase.attrib |= {"minDur": str(timed.least), "maxDur": str(timed.most)}
        for stage in change:
            SubElement(logic, "phase", duration=f"{stage.seconds:g}", state=stage.lights)
    return logic


def _parameters(timing: SignalTiming, runner: Runner) -> dict[str, float]:
    if runner == "actuated":
        loops = {"max-gap": timing.threshold, "detector-gap": timing.reach / TOWN_SPEED}
        return loops | JAM_DETECTION
    if runner == "delay_based":
        return {"minTimeloss": timing.threshold, "detectorRange": timing.reach}
    return {}
