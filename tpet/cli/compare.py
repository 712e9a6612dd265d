from typing import Any

import click

import tpet
from tpet.api.settings import CompareSettings
from tpet.cli.options import POLICY_HELP, SCENARIO_HELP, Command, json_option, with_settings
from tpet.cli.terminal import say, show_json, show_table


@with_settings(CompareSettings)
@click.command(cls=Command, epilog=SCENARIO_HELP)
@click.argument("scenarios", nargs=-1, required=True, metavar="SCENARIO...")
@click.option("--policy", multiple=True, metavar="POLICY", help=f"{POLICY_HELP} Repeat it.")
@json_option
def compare(
    scenarios: tuple[str, ...], policy: tuple[str, ...], json: bool, **settings: Any
) -> None:
    """Compare policies on scenarios. With no --policy, it compares the baselines."""
    from tpet.episode.comparison import by_scenario
    from tpet.report import tables

    rows = tpet.compare(scenarios, policy, **settings)
    if json:
        show_json({"rows": tables.comparison_records(rows)})
        return
    for group in by_scenario(rows):
        show_table(tables.comparison_table(group))
        say()
