from pathlib import Path
from typing import Any

import typer

from tpet.cli.evolve import SEARCH
from tpet.cli.options import LIMITS, MODEL, RULES, WORKERS, Json, option, with_options
from tpet.cli.rl import reproduce_d3qn
from tpet.cli.terminal import console, say, show_json, show_table
from tpet.errors import InputError
from tpet.report.text import printable

app = typer.Typer(rich_markup_mode=None, subcommand_metavar="[d3qn ...]")
app.command("d3qn")(reproduce_d3qn)

ROWS = "random, fixed-time, max-pressure, llmlight, nerm, without-ssa, without-caf or tpet"
EXPERIMENTS = {
    "out": option(Path, "The folder for the results (default runs/reproduction)."),
    "scenario": option(list[str], "Use this one, and not the paper's three. Repeat for more."),
    "rows": option(list[str], f"Run only this row now: {ROWS}. Repeat for more.", "--row"),
    "dry_run": option(bool, "Show the requests and the time needed, and stop.", "--dry-run"),
    "runs": option(int, "Runs of each row (default 3)."),
    **{name: SEARCH[name] for name in ("generations", "population", "samples", "tuning")},
    "episodes": option(int, "Each evolution's budget (default 500 a generation)."),
    "seed": option(int, "The first run's seed (default 0)."),
    "objective": option(str, "What to lower (default att,aql,awt).", metavar="METRIC=WEIGHT,..."),
    **{name: RULES[name] for name in ("duration", "backend", "lane_change")},
}


@app.callback(invoke_without_command=True)
@with_options(EXPERIMENTS, MODEL, WORKERS, LIMITS)
def reproduce(context: typer.Context, json: Json = False, **settings: Any) -> None:
    """Run the TPET paper's experiments. The same command carries on after a stop."""
    if context.invoked_subcommand:
        if settings or json:
            raise InputError(f"Put the options after {context.invoked_subcommand}, not before it.")
        return
    import tpet
    from tpet.report.paper_tables import TEXT_COLUMNS, paper_tables, result_records

    def progress(line: str) -> None:
        console(stderr=json).print(printable(line))

    done = tpet.reproduce(*settings.pop("scenario", ()), progress=progress, **settings)
    if json:
        places = {"folder": str(done.folder), "files": list(map(str, done.files))}
        show_json(places | {"estimate": done.estimate, "rows": result_records(done.rows)})
    elif any(row.measurements for row in done.rows):
        for table in paper_tables(done.rows):
            say()
            show_table(table, len(TEXT_COLUMNS))
        if done.files:
            say(f"\nWrote {', '.join(path.name for path in done.files)} in {done.folder}.")
