"""How a sample of the demand differs from the demand, in any file format."""

from typing import Any

import numpy as np

MAX_SHIFT = 30
VOLUME_SPREAD = 0.05


def draw_volume(random: np.random.Generator) -> float:
    return random.uniform(1 - VOLUME_SPREAD, 1 + VOLUME_SPREAD)


def draw_departures(
    departures: Any, volume: float, duration: int, random: np.random.Generator
) -> tuple[Any, Any]:
    """Drop or double a few departures and shift them all. Return their places and new times."""
    copies = (volume + random.random(len(departures))).astype(np.int64)
    chosen = np.repeat(np.arange(len(departures)), copies)
    shifted = departures[chosen] + random.integers(-MAX_SHIFT, MAX_SHIFT + 1, len(chosen))
    last = duration - 1
    # Reflecting at the ends keeps the rate there, where clipping would bunch trips up.
    return chosen, np.clip(last - np.abs(last - np.abs(shifted)), 0, last)
