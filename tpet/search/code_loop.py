"""One generation of the code loop (MoA): write, judge, tune, select, criticise."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations

from tpet.archive.records import Candidate, Description, Gap, Generation
from tpet.caf.analysis import PLAYS, play_and_criticise
from tpet.caf.critique import Critique
from tpet.caf.estimates import pooled
from tpet.control.vocabulary import PHASE_FACTS
from tpet.episode.controllers import PolicyController
from tpet.errors import TpetError
from tpet.policy.check import Policy, check_policy
from tpet.policy.constants import Constants
from tpet.search.behaviour import difference, influences
from tpet.search.context import Context, failed, results
from tpet.search.gaps import gap_between, usual_noise
from tpet.search.judging import Judge, Judged, Known, as_duplicate, unjudged
from tpet.search.lessons import Lessons, attempts_among
from tpet.search.plan import BUILT_IN
from tpet.search.selection import ranked, select
from tpet.search.studying import Studies
from tpet.search.tuning import MIN_EPISODES, tune
from tpet.search.writing import Assignment, fill_slot, plan_slots

TUNED_EACH_GENERATION = 2  # and a third, if there is a new kind of program
RELATED = 0.1  # the share of recorded states in which policies that pool their replays may differ


@dataclass
class Population:
    """What one generation hands to the next."""

    reference: Policy  # the best classic rule, against which fitness is measured
    next_id: int
    history: list[Candidate]
    survivors: list[Candidate] = field(default_factory=list)
    known: dict[str, Known] = field(default_factory=dict)
    noise: float | None = None

    def remember(self, candidate: Candidate) -> None:
        twin = self.known.get(candidate.behaviour)
        # A seed that is only reworded has not evolved, so no twin of one counts as shorter.
        size = candidate.size if candidate.is_evolved else 0
        if candidate.status in ("scored", "behind") and (not twin or size < twin.size):
            self.known[candidate.behaviour] = Known(candidate.id, size)


class CodeGeneration:
    def __init__(
        self,
        context: Context,
        number: int,
        population: Population,
        descriptions: Sequence[Description],
    ) -> None:
        self._context, self._number, self._population = context, number, population
        self._descriptions, self._settings = descriptions, context.plan.settings
        self._judge = Judge(
            context, number, population.reference, population.survivors, population.known
        )
        self._episodes = self._judge.standing_episodes
        self._new: list[Candidate] = []

    def write(self) -> None:
        """Fill every slot. Each reply is judged as it arrives."""
        context, population = self._context, self._population
        gaps: dict[tuple[int, ...], Gap] = {
            (a.id, b.id): gap_between(a.scores, b.scores, population.noise)
            for a, b in permutations(population.survivors, 2)
            if a.scores and b.scores
        }
        slots = plan_slots(context, self._number, population.survivors, self._descriptions, gaps)
        lessons = self._with_studies(Lessons(attempts_among(population.history), gaps=gaps), slots)
        started = [
            context.spawn(fill_slot, context, self._judge, self._number, slot, lessons)
            for slot in slots
        ]
        self._admit(results(started))

    def _with_studies(self, lessons: Lessons, slots: Sequence[Assignment]) -> Lessons:
        """The built-in proposer reads no prose, so it keeps these episodes for tuning."""
        context = self._context
        if not self._settings.caf or context.plan.proposer == BUILT_IN:
            return lessons
        groups = [each for slot in slots for each in (slot.parents, *zip(slot.parents))]
        subjects = {tuple(parent.id for parent in group): group for group in groups}
        study = Studies(context, self._judge, self._number).of
        found = dict(zip(subjects, results([context.spawn(study, s) for s in subjects.values()])))
        self._episodes += sum(each.episodes for each in found.values())
        return replace(
            lessons,
            worth={ids[0]: each.worth for ids, each in found.items() if each.worth},
            duels={ids: each.duel for ids, each in found.items() if each.duel},
        )

    def take(self, given: Sequence[Candidate]) -> None:
        """Judge policies that were not written in this run."""
        self._admit(results([self._context.spawn(self._judge.judge, each) for each in given]))

    def _admit(self, judged: Sequence[Judged]) -> None:
        """Number candidates in slot order, whatever order they were finished in."""
        population = self._population
        for unnumbered, episodes in judged:
            candidate = replace(
                unnumbered, id=population.next_id, given_size=self._given_size(unnumbered)
            )
            twin = population.known.get(candidate.behaviour)
            if twin and twin.size <= candidate.size and candidate.status == "scored":
                candidate = as_duplicate(candidate, twin.id) if self._number else candidate
            population.remember(candidate)
            population.next_id += 1
            self._episodes += episodes
            self._new.append(candidate)

    def _given_size(self, candidate: Candidate) -> int:
        if candidate.operator == "start":
            return candidate.size
        kin = (*self._population.survivors, *self._new)
        return max((each.given_size for each in kin if each.id in candidate.parents[:1]), default=0)

    def tune(self) -> None:
        """Spend what is left of the generation's episodes on the constants of its best few."""
        context, judge = self._context, self._judge
        rivals = [*self._new, *judge.survivors]
        fit = [c for c in ranked(rivals) if c.operator != "seed" and Constants(c.source).values]
        # The best newcomer always has a turn, as does the best of a new kind: they only guessed.
        fresh = [each for each in fit if each.generation == self._number]
        novel = [each for each in fresh if judge.is_new_kind(each)]
        turns = {each.id: each for each in (*fit[:1], *fresh[:1], *novel[:1])}
        rest = [each for each in select(fit, TUNED_EACH_GENERATION) if each.id not in turns]
        best = [*turns.values(), *rest][: max(len(turns), TUNED_EACH_GENERATION)]
        reserved = self._critique_episodes() * self._settings.survivors
        reserved += len(best) * len(judge.traffic)
        spare = context.plan.episodes_per_generation - self._episodes - reserved
        best = best[: max(0, spare // MIN_EPISODES)]
        references = {t.scenario: each for t, each in zip(judge.traffic, judge.references)}

        def fitted(parent: Candidate) -> Judged:
            key = f"tuning/{self._number}/{parent.id}"
            source, episodes = tune(context, parent, spare // len(best), references, key)
            child = unjudged(
                generation=self._number,
                operator="tuning",
                source=source,
                parents=(parent.id,),
                description=parent.description,
            )
            judged = judge.judge(child)
            return Judged(judged.candidate, episodes + judged.episodes)

        self._admit(results([context.spawn(fitted, parent) for parent in best]))

    def _critique_episodes(self) -> int:
        """Return what costing one survivor's defects takes, in whole episodes' worth."""
        replays = self._context.replays(self._judge.traffic[0])
        return PLAYS + replays.episodes if replays.decisions else int(self._settings.caf)

    def _with_gaps(self) -> list[Candidate]:
        """Set each new candidate against its first parent, on this generation's samples."""
        scores = {each.id: each.scores for each in (*self._judge.survivors, *self._new)}
        pairs = {
            each.id: (each.scores, scores[each.parents[0]])
            for each in self._new
            if each.scores and each.parents and scores.get(each.parents[0])
        }
        # The starting policies have no parents, so each is set against the next best.
        order = [each.scores for each in ranked(self._new)]
        noise = usual_noise(pairs.values() or zip(order[1:], order))
        noise = self._population.noise = noise or self._population.noise
        return [
            replace(each, gap=gap_between(*pairs[each.id], noise)) if each.id in pairs else each
            for each in self._new
        ]

    def finish(self) -> tuple[Generation, list[Candidate]]:
        """Choose the survivors. Return the generation, and the candidates to store with it."""
        self._new = self._with_gaps()
        survivors = select([*self._new, *self._judge.survivors], self._settings.survivors)
        if not survivors:
            reasons = " ".join(dict.fromkeys(each.reason for each in self._new))
            raise TpetError(f"No policy got through generation {self._number}. {reasons}")
        survivors = self._with_influences(self._with_costed_critiques(survivors))
        self._population.survivors = survivors
        new = [next((s for s in survivors if s.id == each.id), each) for each in self._new]
        self._population.history += new
        written = [each for each in new if each.fitness is not None and each.operator != "tuning"]
        best_new = next(iter(ranked(new)), None) or min(
            written, key=lambda each: each.fitness or 0, default=None
        )
        generation = Generation(
            number=self._number,
            survivors=tuple(each.id for each in survivors),
            fitness=tuple(each.fitness or 0.0 for each in survivors),
            descriptions=tuple(each.id for each in self._descriptions),
            description_fitness=tuple(
                min((c.fitness or 0.0 for c in written if c.description == each.id), default=None)
                for each in self._descriptions
            ),
            best_new=best_new.id if best_new else None,
            statuses=dict(sorted(Counter(each.status for each in new).items())),
            episodes=self._episodes,
            metrics=tuple(each.metrics for each in survivors if each.metrics),
            scores=tuple(each.scores for each in survivors),
            noise=self._population.noise,
        )
        return generation, new

    def _with_influences(self, survivors: list[Candidate]) -> list[Candidate]:
        states = self._population.reference, len(self._context.plan.scenarios)
        jobs = {
            each.id: self._context.pool.submit(influences, check_policy(each.source), *states)
            for each in survivors
            if each.generation == self._number and self._settings.caf
        }
        return [replace(s, influence=jobs[s.id].result()) if s.id in jobs else s for s in survivors]

    def _with_costed_critiques(self, survivors: list[Candidate]) -> list[Candidate]:
        context, traffic = self._context, self._judge.traffic[0]
        if not self._settings.caf:
            return survivors
        context.say("measuring what the defects cost")
        jobs = {
            each.id: context.pool.submit(
                play_and_criticise,
                PolicyController("", check_policy(each.source)),
                traffic,
                context.plan.patterns,
                locate=True,
                replays=context.replays(traffic).decisions,
                facts=[name for name in context.scales if name in PHASE_FACTS],
            )
            for each in survivors
            if each.generation == self._number
        }
        self._episodes += self._critique_episodes() * len(jobs)
        # A policy that fails only in a fork keeps its uncosted critique.
        return [
            replace(each, critique=self._pooled(each, jobs[each.id].result()[1]))
            if each.id in jobs and not failed([jobs[each.id]])
            else each
            for each in survivors
        ]

    def _pooled(self, candidate: Candidate, critique: Critique) -> Critique:
        """Pool with the last survivor that acts most like it, if that is close enough."""
        critique = self._judge.labelled(critique)
        distances = [
            (difference(candidate.behaviour, each.behaviour), each.critique)
            for each in self._population.survivors
            if each.critique and each.critique.costed
        ]
        distance, nearest = min(distances, key=lambda each: each[0], default=(1, critique))
        return pooled(critique, nearest) if critique.costed and distance <= RELATED else critique
