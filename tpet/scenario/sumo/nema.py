"""SUMO's NEMA programs, in which a row is one phase of a dual ring."""

import copy
import math
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement

from tpet.control.layout import Link, Signal, going
from tpet.errors import InputError
from tpet.scenario.plans.plan import LONGEST_USUAL_CHANGE, why_never_served
from tpet.scenario.plans.ring_signals import controlled_rings
from tpet.scenario.plans.rings import NemaPhase, RingPlan, pair_name
from tpet.scenario.settings import Rules
from tpet.scenario.sumo.config import is_on
from tpet.scenario.sumo.documents import seconds
from tpet.scenario.sumo.network import SumoNetwork

WALK_KEYS = "walk", "pedClearance"  # TPET's own parameters, as in walk:4. SUMO ignores them.
LONGEST_GREEN = 86_400


class NemaProgram:
    def __init__(self, logic: Element, network: SumoNetwork, fixed_because: str | None) -> None:
        self.id, self._logic = logic.attrib["id"], logic
        self._parameters = {p.get("key", ""): p.get("value", "") for p in logic.findall("param")}
        rows = {phase_number(row): row for row in reversed(logic.findall("phase"))}
        rings = [self._listed("ring1"), self._listed("ring2")]
        used = sorted({number for ring in rings for number in ring if number})
        if missing := [number for number in used if number not in rows]:
            raise InputError(
                f"Signal {self.id!r}: its rings name a phase {missing[0]}, and it has none."
            )
        self.unreached = sorted(rows.keys() - used)
        self.main_phases = self._listed("coordinatePhases") or self._listed("barrier2Phases")
        # SUMO puts the barrier after the second place of a ring, whatever `barrierPhases` says.
        halves = [[ring[:2] for ring in rings], [ring[2:] for ring in rings]]
        self.plan = plan = RingPlan(
            phases={number: self._phase(number, rows[number]) for number in used},
            sides=[[list(dict.fromkeys(filter(None, ring))) for ring in half] for half in halves],
            foes=frozenset(),
            crossings=frozenset(),
        )
        self.fixed_because = fixed_because or _why_uncontrollable(plan, max(map(len, rings)))
        shown = [row.attrib["state"] for row in rows.values()]
        if not self.fixed_because:
            shown = list(map(plan.lights, plan.pairs()))
        self.links: tuple[Link, ...] = network.links(self.id, shown)
        self.plan = plan._replace(
            foes=network.foes(self.id, len(self.links)),
            crossings=frozenset(n for n, link in enumerate(self.links) if link.turn == "crossing"),
        )

    @property
    def main_links(self) -> set[int]:
        phases = (each for number, each in self.plan.phases.items() if number in self.main_phases)
        return {link for phase in phases for link in going(phase.lights)}

    def _listed(self, key: str) -> list[int]:
        return list(map(int, re.findall("[0-9]", self._parameters.get(key, ""))))

    def _phase(self, number: int, row: Element) -> NemaPhase:
        def time(name: str, otherwise: float) -> float:
            value = seconds(row.get(name, "-1"))
            return value if value >= 0 else otherwise

        duration = time("duration", 0.0)
        shortest = time("minDur", duration)
        longest = time("maxDur", math.inf if "minDur" in row.attrib else duration)
        is_coordinated = is_on(self._parameters, "coordinate-mode") and number in self.main_phases
        # As in SUMO, a coordinated phase ends by the cycle's clock and not by its recall.
        has_max_recall = number in self._listed("maxRecall")
        if has_max_recall and longest < math.inf and not is_coordinated:
            shortest = max(shortest, math.floor(longest))
        return NemaPhase(
            lights=row.attrib["state"],
            shortest=shortest,
            longest=longest,
            yellow=time("yellow", 0.0),
            red=time("red", 0.0),
            walk=sum(seconds(self._parameters.get(f"{key}:{number}", "0")) for key in WALK_KEYS),
            recall=has_max_recall or number in self._listed("minRecall"),
        )

    def controlled(self, signal: Signal, rules: Rules) -> Signal:
        return controlled_rings(signal, self.plan, rules)

    def warnings(self) -> Iterator[str]:
        for number, phase in self.plan.phases.items():
            if phase.yellow + phase.red > LONGEST_USUAL_CHANGE:
                yield f"the clearance after phase {number} is suspiciously long."
            if not phase.yellow:
                yield f"phase {number} has no yellow time. The guard gives it one."
        if "minRecall" not in self._parameters:
            yield (
                "it has no minRecall. SUMO then recalls every phase, but the guard recalls only "
                "those that are listed there, in maxRecall or under never_skip."
            )

    def actuated(self, rules: Rules, guarded: Signal) -> Element:
        """Return the program running free: with no coordination, and the guard's green limits."""
        logic = copy.deepcopy(self._logic)
        logic.attrib |= {"programID": "tpet-actuated", "offset": "0"}
        # Each ring's largest phase on each side is recalled. With fewer, SUMO cuts minimum greens,
        # and goes back to a left turn through a yellow trap.
        sizes = {number: len(going(phase.lights)) for number, phase in self.plan.phases.items()}
        called = {max(ring, key=sizes.__getitem__) for side in self.plan.sides for ring in side}
        called |= {each.number for each in guarded.ring_phases if each.recall}
        recalled = ",".join(map(str, sorted(called)))
        changed = {"coordinate-mode": "false", "minRecall": recalled, "maxRecall": ""}
        for parameter in logic.findall("param"):
            if parameter.get("key") in changed:
                logic.remove(parameter)
        for key, value in changed.items():
            SubElement(logic, "param", key=key, value=value)
        timed = {each.number: each for each in guarded.ring_phases}
        for row in logic.findall("phase"):
            if phase := timed.get(phase_number(row)):
                most = min(phase.max_green, LONGEST_GREEN)
                row.attrib |= {"minDur": str(phase.min_green), "maxDur": str(most)}
        return logic


def phase_number(row: Element) -> int:
    found = re.match(r"\s*([0-9]+)", row.get("name", ""))
    return int(found[1]) if found else 0


def _why_uncontrollable(plan: RingPlan, places: int) -> str | None:
    near, far = ({number for ring in side for number in ring} for side in plan.sides)
    if places > 4 or not all(ring for side in plan.sides for ring in side):
        return "each of its rings must have one or two phases on each side of the barrier"
    if near & far:
        return f"phase {min(near & far)} is on both sides of the barrier"
    if len({len(phase.lights) for phase in plan.phases.values()}) > 1:
        return "its phases have different numbers of lights"
    if clash := [pair for pair in plan.sequence() if pair not in plan.pairs()]:
        return f"its rings disagree on the order of phases {pair_name(clash[0])}"
    greens = list(map(plan.lights, plan.pairs()))
    return why_never_served(greens, greens)
