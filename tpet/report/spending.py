"""What each of a run's models cost and gained, as a table."""

from collections.abc import Sequence

from tpet.llm.prices import money
from tpet.report.tables import Table
from tpet.search.accounts import ModelAccount, total_cost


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
