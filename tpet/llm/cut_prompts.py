"""Notice a server that drops part of a long prompt without an error, as Ollama does."""

import logging
import re

from tpet.errors import ProviderError
from tpet.llm.endpoints import Endpoint

# Tokenizers split at least here: at words, at groups of digits, and at marks before a space.
_TOKEN = re.compile(r"[A-Za-z][A-Za-z']*|\d{1,3}|[^\w\s](?=\s)")
_MARGIN = 0.9
_SMALLEST_WINDOW = 256  # a lower count is a placeholder
# Ollama keeps its whole window or half of it, give or take a few tokens.
_USUAL_CUTS = {2**power + few for power in range(10, 21) for few in range(-1, 5)}


def fewest_tokens(text: str) -> int:
    """Return a count that any usual tokenizer exceeds."""
    return int(_MARGIN * len(_TOKEN.findall(text)))


def seems_cut(prompt: str, counted: int) -> bool:
    return _SMALLEST_WINDOW <= counted < fewest_tokens(prompt)


class CutPromptCheck:
    """The only sign of a cut is that the server counted fewer tokens than the prompt must have."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._has_warned = False

    def check(self, prompt: str, counted: int) -> None:
        """Raise ProviderError at a sure cut, and warn of the first that is only likely."""
        if not seems_cut(prompt, counted):
            return
        fewest = fewest_tokens(prompt)
        finding = f"{self._endpoint} read {counted:,} tokens of a prompt of at least {fewest:,}."
        advice = "Give the server a longer context (for Ollama, set OLLAMA_CONTEXT_LENGTH)."
        if counted in _USUAL_CUTS:
            raise ProviderError(f"{finding} It cut the prompt. {advice}")
        # Some servers leave cached tokens out of their count, so this alone stops no run.
        if not self._has_warned:
            self._has_warned = True
            logging.getLogger(__name__).warning("%s It may be cutting prompts. %s", finding, advice)
