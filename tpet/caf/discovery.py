"""Find mistakes that no pattern describes: learn what replays cost, and put that into a rule."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tpet.caf.log import Decision, Decisions, Log
from tpet.caf.patterns import Pattern, PatternFile
from tpet.caf.rules import Rule
from tpet.control.vocabulary import PHASE_FACTS, TRUTH

MOST_CHOICES = 9000
QUANTILES = (0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95)
PENALTIES = (0.3, 1, 3, 10, 30, 100)
OPENINGS = 40  # first conditions that are each tried with every second one
WORTH_A_CONDITION = 1.15  # times the cost that the rule explains without it


class Move(NamedTuple):
    """What a decision did, and what the other phase would have done."""

    name: str
    when: str
    title: str
    advice: str


MOVES = (
    Move(
        name="left-too-soon",
        when="other.is_current",
        title="Left a green too soon",
        advice="It changed to `chosen`, and holding `other` was better.",
    ),
    Move(
        name="held-too-long",
        when="chosen.is_current",
        title="Held a green too long",
        advice="It held `chosen`, and a change to `other` was better.",
    ),
    Move(
        name="wrong-phase",
        when="not chosen.is_current and not other.is_current",
        title="Changed to the wrong phase",
        advice="It changed to `chosen`, and a change to `other` was better.",
    ),
)


def moves_of(log: Log, decisions: Decisions) -> Any:
    """Return each decision's place in MOVES."""
    held, left = (log.table(role, "is_current")[decisions] > 0 for role in ("chosen", "other"))
    return np.select([left, held], [0, 1], 2)


class Condition(NamedTuple):
    text: str
    fact: str
    lean: int  # whether it asks that the other phase have more of the fact, or less


class Explorer:
    """Holds the alternatives that were open to a policy, and learns which of them were better."""

    def __init__(self, log: Log, facts: Sequence[str]) -> None:
        """A rule names only `facts`."""
        self.choices = log.alternatives.spread_out(MOST_CHOICES)
        self._facts, self._moves = facts, moves_of(log, self.choices)
        self._chosen, self._other = (
            {name: log.table(role, name)[self.choices] for name in PHASE_FACTS}
            for role in ("chosen", "other")
        )
        values = np.array([*self._chosen.values(), *self._other.values()], float).T
        values = np.sign(values) * np.sqrt(np.abs(values))
        self._features = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-9)
        self._places = {each: place for place, each in enumerate(self.choices.listed())}
        self.expected = np.zeros(len(self._places))  # what each would have saved

    def learn(self, costs: Mapping[Decision, float]) -> None:
        """Kernel ridge regression, with the penalty that best predicts each left-out replay."""
        known = [self._places[each] for each in costs if each in self._places]
        targets = np.array([cost for each, cost in costs.items() if each in self._places])
        targets = targets.clip(*np.quantile(targets, [0.02, 0.98]))
        likeness = self._features @ self._features[known].T / self._features.shape[1]
        kernel = (1 + likeness) ** 2 * (1 + 2 * (self._moves[:, None] == self._moves[known]))
        values, vectors = np.linalg.eigh(kernel[known])

        def fit(penalty: float) -> tuple[float, Any]:
            inverse = (vectors / (values + penalty)) @ vectors.T
            weights = inverse @ targets
            return float(((weights / inverse.diagonal()) ** 2).sum()), weights

        self.expected = kernel @ min(map(fit, PENALTIES), key=lambda each: each[0])[1]

    def promising(self, count: int) -> list[Decision]:
        """Return some of the alternatives that look best, which are the ones to learn more of."""
        most = max(count, len(self.expected) // 6)
        best = np.sort(np.argsort(-self.expected, kind="stable")[:most])
        return self.choices.take(best).spread_out(count).listed()

    def expected_of(self, decision: Decision) -> float:
        return float(self.expected[self._places[decision]]) if decision in self._places else 0.0

    def patterns(self) -> Iterator[Pattern]:
        """Yield, for each move, the rule that covers the most cost. Only fresh replays prove it."""
        for number, move in enumerate(MOVES):
            own = self._moves == number
            if (self.expected[own] > 0).any() and (found := dict(self._conditions(own))):
                holds = np.array(list(found.values()), np.float32)
                picks = _best_rule(holds, self.expected[own].astype(np.float32))
                if picks is not None:
                    yield _pattern(move, [list(found)[each] for each in picks])

    def _conditions(self, own: Any) -> Iterator[tuple[Condition, Any]]:
        for name in self._facts:
            chosen, other = self._chosen[name][own], self._other[name][own]
            sides = {f"other.{name}": (other, 1), f"chosen.{name}": (chosen, -1)}
            if PHASE_FACTS[name].unit:
                sides = {f"other.{name} - chosen.{name}": (other - chosen, 1)} | sides
            for text, (values, lean) in sides.items():
                for test, sign, holds in _tests(text, PHASE_FACTS[name].labels, values):
                    if 0 < holds.sum() < len(holds):
                        yield Condition(test, name, lean * sign), holds


def _tests(text: str, labels: tuple[Any, ...], values: Any) -> Iterator[tuple[str, int, Any]]:
    if labels == TRUTH:
        yield text, 1, values > 0
        yield f"not {text}", -1, values == 0
    elif labels:
        for place, label in enumerate(labels):
            yield f"{text} == {label!r}", (place == len(labels) - 1) - (place == 0), values == place
    else:
        for limit in sorted({float(f"{each:.2g}") + 0 for each in np.quantile(values, QUANTILES)}):
            yield f"{text} > {limit:g}", 1, values > limit
            yield f"{text} <= {limit:g}", -1, values <= limit


def _best_rule(holds: Any, expected: Any) -> list[int] | None:
    """Return the fewest conditions, up to three, that together cover about the most cost."""
    # A first condition may let in good decisions too, if a second can take them out again.
    openings = np.argsort(-holds @ np.where(expected > 0, expected, expected / 4))[:OPENINGS]
    singles, pairs = holds @ expected, (holds[openings] * expected) @ holds.T
    first, second = np.unravel_index(pairs.argmax(), pairs.shape)
    triples = holds @ (holds[openings[first]] * holds[second] * expected)
    rules = [
        (expected.sum(), []),
        (singles.max(), [singles.argmax()]),
        (pairs.max(), [openings[first], second]),
        (triples.max(), [openings[first], second, triples.argmax()]),
    ]
    cost, picks = max(rules, key=lambda rule: rule[0] / WORTH_A_CONDITION ** len(rule[1]))
    return list(map(int, picks)) if cost > 0 else None


def _pattern(move: Move, conditions: Sequence[Condition]) -> Pattern:
    leans = {each.fact: each.lean for each in conditions}
    leans["is_current"] = {MOVES[0]: 1, MOVES[1]: -1}.get(move, 0)
    file = PatternFile(
        title=move.title,
        when=" and ".join([move.when, *(each.text for each in conditions)]),
        advice=move.advice,
        favour=tuple(fact for fact, lean in leans.items() if lean > 0),
        avoid=tuple(fact for fact, lean in leans.items() if lean < 0),
    )
    return Pattern(f"found: {move.name}", file, Rule(file.when), Rule(file.instead), is_found=True)
