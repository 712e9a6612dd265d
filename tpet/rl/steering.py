"""When alpha is adjusted, and by whom: a model's two prompts, or the rule that stands in."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Protocol

from tpet.rl.asking import Answer, Asker, InvalidReplyError
from tpet.rl.methods import weighed_by
from tpet.rl.records import Advice, EpisodeRecord
from tpet.rl.reward import reward_of
from tpet.rl.settings import Alpha, Learning

WINDOW = 5  # episodes that are averaged, since one alone is mostly noise
LONGEST_REASON = 500

Past = Sequence[EpisodeRecord]


class Adjustment(Answer):
    adjust: bool


class Weight(Answer):
    alpha: Alpha


class Adviser(Protocol):
    def decide(self, past: Past) -> Adjustment:
        """The decision controller: should alpha be adjusted now?"""

    def weigh(self, past: Past) -> Weight:
        """The weight optimiser: what should it be?"""


def steer(settings: Learning, adviser: Adviser, past: Past) -> Advice | None:
    """Return what becomes of alpha after the last episode, if the schedule asks."""
    last = past[-1]
    adaptive = settings.schedule == "adaptive"
    due = last.number >= settings.start_episode if adaptive else last.number % settings.every == 0
    if not (settings.is_steered and due):
        return None
    try:
        if adaptive and not (decision := adviser.decide(past)).adjust:
            return Advice("kept", last.alpha, str(decision.reason)[:LONGEST_REASON])
        weight = adviser.weigh(past)
    except InvalidReplyError as error:
        return Advice("invalid", last.alpha, str(error))
    reason = str(weight.reason)[:LONGEST_REASON]
    return Advice("kept" if weight.alpha == last.alpha else "adjusted", weight.alpha, reason)


def _rescored(past: Past) -> list[float]:
    """Return the rewards under the latest alpha, without which they cannot be compared."""
    weights = weighed_by(past[-1].alpha)
    return [reward_of(each.outcome.costs, weights) for each in past if each.outcome.costs]


@dataclass(frozen=True)
class ModelAdviser:
    asker: Asker

    def decide(self, past: Past) -> Adjustment:
        recent = past[-4 * WINDOW :]
        rows = list(zip(recent, _rescored(recent)))
        return self.asker.ask("rl_decision", Adjustment, last=past[-1], rows=rows)

    def weigh(self, past: Past) -> Weight:
        return self.asker.ask("rl_weight", Weight, last=past[-1], recent=past[-WINDOW:])


class RuleAdviser:
    """When the reward stalls, adjust alpha: the longer the queues, the more they count.

    A green too short to clear a queue still ends its vehicles' stops. So in heavy traffic, a
    weight on waiting teaches short greens, which waste the junction's capacity.
    """

    def decide(self, past: Past) -> Adjustment:
        if len(past) < 2 * WINDOW or past[-WINDOW].alpha != past[-1].alpha:
            return Adjustment(adjust=False, reason="It is too early to judge this alpha.")
        rewards = _rescored(past[-2 * WINDOW :])
        if fmean(rewards[WINDOW:]) > fmean(rewards[:WINDOW]):
            return Adjustment(adjust=False, reason="The reward is still rising.")
        return Adjustment(adjust=True, reason="The reward has stopped rising.")

    def weigh(self, past: Past) -> Weight:
        stopped = fmean(each.outcome.stopped for each in past[-WINDOW:])
        alpha = past[-1].alpha
        if stopped == 0:
            return Weight(alpha=alpha, reason="Nobody waited.")
        where = " at each signal" if past[-1].outcome.signals > 1 else ""
        reason = f"On average, {stopped:.1f} vehicles were stopped{where}."
        return Weight(alpha=round((alpha + 1 / (1 + stopped)) / 2, 2), reason=reason)
