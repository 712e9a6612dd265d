from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

import typer

from tpet.cli.options import RULES, SCENARIO_HELP, Json, option, with_options
from tpet.cli.terminal import say, show_json, show_table

app = typer.Typer(help="List, check and generate scenarios.", rich_markup_mode=None)

GRID = {
    "rows": option(int, "Rows of signals. One row is an arterial."),
    "columns": option(int, "Columns of signals."),
    "spacing": option(float, "Metres between signals."),
    "rate": option(float, "Vehicles an hour on each road into the map."),
    "duration": option(int, "Seconds of demand."),
    "seed": option(int, "The seed of the arrivals."),
}


@app.callback(invoke_without_command=True)
def datasets(context: typer.Context, json: Json = False) -> None:
    if context.invoked_subcommand is None:
        list_all(json)


@app.command("list")
def list_all(json: Json = False) -> None:
    """List the scenarios that have a name."""
    from tpet.report.tables import Table
    from tpet.workflows.datasets import list_scenarios

    found = list_scenarios()
    if json:
        show_json({"scenarios": found})
        return
    note = "A public one is read from $TPET_DATA_DIR/NAME/, or else downloaded on first use."
    show_table(Table("Scenarios", list(found[0]), [list(e.values()) for e in found], [note]), 4)


@app.command()
@with_options(RULES)
def check(
    scenario: Annotated[str, typer.Argument(help=SCENARIO_HELP)],
    json: Json = False,
    **settings: Any,
) -> None:
    """Show what was understood of a scenario, and anything suspect. It fetches it if need be."""
    from tpet.report.tables import Table
    from tpet.workflows.datasets import check_scenario

    found = check_scenario(scenario, **settings)
    if json:
        show_json(found)
        return
    signals, red = found["signals"], found["max_red"]
    say(f"{found['scenario']}: {len(signals):,} signal(s), {found['lanes']:,} lanes", "bold")
    say(f"Demand: {found['demand']}.")
    limit = f"a longest red of {red} s" if red else "no longest red"
    say(f"Protocol: {found['protocol']}, with a decision every {found['interval']} s and {limit}.")
    say(found["paper_protocol"])
    alike = defaultdict(list)
    for signal in signals:
        greens = tuple(tuple(green.values()) for green in signal["greens"])
        alike[signal["turns"] if greens else "", greens].append(signal["id"])
    for (turns, greens), names in alike.items():
        say()
        if not greens:
            say(f"On their own plan: {', '.join(names)}")
            continue
        rows = [["none" if value is None else str(value) for value in green] for green in greens]
        header = "file phase", "lights", "clearance", "min green", "max green"
        show_table(Table(", ".join(names), header, [*rows, ["turns", turns, "", "", ""]]), 2)
    say()
    say(
        "\n".join(found["warnings"]) or "Nothing looks suspect.",
        "yellow" if found["warnings"] else None,
    )


@app.command()
@with_options(GRID)
def generate(
    folder: Annotated[Path, typer.Argument(help="Where to write it.")], **spec: Any
) -> None:
    """Write a grid or an arterial as CityFlow files."""
    from tpet.workflows.datasets import generate_scenario

    say(f"Wrote {folder}: {generate_scenario(folder, **spec)}.")
