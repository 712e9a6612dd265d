"""Read a flow file a few entries at a time. Parsed whole, it would take ten times its size."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NoReturn

from tpet.errors import InputError
from tpet.files import first_of_each_key, parse_json, validate
from tpet.scenario.cityflow.schema import FlowEntry

BATCH = 5000
OPENING, CLOSING, COMMA = (
    re.compile(rf"[ \t\n\r]*{mark}[ \t\n\r]*{end}").match
    for mark, end in ((r"\[", ""), (r"\]", r"\Z"), (",", ""))
)


class FlowFile:
    def __init__(self, content: bytes, origin: str) -> None:
        self._content, self._origin = content, origin
        self._place = 0

    def __iter__(self) -> Iterator[FlowEntry]:
        numbered = enumerate(self._items())
        while batch := dict(islice(numbered, BATCH)):  # by number, for an error to name
            yield from validate(dict[int, FlowEntry], batch, self._origin).values()

    def progress(self) -> str:
        share = self._place / max(1, len(self._content))
        return f"Reading {self._origin}: {share:.0%}." if self._place else ""

    def _items(self) -> Iterator[Any]:
        decode = json.JSONDecoder(object_pairs_hook=first_of_each_key).raw_decode
        try:
            text = self._content.decode(json.detect_encoding(self._content), "surrogatepass")
            before = OPENING(text)
            if before and CLOSING(text, before.end()):
                return
            while before:
                item, self._place = decode(text, before.end())
                yield item
                before = COMMA(text, self._place)
            if self._place and CLOSING(text, self._place):
                return
        except (ValueError, RecursionError):
            pass
        self._refuse()

    def _refuse(self) -> NoReturn:
        """It is not a list in JSON. Parsing it whole says where, or shows what it is instead."""
        data = parse_json(self._content, self._origin)
        if isinstance(data, dict) and "roads" in data:
            raise InputError(f"{self._origin}: a roadnet, not a flow file. Are the files swapped?")
        validate(list, data, self._origin)
        raise InputError(f"{self._origin}: not readable as JSON: it is nested too deeply.")
