"""Make baselines ready to play on a scenario: tune those that need it, or recall their timing."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import tpet
from tpet.baselines import cache
from tpet.baselines.actuation import Actuation
from tpet.baselines.families import BY_DELAY, BY_GAPS, ActuatedControls, FixedPlans
from tpet.baselines.fitting import Score, Trials, fit, race
from tpet.baselines.watching import survey, try_out
from tpet.episode.baselines import DELAY_BASED, TUNED_PLAN, TUNED_RULES, Untuned, controller_named
from tpet.episode.controllers import Controller, OwnProgram, PolicyController
from tpet.episode.evaluator import Evaluator, Traffic
from tpet.episode.metrics import Metrics, measured
from tpet.episode.samples import sample_numbers
from tpet.errors import InputError
from tpet.patience import telling_progress
from tpet.pool.jobs import Pool
from tpet.scenario.retiming import Retiming
from tpet.scenario.sumo.scenario import SumoScenario
from tpet.settings import changed

METHOD = 2  # raise it when tuning changes, so that what is in the cache is not used
INTERVALS = (10, 15, 20, 1, 5, 2, 30)  # the likeliest first
BREACH = 100  # times the cost of an episode in which the audit found anything
SMALLEST_COST = 0.1

_log = logging.getLogger(__name__)


def tuned_controller(name: str, retiming: Retiming) -> Controller:
    if retiming.runner != "guard":
        return OwnProgram(name, retiming)
    if name in TUNED_RULES:
        rule = controller_named(TUNED_RULES[name])
        assert isinstance(rule, PolicyController)
        return PolicyController(name, rule.policy, retiming)
    return Actuation(name, retiming, by_delay=name == DELAY_BASED)


@dataclass(kw_only=True)
class Tuner:
    evaluator: Evaluator
    pool: Pool[Evaluator]
    objective: Mapping[str, float]
    episodes: int | None  # for each baseline on each scenario; None for the backend's default
    say: Callable[[str], None] | None = None  # shows its progress, which is otherwise logged

    def ready(self, scenario: int, controller: Controller) -> Controller:
        """Return what plays under this controller's name. Most are ready as they are."""
        if isinstance(controller, Untuned):
            controller = tuned_controller(controller.name, self._timing(scenario, controller.name))
        loaded = self.evaluator.scenarios[scenario]
        if isinstance(loaded, SumoScenario) and isinstance(controller, OwnProgram):
            layout = self.evaluator.control(scenario, controller.mode).layout
            for warning in loaded.detector_warnings(layout):
                _log.warning("%s: under %s, SUMO warns: %s", loaded.name, controller.name, warning)
        return controller

    def _timing(self, scenario: int, name: str) -> Retiming:
        evaluator, budget = self.evaluator, self.episodes
        if budget is None:
            budget = evaluator.traits(scenario).baseline_episodes
        if not budget:
            raise InputError(f"{name} has to be tuned, so --baseline-episodes cannot be 0.")
        loaded, layout = evaluator.scenarios[scenario], evaluator.control(scenario).layout
        place = cache.place_of(
            (tpet.__version__, METHOD, name, budget, sorted(self.objective.items())),
            (loaded.fingerprint, changed(loaded.conditions), evaluator.backends[scenario]),
            getattr(loaded, "seed", None),  # a SUMO configuration may set its own
            (changed(evaluator.rules), [signal.greens for signal in layout.signals]),
            *layout.loops,
        )
        if not (found := cache.recall(place)):
            news = [f"tuning {name} on {loaded.name}"]
            with telling_progress(
                lambda: "" if self.say else f"{news[-1][0].upper()}{news[-1][1:]}."
            ):
                found = self._fit(scenario, name, budget, self.say or news.append)
            cache.keep(place, found)
        return found

    def _fit(self, scenario: int, name: str, budget: int, say: Callable[[str], None]) -> Retiming:
        layout = self.evaluator.control(scenario).layout
        # The paper protocol is its interval, so there a baseline may not choose another.
        is_free = self.evaluator.rules.protocol != "paper"
        if name in TUNED_RULES:
            budget = max(min(budget, 4), budget // len(TUNED_RULES))
            intervals = layout.interval, *(INTERVALS if is_free else ())
            entrants = [Retiming(runner="guard", interval=each) for each in intervals]
            return race(entrants, self._trials(scenario, name, budget, say), budget, first_sample=0)
        trials = self._trials(scenario, name, budget, say)
        if name == TUNED_PLAN:
            counted = self.pool.submit(survey, _training(scenario, 0)).result()
            return fit(FixedPlans(layout, counted), trials, budget)
        # SUMO's own controllers would have other detectors, and faultless ones.
        has_own = self.evaluator.traits(scenario).has_actuated and self.evaluator.rules.sees_truth
        detections = BY_DELAY if name == DELAY_BASED else BY_GAPS
        usable = [each for each in detections if has_own or each.runner == "guard"]
        interval = 1 if is_free else layout.interval
        return fit(ActuatedControls(layout, usable, interval), trials, budget)

    def _trials(self, scenario: int, name: str, budget: int, say: Callable[[str], None]) -> Trials:
        played, place = 0, self.evaluator.scenarios[scenario].name

        def trials(timings: Sequence[Retiming], sample: int) -> list[Score]:
            nonlocal played
            traffic, scores = _training(scenario, sample), []
            controllers = (tuned_controller(name, each) for each in timings)
            for episode in [self.pool.submit(try_out, each, traffic) for each in controllers]:
                say(f"tuning {name} on {place}: {played} of up to {budget} episodes played")
                metrics, loads = episode.result()
                scores.append(Score(self._cost(metrics), loads))
                played += 1
            return scores

        return trials

    def _cost(self, metrics: Metrics) -> float:
        """A geometric mean weighs costs of any unit, and needs no reference."""
        known = measured(metrics)
        # With no buses, say, every timing would tie on their delay, and none would be tuned.
        weights = {n: w for n, w in self.objective.items() if n in known} or {"delay": 1.0}
        logs = [math.log(max(SMALLEST_COST, getattr(metrics, name))) for name in weights]
        cost = math.exp(fmean(logs, list(weights.values())))
        return cost * BREACH if metrics.audit and metrics.audit.total else cost


def _training(scenario: int, place: int) -> Traffic:
    return Traffic(scenario, sample_numbers("training", 1, "baselines", place)[0])
