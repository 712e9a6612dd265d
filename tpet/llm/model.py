"""What the search knows of a language model: its settings, one call and one reply."""

from dataclasses import dataclass
from typing import Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field

Finish = Literal["stop", "length", "filtered", "too_long"]
MAX_TIMEOUT = 86_400


@dataclass(frozen=True)
class Reply:
    """A model's answer. `length` means that it was cut off, `too_long` that the prompt was."""

    text: str
    finish: Finish = "stop"
    prompt_tokens: int = 0
    completion_tokens: int = 0


class Model(Protocol):
    """Anything that answers prompts."""

    @property
    def name(self) -> str:
        """The provider and the model, such as `zhipu:glm-4-flash`."""

    def complete(self, prompt: str) -> Reply:
        """Wait for the reply, retrying as needed. Safe to call from several threads."""

    def close(self) -> None:
        """Make no more requests, and wake the calls that are waiting to retry."""


class ModelSettings(BaseModel):
    """Which model to ask, and how. These are archived, so they name a key but never hold one."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True
    )

    model: str
    base_url: str | None = None
    api_key_env: str | None = None
    temperature: float | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, gt=0)
    timeout: float = Field(default=600.0, gt=0, le=MAX_TIMEOUT)


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON can carry but no UTF-8 file or database can."""
    return text.encode("utf-8", "replace").decode("utf-8")
