"""What a policy does in a set of recorded states, which is far cheaper than an episode."""

import ast
import hashlib
import re
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tpet.control.vocabulary import PHASE_FACTS
from tpet.episode.evaluator import Evaluator
from tpet.errors import InputError, PolicyError
from tpet.policy.check import Policy, check_policy, parse_policy
from tpet.policy.constants import Constants
from tpet.policy.own_facts import FactFiles, facts_in, linked, reading
from tpet.policy.sandbox.parent import why_not_compiled
from tpet.search.states import States, recorded_states

MAX_CONSTANTS_PROBED = 60
IDLE = 0.004  # a constant that sways fewer of the choices than this is not worth its lines
LEADS_PER_SPREAD = 8
FIRST_LETTER = ord("0")


class Behaviour(NamedTuple):
    choices: str  # one letter for each state
    score_spread: float
    obstacle: str = ""  # what kept it from being compiled


class FactScale(NamedTuple):
    spread: float  # between the phases of one decision
    typical: float  # the median of its values above zero


def probe(evaluator: Evaluator, policy: Policy, rule: Policy, scenarios: int) -> Behaviour:
    """A job: what the policy chooses in the states that `rule` led to."""
    choices, spread, _ = _choices(evaluator, policy, rule, scenarios)
    if policy.remembers:
        # Another rule's states say too little of a memory, so only the same program is its twin.
        program = ast.dump(parse_policy(policy.source)).encode(errors="replace")
        choices += f" {hashlib.sha256(program).hexdigest()}"
    return Behaviour(choices, spread, why_not_compiled(policy))


def _states_for(evaluator: Evaluator, policy: Policy, rule: Policy, scenarios: int) -> States:
    return recorded_states(evaluator, rule, scenarios, "neighbour" in policy.reads)


def _choices(evaluator: Evaluator, policy: Policy, rule: Policy, scenarios: int) -> Behaviour:
    states = _states_for(evaluator, policy, rule, scenarios)
    scores, starts = states.scores(policy), states.starts
    owners = np.repeat(np.arange(len(starts)), states.sizes)
    order = np.lexsort((-scores, ~states.legal, owners))
    best = order[starts] - starts
    usual = scores.clip(*np.quantile(scores, [0.05, 0.95]))  # a rare huge bonus is not the scale
    spread = float(states.spread(usual))
    # Nor is the gap to a phase that a program over lanes has put out of the running.
    leads = scores[order[starts]] - scores[order[starts + 1]]
    if "lane" in policy.reads and (leads > 0).any():
        spread = min(spread, LEADS_PER_SPREAD * float(np.quantile(leads[leads > 0], 0.25)))
    return Behaviour("".join(map(chr, (FIRST_LETTER + best).tolist())), spread or 1.0)


def influences(
    evaluator: Evaluator, policy: Policy, rule: Policy, scenarios: int
) -> dict[str, float]:
    """A job: the share of a policy's choices that change when each constant is set to zero."""
    constants, found = Constants(policy.source), {}
    with suppress(PolicyError):
        choices = _choices(evaluator, policy, rule, scenarios).choices
        for name in list(constants.values)[:MAX_CONSTANTS_PROBED]:
            without = replace(policy, source=constants.without(name))
            with suppress(PolicyError):  # such as a divisor
                changed = difference(choices, _choices(evaluator, without, rule, scenarios).choices)
                found[name] = round(changed, 4)
    return found


def fact_scales(
    evaluator: Evaluator, rule: Policy, scenarios: int, files: FactFiles
) -> dict[str, FactScale]:
    """A job: how large each fact of a phase runs on this traffic, the user's own included."""
    states = recorded_states(evaluator, rule, scenarios, False)
    spreads = dict(zip(PHASE_FACTS, states.spread(states.phase_facts)))
    columns = dict(zip(PHASE_FACTS, states.phase_facts.T))
    for fact in (each for text in files.values() for each in facts_in(text)):
        if fact.entity == "phase":
            policy = check_policy(linked(reading(fact.name), files))
            own = _states_for(evaluator, policy, rule, scenarios)
            try:
                columns[fact.name] = own.scores(policy)
            except PolicyError as error:
                cause = re.sub(r"^line \d+: ", "", str(error))
                raise InputError(f"Your fact {fact.name} fails on this traffic: {cause}") from None
            spreads[fact.name] = states.spread(columns[fact.name])
    return {
        name: FactScale(
            float(spreads[name]), float(np.median(values[values > 0])) if values.max() > 0 else 0.0
        )
        for name, values in columns.items()
    }


def difference(choices: str, other: str) -> float:
    """Return the share of the recorded states in which two policies choose differently."""
    return sum(map(str.__ne__, choices, other)) / max(1, len(choices))
