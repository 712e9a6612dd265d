"""The nested loop of the paper's Algorithm 1."""

import logging
from dataclasses import replace

from tpet.archive.records import Candidate, Description, Verdict
from tpet.control.vocabulary import PHASE_FACTS
from tpet.policy.check import Policy, check_policy, vocabulary
from tpet.search.behaviour import fact_scales
from tpet.search.code_loop import CodeGeneration, Population
from tpet.search.context import Context, results
from tpet.search.judging import unjudged
from tpet.search.objective import best_of, check_measured
from tpet.search.prompt_loop import evolve_descriptions
from tpet.search.verdict import reach_verdict

REFERENCE = "reference"  # the note that names the best classic rule


def evolve(context: Context) -> Verdict:
    """Carry on from the last stored generation to the end."""
    plan, store, settings = context.plan, context.store, context.plan.settings
    history = store.generations()
    population, descriptions = _restore(context)

    for number in range(len(history), settings.generations + 1):
        if number > 1 and (number - 1) % settings.description_interval == 0:
            recent = history[-settings.description_interval :]
            descriptions = evolve_descriptions(
                context, descriptions, recent, population.survivors[0]
            )
        generation = CodeGeneration(context, number, population, descriptions)
        if number == 0:
            generation.take([_given(name, source, context) for name, source in plan.seeds.items()])
        else:
            generation.write()
            if settings.tuning:
                generation.tune()
        record, candidates = generation.finish()
        store.put_generation(record, candidates, descriptions)
        history.append(record)
        for each in candidates:
            if each.status == "failed" and not each.is_evolved:
                logging.getLogger(__name__).warning("%s is left out: %s", each.name, each.reason)
        if context.progress:
            context.progress.finished(record, population.survivors[0])

    return reach_verdict(context, population.reference)


def _given(name: str, source: str, context: Context) -> Candidate:
    operator = "seed" if context.plan.baselines.get(name) == source else "start"
    return unjudged(generation=0, operator=operator, source=source, name=name)


def _reference(context: Context) -> Policy:
    """Return the classic rule that does best on the training traffic."""
    plan, name = context.plan, context.store.note(REFERENCE, str)
    if name is None:
        context.say("scoring the classic rules")
        traffic = context.traffic("training", 1, "reference")
        started = {n: context.start_episodes(text, traffic) for n, text in plan.baselines.items()}
        rules = {name: results(each) for name, each in started.items()}
        check_measured(plan.settings.objective, next(iter(rules.values())))
        name = best_of(plan.settings.objective, rules)
        context.store.put_note(REFERENCE, name)
    return check_policy(plan.baselines[name])


def _restore(context: Context) -> tuple[Population, list[Description]]:
    """Rebuild from the archive what an unbroken run would now hold in memory."""
    plan, store, reference = context.plan, context.store, _reference(context)
    scales = context.pool.submit(fact_scales, reference, len(plan.scenarios), plan.facts).result()
    withheld = PHASE_FACTS.keys() - vocabulary(not plan.settings.ssa)["phase"].keys()
    context.scales = {name: scale for name, scale in scales.items() if name not in withheld}
    candidates = store.candidates()
    population = Population(reference, next_id=len(candidates), history=candidates)
    for candidate in candidates:
        population.remember(candidate)
    if not candidates:
        return population, [
            Description(number, generation=1, operator="seed", text=text)
            for number, text in enumerate(plan.descriptions)
        ]
    last, descriptions = store.generations()[-1], {each.id: each for each in store.descriptions()}
    population.survivors, population.noise = [candidates[n] for n in last.survivors], last.noise
    # Format 1 kept only their latest fitness, so there they stand as they were first scored.
    for place, (fitness, metrics, scores) in enumerate(
        zip(last.fitness, last.metrics, last.scores)
    ):
        latest = replace(
            population.survivors[place], fitness=fitness, metrics=metrics, scores=scores
        )
        population.survivors[place] = latest
    return population, [descriptions[number] for number in last.descriptions]
