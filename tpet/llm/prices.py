"""What a model's tokens cost, in whatever currency the user counts in."""

import math
from dataclasses import dataclass
from typing import Self

from tpet.errors import InputError


@dataclass(frozen=True)
class Price:
    """For a million tokens of each kind."""

    prompt: float
    completion: float

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            prompt, completion = map(float, text.split("/"))
        except ValueError:
            prompt = completion = math.nan
        if not (0 <= prompt < math.inf and 0 <= completion < math.inf):
            raise InputError(
                "--price takes the prices of a million prompt tokens and of a million completion "
                f"tokens, such as 0.5/1.5, not {text!r}."
            )
        return cls(prompt, completion)

    def of(self, prompt_tokens: int, completion_tokens: int) -> float:
        return (self.prompt * prompt_tokens + self.completion * completion_tokens) / 1e6


def money(amount: float) -> str:
    """Two decimal places, or as many as show three digits of a small amount."""
    places = 2 - math.floor(math.log10(amount)) if 0 < amount < 1 else 2
    return f"{amount:,.{places}f}"
