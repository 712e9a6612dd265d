from pathlib import Path
from typing import Annotated, Any

import typer

from tpet.cli.options import LIMITS, MODEL, RULES, SCENARIO_HELP, WORKERS, option, with_options

SEARCH = {
    "generations": option(int, "How many in all (default 20)."),
    "population": option(int, "Candidates written in each generation (default 20)."),
    "survivors": option(int, "How many are kept as parents (default 3)."),
    "seed": option(int, "The seed of the search and its samples (default 0)."),
    "episodes": option(int, "The run's budget (default 500 a generation; fewer on slow backends)."),
    "samples": option(int, "Samples of each scenario that rank a generation."),
    "objective": option(str, "What to lower (default delay).", metavar="METRIC=WEIGHT,..."),
    "description_interval": option(int, "Generations between new descriptions (default 5)."),
    "test": option(list[str], "Also report on this other traffic.", metavar="SCENARIO"),
    "start": option(list[str], "Also start from this policy.", metavar="POLICY"),
    "from_run": option(Path, "Carry over its survivors and descriptions.", "--from", metavar="RUN"),
    "seeds": option(Path, "A folder of more starting policies."),
    "prompts": option(Path, "A folder of templates to lay over the shipped ones."),
    "patterns": option(Path, "A folder of defect patterns to lay over the shipped ones."),
    "tuning": option(bool, "Fit constants with CMA-ES (default on)."),
    "ssa": option(bool, "Offer all the facts, and not just raw readings (default on)."),
    "caf": option(bool, "Criticise each policy (default on)."),
    "counterfactual": option(bool, "Measure what defects cost (default on)."),
}
TRAFFIC_SEED = {"traffic_seed": option(int, "The simulator's seed on the untouched demand.")}


@with_options(SEARCH, MODEL, RULES, TRAFFIC_SEED, WORKERS, LIMITS)
def evolve(
    scenarios: Annotated[list[str] | None, typer.Argument(help=SCENARIO_HELP)] = None,
    out: Annotated[Path | None, typer.Option(help="The run's folder.", metavar="RUN")] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of these settings.")] = None,
    **settings: Any,
) -> None:
    """Evolve a policy. With no scenario, it uses a generated grid."""
    import tpet
    from tpet.cli.outcome import show_outcome
    from tpet.cli.progress import LiveProgress

    with LiveProgress() as progress:
        run = tpet.evolve(*scenarios or (), out=out, config=config, progress=progress, **settings)
    show_outcome(run)
