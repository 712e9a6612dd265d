"""A SUMO scenario's signals as a controller sees them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

from tpet.control.layout import Layout, Signal, Thresholds
from tpet.errors import InputError
from tpet.scenario.layouts import assemble_layout, is_controlled
from tpet.scenario.plans.signals import about_signal
from tpet.scenario.settings import Mode, Rules
from tpet.scenario.sumo.config import is_on
from tpet.scenario.sumo.documents import seconds, xml_bytes
from tpet.scenario.sumo.programs import AnyProgram

if TYPE_CHECKING:
    from tpet.scenario.sumo.scenario import SumoScenario


class ActuatedLayout(Layout):
    """Leaves every signal to SUMO, which is to load these programs over the network's own."""

    programs: bytes


def sumo_layout(scenario: "SumoScenario", rules: Rules, mode: Mode) -> Layout:
    if rules.protocol == "paper":
        raise InputError(
            f"The paper protocol does not fit {scenario.name}: it needs CityFlow's numbered light "
            "phases, and shows no yellow. Use the responsive protocol."
        )
    chosen = [p for p in scenario.programs if is_controlled(p.id, rules) and not p.fixed_because]
    guarded = set() if mode in ("file-plan", "actuated") else set(chosen)
    signals = [_signal(program, rules, program in guarded) for program in scenario.programs]
    speed = scenario.weather.speed
    lanes = [lane._replace(speed=lane.speed * speed) for lane in scenario.network.lanes]
    upstream, driving = scenario.network.upstream, _driving(scenario)
    layout = assemble_layout(lanes, signals, upstream, rules, mode, scenario.loops, driving=driving)
    if mode != "actuated":
        return layout
    additional, actuated = Element("additional"), ActuatedLayout(*layout)
    additional.extend(p.actuated(rules, _signal(p, rules, guarded=True)) for p in chosen)
    actuated.programs = xml_bytes(additional)
    return actuated


def _driving(scenario: "SumoScenario") -> Thresholds:
    """Unless it is ballistic, SUMO slows a vehicle before it moves it, and so stops it sooner."""
    options = scenario.adjusted_options
    is_ballistic = is_on(options, "step-method.ballistic")
    return Thresholds(
        saturation_headway=Thresholds().saturation_headway * scenario.weather.gaps,
        braking_lead=0.0 if is_ballistic else seconds(options.get("step-length", "1")) / 2,
    )


def _signal(program: AnyProgram, rules: Rules, guarded: bool) -> Signal:
    signal = Signal(program.id, program.links, greens=(), plan=())
    with about_signal(program.id):
        return program.controlled(signal, rules) if guarded else signal


def program_warnings(programs: Iterable[AnyProgram]) -> list[str]:
    found = []
    for program in programs:
        name = f"Signal {program.id!r}"
        if program.fixed_because:
            found.append(f"{name} stays on its own program: {program.fixed_because}.")
            continue
        if program.unreached:
            phases = ", ".join(map(str, program.unreached))
            found.append(f"{name}: its cycle never reaches phase {phases}, which is left out.")
        found += (f"{name}: {warning}" for warning in program.warnings())
    return found
