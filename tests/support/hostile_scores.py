"""Drive the guard with scores that try to break its rules, and audit the lights."""

import numpy as np
from support.stand_in_traffic import StandInSimulator

from tpet.audit.auditor import Auditor
from tpet.audit.rulebook import Rulebook, plans_of
from tpet.sim.compiled_control import Control

DURATION = 900
# It scores by a hash of the facts, so it switches erratically and still repeats.
ERRATIC = """
import math

def score(phase, junction):
    return math.sin(97 * phase.time_red + 13 * phase.queue + 7 * phase.index)
"""


def hostile_scores(control, chance, now):
    """Each signal takes turns at five ways to misbehave."""
    count = len(control.phase_signals)
    current = np.arange(count) == control.guard.signals["current"][control.phase_signals]
    noise = chance.random(count)
    ways = [
        noise,
        np.where(current, -np.inf, noise),
        np.where(current, np.inf, noise),
        chance.choice([np.inf, -np.inf, np.nan, 0.0], count),
        -control.senses.phase_facts["time_red"] - current,
    ]
    return np.choose((control.phase_signals + now // 300) % len(ways), ways)


def assert_clean(auditor, plans):
    audit = auditor.outcome().audit
    at_fault = dict.fromkeys(finding.signal for finding in audit.examples)
    story = [*map(str, audit.examples), *(plans[name].xml() for name in at_fault)]
    assert not audit.total, "\n".join(story)
    assert not audit.unaudited_signals


def drive_guard(scenario, rules, seed, arrivals=0.03):
    control, chance = Control(scenario.layout(rules)), np.random.default_rng(seed)
    assert control.phase_counts.min() >= 2
    simulator = StandInSimulator(control, seed, arrivals)
    auditor = Auditor(Rulebook(plans_of(scenario), rules, control.layout), simulator)
    while (now := simulator.time) < DURATION:
        control.observe(simulator.read(), now)
        control.choose(hostile_scores(control, chance, now))
        auditor.advance(control.layout.interval)
    return auditor
