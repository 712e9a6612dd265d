from collections.abc import Callable
from typing import Any

import click

import tpet
from tpet.cli.options import Group, json_option, with_settings
from tpet.cli.terminal import console, say, show_json, show_table
from tpet.errors import InputError
from tpet.experiments.settings import D3qnSettings, ReproduceSettings, RescoSettings
from tpet.report.text import printable


def _progress(json: bool) -> Callable[[str], None]:
    return lambda line: console(stderr=json).print(printable(line))


@with_settings(ReproduceSettings)
@click.group(cls=Group, invoke_without_command=True, subcommand_metavar="[d3qn|resco ...]")
@json_option
def reproduce(json: bool, **settings: Any) -> None:
    """Run the TPET paper's experiments. The same command carries on after a stop."""
    if subcommand := click.get_current_context().invoked_subcommand:
        if settings or json:
            raise InputError(f"Put the options after {subcommand}, not before it.")
        return
    from tpet.experiments.tpet_paper.tables import TEXT_COLUMNS, paper_tables, result_records

    done = tpet.reproduce(progress=_progress(json), **settings)
    if json:
        show_json(vars(done) | {"rows": result_records(done.rows)})
    elif any(row.measurements for row in done.rows):
        for table in paper_tables(done.rows):
            say()
            show_table(table, len(TEXT_COLUMNS))
        if done.files:
            say(f"\nWrote {', '.join(path.name for path in done.files)} in {done.folder}.")


@with_settings(D3qnSettings)
@reproduce.command()
@json_option
def d3qn(json: bool, **settings: Any) -> None:
    """Run the D3QN-LLM paper's experiments. The same command carries on after a stop."""
    from tpet.experiments.d3qn_paper.tables import chart_records, chart_table, weather_table

    done = tpet.reproduce_d3qn(progress=_progress(json), **settings)
    if json:
        rows = [{"chart": each.name} | row for each in done.rows for row in chart_records(each)]
        show_json(vars(done) | {"rows": rows})
        return
    for chart in done.rows:
        say()
        show_table(chart_table(chart), text_columns=2)
    if compared := [chart for chart in done.rows if chart.against_baselines]:
        say()
        show_table(weather_table(compared))
    if done.files:
        say(f"\nThe figures, and a CSV file for each, are in {done.folder}.")


@with_settings(RescoSettings)
@reproduce.command()
@json_option
def resco(json: bool, **settings: Any) -> None:
    """Run the RESCO benchmark on SUMO. The same command carries on after a stop."""
    from tpet.experiments.resco.results import resco_tables

    done = tpet.reproduce_resco(progress=_progress(json), **settings)
    if json:
        show_json(vars(done) | {"rows": list(map(vars, done.rows))})
    elif any(row.status == "measured" for row in done.rows):
        for table in resco_tables(done.rows):
            say()
            show_table(table, text_columns=2)
        if done.files:
            say(f"\nWrote {done.files[0]}.")
