"""The rules for every signal of a scenario, packed for the judge."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from tpet.audit.cityflow import cityflow_plans
from tpet.audit.findings import EXAMPLES_OF_A_KIND, Breach
from tpet.audit.limits import SignalLimits, signal_limits
from tpet.audit.plan import PlanRow, SignalPlan
from tpet.audit.records import (
    AuditedLane,
    AuditedLink,
    AuditedPhase,
    AuditedRingPhase,
    AuditedRings,
    AuditedSignal,
    Docket,
    Example,
    FoeRule,
    LinkAspect,
    WaitingPlace,
)
from tpet.audit.ring_rules import RingRules
from tpet.audit.stated import Overrides, PhaseRule, overrides_of, phase_rules
from tpet.audit.sumo import sumo_plans
from tpet.audit.timings import LONGEST_INTERGREEN
from tpet.control.layout import UNLIMITED, Layout, Signal
from tpet.control.records import Index
from tpet.scenario.base import Scenario
from tpet.scenario.cityflow.scenario import CityFlowScenario
from tpet.scenario.settings import Rules
from tpet.scenario.sumo.scenario import SumoScenario
from tpet.sim.compiled_control import copy_records
from tpet.sim.jit import as_array, zeros
from tpet.sim.journal import GIVE_WAY, PRIORITY, RED, YELLOW, aspects_of

NEAR_THE_LINE = 20.0  # metres: a vehicle on a lane that ends this near waits for the link too
CHANGING = ("links", "lanes", "signals", "phases", "rings", "ring_phases", "counts", "examples")


class Rulebook:
    """From the layout it takes only what the user is told: the numbers of links and phases, their
    lanes, which signals are guarded, and each signal's longest red.
    """

    def __init__(self, plans: Mapping[str, SignalPlan], rules: Rules, layout: Layout) -> None:
        self.unaudited = tuple(signal.id for signal in layout.signals if signal.id not in plans)
        # The signal and the name of each Example's subject.
        self.names = [(s.id, f"link {n}") for s in layout.signals for n in range(len(s.links))]
        self._layout, self._rules = layout, rules
        self._lane_numbers = {lane.id: number for number, lane in enumerate(layout.lanes)}
        self._links: list[AuditedLink] = []
        self._foes = [zeros(FoeRule, 0)]
        self._places: list[WaitingPlace] = []
        self._lane_links: dict[int, list[int]] = defaultdict(list)
        self._signals: list[AuditedSignal] = []
        self._phases: list[AuditedPhase] = []
        self._phase_aspects: list[int] = []
        self._bans: list[int] = []
        self._rings: list[AuditedRings] = []
        self._ring_phases: list[AuditedRingPhase] = []
        self._marks: list[LinkAspect] = []
        self._ring_names: list[tuple[str, str]] = []
        for signal in layout.signals:
            self._add_signal(signal, plans.get(signal.id) or _anything_goes(signal))
        self.names += self._ring_names
        self.docket = self._packed()

    def _add_signal(self, signal: Signal, plan: SignalPlan) -> None:
        overrides = overrides_of(signal, self._rules)
        limits, foes, ends = _signal_rules(plan._replace(waiting_places=frozenset()), overrides)
        if stated := phase_rules(signal, self._rules):
            longest_change = max(int(LONGEST_INTERGREEN), limits.intergreens.max())
            self._add_phases(signal, plan, stated, longest_change)
        max_red = self._rules.max_red or signal.max_red or self._layout.max_red
        if plan.rings:
            self._add_rings(signal, plan, max_red)
        first_foe = self._links[-1].end_foe if self._links else 0
        self._foes.append(copy_records(foes))
        self._foes[-1]["foe"] += len(self._links)
        for number, link in enumerate(signal.links):
            inner = (name for each, name in plan.waiting_places if each == number)
            first_place = len(self._places)
            self._add_places(link.lanes, sorted(self._lane_numbers.keys() & inner))
            self._links.append(
                AuditedLink(
                    first_foe=first_foe + ends[number],
                    end_foe=first_foe + ends[number + 1],
                    first_place=first_place,
                    end_place=len(self._places),
                    min_green=limits.min_greens[number],
                    yellow=limits.yellows[number],
                    max_red=max_red if signal.greens else UNLIMITED,
                    is_crossing=limits.is_crossing[number],
                    served=limits.served[number],
                    protected=limits.protected[number],
                )
            )

    def _add_rings(self, signal: Signal, plan: SignalPlan, max_red: int) -> None:
        is_guarded = bool(signal.greens)
        rings = RingRules(plan, signal.id, self._rules, is_guarded=is_guarded, max_red=max_red)
        self._rings.append(rings.signal(len(self._ring_phases)))
        for phase in rings.phases:
            self._ring_phases.append(rings.phase(phase, len(self._links), self._marks))
            self._ring_names.append((signal.id, f"phase {phase.number}"))

    def _add_phases(
        self, signal: Signal, plan: SignalPlan, stated: list[PhaseRule], longest_change: int
    ) -> None:
        first_link, first_phase = len(self._links), len(self._phases)
        self._signals.append(
            AuditedSignal(
                first_link=first_link,
                end_link=first_link + len(signal.links),
                first_phase=first_phase,
                end_phase=first_phase + len(stated),
                in_sequence=self._rules.skip_uncalled,
            )
        )
        aspects = np.array([aspects_of(plan.rows[rule.number].lights) for rule in stated])
        aspects[aspects == YELLOW] = RED  # in a phase, a row's yellows have ended
        for rule, own in zip(stated, aspects):
            is_part = (own <= aspects).all(axis=1).sum() > 1
            self._phases.append(
                AuditedPhase(
                    first_aspect=len(self._phase_aspects),
                    first_ban=len(self._bans),
                    min_green=rule.min_green or 0,
                    max_green=rule.max_green or UNLIMITED,
                    in_passing=longest_change if is_part else 0,
                )
            )
            self._phase_aspects += own.tolist()
            self._bans += rule.bans
            self.names.append((signal.id, f"phase {rule.number}"))

    def _add_places(self, approaches: tuple[int, ...], inner_lanes: list[str]) -> None:
        feeders = (feeder for lane in approaches for feeder in self._layout.lanes[lane].feeders)
        near = [*approaches, *(each.lane for each in feeders if each.offset < NEAR_THE_LINE)]
        places = [WaitingPlace(lane, before_line=True) for lane in near]
        places += [
            WaitingPlace(self._lane_numbers[name], before_line=False) for name in inner_lanes
        ]
        for place in places:
            self._lane_links[place.lane].append(len(self._links))
        self._places += places

    def _packed(self) -> Any:
        by_lane = [self._lane_links[lane] for lane in range(len(self._layout.lanes))]
        ends = np.cumsum([0, *map(len, by_lane)]).tolist()
        return Docket(
            links=as_array(AuditedLink, self._links),
            foes=np.concatenate([each.view(np.uint8) for each in self._foes]).view(
                self._foes[0].dtype
            ),
            places=as_array(WaitingPlace, self._places),
            lanes=as_array(AuditedLane, list(map(AuditedLane, ends, ends[1:]))),
            lane_links=as_array(Index, [link for links in by_lane for link in links]),
            signals=as_array(AuditedSignal, self._signals),
            phases=as_array(AuditedPhase, self._phases),
            phase_aspects=as_array(int, self._phase_aspects),
            bans=as_array(int, self._bans),
            rings=as_array(AuditedRings, self._rings),
            ring_phases=as_array(AuditedRingPhase, self._ring_phases),
            marks=as_array(LinkAspect, self._marks),
            counts=as_array(int, [0] * len(Breach)),
            examples=zeros(Example, len(Breach) * EXAMPLES_OF_A_KIND),
        )


def copy_docket(docket: Any) -> Any:
    return docket._replace(**{name: copy_records(getattr(docket, name)) for name in CHANGING})


def plans_of(scenario: Scenario) -> dict[str, SignalPlan]:
    if isinstance(scenario, CityFlowScenario):
        return cityflow_plans(scenario)
    assert isinstance(scenario, SumoScenario)
    return sumo_plans(scenario)


def _anything_goes(signal: Signal) -> SignalPlan:
    """Stand in for a program that cannot be audited, so that its reds are still timed."""
    row = PlanRow("G" * len(signal.links), seconds=0.0, shortest=0.0, successors=(1,))
    dark = row._replace(lights="r" * len(signal.links), successors=(0,))
    return SignalPlan(rows=(row, dark), foes=frozenset())


@lru_cache(maxsize=256)  # the signals of a grid are all alike
def _signal_rules(plan: SignalPlan, overrides: Overrides) -> tuple[SignalLimits, Any, list[int]]:
    """Return a signal's limits, its FoeRules, and where each link's rules begin and end."""
    limits = signal_limits(plan, overrides)
    links = len(limits.served)

    def on_green(matrix: Any) -> Any:
        return np.pad(matrix, (0, links))

    walk_leads = np.where(limits.is_crossing[:, None], limits.head_starts, 0)
    columns = {
        "conflict": limits.conflicts,
        "intergreen": limits.intergreens.T,
        "foe_lead": on_green(limits.head_starts.T),
        "own_lead": on_green(walk_leads),
        "trap": on_green(limits.traps),
    }
    rights, foe_rights = np.nonzero(np.any(list(columns.values()), axis=0))
    order = np.lexsort((foe_rights % links, rights % links))
    rights, foe_rights = rights[order], foe_rights[order]
    rules = zeros(FoeRule, len(rights))
    rules["aspect"] = np.where(rights < links, GIVE_WAY, PRIORITY)
    rules["foe_aspect"] = np.where(foe_rights < links, GIVE_WAY, PRIORITY)
    rules["foe"] = foe_rights % links
    for name, matrix in columns.items():
        rules[name] = matrix[rights, foe_rights]
    return limits, rules, np.searchsorted(rights % links, np.arange(links + 1)).tolist()
