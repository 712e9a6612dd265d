"""TPET evolves short, readable traffic-signal policies."""

import importlib

__version__ = "0.1.0"

# The confined child imports this package too, so nothing is loaded until it is used.
# Type checkers read __init__.pyi, which is generated from this.
PUBLIC = {
    "api.datasets": ("load_scenario", "list_scenarios", "check_scenario", "generate_scenario"),
    "api.importing": ("import_scenario",),
    "api.evaluate": ("evaluate",),
    "api.compare": ("compare",),
    "api.evolve": ("evolve", "resume"),
    "api.runs": ("open_run", "inspect", "explain", "write_report"),
    "api.export": ("export",),
    "api.reproduce": ("reproduce", "reproduce_d3qn", "reproduce_resco"),
    "api.train": (
        "train_agent",
        "resume_training",
        "make_environment",
        "make_network_environment",
        "make_parallel_environment",
    ),
    "rl.network": ("NetworkEnv",),
    "rl.signals": ("SignalMap",),
    "search.run": ("Run",),
    "episode.controllers": ("Controller",),
    "episode.observation": ("Observation",),
    "search.proposer": ("Proposer", "Request"),
    "errors": ("TpetError", "InputError"),
}


def __getattr__(name: str) -> object:
    for module, names in PUBLIC.items():
        if name in names:
            return getattr(importlib.import_module(f"tpet.{module}"), name)
    raise AttributeError(f"module 'tpet' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(name for names in PUBLIC.values() for name in names)
