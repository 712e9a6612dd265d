from typing import Any

import click

import tpet
from tpet.api.settings import EvaluateSettings
from tpet.cli.options import POLICY_HELP, SCENARIO_HELP, Command, json_option, with_settings
from tpet.cli.terminal import say, show_json, show_table


@with_settings(EvaluateSettings)
@click.command(cls=Command, epilog=SCENARIO_HELP)
@click.argument("scenario")
@click.option(
    "--policy", default="max-pressure", show_default=True, metavar="POLICY", help=POLICY_HELP
)
@json_option
def evaluate(scenario: str, policy: str, json: bool, **settings: Any) -> None:
    """Score one policy on one scenario."""
    from tpet.episode.metrics import measured
    from tpet.report.audits import audit_notes
    from tpet.report.studies import movements_table, phases_table
    from tpet.report.tables import UNGUARDED, Table, figure, incident_notes, setting_of, starred

    result = tpet.evaluate(scenario, policy, **settings)
    if json:
        show_json(result)
        return
    rows = [(name, figure(name, getattr(result, name), 2)) for name in measured(result)]
    if result.fuel is not None:
        rows += [("fuel, kg", f"{result.fuel:.1f}"), ("co2, kg", f"{result.co2:.1f}")]
    rows.append(("wall_seconds", f"{result.wall_seconds:.2f}"))
    notes = ([] if result.guarded else [UNGUARDED]) + incident_notes(result.policy, result)
    notes += audit_notes({result.policy: [result]})
    title = setting_of(result.scenario, result.protocol, result.backend)
    show_table(Table(title, ("policy", starred(result.policy, result.guarded)), rows, notes))
    is_in_files = settings.get("movements") or settings.get("phases")
    if settings.get("by_movement") or (result.movements and not is_in_files):
        say()
        show_table(movements_table(result.movements), text_columns=3)
        say()
        show_table(phases_table(result.phases), text_columns=2)
