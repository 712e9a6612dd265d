from pathlib import Path
from typing import Annotated

import typer

from tpet.cli.terminal import say


def export(
    run: Annotated[Path, typer.Argument(help="The run's folder.")],
    output: Annotated[Path, typer.Option(help="The file to write.")] = Path("controller.py"),
    candidate: Annotated[int | None, typer.Option(help="Export it and not the winner.")] = None,
    scenario: Annotated[str | None, typer.Option(help="Take the layout from this one.")] = None,
    policy_only: Annotated[bool, typer.Option("--policy-only", help="Just its source.")] = False,
) -> None:
    """Write a policy as a controller that runs without TPET."""
    import tpet

    path = tpet.export(run, output, candidate=candidate, scenario=scenario, policy_only=policy_only)
    say(f"Wrote {path}.")
