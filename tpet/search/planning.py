"""Check everything that a new evolution depends on, then store it in the run's folder."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path

from tpet.archive.folder import unused_folder
from tpet.archive.scenarios import KeptScenario
from tpet.caf.patterns import read_patterns
from tpet.episode.evaluator import Evaluator
from tpet.episode.timing_line import read_timing
from tpet.errors import InputError, PolicyError
from tpet.folders import users_files
from tpet.llm.roster import SKIP
from tpet.llm.settings import Limits
from tpet.llm.templates import Prompts, own_prompts, shipped_templates
from tpet.policy.check import check_policy
from tpet.policy.library import best_sources, classic_sources, named_policies, read_policy
from tpet.policy.own_facts import FactFiles, read_fact_files
from tpet.pool.settings import Workers
from tpet.scenario.base import Scenario
from tpet.scenario.settings import Rules
from tpet.search.briefing import Briefing
from tpet.search.plan import Plan, proposer_name
from tpet.search.run import Run
from tpet.search.settings import BRIEF_EPISODES_EACH, BRIEF_GENERATIONS, EvolveSettings
from tpet.settings import changed, declared, with_values

NOT_IN_COMMAND = {"scenarios", "out", "config", "api_key_env", "timeout", "price"}
NOT_IN_COMMAND |= {*declared(Workers), *declared(Limits)}


def create_evolution(
    settings: EvolveSettings,
    evaluator: Evaluator,
    starts: Sequence[tuple[str, str]] = (),
    proposer: str | None = None,
) -> Run:
    """The evaluator has the scenarios and then the tests. A start is a name and a source."""
    trained = len(evaluator.scenarios) - len(settings.test)
    backends = evaluator.backends[:trained]
    _check_scenarios(evaluator, trained)
    prompts = shipped_templates() | own_prompts(settings.prompts)
    patterns = read_patterns(settings.patterns)
    shipped = {} if settings.from_scratch else _offered(_shipped(evaluator.rules), settings)
    if settings.from_run:
        survivors, descriptions = _carried_over(Run.open(settings.from_run))
    else:
        survivors = {}
        descriptions = _descriptions(Prompts(prompts), settings.search.ssa, bool(shipped))
    facts = read_fact_files(settings.facts, raw_only=not settings.search.ssa)
    survivors = {name: text for name, text in survivors.items() if text not in shipped.values()}
    classic, own = _offered(classic_sources(), settings), _own(settings, starts, survivors, facts)
    shipped = {n: text for n, text in shipped.items() if n not in own and text not in own.values()}
    is_sized = "generations" in settings.given or settings.search.episodes is not None
    search, models, names = settings.search, settings.llm.models(), settings.llm.model or ()
    if shipped and not (proposer or models or is_sized):
        each = min(BRIEF_EPISODES_EACH, search.episodes_per_generation(backends))
        search = replace(search, generations=BRIEF_GENERATIONS, episodes=BRIEF_GENERATIONS * each)

    def plan_for(kept: tuple[KeptScenario, ...]) -> Plan:
        plan = Plan(
            settings=search,
            rules=evaluator.rules,
            backends=tuple(evaluator.backends),
            scenarios=kept[:trained],
            tests=kept[trained:],
            proposer=proposer or proposer_name(names),
            model=next(iter(models), None),
            other_models=tuple(models[1:]),
            prices=settings.llm.prices(names),
            episodes_per_generation=search.episodes_per_generation(backends),
            baselines=classic_sources(),
            seeds=classic | shipped | own,
            shipped=tuple(shipped),
            facts=facts,
            descriptions=descriptions,
            prompts=prompts,
            patterns=patterns,
            command=_command(settings, evaluator.scenarios[:trained]),
        )
        if settings.prompts:
            Briefing(plan, evaluator).rehearse()
        return plan

    folder = settings.out or unused_folder(evaluator.scenarios[0].name)
    return Run.begin(folder, evaluator.scenarios, plan_for)


def _check_scenarios(evaluator: Evaluator, trained: int) -> None:
    identities = [(each.fingerprint, each.conditions) for each in evaluator.scenarios]
    for number, each in enumerate(evaluator.scenarios):
        evaluator.check(number)
        if number >= trained and identities[number] in identities[:trained]:
            raise InputError(f"--test is for other traffic, but the run trains on {each.name}.")


def with_generations(plan: Plan, generations: int | None) -> Plan:
    """Return the plan of a run that had asked for this total from the start."""
    if generations is None or generations == plan.settings.generations:
        return plan
    changes = {"generations": generations}
    if plan.settings.episodes:
        changes["episodes"] = plan.episodes_per_generation * generations
    words = shlex.split(plan.command)
    for name, value in changes.items():
        at = words.index(f"--{name}") if f"--{name}" in words else len(words)
        words[at : at + 2] = f"--{name}", str(value)
    settings = with_values(plan.settings, changes)
    return replace(plan, settings=settings, command=shlex.join(words))


def _shipped(rules: Rules) -> dict[str, str]:
    """A champion of the other protocol would only be slow and poor."""
    made = {name: read_timing(path) for name, path in named_policies().items()}
    others = {name for name, each in made.items() if each and each.rules.protocol != rules.protocol}
    return {name: source for name, source in best_sources().items() if name not in others}


def _offered(sources: dict[str, str], settings: EvolveSettings) -> dict[str, str]:
    """Keep the policies that read only what this run offers."""
    kept = {}
    for name, source in sources.items():
        with suppress(PolicyError):
            check_policy(source, raw_only=not settings.search.ssa)
            kept[name] = source
    return kept


def _own(
    settings: EvolveSettings,
    starts: Sequence[tuple[str, str]],
    survivors: dict[str, str],
    facts: FactFiles,
) -> dict[str, str]:
    """Return the starting policies that the user gave."""
    paths = users_files(settings.seeds, ".py")
    own = {name: read_policy(path, facts).source for name, path in paths.items()}
    for name, source in starts:
        own[f"{name} #{len(own)}" if name in own else name] = source
    own |= survivors
    for name in own.keys() - _offered(own, settings).keys():
        raise InputError(f"{name} reads facts that this run does not offer.")
    return own


def _carried_over(earlier: Run) -> tuple[dict[str, str], tuple[str, ...]]:
    """Return its last survivors' sources by name, and its last task descriptions."""
    if not (generations := earlier.generations()):
        raise InputError(f"{earlier.folder} has no finished generation to carry over.")
    name = earlier.folder.resolve().name
    survivors = {f"{name} #{n}": earlier.candidate(n).source for n in generations[-1].survivors}
    texts = {each.id: each.text for each in earlier.descriptions()}
    return survivors, tuple(texts[number] for number in generations[-1].descriptions)


