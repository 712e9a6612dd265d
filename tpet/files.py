"""Read a JSON or TOML file into a checked shape, or say where it is wrong."""

import gc
import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from tpet.errors import InputError, nearest

MAX_FILE_BYTES = 1 << 30
HALF_A_VALUE = re.compile(r"[\w.+-]{0,5}")
# What a parser may stop at, whose own message would not name it.
STRAY_TEXT = {
    r"```": "a code fence. Delete it",
    r"//|/\*": "a comment that the format does not allow",
    r"\u00a0": "a non-breaking space. Type a plain one",
    r"[\u2018\u2019\u201c\u201d]": "a curly quote. Type a straight one",
}
TOML_PLACE = re.compile(r"at line (\d+), column (\d+)")
Shape = TypeVar("Shape")
UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")  # in a model, and in a dataclass


@contextmanager
def without_collecting() -> Iterator[None]:
    """Pause the cycle collector, which would walk a large file's objects over and over."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: the file is larger than the limit of 1 GiB.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except ValueError:
        raise InputError(f"{str(path)!r} cannot be a file's name.") from None


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None


def first_of_each_key(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of two keys with one name, CityFlow takes the first."""
    return dict(reversed(pairs))


def parse_json(content: bytes, origin: object) -> Any:
    try:
        return json.loads(content, object_pairs_hook=first_of_each_key)
    except json.JSONDecodeError as error:
        if error.doc.lstrip().startswith("<"):
            raise InputError(f"{origin}: XML or a web page, where JSON is needed.") from None
        before, after = error.doc[: error.pos], error.doc[error.pos :]
        rest = after.strip()
        # Half a string, number or keyword is all that is left.
        cut_off = error.msg.startswith("Unterminated") or HALF_A_VALUE.fullmatch(rest)
        cause = "the file is empty or cut off" if cut_off else _stray(after) or error.msg
        if before.rstrip().endswith(",") and rest.startswith(("]", "}")):
            cause = "a comma after the last item"
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{origin}: not valid JSON at {place}: {cause}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{origin}: not readable as JSON: {error}.") from None


def parse_toml(text: str, origin: object) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        cause = str(error)
    if place := TOML_PLACE.search(cause):
        line = text.split("\n")[int(place[1]) - 1]
        if stray := _stray(line[int(place[2]) - 1 :]):
            cause = f"{place[0]} there is {stray}"
    raise InputError(f"{origin}: not valid TOML: {cause}.")


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path), path)


def _stray(text: str) -> str | None:
    return next((cause for start, cause in STRAY_TEXT.items() if re.match(start, text)), None)


def validate(shape: type[Shape], data: object, origin: object) -> Shape:
    try:
        return TypeAdapter(shape).validate_python(data)
    except ValidationError as error:
        problems = error.errors(include_url=False)
        first = next((p for p in problems if p["type"] in UNKNOWN_KEY), problems[0])
    place = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in first["loc"]).lstrip(".")
    if first["type"] in UNKNOWN_KEY:
        known = getattr(shape, "model_fields", ()) if len(first["loc"]) == 1 else ()
        hint = nearest(place, known) if known else ""
        raise InputError(f"{origin}: unknown key {place!r}. {hint}".rstrip())
    cause = first["msg"].removeprefix("Value error, ").rstrip(".")
    if not isinstance(first["input"], dict | list):
        cause += f", but it is {repr(first['input'])[:60]}"
    raise InputError(f"{origin}: {place}: {cause}." if place else f"{origin}: {cause}.")
