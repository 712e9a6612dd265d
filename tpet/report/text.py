"""Text from a model or a scenario stays text, in a terminal and in a spreadsheet."""

import csv
import dataclasses
import io
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

# What a spreadsheet may read as the start of a formula. Some skip leading white space first.
FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey and not show."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    def cell(value: object) -> object:
        if isinstance(value, str):
            return f"'{value}" if FORMULA.match(value) else value
        return plain(value)

    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(cell, header))
    writer.writerows(map(cell, row) for row in rows)
    return text.getvalue()


def roughly(seconds: float) -> str:
    if seconds >= 5400:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 60:.0f} min" if seconds >= 90 else f"{seconds:.0f} s"


def plain(value: Any) -> Any:
    """Return records as what JSON can hold. A policy may give infinity as a score."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, int | str):
        return value
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return str(value) if isinstance(value, Path) else value
