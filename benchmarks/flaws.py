"""Plant flaws in a sound policy, one at a time, and see what the critique makes of each."""

import math
from typing import NamedTuple

import tpet
from tpet.caf.analysis import play_and_criticise
from tpet.caf.critique import Critique, Defect
from tpet.caf.patterns import read_patterns
from tpet.episode.controllers import PolicyController
from tpet.episode.evaluator import Evaluator, Traffic
from tpet.policy.check import check_policy
from tpet.policy.library import WEIGHTED_FACTS, best_sources
from tpet.report.tables import Table
from tpet.scenario.settings import Rules

SOUND = best_sources()[WEIGHTED_FACTS]
REPLAYS = 1200


class Flaw(NamedTuple):
    term: str  # added to the sound policy's score
    fact: str
    is_overrated: bool


FLAWS = {
    "clings to the green": Flaw("250 * phase.is_current", "is_current", True),
    "drops the green lightly": Flaw("-200 * phase.is_current", "is_current", False),
    "ignores whom it cuts off": Flaw("130 * phase.cut_off", "cut_off", False),
    "favours east and west": Flaw('200 * (phase.axis == "east_west")', "axis", True),
    "follows the file's order": Flaw("250 * phase.is_next", "is_next", True),
    "rewards a long green": Flaw("12 * phase.time_green", "time_green", True),
    "shuns those who wait": Flaw("-4 * phase.longest_wait", "longest_wait", False),
    "fears queues downstream": Flaw("-80 * phase.downstream_queue", "downstream_queue", False),
    "serves arrivals too early": Flaw("120 * phase.servable_later", "servable_later", True),
    "serves any long red": Flaw("6 * phase.time_red", "time_red", True),
}


def criticise(evaluator: Evaluator, term: str, sample: int) -> Critique:
    policy = check_policy(SOUND.replace("return value", f"return value + {term}"))
    episode = evaluator, PolicyController("", policy), Traffic(0, sample)
    return play_and_criticise(*episode, read_patterns(), replays=REPLAYS)[1]


def points_at(defect: Defect, flaw: Flaw) -> bool:
    """Whether it blames the flaw's fact, or asks for that fact's weight to move the right way."""
    return flaw.fact in (defect.driver, *(defect.avoid if flaw.is_overrated else defect.favour))


def disagreements(first: Critique, second: Critique) -> list[float]:
    """Return, for each pattern that both measured, how many standard errors apart its costs are."""
    own, other = (
        {d.name: d for d in (*each.defects, *each.cleared) if d.error and not d.rule}
        for each in (first, second)
    )
    pairs = [(own[name], other[name]) for name in own.keys() & other.keys()]
    return [abs(a.cost - b.cost) / math.hypot(a.error, b.error) for a, b in pairs]


def planted_flaws() -> Table:
    evaluator = Evaluator([tpet.load_scenario("jinan-2")], Rules(), None)
    rows, apart = [], []
    for name, flaw in ({"sound": Flaw("0", "", True)} | FLAWS).items():
        both = [criticise(evaluator, flaw.term, sample) for sample in (101, 102)]
        apart += disagreements(*both)
        rows.append([name, *(_top(each, flaw) for each in both)])
    agreeing = sum(each < 2 for each in apart)
    note = f"Of {len(apart)} costs measured on both, {agreeing} agree within two standard errors."
    return Table("The top item on jinan-2", ("flaw", "one sample", "another"), rows, [note])


def _top(critique: Critique, flaw: Flaw) -> str:
    if not critique.defects:
        return "nothing"
    top = critique.defects[0]
    verdict = "found" if flaw.fact and points_at(top, flaw) else "other"
    cost, error = top.cost / critique.delay, top.error / critique.delay
    return f"{verdict}: {top.title}, {cost:.1%} ± {error:.1%}"
