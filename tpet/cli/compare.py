from pathlib import Path
from typing import Annotated, Any

import typer

from tpet.cli.options import POLICY_HELP, RULES, SCENARIO_HELP, WORKERS, Json, option, with_options
from tpet.cli.terminal import say, show_json, show_table

SAMPLES = {"samples": option(int, "Resamplings of the demand, for the spread (default 5).")}


@with_options(SAMPLES, RULES, WORKERS)
def compare(
    scenarios: Annotated[list[str], typer.Argument(help=SCENARIO_HELP)],
    policy: Annotated[list[str] | None, typer.Option(help=f"{POLICY_HELP} Repeat it.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Also write every figure to this file.")] = None,
    json: Json = False,
    **settings: Any,
) -> None:
    """Compare policies on scenarios. With no --policy, it compares the baselines."""
    import tpet
    from tpet.report import tables

    rows = tpet.compare(scenarios, policy, csv=csv, **settings)
    if json:
        show_json({"rows": tables.comparison_records(rows)})
        return
    for group in tables.by_scenario(rows):
        show_table(tables.comparison_table(group))
        say()
