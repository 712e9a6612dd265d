"""TPET evolves short, readable traffic-signal policies."""

import importlib

# The confined child imports this package too, so nothing is loaded until it is used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from tpet.errors import InputError as InputError
    from tpet.errors import TpetError as TpetError
    from tpet.search.proposer import Proposer as Proposer
    from tpet.search.proposer import Request as Request
    from tpet.workflows.comparison import compare as compare
    from tpet.workflows.evaluation import evaluate as evaluate
    from tpet.workflows.evolution import evolve as evolve
    from tpet.workflows.evolution import resume as resume
    from tpet.workflows.exporting import export as export
    from tpet.workflows.inputs import load_scenario as load_scenario
    from tpet.workflows.reporting import write_report as write_report
    from tpet.workflows.reproduction import reproduce as reproduce
    from tpet.workflows.rl_environment import make_environment as make_environment
    from tpet.workflows.rl_training import resume_training as resume_training
    from tpet.workflows.rl_training import train_agent as train_agent
    from tpet.workflows.runs import Run as Run
    from tpet.workflows.runs import open_run as open_run

_HOMES = {
    "InputError": "errors",
    "TpetError": "errors",
    "Proposer": "search.proposer",
    "Request": "search.proposer",
    "compare": "workflows.comparison",
    "evaluate": "workflows.evaluation",
    "evolve": "workflows.evolution",
    "resume": "workflows.evolution",
    "export": "workflows.exporting",
    "load_scenario": "workflows.inputs",
    "write_report": "workflows.reporting",
    "reproduce": "workflows.reproduction",
    "make_environment": "workflows.rl_environment",
    "train_agent": "workflows.rl_training",
    "resume_training": "workflows.rl_training",
    "Run": "workflows.runs",
    "open_run": "workflows.runs",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'tpet' has no attribute {name!r}")
    return getattr(importlib.import_module(f"tpet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
