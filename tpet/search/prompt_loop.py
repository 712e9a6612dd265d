"""The prompt loop (MoP): reflect on better against worse descriptions, then cross and mutate."""

import math
from collections.abc import Sequence
from typing import Any

from tpet.archive.records import Candidate, Description, Generation
from tpet.llm.replies import extract_prose
from tpet.search.context import Context, results

MAX_CHARACTERS = 1500
KINDS = ("crossover", "mutation")


def fitness_of(description: Description, recent: Sequence[Generation]) -> float:
    """Return the fitness of the best code written under a description while they all competed."""
    scores = (
        fitness
        for generation in recent
        for number, fitness in zip(generation.descriptions, generation.description_fitness)
        if number == description.id and fitness is not None
    )
    return min(scores, default=math.inf)


def evolve_descriptions(
    context: Context,
    descriptions: Sequence[Description],
    recent: Sequence[Generation],
    best: Candidate,
) -> list[Description]:
    """Return as many descriptions as before: two new ones, then the best of the old."""
    context.say("evolving the task descriptions")
    number = recent[-1].number + 1
    order = sorted(descriptions, key=lambda each: (fitness_of(each, recent), each.id))
    parents = {"reflection": [order[0], order[-1]], "crossover": order[:2], "mutation": order[:1]}

    def ask(kind: str, **values: Any) -> str:
        texts = [each.text for each in parents[kind]]
        scores = [fitness_of(each, recent) for each in parents[kind]]
        key = f"{number:04}/description/{kind}"
        reply = context.ask(key, f"description_{kind}", [best], texts, fitness=scores, **values)
        return extract_prose(reply)[:MAX_CHARACTERS]

    reflection = ask("reflection")
    texts = results([context.spawn(ask, kind, reflection=reflection) for kind in KINDS])
    first_id = 1 + max(each.id for each in context.store.descriptions())
    new: list[Description] = []
    for kind, text in zip(KINDS, texts):
        # A reply with code in it would make every later request ambiguous.
        if text and "def score(" not in text and text not in (each.text for each in (*order, *new)):
            numbers = tuple(each.id for each in parents[kind])
            new.append(Description(first_id + len(new), number, kind, text=text, parents=numbers))
    return [*new, *order][: max(len(descriptions), len(new) + 1)]
