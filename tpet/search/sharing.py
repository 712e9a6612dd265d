"""Share a generation's requests among the models, by what their earlier children gained."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from random import Random

from tpet.archive.records import Candidate

EVEN_SHARE = 0.2  # of the slots, which the models split equally whatever they have done
MEMORY = 0.8  # what a generation weighs beside the next
USABLE = 0.05  # the credit for a policy that runs, where the generation's best child earns 1 more
SMALLEST_BEST = 0.01  # a generation's best gain earns full credit only from this size
BENEFIT_OF_DOUBT = 2  # usable replies that each model is credited with in advance


def gain_of(child: Candidate) -> float:
    """Return by how much it beat its parent, less the standard error, so that luck earns little."""
    if child.status != "scored" or child.gap is None:
        return 0.0
    return max(0.0, -child.gap.mean - (child.gap.error or 0.0))


def merits(models: Sequence[str], history: Sequence[Candidate]) -> dict[str, float]:
    """Return each model's credit for a request. A reply that needed repair took two."""
    children = [each for each in history if each.model in models]
    # Gains shrink as a search goes on, so each counts beside the best of its own generation.
    best: dict[int, float] = defaultdict(lambda: SMALLEST_BEST)
    for child in children:
        best[child.generation] = max(best[child.generation], gain_of(child))
    latest = max(best, default=0)
    credit = dict.fromkeys(models, USABLE * BENEFIT_OF_DOUBT)
    requests = dict.fromkeys(models, float(BENEFIT_OF_DOUBT))
    for child in children:
        weight = MEMORY ** (latest - child.generation)
        requests[child.model] += weight * len(child.exchanges)
        if child.status not in ("invalid", "failed"):
            credit[child.model] += weight * (USABLE + gain_of(child) / best[child.generation])
    return {model: credit[model] / requests[model] for model in models}


def share_out(merit: Mapping[str, float], slots: int, chance: Random) -> list[str]:
    """Return the model for each slot. Each has its share to within one slot."""
    models, total = list(merit), sum(merit.values())
    least = max(EVEN_SHARE * slots / len(models), 1 if slots > len(models) else 0)
    rest = slots - least * len(models)
    ends = list(accumulate(least + rest * merit[model] / total for model in models))
    offset = chance.random()
    chosen = [models[bisect(ends[:-1], slot + offset)] for slot in range(slots)]
    chance.shuffle(chosen)  # so that no model keeps an operator, a parent or a description
    return chosen
