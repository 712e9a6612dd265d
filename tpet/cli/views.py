"""How a stored run is printed: by `inspect`, and at the end of `evolve`."""

import shlex
from typing import get_args

from tpet.archive.records import Candidate, Status
from tpet.caf.critique import Critique
from tpet.cli.terminal import say, show_table
from tpet.episode.metrics import measured
from tpet.errors import TpetError
from tpet.report.spending import Spending, models_table
from tpet.report.tables import Table, figure
from tpet.report.text import roughly
from tpet.report.verdict import NO_WINNER, overall_sentences, verdict_tables
from tpet.search.plan import BUILT_IN
from tpet.search.run import REPORT, Run

STATUSES = get_args(Status)


def _numbers(values: tuple[int, ...]) -> str:
    return ", ".join(map(str, values))


def _origin(candidate: Candidate) -> str:
    return candidate.name or candidate.operator + (candidate.model and f" by {candidate.model}")


def _fitness(candidate: Candidate) -> str:
    return "" if candidate.fitness is None else f"{candidate.fitness:.3f}"


def _show_verdict(run: Run) -> None:
    verdict = run.verdict
    if verdict is None:
        say("The run has not finished.")
        return
    if verdict.winner is None:
        say(NO_WINNER)
    elif not (winner := run.winner).is_evolved:
        say(f"The winner is {winner.name}, unchanged: nothing clearly beat it.", "bold")
    elif (author := run.author(winner)) or run.plan.proposer == BUILT_IN:
        say(f"The winner is candidate {winner.id}, by the {author or BUILT_IN} proposer.", "bold")
    else:
        say(f"The winner is candidate {winner.id}: {run.ancestors(winner)[0].name}, tuned.", "bold")
    for table, sentence in verdict_tables(verdict):
        say()
        show_table(table)
        say(sentence, "bold")
    if overall := overall_sentences(verdict):
        say("\n".join(["", *overall]), "bold")
    for note in verdict.notes:
        say(note)


def _show_spending(run: Run) -> None:
    if accounts := run.models():
        say()
        show_table(models_table(accounts))
    if (seconds := run.elapsed_seconds()) is not None:
        say(f"Elapsed time: {roughly(seconds)}.")


def show_outcome(run: Run) -> None:
    folder = shlex.quote(str(run.folder))
    verdict = run.verdict
    if verdict is None or verdict.winner is None:
        notes = " ".join(verdict.notes) if verdict else ""
        raise TpetError(f"{NO_WINNER} {notes} See why with: tpet inspect {folder} --generation 1")
    say(f"\n{run.winner.source}")
    _show_verdict(run)
    _show_spending(run)
    say(f"\nThe report is {run.folder / REPORT}. Next:")
    say(f"  tpet inspect {folder} --candidate {verdict.winner}")
    say(f"  tpet export {folder} --output controller.py")


def show_run(run: Run) -> None:
    rows = [
        [str(each.number), f"{each.fitness[0]:.3f}", _numbers(each.survivors)]
        + [str(each.statuses.get(status, 0)) for status in STATUSES]
        + [str(each.episodes)]
        for each in run.generations()
    ]
    notes = [
        f"Proposer {run.plan.proposer}: {Spending(run).in_words()}.",
        "Fitness is the objective as a share of the best classic rule's, on fresh samples.",
    ]
    header = "generation", "fitness", "survivors", *STATUSES, "episodes"
    show_table(Table(run.plan.command, header, rows, notes), text_columns=0)
    _show_spending(run)
    say()
    _show_verdict(run)


def show_generation(run: Run, number: int) -> None:
    rows = [
        [str(c.id), _origin(c), _numbers(c.parents), c.status, _fitness(c), c.reason[:100]]
        for c in run.candidates(number)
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
        lines.append("No costs were measured: that is done for survivors, where a run can fork.")
    for defect in critique.defects:
        error = "" if defect.error is None else f" ± {defect.error:,.0f}"
        cost = "" if defect.cost is None else f", about {defect.cost:,.0f}{error} vehicle-seconds"
        rule = f" when {defect.rule}" if defect.rule else ""
        lines.append(f"{defect.title}: {defect.count} times{rule}{cost}. {defect.advice}")
        lines += [
            f"  {m.signal} at {m.time} s chose phase {m.chosen} over {m.other}"
            + (f", and lost {m.cost:,.0f} vehicle-seconds" if m.cost else "")
            for m in defect.moments
        ]
    if harmless := ", ".join(each.title.lower() for each in critique.harmless):
        lines.append(f"Replayed, and found to cost little or nothing: {harmless}.")
    if where := critique.whereabouts:
        for title, shares in {"signal": where.signals, "movement": where.movements}.items():
            listed = ", ".join(f"{each.name} {each.of_delay:.0%}" for each in shares)
            lines.append(f"Most delay, by {title}: {listed}.")
        lines.append(f"The guard forced {sum(where.forced.values())} of {where.changes} changes.")
    if leanings := ", ".join(f"{name} {value:+.1f}" for name, value in critique.leanings.items()):
        lines.append(f"Under-weighted (+) or over-weighted (-), in standard errors: {leanings}.")
    return "\n".join(lines)


def show_candidate(run: Run, number: int) -> None:
    candidate = run.candidate(number)
    origin = f" of {_numbers(candidate.parents)}" if candidate.parents else f" {candidate.name}"
    title = f"Candidate {number}, generation {candidate.generation}: {candidate.operator}{origin}"
    say(title, "bold")
    say(f"Status: {candidate.status}. {candidate.reason}".rstrip())
    if candidate.model:
        say(f"Written by {candidate.model}.")
    if candidate.description is not None:
        say(f"Written under task description {candidate.description}.")
    if metrics := candidate.metrics:
        figures = ", ".join(
            f"{name} {figure(name, getattr(metrics, name))}" for name in measured(metrics)
        )
        say(f"On its training samples: fitness {_fitness(candidate)}, {figures}")
    if gap := candidate.gap:
        error = "" if gap.error is None else f" ± {gap.error:.1%}"
        say(f"Against its first parent, on the same samples: fitness {gap.mean:+.1%}{error}")
    for exchange in run.exchanges(candidate):
        _section(f"Prompt ({exchange.kind})", exchange.prompt)
        _section("Reply", exchange.reply.text or "(empty)")
    _section("Source", candidate.source)
    _section("Changes from its first parent", run.diff(candidate))
    _section("Critique", _critique_text(candidate.critique) if candidate.critique else "")


def show_summary(summary: dict[str, object]) -> None:
    for name, value in summary.items():
        say(f"{name}: {f'{len(value)} entries' if isinstance(value, list | tuple) else value}")
