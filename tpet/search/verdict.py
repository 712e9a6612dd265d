"""Choose the winner on samples that did not train it, and report it on others again."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from tpet.archive.records import Candidate, Verdict
from tpet.baselines.tuner import Tuner
from tpet.episode.baselines import baseline_controllers, untuned_baselines
from tpet.episode.comparison import Row
from tpet.episode.controllers import Controller, PolicyController
from tpet.episode.samples import sample_numbers
from tpet.errors import InputError, PolicyError
from tpet.policy.check import Policy, check_policy
from tpet.pool.rows import start_row
from tpet.search.close_ups import CloseUps, unserved_phases
from tpet.search.context import Context
from tpet.search.finals import Finals
from tpet.search.gains import gain_over, mean_gain, strongest
from tpet.search.plan import EVOLVED, OWN_PLAN, UNCHANGED, start_label

# The shares of a search's episodes that tuning one baseline gets.
LEAST_SHARE, MOST_SHARE = 1 / 25, 1 / 4


def reach_verdict(context: Context, reference: Policy) -> Verdict:
    context.say("choosing the winner on fresh samples")
    notes: list[str] = []
    finals, starts = Finals(context, reference, notes), _starts(context)
    verdict = Verdict(None, context.plan.settings.objective)
    for winner in finals.in_order():
        name = EVOLVED if winner.is_evolved else UNCHANGED
        controller = PolicyController(name, check_policy(winner.source))
        close_ups = CloseUps(context)
        try:
            groups = _compare(context, controller, starts, close_ups, notes)
        except PolicyError as error:
            notes.append(f"Candidate {winner.id} was the best, but is withdrawn: {error}")
            continue
        verdict = _answered(context, winner, groups, starts)
        close_ups.store(verdict, groups)
        unserved = (unserved_phases(n, close_ups.kept[n][name].phases) for n in range(len(groups)))
        verdict = replace(
            verdict,
            front=finals.front(),
            standings=finals.standings(),
            descents=finals.descents(winner),
            unserved=tuple(phase for found in unserved for phase in found),
        )
        break
    spent = finals.episodes + sum(each.episodes for each in context.store.generations())
    spent += sum(len(row.episodes) for row in verdict.rows)
    return replace(verdict, episodes=spent, notes=tuple(notes))


def _starts(context: Context) -> dict[str, str]:
    """Return the sources of generation 0's policies that ran, by their names in the verdict."""
    working = {each.source for each in context.store.candidates(0) if each.status == "scored"}
    return {
        name if context.plan.baselines.get(name) == source else start_label(name): source
        for name, source in context.plan.seeds.items()
        if source in working
    }


def _tuning_budget(context: Context, scenario: int) -> int:
    """A long search meets baselines that were tuned for longer, and a tiny one stays tiny."""
    plan = context.plan
    if plan.settings.baseline_episodes is not None:
        return plan.settings.baseline_episodes
    episodes = plan.episodes_per_generation * plan.settings.generations / len(plan.scenarios)
    usual = context.evaluator.traits(scenario).baseline_episodes
    return round(max(1, LEAST_SHARE * episodes, min(usual, MOST_SHARE * episodes)))


def _compare(
    context: Context,
    winner: Controller,
    starts: dict[str, str],
    close_ups: CloseUps,
    notes: list[str],
) -> list[list[Row]]:
    """Return, for each scenario, the winner's row and then its rivals'."""
    plan, evaluator = context.plan, context.evaluator
    samples = sample_numbers("reporting", plan.final_samples, plan.settings.seed)
    start_plainly, groups = partial(start_row, evaluator, context.pool), []
    for number, backend in enumerate(evaluator.backends):
        tuner = Tuner(
            evaluator=evaluator,
            pool=context.pool,
            objective=plan.settings.objective,
            episodes=_tuning_budget(context, number),
            say=context.say,
        )
        rivals = baseline_controllers(backend, plan.baselines | starts)
        rivals += untuned_baselines(plan.rules) if tuner.episodes else []
        waiting = [close_ups.start_row(winner, scenario=number, samples=samples)]
        for rival in rivals:
            start = close_ups.start_row if rival.name == OWN_PLAN else start_plainly
            try:
                waiting += [start(tuner.ready(number, rival), scenario=number, samples=samples)]
            except InputError as error:
                notes.append(f"{rival.name} is left out: {error}")
        context.say("comparing the winner with the baselines")
        groups.append([waiting[0]()])
        for row in waiting[1:]:
            try:
                groups[-1].append(row())
            except InputError as error:
                notes.append(f"A baseline is left out: {error}")
    return groups


def _answered(
    context: Context, winner: Candidate, groups: Sequence[Sequence[Row]], starts: dict[str, str]
) -> Verdict:
    """Compare with the network's own plan, the best baseline and the best starting policy."""
    objective, trained = context.plan.settings.objective, len(context.plan.scenarios)
    everyone = {row.policy for rows in groups for row in rows[1:]}
    baselines = everyone - (starts.keys() - context.plan.baselines.keys())
    answers, overall = [], []
    for names in {OWN_PLAN}, baselines, starts.keys():
        fields = [[row for row in rows[1:] if row.policy in names] for rows in groups]
        pairs = [
            (rows[0], strongest(objective, rows[0], field))
            for rows, field in zip(groups, fields)
            if all(fields)
        ]
        answers.append(
            tuple(gain_over(objective, *pair, is_test=n >= trained) for n, pair in enumerate(pairs))
        )
        overall += [mean_gain(objective, pairs)] if len(pairs) > 1 else []
    return Verdict(
        winner.id,
        objective,
        rows=tuple(row for rows in groups for row in rows),
        over_plan=answers[0],
        gains=answers[1],
        added=answers[2],
        overall=tuple(overall) if all(answers) else (),
    )
