"""A timing plan as a SUMO program of fixed times, exact to the tenth of a second."""

from itertools import pairwise
from xml.etree.ElementTree import Element

from tpet.scenario.importing.roads import add
from tpet.scenario.importing.synchro.lights import STRENGTH, PhaseLights
from tpet.scenario.importing.synchro.timing import SECOND, TimingPlan, UtdfPhase


def fixed_program(plan: TimingPlan, lights: PhaseLights) -> Element:
    logic = Element("tlLogic", id=plan.id, type="static", programID="0")
    logic.set("offset", f"{plan.zero / SECOND:g}")
    phases = plan.phases.values()
    moments = {p.start + at for p in phases for at in (0, p.max_green, p.max_green + p.yellow)}
    for begin, end in pairwise(sorted({*moments, plan.cycle})):
        timing = [phase for phase in phases if 0 <= begin - phase.start < phase.split]
        shown = [_shown(phase, begin - phase.start, plan, lights) for phase in timing]
        state = "".join(map(_combined, zip(*shown), zip(*map(lights.of.__getitem__, timing))))
        given: dict[str, object] = {"duration": (end - begin) / SECOND, "state": state}
        if all(begin - phase.start < phase.max_green for phase in timing):
            given["name"] = "+".join(str(phase.number) for phase in timing)
            given["minDur"] = max(phase.min_green for phase in timing) / SECOND
        add(logic, "phase", given)
    return logic


def _shown(phase: UtdfPhase, elapsed: int, plan: TimingPlan, lights: PhaseLights) -> str:
    """A turn that the next phase also lets go, which is an overlap, stays green."""
    if elapsed < phase.max_green:
        return lights.of[phase]
    end = (phase.start + phase.split) % plan.cycle
    following = zip(*(lights.of[later] for later in plan.phases.values() if later.start == end))
    letters = []
    for now, then, on_red in zip(lights.of[phase], following, lights.on_red):
        if now == on_red or STRENGTH.index(now) <= max(map(STRENGTH.index, then)):
            letters.append(now)
        else:
            letters.append("y" if elapsed < phase.max_green + phase.yellow else on_red)
    return "".join(letters)


def _combined(letters: tuple[str, ...], when_green: tuple[str, ...]) -> str:
    """An arrow ends with a yellow, even where the turn may then go on by giving way."""
    if "G" not in letters and ("y", "G") in zip(letters, when_green):
        return "y"
    return max(letters, key=STRENGTH.index)
