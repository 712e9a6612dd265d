"""Choose a backend, and start an episode on it."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from tpet.backends import BACKENDS
from tpet.errors import InputError, nearest

if TYPE_CHECKING:  # so that choosing a backend does not load Numba
    from tpet.scenario.base import Scenario
    from tpet.sim.compiled_control import Control
    from tpet.sim.simulator import Simulator


def choose_backend(scenario: "Scenario", backend: str | None) -> str:
    """Return the backend to use, or say why the one that was asked for cannot be."""
    backend = backend or scenario.backends[0]
    if backend not in BACKENDS:
        raise InputError(f"Unknown backend {backend!r}. {nearest(backend, BACKENDS)}")
    if backend not in scenario.backends:
        raise InputError(
            f"{scenario.name} runs on {' or '.join(scenario.backends)}, not {backend}."
        )
    if scenario.conditions.lane_change and not BACKENDS[backend].changes_lanes:
        raise InputError(
            f"{scenario.name} has laneChange on, which the built-in engine does not model. "
            "Use --backend cityflow, or --no-lane-change."
        )
    if check := BACKENDS[backend].check:
        resolve_name(check)()
    return backend


def open_simulator(
    scenario: "Scenario", backend: str, control: "Control", sample: int | None = None
) -> "Simulator":
    """Start an episode on a numbered sample of the demand, or on the untouched demand."""
    simulator: Simulator = resolve_name(BACKENDS[backend].simulator)(scenario, control, sample)
    return simulator
