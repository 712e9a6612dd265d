"""Record what the loops reported in an episode, and what the controller made of it."""

from support.exported import controller_for

from tpet.episode.controllers import PolicyController
from tpet.episode.episode import Observer
from tpet.episode.evaluator import Evaluator, Traffic, play_audited
from tpet.policy.check import check_policy
from tpet.policy.library import best_sources
from tpet.scenario.settings import Faults, Rules


def on_loops(scenario, interval=None, **faults):
    return Evaluator(
        [scenario], Rules(sensing="loops", interval=interval, faults=Faults(**faults)), None
    )


def policy(name):
    return PolicyController(name, check_policy(best_sources()[name]))


class LoopLog(Observer):
    """`reports` has an item for each second, before the `lights` of that second."""

    def began(self, episode):
        self._names = [loop.id for loop in episode.control.layout.loops]
        self.reports, self.lights, self.facts = [dict.fromkeys(self._names, (False, 0))], [], []

    def deciding(self, episode, scores):
        self.facts.append(episode.control.phase_facts.tolist())

    def each_second(self, episode):
        self.reports.append(dict(zip(self._names, episode.simulator.sensors.reports.tolist())))
        signals = episode.control.layout.signals
        self.lights.append({s.id: at for s, at in zip(signals, episode.control.lights()) if at})


def check_export(evaluator, controller):
    """Given the same reports, the exported file shows the same lights. Return the episode's log."""
    log = logged(evaluator, controller)
    exported = controller_for(evaluator.control(0).layout, controller.policy.source)
    assert [exported.step(each) for each in log.reports[:-1]] == log.lights
    assert len(set(map(str, log.lights))) > 3
    return log


def logged(evaluator, controller, sample=None):
    log = LoopLog()
    log.metrics = play_audited(evaluator, controller, Traffic(0, sample), observers=[log])
    return log
