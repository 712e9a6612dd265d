"""Edit a parent's terms, as its critique and the task description suggest."""

import math
import random
import re
from collections.abc import Iterable

from tpet.archive.records import Candidate
from tpet.episode.samples import seeded
from tpet.policy.allowed import BUILTINS
from tpet.policy.constants import readable
from tpet.search.behaviour import IDLE
from tpet.search.composer.draft import FACT, Draft, Term, constants_in, names_read, read_draft
from tpet.search.composer.terms import new_term, usable_facts
from tpet.search.plan import BUILT_IN
from tpet.search.proposer import Request

MAX_TERM_LINES = 36  # with their constants, which keeps a policy from a seed under 60 lines
MAX_WIDTH = 100
FOCUS_SIZE = 4
ATTEMPTS = 20


class Composer:
    name = BUILT_IN

    def propose(self, request: Request) -> str:
        chance = seeded(request.seed)
        if request.kind.startswith("description"):
            return _describe(request, chance)
        source = request.parents[0].source
        for _ in range(ATTEMPTS):
            edited = _Edit(request, chance).run().source()
            if edited != request.parents[0].source:
                source = edited
                if _width(edited) <= max(MAX_WIDTH, _width(request.parents[0].source)):
                    break
        return f"```python\n{source}```\n"


def _width(source: str) -> int:
    return max(map(len, source.splitlines()))


def _named_facts(texts: Iterable[str], request: Request) -> list[str]:
    usable = usable_facts(request.scales)
    return [word for text in texts for word in re.findall(r"`(\w+)`", text) if word in usable]


def _describe(request: Request, chance: random.Random) -> str:
    """To this proposer, a description is the handful of facts that it puts forward."""
    named = list(dict.fromkeys(_named_facts(request.descriptions, request)))
    if request.kind == "description_reflection":
        return "The better description puts forward other facts than the worse one does."
    kept = FOCUS_SIZE if request.kind == "description_crossover" else FOCUS_SIZE // 2
    focus = chance.sample(named, min(kept, len(named)))
    fresh = [fact for fact in usable_facts(request.scales) if fact not in focus]
    focus += chance.sample(fresh, min(FOCUS_SIZE - len(focus), len(fresh)))
    return f"Improve the score. Look first at {', '.join(f'`{fact}`' for fact in focus)}."


def _suggestions(parent: Candidate) -> list[tuple[str, int, float]]:
    """Return what a critique suggests: a fact, which way it should count, and how strongly."""
    critique, found = parent.critique, []
    for rank, defect in enumerate(critique.defects if critique else ()):
        found += [(fact, 1, 2 / (1 + rank)) for fact in defect.favour]
        found += [(fact, -1, 2 / (1 + rank)) for fact in defect.avoid]
    return found


class _Edit:
    def __init__(self, request: Request, chance: random.Random) -> None:
        self._request, self._chance, self._parent = request, chance, request.parents[0]
        self._draft = read_draft(self._parent.source)
        self._terms = sorted(self._draft.terms, key=self._influence, reverse=True)
        if not all(map(_stands_alone, self._terms)):
            self._terms = list(self._draft.terms)  # their order may matter
        self._usable = usable_facts(request.scales)

    def _influence(self, term: Term) -> float:
        """Return the share of choices that a term sways. Its first constant is its weight."""
        return self._parent.influence.get(next(iter(term.constants), ""), 1.0)

    def run(self) -> Draft:
        chance, kind = self._chance, self._request.kind
        # A rescue acts rarely and still matters, so some children keep the idle terms.
        if chance.random() < 0.8:
            self._terms = [term for term in self._terms if self._influence(term) >= IDLE]
        if kind == "crossover":
            self._cross(self._request.parents[-1])
        if chance.random() < 0.3:
            self._drop()
        if len(self._terms) > 2 and chance.random() < 0.25:
            self._leave_seed_behind()
        if chance.random() < 0.2:
            self._rescale()
        # A short policy has the most to gain from several new terms at once.
        most = 4 if len(self._terms) < 8 else 2
        for _ in range(chance.randint(kind != "crossover", most)):
            self._add(from_critique=chance.random() < (0.8 if kind == "reflection" else 0.4))
        while sum(term.lines for term in self._terms) > MAX_TERM_LINES:
            self._drop()
        return self._draft.with_terms(self._terms)

    def _add(self, from_critique: bool) -> None:
        chance = self._chance
        suggested = [each for each in _suggestions(self._parent) if each[0] in self._usable]
        focus = _named_facts(self._request.descriptions, self._request)
        if from_critique and suggested:
            fact, sign, _ = chance.choices(suggested, [each[2] for each in suggested])[0]
        elif self._usable:
            offered = focus if focus and chance.random() < 0.4 else self._usable
            used = FACT.findall(self._parent.source)
            fact = chance.choices(offered, [1 if each in used else 3 for each in offered])[0]
            sign = chance.choice((1, -1))
        else:
            return
        # Bold steps while the policy is crude, and finer ones as it grows.
        largest = 1.5 / math.sqrt(1 + len(self._terms))
        effect = sign * self._parent.score_spread * largest * math.exp(-2.5 * chance.random())
        self._include(new_term(fact, effect, self._request.scales, chance))

    def _include(self, term: Term) -> None:
        """Add a term. If the policy has one of that form, add to its weight."""
        for place, known in enumerate(self._terms):
            if known.code == term.code and known.constants.keys() == term.constants.keys():
                weight = next(iter(term.constants))
                total = readable(known.constants[weight] + term.constants[weight])
                self._terms[place] = Term(known.code, known.constants | {weight: total})
                return
        if self._is_free(term):
            self._terms.append(term)

    def _is_free(self, term: Term) -> bool:
        draft = self._draft.with_terms(self._terms)
        return not term.constants.keys() & (draft.names() | set(constants_in(draft.helpers)))

    def _drop(self) -> None:
        if self._terms:
            odds = [1 / (IDLE + self._influence(term)) for term in self._terms]
            self._terms.remove(self._chance.choices(self._terms, odds)[0])

    def _leave_seed_behind(self) -> None:
        """Drop the rule that the sum began from, if no term leans on it."""
        is_program = self._draft.helpers.count("\n") > MAX_TERM_LINES  # too much to throw away
        if not is_program and all(_stands_alone(term) for term in self._terms):
            self._draft = Draft("0.0", [])

    def _rescale(self) -> None:
        if self._terms:
            place = self._chance.randrange(len(self._terms))
            self._terms[place] = _scaled(self._terms[place], math.exp(self._chance.gauss(0, 0.7)))

    def _cross(self, mate: Candidate) -> None:
        """Take some of another policy's terms, brought to this one's scale."""
        other, factor = read_draft(mate.source), self._parent.score_spread / mate.score_spread
        for term in other.terms:
            if _stands_alone(term) and self._chance.random() < 0.5:
                rest = [known for known in self._terms if known.code != term.code]
                before, self._terms = self._terms, rest
                self._terms = [*rest, _scaled(term, factor)] if self._is_free(term) else before


def _stands_alone(term: Term) -> bool:
    """Whether a term uses nothing else that its policy defines."""
    own = {*term.constants, "phase", "junction", "math", *BUILTINS}
    return own.issuperset(names_read(term.code))


def _scaled(term: Term, factor: float) -> Term:
    """Multiply a term's weight, which is its first constant."""
    weight = list(term.constants.items())[:1]
    return Term(term.code, term.constants | {name: readable(v * factor) for name, v in weight})
