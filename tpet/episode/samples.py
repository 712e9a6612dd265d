"""Which samples of the demand serve which purpose. No sample serves two."""

import random
from typing import Literal, get_args

Purpose = Literal["training", "tuning", "choosing", "reporting"]
PURPOSES = get_args(Purpose)


def seeded(*parts: object) -> random.Random:
    """Return a generator that depends on these parts and on nothing else."""
    return random.Random("/".join(map(str, parts)))


def sample_numbers(purpose: Purpose, count: int, *parts: object) -> list[int]:
    chance = seeded(purpose, *parts)
    return [chance.randrange(2**28) * len(PURPOSES) + PURPOSES.index(purpose) for _ in range(count)]
