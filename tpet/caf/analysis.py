"""Play an episode and write its critique."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tpet.caf.counterfactual import Replays, horizon
from tpet.caf.critique import Critique, Defect, Moment
from tpet.caf.discovery import Explorer
from tpet.caf.drivers import Drivers
from tpet.caf.estimates import FEWEST_REPLAYS, estimate, with_cost, with_defects
from tpet.caf.log import Decision, Decisions, Log
from tpet.caf.patterns import Pattern, parse_patterns
from tpet.caf.whereabouts import READS, whereabouts
from tpet.control.vocabulary import PHASE_FACTS
from tpet.episode.controllers import Controller, PolicyController
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.episode.metrics import Metrics
from tpet.episode.study import MovementStudy

ALWAYS_SHOWN = ("is_current", "queue", "servable", "approaching", "longest_wait")
MOMENTS = 2
# The shares of the replays: to try each pattern, to explore, and to look closer. The rest measure.
SCREENING, EXPLORING, CLOSER = 0.15, 0.25, 0.2
FEWEST_TO_EXPLORE = 100
PLAYS = 4  # of the whole episode, for a critique with costs


def play_and_criticise(
    evaluator: Evaluator,
    controller: Controller,
    traffic: Traffic,
    pattern_texts: Mapping[str, str],
    *,
    locate: bool = False,
    replays: int = 0,
    facts: Sequence[str] = tuple(PHASE_FACTS),
) -> tuple[Metrics, Critique]:
    """A job. With `replays`, it measures costs, and looks for other defects in terms of `facts`.

    With `locate`, it also says where the delay is.
    """
    patterns = parse_patterns(pattern_texts)
    scenario = evaluator.scenarios[traffic.scenario]
    replays *= evaluator.traits(traffic.scenario).can_fork
    logged = PHASE_FACTS if replays else ALWAYS_SHOWN
    reads = {("other", name) for name in logged}.union(*(each.reads for each in patterns))
    reads |= READS if locate else set()
    log = Log(evaluator.control(traffic.scenario, controller.mode), scenario.duration, reads)
    studies = [MovementStudy(scenario)] if locate else []
    metrics = play(evaluator, controller, traffic, observers=[log, *studies])
    matches = [(p, found) for p in patterns if len((found := log.match(p)).rows)]
    critique = Critique(scenario.name, log.decisions(), (), delay=metrics.delay * metrics.vehicles)
    if locate:
        critique = replace(critique, whereabouts=whereabouts(log, studies[0]))
    if replays:
        own = controller.policy.phase_facts if isinstance(controller, PolicyController) else ()
        costing = _Costing(log, Replays(evaluator, controller, traffic, log), replays, own)
        return metrics, with_defects(critique, costing.defects(matches, facts))
    counted = [_defect(log, p, each, each.spread_out(MOMENTS).listed()) for p, each in matches]
    return metrics, replace(critique, defects=tuple(sorted(counted, key=lambda d: -d.count)))


class _Costing:
    def __init__(self, log: Log, replays: Replays, budget: int, read: Sequence[str]) -> None:
        self._log, self._replays, self._budget = log, replays, budget
        self._drivers = Drivers(log, read)

    def defects(
        self, matches: Sequence[tuple[Pattern, Decisions]], facts: Sequence[str]
    ) -> list[Defect]:
        """A cost comes from replays that played no part in choosing what to measure."""
        log, replays, budget = self._log, self._replays, self._budget
        matches = [(pattern, self._distinct(found)) for pattern, found in matches]
        if budget < FEWEST_TO_EXPLORE or len(log.alternatives.rows) < FEWEST_TO_EXPLORE:
            return self._measured(matches, budget, None)
        explorer = Explorer(log, facts)
        each = max(FEWEST_REPLAYS, int(budget * SCREENING / max(1, len(matches))))
        *screened, _ = replays.costs(
            *(found.spread_out(each).listed() for _, found in matches),
            explorer.choices.spread_out(int(budget * EXPLORING)).listed(),
        )
        self._teach(explorer)
        replays.costs(explorer.promising(int(budget * CLOSER)))
        self._teach(explorer)
        suspects, dismissed = [], []
        for (pattern, found), costs in zip(matches, screened):
            if (first := estimate(costs)) and first.mean + first.error > 0:
                suspects.append((pattern, found))
            else:
                dismissed.append(with_cost(_defect(log, pattern, found, ()), costs))
        suspects += [(each, self._distinct(log.match(each))) for each in explorer.patterns()]
        return self._measured(suspects, budget - len(replays.trials), explorer) + dismissed

    def _distinct(self, found: Decisions) -> Decisions:
        """A replay that ends a run of the same mistake saves all of it, so a run counts once."""
        return self._log.onsets(found, horizon(self._log.interval))

    def _teach(self, explorer: Explorer) -> None:
        explorer.learn({each: trial.cost for each, trial in self._replays.trials.items()})

    def _measured(
        self, matches: Sequence[tuple[Pattern, Decisions]], budget: int, explorer: Explorer | None
    ) -> list[Defect]:
        trials, each = self._replays.trials, max(FEWEST_REPLAYS, budget // max(1, len(matches)))
        samples = [
            (found.without(trials) if pattern.is_found else found).spread_out(each).listed()
            for pattern, found in matches
        ]
        defects = []
        for (pattern, found), sample, costs in zip(matches, samples, self._replays.costs(*samples)):
            # The largest single cost is mostly chaos. An example must also look like a mistake.
            costly = sorted((d for d in sample if trials[d].cost > 0), key=lambda d: trials[d].cost)
            typical = costly[len(costly) // 2 :]
            shown = sorted(typical, key=explorer.expected_of, reverse=True) if explorer else typical
            defect = _defect(self._log, pattern, found, shown[:MOMENTS], self._replays)
            defects.append(with_cost(replace(defect, driver=self._drivers.of(found)), costs))
        return defects


def _defect(
    log: Log,
    pattern: Pattern,
    matches: Decisions,
    examples: Sequence[Decision],
    replays: Replays | None = None,
) -> Defect:
    shown = {*ALWAYS_SHOWN, *(name for _, name in pattern.reads)}
    moments = [_moment(log, each, shown) for each in examples]
    if replays:
        trials = [replays.trials[each] for each in examples]
        moments = [replace(m, **trial._asdict()) for m, trial in zip(moments, trials)]
    return Defect(
        name=pattern.name,
        count=len(matches.rows),
        moments=tuple(moments),
        rule=pattern.file.when if pattern.is_found else "",
        **pattern.file.model_dump(include={"title", "advice", "favour", "avoid"}),
    )


def _moment(log: Log, decision: Decision, shown: set[str]) -> Moment:
    row, other = decision
    chosen, first = log.chosen_at(row, other), int(log.first_phases[other])

    def facts(phase: int) -> dict[str, float | str | bool]:
        values = {n: v for n, v in log.facts_at(row, phase).items() if n in shown}
        labels = {name: PHASE_FACTS[name].labels for name in values}
        return {n: labels[n][int(v)] if labels[n] else round(v, 1) for n, v in values.items()}

    return Moment(
        time=row * log.interval,
        signal=log.layout.signals[log.signals[other]].id,
        chosen=chosen - first,
        other=other - first,
        chosen_facts=facts(chosen),
        other_facts=facts(other),
    )
