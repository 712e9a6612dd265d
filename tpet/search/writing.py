"""Fill the slots of a generation: pick parents, ask, and ask once more if the reply fails."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from tpet.archive.records import Candidate, Description, Exchange, Gap
from tpet.episode.samples import seeded
from tpet.errors import PolicyError
from tpet.llm.replies import Reply, extract_code, extract_idea
from tpet.search.context import Context
from tpet.search.judging import Judge, Judged, unjudged
from tpet.search.lessons import Lessons
from tpet.search.sharing import share_out

OPERATORS = ("mutation", "reflection", "crossover")
QUOTED_CHARACTERS = 4000


class Assignment(NamedTuple):
    number: int
    operator: str
    parents: tuple[Candidate, ...]  # the better first
    description: Description
    model: str = ""


def plan_slots(
    context: Context,
    generation: int,
    survivors: Sequence[Candidate],
    descriptions: Sequence[Description],
    gaps: Mapping[tuple[int, ...], Gap],
) -> list[Assignment]:
    """Each turn of slots gives every description the same operator and the same parents."""
    settings, slots = context.plan.settings, []
    for number in range(settings.population):
        turn, place = divmod(number, len(descriptions))
        chance = seeded(settings.seed, generation, "round", turn)
        operator = OPERATORS[(turn + generation - 1) % len(OPERATORS)]
        # The best leads every second turn, from the first, and the others share the rest.
        parent = survivors[0] if turn % 2 == 0 else chance.choice(survivors[1:] or survivors)
        # A policy and its tuned twin, which is the same size, have nothing to teach each other.
        others = [each for each in survivors if each.size != parent.size]
        if operator == "mutation" or not others:
            slots.append(Assignment(number, "mutation", (parent,), descriptions[place]))
            continue
        first, second = sorted([parent, chance.choice(others)], key=survivors.index)
        gap = gaps.get((first.id, second.id))
        if not (gap and gap.is_clear and gap.mean < 0):
            operator = "crossover"  # a reflection would ask why the first is better
        slots.append(Assignment(number, operator, (first, second), descriptions[place]))
    models = share_out(context.merits(), len(slots), seeded(settings.seed, generation, "models"))
    return [
        _as_asked(context, generation, slot._replace(model=model), survivors)
        for slot, model in zip(slots, models)
    ]


def _key(generation: int, slot: Assignment) -> str:
    return f"{generation:04}/{slot.number:04}"


def _as_asked(
    context: Context, generation: int, slot: Assignment, survivors: Sequence[Candidate]
) -> Assignment:
    """A run stopped by another release may hold a reply by another model, about other parents."""
    known = context.store.exchange(_key(generation, slot))
    if known and known.model in context.session.models:
        slot = slot._replace(model=known.model)
    if not known or (known.kind == slot.operator and _shown(slot.parents, known) == slot.parents):
        return slot
    shown = _shown(survivors, known)[: 1 if known.kind == "mutation" else 2]
    return slot._replace(operator=known.kind, parents=shown) if shown else slot


def _shown(candidates: Sequence[Candidate], exchange: Exchange) -> tuple[Candidate, ...]:
    return tuple(each for each in candidates if each.source.strip() in exchange.prompt)


def fill_slot(
    context: Context, judge: Judge, generation: int, slot: Assignment, lessons: Lessons
) -> Judged:
    chance = seeded(context.plan.settings.seed, generation, slot.number)
    blank = unjudged(
        generation=generation,
        operator=slot.operator,
        source="",
        parents=tuple(parent.id for parent in slot.parents),
        description=slot.description.id,
        model=slot.model,
    )

    def attempt(earlier: Candidate, key: str, kind: str, **values: object) -> tuple[Judged, Reply]:
        context.say("writing and judging")
        values["angle"], texts = chance.random(), [slot.description.text]
        reply = context.ask(
            key, kind, slot.parents, texts, lessons=lessons, model=slot.model, **values
        )
        idea = earlier.idea or extract_idea(reply)
        written = replace(blank, exchanges=(*earlier.exchanges, key), idea=idea)
        try:
            source = extract_code(reply, base=earlier.source or slot.parents[0].source)
        except PolicyError as error:
            return Judged(replace(written, reason=str(error)), 0), reply
        written, most = replace(written, source=source), context.plan.settings.max_lines
        if most and (lines := len(source.splitlines())) > most:
            reason = f"It has {lines} lines, blank ones included, and may have {most}."
            return Judged(replace(written, reason=reason), 0), reply
        return judge.judge(written), reply

    key = _key(generation, slot)
    judged, reply = attempt(blank, key, slot.operator)
    broken = judged.candidate
    # A repair request is longer than the one that was already too long.
    if broken.status in ("invalid", "failed") and reply.finish != "too_long":
        quoted = broken.source or reply.text[-QUOTED_CHARACTERS:]
        failure = {"reply": quoted, "error": broken.reason, "is_policy": bool(broken.source)}
        judged, _ = attempt(broken, f"{key}/repair", "repair", **failure)
    return judged
