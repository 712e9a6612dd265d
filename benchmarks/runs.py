"""The runs that a benchmark keeps, so that the same command carries on after a stop."""

from pathlib import Path
from typing import Any

import tpet
from tpet.scenario.sources import ScenarioSource


def evolved_from_scratch(scenario: ScenarioSource, folder: Path, **settings: Any) -> tpet.Run:
    """Its winner is scored elsewhere, so it needs neither tuned baselines nor a report."""
    if folder.exists():
        return tpet.resume(folder, report=False)
    return tpet.evolve(
        scenario, out=folder, from_scratch=True, baseline_episodes=0, report=False, **settings
    )
