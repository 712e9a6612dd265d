"""What `inspect` prints."""

from pathlib import Path
from typing import TYPE_CHECKING, get_args

from tpet.archive.records import Candidate, Status
from tpet.caf.critique import Critique
from tpet.cli.outcome import show_verdict
from tpet.cli.terminal import say, show_json, show_table
from tpet.report.tables import FIGURES, Table, figure
from tpet.workflows.runs import Run

if TYPE_CHECKING:
    from tpet.workflows.explaining import Explanation

STATUSES = get_args(Status)


def _numbers(values: tuple[int, ...]) -> str:
    return ", ".join(map(str, values))


def _fitness(candidate: Candidate) -> str:
    return "" if candidate.fitness is None else f"{candidate.fitness:.3f}"


def _public(candidate: Candidate) -> dict[str, object]:
    return {name: value for name, value in vars(candidate).items() if name != "behaviour"}


def show_run(run: Run, json: bool) -> None:
    plan, generations, usage = run.plan, run.generations(), run.usage()
    if json:
        about = {
            "command": plan.command,
            "scenarios": [each.name for each in plan.scenarios],
            "protocol": plan.rules.describe(),
            "backends": plan.backends,
            "proposer": plan.proposer,
            "settings": plan.settings.model_dump(),
        }
        history = {"generations": generations, "descriptions": run.descriptions()}
        show_json(about | usage | history | {"verdict": run.verdict})
        return
    rows = [
        [str(each.number), f"{each.fitness[0]:.3f}", _numbers(each.survivors)]
        + [str(each.statuses.get(status, 0)) for status in STATUSES]
        + [str(each.episodes)]
        for each in generations
    ]
    tokens = usage["prompt_tokens"] + usage["completion_tokens"]
    notes = [
        f"Proposer {plan.proposer}: {usage['requests']:,} requests, {tokens:,} tokens.",
        "Fitness is the objective as a share of the best classic rule's, on fresh samples.",
    ]
    header = "generation", "fitness", "survivors", *STATUSES, "episodes"
    show_table(Table(plan.command, header, rows, notes), text_columns=0)
    say()
    show_verdict(run)


def show_generation(run: Run, number: int, json: bool) -> None:
    candidates = run.candidates(number)
    if json:
        show_json({"generation": number, "candidates": list(map(_public, candidates))})
        return
    rows = [
        [
            str(c.id),
            c.name or c.operator,
            _numbers(c.parents),
            c.status,
            _fitness(c),
            c.reason[:100],
        ]
        for c in candidates
    ]
    header = "id", "origin", "parents", "status", "fitness", "reason"
    show_table(Table(f"Generation {number}", header, rows), text_columns=len(header))


def _section(title: str, text: str) -> None:
    if text:
        say(f"\n{title}", "bold")
        say(text.rstrip())


def _critique_text(critique: Critique) -> str:
    lines = [f"{critique.decisions:,} decisions on a sample of {critique.scenario}."]
    if not critique.costed:
        lines.append("No costs were measured: that is done for survivors, on the built-in engine.")
    for defect in critique.defects:
        cost = "" if defect.cost is None else f", about {defect.cost:,.0f} vehicle-seconds"
        lines.append(f"{defect.title}: {defect.count} times{cost}. {defect.advice}")
        lines += [
            f"  {m.signal} at {m.time} s chose phase {m.chosen} over {m.other}"
            + (f", and lost {m.cost:,.0f} vehicle-seconds" if m.cost else "")
            for m in defect.moments
        ]
    if leanings := ", ".join(f"{name} {value:+.1f}" for name, value in critique.leanings.items()):
        lines.append(f"Under-weighted (+) or over-weighted (-), in standard errors: {leanings}.")
    return "\n".join(lines)


def show_candidate(run: Run, number: int, json: bool) -> None:
    candidate = run.candidate(number)
    diff, exchanges = run.diff(candidate), run.exchanges(candidate)
    if json:
        show_json(_public(candidate) | {"diff": diff, "exchanges": exchanges})
        return
    origin = f" of {_numbers(candidate.parents)}" if candidate.parents else f" {candidate.name}"
    say(
        f"Candidate {number}, generation {candidate.generation}: {candidate.operator}{origin}",
        "bold",
    )
    say(f"Status: {candidate.status}. {candidate.reason}".rstrip())
    if candidate.description is not None:
        say(f"Written under task description {candidate.description}.")
    if metrics := candidate.metrics:
        figures = ", ".join(f"{name} {figure(name, getattr(metrics, name))}" for name in FIGURES)
        say(f"On its training samples: fitness {_fitness(candidate)}, {figures}")
    for exchange in exchanges:
        _section(f"Prompt ({exchange.kind})", exchange.prompt)
        _section("Reply", exchange.reply.text or "(empty)")
    _section("Source", candidate.source)
    _section("Changes from its first parent", diff)
    _section("Critique", _critique_text(candidate.critique) if candidate.critique else "")


def show_decision(explanation: "Explanation", json: bool) -> None:
    if json:
        show_json(explanation)
        return

    def cell(value: object) -> str:
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    phases, read = explanation.phases, explanation.phase_facts_read
    rows = [
        ["score", *(cell(phase.score) for phase in phases)],
        ["legal", *(cell(phase.legal) for phase in phases)],
    ]
    for name in sorted(phases[0].facts, key=lambda name: name not in read):
        rows.append([name + " *" * (name in read), *(cell(phase.facts[name]) for phase in phases)])
    junction = ", ".join(
        f"{name}{' *' * (name in explanation.junction_facts_read)} {cell(value)}"
        for name, value in explanation.junction.items()
    )
    title = (
        f"Candidate {explanation.candidate} on {explanation.scenario}: "
        f"{explanation.signal} chose phase {explanation.chosen} at second {explanation.time}"
    )
    notes = [f"junction: {junction}", "* the policy reads it"]
    notes += [f"phase {number}: {phase.movements}" for number, phase in enumerate(phases)]
    show_table(Table(title, ["phase", *map(str, range(len(phases)))], rows, notes))


def show_training(folder: Path, json: bool) -> None:
    from tpet.workflows.rl_training import training_summary

    summary = training_summary(folder)
    if json:
        show_json(summary)
        return
    for name, value in summary.items():
        say(f"{name}: {f'{len(value)} entries' if isinstance(value, list | tuple) else value}")
