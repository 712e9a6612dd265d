"""Random numbers that depend only on what they are for, so no fork or controller changes them."""

import math

import numpy as np

from tpet.sim.jit import inlined


@inlined
def chance(seed: int, first: int, second: int) -> float:
    """Return a number from 0 up to 1. The mixing is SplitMix64's."""
    bits = np.uint64(seed)
    for part in np.uint64(first), np.uint64(second):
        bits += part * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        bits ^= bits >> np.uint64(31)
    return float(bits >> np.uint64(11)) / 2.0**53


@inlined
def normal(seed: int, first: int, second: int) -> float:
    size = math.sqrt(-2 * math.log(1 - chance(seed + 1, first, second)))
    return size * math.cos(2 * math.pi * chance(seed + 2, first, second))
