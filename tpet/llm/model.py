"""A hosted or local model, behind a chat-completions API."""

import logging
import math
from dataclasses import replace

from tpet.llm.cut_prompts import CutPromptCheck, fewest_tokens
from tpet.llm.deadlines import Deadlines
from tpet.llm.endpoints import resolve_endpoint
from tpet.llm.outcomes import read_outcome
from tpet.llm.replies import Reply, encodable
from tpet.llm.retry import RetryPolicy
from tpet.llm.sdks import open_sender
from tpet.llm.settings import ModelSettings

BYTES_PER_TOKEN = 3  # meant to err toward too many tokens, so that a limit comes early


def _likely_tokens(text: str) -> int:
    return max(fewest_tokens(text), math.ceil(len(text.encode()) / BYTES_PER_TOKEN))


class ChatModel:
    """Making one checks the settings and the key, and sends no request.

    Pass `from_run` when `base_url` and `api_key_env` were read from a run folder. Anyone may
    have written that, so it cannot decide where a key goes.
    """

    def __init__(
        self, settings: ModelSettings, retries: RetryPolicy | None = None, *, from_run: bool = False
    ) -> None:
        self.name = str(settings.model)
        self._endpoint = resolve_endpoint(settings, from_run=from_run)
        self._deadlines = Deadlines()
        self._send = open_sender(self._endpoint, settings, self._deadlines)
        self._cut_prompts = CutPromptCheck(self._endpoint)
        self._retries = retries or RetryPolicy()
        self._has_estimated = False

    def complete(self, prompt: str) -> Reply:
        """Wait for the reply, retrying as needed. Safe to call from several threads."""
        prompt = encodable(prompt)
        reply = self._retries.call(lambda: read_outcome(self._send(prompt), self._endpoint))
        self._cut_prompts.check(prompt, reply.prompt_tokens)
        return self._counted(prompt, reply)

    def _counted(self, prompt: str, reply: Reply) -> Reply:
        """Estimate a count that the server left out, or no limit would ever be reached."""
        read = reply.prompt_tokens or _likely_tokens(prompt)
        written = reply.completion_tokens or _likely_tokens(reply.text)
        was_refused = reply.finish in ("filtered", "too_long") and not reply.text
        if was_refused or (read, written) == (reply.prompt_tokens, reply.completion_tokens):
            return reply
        if not self._has_estimated:
            self._has_estimated = True
            logging.getLogger(__name__).warning(
                "%s leaves out token counts, so tokens, costs and their limits rest on estimates "
                "from the text. Those miss any thinking that it does not send.",
                self._endpoint,
            )
        return replace(reply, prompt_tokens=read, completion_tokens=written, is_estimated=True)

    def close(self) -> None:
        """Stop retrying. Requests in flight are already paid for, so they are left to finish."""
        self._retries.close()

    def hang_up(self) -> None:
        """Close, and also give up the requests in flight."""
        self.close()
        self._deadlines.expire_all()
