"""Play a run's best candidates on common samples that did not train them."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from tpet.archive.records import Candidate, Descent, Standing
from tpet.episode.metrics import Metrics
from tpet.errors import PolicyError
from tpet.policy.check import Policy
from tpet.search.context import Context, results
from tpet.search.gains import margin_of
from tpet.search.objective import cost_shares, fitness, mean_metrics
from tpet.search.selection import merit, trade_off_front

CLEAR_LEAD = 2  # standard errors
FINALISTS = 6
ANCESTORS_SAMPLES = 6
USUAL_TRADE_OFF = ("delay", "max_wait")


def trade_off_costs(objective: Mapping[str, float]) -> list[str]:
    """Return the objective's costs. A single one is traded against the longest wait, or delay."""
    return list(dict.fromkeys([*objective, *reversed(USUAL_TRADE_OFF)]))[: max(2, len(objective))]


class Finals:
    def __init__(self, context: Context, reference: Policy, notes: list[str]) -> None:
        plan = context.plan
        self._context, self._objective, self._notes = context, plan.settings.objective, notes
        self.candidates = context.store.candidates()
        self._traffic = context.traffic("choosing", plan.final_samples)
        references = context.start_episodes(reference, self._traffic)
        self.episodes = len(self._traffic)
        self._played = self._play(self._finalists(), len(self._traffic))
        self._references: list[Metrics] = results(references)

    def _play(self, entrants: Iterable[Candidate], count: int) -> dict[int, list[Metrics]]:
        traffic, played = self._traffic[:count], {}
        started = {each.id: self._context.start_episodes(each.source, traffic) for each in entrants}
        self.episodes += len(started) * len(traffic)
        for number, episodes in started.items():
            try:
                played[number] = results(episodes)
            except PolicyError as error:
                self._notes.append(f"Candidate {number} failed on fresh samples: {error}")
        return played

    def _finalists(self) -> list[Candidate]:
        """Return the latest survivors that the run wrote, or failing those its best attempts.

        With them stand the best policies that it was given, so that it ends with no less, and
        those that seemed to be on the trade-off front, though each had samples of its own then.
        """
        plan, candidates = self._context.plan, self.candidates
        latest_first = self._context.store.generations()[::-1]
        numbers = [*latest_first[0].survivors, *(each.survivors[0] for each in latest_first)]
        attempts = [candidates[g.best_new] for g in latest_first if g.best_new is not None]
        numbers += [each.id for each in sorted(attempts, key=lambda each: each.fitness or 0)]
        evolved = [n for n in dict.fromkeys(numbers) if candidates[n].is_evolved]
        given = [n for n in latest_first[-1].survivors if candidates[n].operator == "start"]
        has_twins = any(each.is_evolved and each.status == "duplicate" for each in candidates)
        if not (evolved or (has_twins and plan.shipped)):
            return []  # a proposer that wrote nothing usable must not pass for one that worked
        room = min(FINALISTS, 2 + plan.training_samples)
        front = trade_off_front(candidates, trade_off_costs(self._objective))
        front = front[:: -(-len(front) // room) or 1]
        return [candidates[n] for n in dict.fromkeys([*evolved[:room], *given, *front])]

    def _gaps(self, own: Sequence[Metrics], other: Sequence[Metrics]) -> list[float]:
        return [
            fitness(self._objective, [a], [reference]) - fitness(self._objective, [b], [reference])
            for a, b, reference in zip(own, other, self._references)
        ]

    def _fitness(self, episodes: Sequence[Metrics]) -> float:
        return fitness(self._objective, episodes, self._references)

    def in_order(self) -> list[Candidate]:
        """Rank the finalists. To displace a starting policy, a lead must be clear of the noise."""
        candidates = self.candidates
        played = {n: each for n, each in self._played.items() if candidates[n].operator != "seed"}
        scores = {number: self._fitness(episodes) for number, episodes in played.items()}
        if given := [number for number in played if not candidates[number].is_evolved]:
            holder = played[min(given, key=scores.__getitem__)]
            for number in played.keys() - given:
                gaps = self._gaps(played[number], holder)
                scores[number] += CLEAR_LEAD * statistics.stdev(gaps) / len(gaps) ** 0.5
        return sorted((candidates[n] for n in scores), key=lambda c: merit(scores[c.id], c))

    def standings(self) -> tuple[Standing, ...]:
        return tuple(
            Standing(
                candidate=number,
                fitness=self._fitness(episodes),
                shares=cost_shares(episodes, self._references),
                metrics=mean_metrics(episodes),
            )
            for number, episodes in self._played.items()
        )

    def front(self) -> tuple[int, ...]:
        retried = [
            replace(self.candidates[each.candidate], shares=each.shares, status="scored")
            for each in self.standings()
        ]
        return tuple(trade_off_front(retried, trade_off_costs(self._objective)))

    def descents(self, winner: Candidate) -> tuple[Descent, ...]:
        """Compare each of a line of first parents with the one before, on a few of the samples."""
        line = winner.line_of_descent(self.candidates.__getitem__)
        count = ANCESTORS_SAMPLES * len(self._context.plan.scenarios)
        played = self._play((each for each in line if each.id not in self._played), count)
        played |= {number: episodes[:count] for number, episodes in self._played.items()}
        return tuple(
            Descent(
                candidate=child.id,
                parent=parent.id,
                fitness=self._fitness(played[child.id]),
                parent_fitness=self._fitness(played[parent.id]),
                margin=margin_of(self._gaps(played[child.id], played[parent.id])),
            )
            for parent, child in pairwise(line)
            if parent.id in played and child.id in played
        )
