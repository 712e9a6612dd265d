"""What each of a run's models was asked, what that cost, and what it gained."""

from collections.abc import Sequence
from dataclasses import dataclass

from tpet.archive.records import Candidate, Exchange
from tpet.search.plan import Plan
from tpet.search.sharing import gain_of


@dataclass(frozen=True, kw_only=True)
class ModelAccount:
    model: str
    requests: int
    prompt_tokens: int
    completion_tokens: int
    estimated_replies: int  # those whose tokens the server did not count
    cost: float | None  # None without a price
    children: int  # in finished generations, as are the next two
    unusable: int  # children that were invalid or failed, even after repair
    gain: float | None  # its children's mean, as a share of their parents' fitness


def accounts_of(
    plan: Plan, exchanges: Sequence[Exchange], candidates: Sequence[Candidate] = ()
) -> list[ModelAccount]:
    def account(name: str) -> ModelAccount:
        # The first release had one model, and did not name it in its records.
        replies = [each.reply for each in exchanges if each.model in (name, "")]
        children = [each for each in candidates if each.exchanges and each.model in (name, "")]
        prompt = sum(each.prompt_tokens for each in replies)
        completion = sum(each.completion_tokens for each in replies)
        return ModelAccount(
            model=name,
            requests=len(replies),
            prompt_tokens=prompt,
            completion_tokens=completion,
            estimated_replies=sum(each.is_estimated for each in replies),
            cost=plan.prices[name].of(prompt, completion) if name in plan.prices else None,
            children=len(children),
            unusable=sum(each.status in ("invalid", "failed") for each in children),
            gain=sum(map(gain_of, children)) / len(children) if children else None,
        )

    return [account(name) for name in plan.model_names]


def total_cost(accounts: Sequence[ModelAccount]) -> float | None:
    """Return None unless every model has a price, since a part would pass for the whole."""
    costs = [each.cost for each in accounts if each.cost is not None]
    return sum(costs) if costs and len(costs) == len(accounts) else None
