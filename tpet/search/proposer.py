"""The seam between the search and whatever writes its candidates."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from tpet.archive.records import Candidate
from tpet.llm.model import ChatModel
from tpet.llm.replies import Reply
from tpet.search.behaviour import FactScale
from tpet.search.plan import proposer_name


@dataclass(frozen=True)
class Request:
    """A prompt, and the material that it was rendered from.

    The kinds that want a policy are mutation, crossover, reflection and repair. Those that want
    prose are description_reflection, description_crossover and description_mutation.
    """

    kind: str
    prompt: str
    seed: str
    """The same whenever the same run makes this request."""
    parents: tuple[Candidate, ...] = ()
    """The better one first."""
    descriptions: tuple[str, ...] = ()
    """The task descriptions that it is about, or was written under."""
    scales: Mapping[str, FactScale] = field(default_factory=dict)
    """How large each fact that a phase has runs on this traffic."""
    model: str = ""
    """The one of the run's models that it goes to."""


class Proposer(Protocol):
    """Whatever writes a search's candidates, in place of a language model."""

    @property
    def name(self) -> str:
        """What tables and the archive call it."""

    def propose(self, request: Request) -> Reply | str:
        """Answer a request. It is called from several threads at once."""


@dataclass(frozen=True)
class ModelProposer:
    models: Mapping[str, ChatModel]

    @property
    def name(self) -> str:
        return proposer_name(list(self.models))

    def propose(self, request: Request) -> Reply:
        return self.models[request.model].complete(request.prompt)
