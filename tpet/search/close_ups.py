"""Keep, from the verdict's episodes, what the report would otherwise have to play again."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from tpet.archive.records import UnservedPhase, Verdict
from tpet.baselines.tuner import tuned_controller
from tpet.episode.baselines import SOURCELESS
from tpet.episode.close_up import (
    STUDIED_SAMPLES,
    CloseUp,
    play_and_survey,
    play_close_up,
    play_for_delays,
)
from tpet.episode.comparison import Row
from tpet.episode.controllers import Controller, PolicyController
from tpet.episode.evaluator import Traffic, play_audited
from tpet.episode.metrics import Metrics
from tpet.episode.phase_times import PhaseResult
from tpet.policy.check import check_policy
from tpet.pool.rows import row_of
from tpet.scenario.retiming import Retiming
from tpet.search.context import Context, results
from tpet.search.plan import Plan, start_label


def rival_named(plan: Plan, name: str, retiming: Retiming | None = None) -> Controller:
    """Return the controller behind a rival's row of the verdict."""
    if retiming:
        return tuned_controller(name, retiming)
    sources = plan.baselines | {start_label(seed): text for seed, text in plan.seeds.items()}
    return SOURCELESS.get(name) or PolicyController(name, check_policy(sources[name]))


def unserved_phases(scenario: int, phases: Sequence[PhaseResult]) -> list[UnservedPhase]:
    return [UnservedPhase(scenario, p.signal, p.phase, p.movements) for p in phases if not p.served]


class CloseUps:
    """Those of a winner, the own plan and the best baseline. `kept` is by scenario and name."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.kept: dict[int, dict[str, CloseUp]] = defaultdict(dict)

    def start_row(
        self, controller: Controller, *, scenario: int, samples: Sequence[int]
    ) -> Callable[[], Row]:
        """Start the episodes, and return a function that waits for their row."""
        pool, traffic = self._context.pool, [Traffic(scenario, each) for each in samples]
        untouched = pool.submit(play_close_up, controller, Traffic(scenario), audited=True)
        studied = [
            pool.submit(play_for_delays, controller, each, audited=True)
            for each in traffic[:STUDIED_SAMPLES]
        ]
        others = [pool.submit(play_audited, controller, each) for each in traffic[STUDIED_SAMPLES:]]

        def episodes() -> Iterator[Metrics]:
            metrics, close_up = untouched.result()
            sampled, delays = zip(*results(studied))
            self.kept[scenario][controller.name] = replace(close_up, sampled_delays=delays)
            yield from (metrics, *sampled, *results(others))

        return lambda: row_of(self._context.evaluator, controller, scenario, episodes())

    def store(self, verdict: Verdict, groups: Sequence[Sequence[Row]]) -> None:
        """Only now is the best baseline known, so it plays once more."""
        context, plan = self._context, self._context.plan
        surveys = {
            (scenario, row.policy): context.pool.submit(
                play_and_survey, rival_named(plan, row.policy, row.retiming), Traffic(scenario)
            )
            for scenario, (gain, rows) in enumerate(zip(verdict.gains, groups))
            for row in rows
            if row.policy == gain.baseline and row.policy not in self.kept[scenario]
        }
        for (scenario, name), survey in surveys.items():
            self.kept[scenario][name] = survey.result()
        for scenario, kept in self.kept.items():
            context.store.put_note(plan.close_ups_key(scenario), kept)
