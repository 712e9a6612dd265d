"""A model's reply, and how to find the code, prose or JSON in whatever it wrote."""

import json
import re
import textwrap
from dataclasses import dataclass
from typing import Literal

from tpet.errors import PolicyError
from tpet.llm.code_blocks import DEFINES_SCORE, bare_code, fenced_blocks
from tpet.llm.edits import edited, split_edits

_TAG = r"(?:think|thinking|thought|reasoning)"
# Mistral's tag counts only in capitals, since `[think]` could be a subscript.
_REASONING = re.compile(
    rf"<({_TAG})>.*?(?:</\1>|\Z)|(?-i:\[THINK\]).*?(?:\[/THINK\]|\Z)", re.I | re.S
)
# Some chat templates put the opening tag in the prompt, so the reply holds only the closing one.
_UNOPENED_REASONING = re.compile(rf"\A.*(?:</{_TAG}>|\[/THINK\])", re.I | re.S)
_ANSWER_TAG = re.compile(r"</?answer>", re.I)
_OBJECT_START = re.compile(r'\{\s*["}]')
# A decoding error costs time in proportion to the text that the decoder was given.
_LONGEST_JSON = 32_000
_AROUND_CODE = re.compile(r"```\w*|~~~\w*|<{5,9} ?SEARCH|> ?REPLACE|\bdef score\b[^`]*")
_LONGEST_IDEA = 320

_WANTED = "Reply with one ```python block that defines `def score(phase, junction)`."


Finish = Literal["stop", "length", "filtered", "too_long"]


@dataclass(frozen=True)
class Reply:
    """A model's answer. `length` means that it was cut off, `too_long` that the prompt was."""

    text: str
    finish: Finish = "stop"
    prompt_tokens: int = 0
    completion_tokens: int = 0
    is_estimated: bool = False  # the server left out a count, so TPET judged it from the text


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON can carry but no UTF-8 file or database can."""
    return text.encode("utf-8", "replace").decode("utf-8")


def extract_code(reply: Reply, base: str = "") -> str:
    """Return the policy, or `base` as edited, or raise a PolicyError that a model can act on."""
    if reply.finish == "filtered":
        raise PolicyError(f"The reply was blocked by the provider's content filter. {_WANTED}")
    if reply.finish == "too_long":
        raise PolicyError("The prompt was too long for the model, so there was no reply.")
    edits, text = split_edits(extract_prose(reply))
    policies = [block for block in fenced_blocks(text) if DEFINES_SCORE.search(block.code)]
    if closed := [block for block in policies if block.closed]:
        return closed[-1].code
    # Code that was cut off often still parses, so only a closing fence shows that it is whole.
    if reply.finish == "length":
        raise PolicyError(f"The reply was cut off before the code ended. Be brief. {_WANTED}")
    if edits:
        return edited(base, edits)
    if not text:
        problem = "held only reasoning" if reply.text.strip() else "was empty"
        raise PolicyError(f"The reply {problem}. {_WANTED}")
    code = bare_code(policies[-1].code if policies else text)
    if code is None:
        raise PolicyError(f"The reply held no code that defines `score`. {_WANTED}")
    return code


def extract_idea(reply: Reply) -> str:
    """Return, on one line, what a reply says before its code, or after it, or in its docstring."""
    parts = _AROUND_CODE.split(text := extract_prose(reply))
    said = parts[0].strip() or parts[-1].strip() or "".join(text.split('"""')[1:2])
    return textwrap.shorten(said[: 4 * _LONGEST_IDEA], _LONGEST_IDEA, placeholder=" ...")


def extract_prose(reply: Reply) -> str:
    """Return the text without its reasoning, or "" if nothing usable is left."""
    if reply.finish in ("filtered", "too_long"):
        return ""
    text = re.sub(r"\r\n?", "\n", reply.text).removeprefix("\ufeff")
    text = _UNOPENED_REASONING.sub("", _REASONING.sub("", text))
    return _ANSWER_TAG.sub("", text).strip()


def extract_json(reply: Reply) -> dict[str, object] | None:
    """Return the last JSON object in the reply that is not part of another."""
    text = extract_prose(reply)
    decoder = json.JSONDecoder(strict=False)  # models put real line breaks inside strings
    found: dict[str, object] | None = None
    position = 0
    while opening := _OBJECT_START.search(text, position):
        start = opening.start()
        try:
            value, length = decoder.raw_decode(text[start : start + _LONGEST_JSON])
            position = start + length
            # An escape such as \ud800 decodes to a string that could not be stored.
            found = json.loads(encodable(json.dumps(value, ensure_ascii=False)))
        except json.JSONDecodeError as error:
            position = start + max(error.pos, 1)
        except (ValueError, RecursionError):  # thousands of digits, or of brackets
            break
    return found
