"""Options that several commands share. A command takes the given ones as `**settings`."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

from tpet.errors import InputError

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
SCENARIO_HELP = "A catalogue name, a folder, a CityFlow config file or a .sumocfg."
POLICY_HELP = "A policy's name, a policy or exported file, or a run's folder."
NUMBER_LISTS = ("objective", "thresholds")


def option(kind: Any, help: str, *flags: str, metavar: str | None = None) -> Any:
    return Annotated[kind | None, typer.Option(*flags, help=help, metavar=metavar)]


RULES = {
    "protocol": option(str, "responsive (the default) or paper."),
    "backend": option(str, "builtin, cityflow or sumo. The default suits the scenario."),
    "interval": option(int, "Seconds between decisions."),
    "min_green": option(int, "Shortest green, in seconds."),
    "max_green": option(int, "Longest green while others wait, in seconds."),
    "clearance": option(int, "Seconds between one green and the next."),
    "max_red": option(int, "Longest red for a waiting vehicle, in seconds."),
    "keep_order": option(bool, "Only hold, or move to the next phase.", "--keep-order"),
    "only": option(list[str], "Control just this signal. Repeat for more.", metavar="SIGNAL"),
    "detector_range": option(float, "How many metres from a stop line the facts can see."),
    "thresholds": option(str, "Change the predicates' thresholds.", metavar="NAME=VALUE,..."),
    "duration": option(int, "Length of an episode, in seconds."),
    "traffic_seed": option(int, "The simulator's seed.", "--traffic-seed", "--seed"),
    "weather": option(str, "sunny, rainy or snowy."),
    "lane_change": option(bool, "Lane changing, on the cityflow backend."),
}
WORKERS = {
    "workers": option(int, "Local worker processes. The default is one for each core."),
    "scheduler": option(str, "Run episodes on this Dask cluster.", metavar="ADDRESS"),
}
ADDRESS = {
    "base_url": option(str, "A compatible server to ask instead.", metavar="URL"),
    "api_key_env": option(str, "The variable that holds that server's key.", metavar="VAR"),
    "timeout": option(float, "Seconds to wait for one reply."),
}
MODEL = {
    "model": option(str, "zhipu:NAME or openai:NAME. Without it, no model is asked."),
    **ADDRESS,
    "temperature": option(float, "Sent to the model only if set."),
    "max_tokens": option(int, "Longest reply. Sent to the model only if set."),
}
LIMITS = {
    "concurrency": option(int, "Requests at a time (default 8)."),
    "request_limit": option(int, "Stop, resumably, when the run has made this many requests."),
    "token_limit": option(int, "Stop, resumably, when the run has used this many tokens."),
    "time_limit": option(float, "Stop, resumably, after this many seconds."),
}


def _numbers(flag: str, text: str) -> dict[str, float]:
    pairs = (each.partition("=") for each in text.split(","))
    usual = "1" if flag == "objective" else ""
    try:
        return {name.strip(): float(value or usual) for name, _, value in pairs}
    except ValueError:
        raise InputError(f"--{flag} takes NAME=NUMBER,NAME=NUMBER, not {text!r}.") from None


def with_options(
    *groups: Mapping[str, Any],
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add options to a command. Those that the user leaves out do not reach it."""
    options = {name: kind for group in groups for name, kind in group.items()}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            given = {n: v for n, v in values.items() if n not in options or v not in (None, [])}
            command(**given | {n: _numbers(n, given[n]) for n in NUMBER_LISTS if n in given})

        own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in options.items()
        ]
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in (*own, *added)}
        return run

    return decorate
