"""Text from a model or a scenario stays text, in a terminal and in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

# What a spreadsheet may read as the start of a formula. Some skip leading white space first.
FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey and not show."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    def cell(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value

    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(cell, header))
    writer.writerows(map(cell, row) for row in rows)
    return text.getvalue()


def roughly(seconds: float) -> str:
    if seconds >= 5400:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 60:.0f} min" if seconds >= 90 else f"{seconds:.0f} s"