def _descriptions(prompts: Prompts, ssa: bool, from_shipped: bool) -> tuple[str, ...]:
    text = prompts.render("starting_descriptions", ssa=ssa, from_shipped=from_shipped)
    paragraphs = text.split("\n\n")
    if found := tuple(filter(None, map(str.strip, paragraphs))):
        return found
    raise InputError("starting_descriptions.j2 gives no description.")


def _command(settings: EvolveSettings, scenarios: Sequence[Scenario]) -> str:
    """Return the command line for what shapes the result, with no paths of this machine."""
    words = ["tpet", "evolve", *(each.name for each in scenarios)]
    shown = changed(settings)
    if settings.start or settings.from_run:  # which would otherwise bring their own protocol
        shown["protocol"] = settings.episode.rules.protocol
    if "generations" in settings.given:  # which the built-in proposer would otherwise cut short
        shown["generations"] = settings.search.generations
    for name, value in shown.items():
        if name in NOT_IN_COMMAND:
            continue
        flag, _, negative = next(iter(declared(EvolveSettings)[name].spellings), "").partition("/")
        if not flag:
            words += "--config", "FILE"
        elif name == "base_url":
            words += (word for url in value for word in (flag, SKIP if url == SKIP else "URL"))
        elif isinstance(value, bool):
            words.append(flag if value else negative)
        elif isinstance(value, Mapping):
            words += flag, ",".join(f"{key}={number:.15g}" for key, number in value.items())
        else:
            for each in value if isinstance(value, tuple) else [value]:
                is_path = isinstance(each, str | PathLike) and name in ("test", "start")
                words += flag, str(getattr(Path(each) if is_path else each, "name", each))
    return shlex.join(words)
