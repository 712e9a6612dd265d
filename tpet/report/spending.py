"""What a run has spent, in words, and what each of its models cost and gained, as a table."""

from collections.abc import Sequence
from dataclasses import replace

from tpet.archive.folder import reading
from tpet.archive.records import Exchange
from tpet.llm.prices import money
from tpet.report.tables import Table
from tpet.search.accounts import ModelAccount, accounts_of, total_cost
from tpet.search.run import Run


def requests_and_tokens(requests: int, *tokens: int) -> str:
    return f"{requests:,} requests, {sum(tokens):,} tokens"


class Spending:
    """What a run has spent. While it goes on, each exchange is read only once."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._exchanges: dict[str, Exchange] = {}
        self._mark = 0

    def in_words(self) -> str:
        if self.run.plan.models:
            with reading(self.run.folder) as store:
                new, self._mark = store.exchanges_since(self._mark)
            self._exchanges |= {each.key: replace(each, prompt="") for each in new}
        models = accounts_of(self.run.plan, list(self._exchanges.values()))
        cost = total_cost(models)
        return (
            requests_and_tokens(*self.run.usage().values())
            + ("" if cost is None else f", cost {money(cost)}")
            + (" (with estimated tokens)" if any(each.estimated_replies for each in models) else "")
        )


def models_table(accounts: Sequence[ModelAccount]) -> Table:
    rows = [
        [each.model]
        + [f"{n:,}" for n in (each.requests, each.prompt_tokens, each.completion_tokens)]
        + ["-" if each.cost is None else money(each.cost), str(each.children), str(each.unusable)]
        + ["-" if each.gain is None else f"{each.gain:.2%}"]
        for each in accounts
    ]
    header = "model", "requests", "tokens in", "tokens out", "cost", "children", "unusable", "gain"
    notes = ["Gain is the mean of how far its children beat their parents, beyond the noise."]
    if (cost := total_cost(accounts)) is not None:
        notes.append(f"The cost is {money(cost)} in all, at the prices that you gave.")
    if any(each.estimated_replies for each in accounts):
        notes.append("A server left out some token counts, so those are estimates.")
    return Table("Models", header, rows, notes)
