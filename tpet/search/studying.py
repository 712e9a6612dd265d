"""Study a generation's parents for a model: what each part is worth, and who is right where."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tpet.archive.records import Candidate, Gap
from tpet.caf.duel import PLAYS, Duel, duel
from tpet.episode.controllers import PolicyController
from tpet.policy.check import check_policy
from tpet.policy.constants import Constants
from tpet.search.behaviour import IDLE
from tpet.search.context import Context, failed, results
from tpet.search.gaps import gap_between, usual_noise
from tpet.search.judging import Judge

WORTH_SHARE = 0.08  # of a generation's episodes, for each parent
WORTH_SAMPLES = 3


@dataclass(frozen=True)
class Study:
    """It is stored, so a parent that survives again is not studied again."""

    generation: int
    episodes: int = 0
    worth: dict[str, Gap] = field(default_factory=dict)
    duel: Duel | None = None


class Studies:
    def __init__(self, context: Context, judge: Judge, generation: int) -> None:
        self._context, self._judge, self._generation = context, judge, generation

    def of(self, parents: Sequence[Candidate]) -> Study:
        """Study one parent's parts, or two parents against each other."""
        store, key = self._context.store, "/".join(["study", *(str(p.id) for p in parents)])
        if (study := store.note(key, Study)) is None:
            self._context.say("studying the parents")
            study = self._duel(*parents) if parents[1:] else self._worth(*parents)
            store.put_note(key, study)
        return study if study.generation == self._generation else replace(study, episodes=0)

    def _worth(self, parent: Candidate) -> Study:
        context, judge = self._context, self._judge
        traffic = judge.traffic[: max(WORTH_SAMPLES, len(context.plan.scenarios))]
        own = next((each.scores for each in judge.survivors if each.id == parent.id), None)
        if not own or len(traffic) < 2:
            return Study(self._generation)
        constants, policy = Constants(parent.source), check_policy(parent.source)
        # The least used come first: they are the ones that a model might remove.
        names = sorted(
            (n for n, share in parent.influence.items() if share >= IDLE),
            key=parent.influence.__getitem__,
        )
        most = int(WORTH_SHARE * context.plan.episodes_per_generation / len(traffic))
        started = {
            name: context.start_episodes(replace(policy, source=constants.without(name)), traffic)
            for name in names[:most]
        }
        scores = {
            name: judge.scores(results(episodes))
            for name, episodes in started.items()
            if not failed(episodes)
        }
        noise = usual_noise((each, own) for each in scores.values())
        worth = {name: gap_between(each, own, noise) for name, each in scores.items()}
        return Study(self._generation, len(started) * len(traffic), worth=worth)

    def _duel(self, *parents: Candidate) -> Study:
        context, traffic = self._context, self._judge.traffic[0]
        replays = context.replays(traffic)
        if not replays.decisions:
            return Study(self._generation)
        first, second = (PolicyController("", check_policy(each.source)) for each in parents)
        job = context.pool.submit(duel, first, second, traffic, replays.decisions)
        # Each meets states that only the other leads to, and may fail in one.
        found = None if failed([job]) else job.result()
        return Study(self._generation, PLAYS + replays.episodes, duel=found)
