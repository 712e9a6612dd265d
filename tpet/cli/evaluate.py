from pathlib import Path
from typing import Annotated, Any

import typer

from tpet.cli.options import POLICY_HELP, RULES, SCENARIO_HELP, Json, with_options
from tpet.cli.terminal import show_json, show_table


@with_options(RULES)
def evaluate(
    scenario: Annotated[str, typer.Argument(help=SCENARIO_HELP)],
    policy: Annotated[str, typer.Option(help=POLICY_HELP)] = "max-pressure",
    trips: Annotated[Path | None, typer.Option(help="Write each trip to this CSV file.")] = None,
    changes: Annotated[Path | None, typer.Option(help="Write each signal change as CSV.")] = None,
    json: Json = False,
    **settings: Any,
) -> None:
    """Score one policy on one scenario."""
    import tpet
    from tpet.report.tables import FIGURES, UNGUARDED, Table, figure, incident_notes, setting_of

    result = tpet.evaluate(scenario, policy, trips=trips, changes=changes, **settings)
    if json:
        show_json(result)
        return
    rows = [(name, figure(name, getattr(result, name), 2)) for name in (*FIGURES, "wall_seconds")]
    name = result.policy if result.guarded else f"{result.policy} *"
    notes = [UNGUARDED] * (not result.guarded) + incident_notes(result.policy, result)
    title = setting_of(result.scenario, result.protocol, result.backend)
    show_table(Table(title, ("policy", name), rows, notes))
