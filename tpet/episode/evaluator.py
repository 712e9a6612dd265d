"""The scenarios and rules that episodes are played under, and the one way to play one."""

import logging
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple, cast

import numpy as np

from tpet.audit.auditor import Auditor
from tpet.audit.rulebook import Rulebook, plans_of
from tpet.backends import BACKENDS, Backend
from tpet.control.layout import Layout
from tpet.episode.controllers import Controller
from tpet.episode.episode import Episode, Observer
from tpet.episode.metrics import Metrics
from tpet.episode.retimed import retimed_layout
from tpet.errors import InputError
from tpet.policy.sandbox.cores import staying_on_this_core
from tpet.scenario.base import Scenario
from tpet.scenario.retiming import Retiming
from tpet.scenario.settings import Mode, Rules
from tpet.sim.backends import choose_backend, open_simulator
from tpet.sim.compiled_control import Control
from tpet.sim.sensing.simulator import SensedSimulator
from tpet.sim.simulator import Simulator


class Traffic(NamedTuple):
    """One of an evaluator's scenarios: a numbered sample of its demand, or the demand untouched."""

    scenario: int = 0
    sample: int | None = None


def check_has_choices(scenario: str, layout: Layout) -> None:
    """The network's own figures would otherwise stand under another controller's name."""
    if not any(signal.greens for signal in layout.signals):
        raise InputError(
            f"{scenario} has no signal with a choice of greens to control, "
            "so only file-plan can run on it."
        )


def check_faults(rules: Rules) -> None:
    failed = rules.faults.stuck + rules.faults.dead
    if failed and rules.sensing != "loops":
        raise InputError("--stuck and --dead are faults of loops, so they need --sensing loops.")
    if failed > 1:
        raise InputError("--stuck and --dead are shares of the loops, and add up to more than 1.")


class Evaluator:
    """Each worker receives it once."""

    def __init__(
        self, scenarios: Sequence[Scenario], rules: Rules, backend: str | Sequence[str] | None
    ) -> None:
        """Give one backend for all the scenarios, one for each, or None for their defaults."""
        check_faults(rules)
        self.scenarios, self.rules = list(scenarios), rules
        asked = repeat(backend) if isinstance(backend, str | None) else backend
        self.backends = list(map(choose_backend, scenarios, asked))
        self._controls: dict[tuple[int, Mode], Control] = {}
        self._rulebooks: dict[tuple[int, Mode], Rulebook] = {}
        self._said: set[str] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        # Made anew where it arrives, it checks that its simulators are installed there.
        return Evaluator, (self.scenarios, self.rules, self.backends)

    def traits(self, scenario: int) -> Backend:
        return BACKENDS[self.backends[scenario]]

    def control(self, scenario: int, mode: Mode | Retiming = "guarded") -> Control:
        """Return a fresh guard and senses."""
        if isinstance(mode, Retiming):
            guarded = self.control(scenario).layout
            return Control(retimed_layout(self.scenarios[scenario], guarded, mode))
        if (scenario, mode) not in self._controls:
            layout = self.scenarios[scenario].layout(self.rules, mode)
            self._controls[scenario, mode] = Control(layout)
        return self._controls[scenario, mode].copy()

    def rulebook(self, scenario: int, mode: Mode | Retiming) -> Rulebook:
        if isinstance(mode, Retiming):  # whoever runs its lights, it owes all that a policy does
            mode = "guarded"
        if (scenario, mode) not in self._rulebooks:
            plans, layout = plans_of(self.scenarios[scenario]), self.control(scenario, mode).layout
            self._rulebooks[scenario, mode] = Rulebook(plans, self.rules, layout)
        return self._rulebooks[scenario, mode]

    def has_choices(self, scenario: int) -> bool:
        return bool(self.control(scenario).phase_counts.any())

    def check(self, scenario: int, mode: Mode | Retiming = "guarded") -> None:
        """Before any episode: refuse what cannot run, and say how the rules were applied."""
        name, layout = self.scenarios[scenario].name, self.control(scenario, mode).layout
        if mode != "file-plan":
            check_has_choices(name, self.control(scenario).layout)
        for note in (f"{name}: {each}" for each in layout.notes):
            if note not in self._said:
                self._said.add(note)
                logging.getLogger(__name__).warning("%s", note)

    def simulator(self, traffic: Traffic, mode: Mode | Retiming = "guarded") -> Simulator:
        """Start a simulation, which the caller must close."""
        number, sample = traffic
        scenario, control = self.scenarios[number], self.control(number, mode)
        truth = open_simulator(scenario, self.backends[number], control, sample)
        if self.rules.sees_truth or not control.phase_counts.any():
            return truth
        seeds = scenario.conditions.traffic_seed or 0, 0 if sample is None else sample + 1
        random = np.random.default_rng(seeds)
        return cast(Simulator, SensedSimulator(truth, self.rules.faults, random))


def play(
    evaluator: Evaluator,
    controller: Controller,
    traffic: Traffic,
    *,
    until: int | None = None,
    seed: int | None = None,
    observers: Sequence[Observer] = (),
    audited: bool = False,
) -> Metrics:
    """A job: play one episode. The controller's seed follows from the sample, unless given."""
    if seed is None:
        seed = 0 if traffic.sample is None else traffic.sample + 1
    end = until or evaluator.scenarios[traffic.scenario].duration
    rulebook = evaluator.rulebook(traffic.scenario, controller.mode) if audited else None
    with (
        staying_on_this_core(),  # first, so that a simulator's own process comes along
        closing(evaluator.simulator(traffic, controller.mode)) as simulator,
    ):
        auditor = Auditor(rulebook, simulator) if rulebook else None
        episode = Episode(simulator, end, observers, auditor)
        episode.run(controller, seed)
        return episode.metrics()


# A job, for every episode whose figures are shown to a person.
play_audited = partial(play, audited=True)
