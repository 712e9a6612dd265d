"""A reply that edits a policy, as blocks of lines to find and to put in their place."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tpet.errors import PolicyError

_OPENING = re.compile(r"\s*<{5,} *SEARCH\s*")
_DIVIDER = re.compile(r"\s*={5,}\s*")
_CLOSING = re.compile(r"\s*>{5,} *REPLACE\s*")


class Edit(NamedTuple):
    old: list[str]
    new: list[str]


def split_edits(text: str) -> tuple[list[Edit], str]:
    """Return a reply's edits, and the rest of its text."""
    edits, rest, lines = [], [], iter(text.split("\n"))
    for line in lines:
        if _OPENING.fullmatch(line):
            edits.append(Edit(_until(_DIVIDER, lines), _until(_CLOSING, lines)))
        else:
            rest.append(line)
    return edits, "\n".join(rest)


def _until(marker: re.Pattern[str], lines: Iterator[str]) -> list[str]:
    found: list[str] = []
    for line in lines:
        if marker.fullmatch(line):
            return found
        found.append(line)
    raise PolicyError("An edit is not finished: it needs its ======= and >>>>>>> REPLACE lines.")


def edited(source: str, edits: list[Edit]) -> str:
    lines = source.rstrip().split("\n")
    for old, new in edits:
        wanted = [line for line in old if line.strip()]
        if not wanted:
            raise PolicyError("An edit has nothing to search for. Quote a line beside the place.")
        first, end = _find(lines, wanted)
        # Models often quote an indented block from the margin, or a list's item further in.
        quoted, real = (
            each[: len(each) - len(each.lstrip())] for each in (wanted[0], lines[first])
        )
        lines[first:end] = [real + line.removeprefix(quoted) if line.strip() and quoted != real
                            else line for line in new]  # fmt: skip
    return "\n".join(lines) + "\n"


def _find(lines: list[str], wanted: list[str]) -> tuple[int, int]:
    """Blank lines do not count, and indentation only tells two places apart."""
    places = [number for number, line in enumerate(lines) if line.strip()]
    for trim in str.rstrip, str.strip:
        have, want = [trim(lines[number]) for number in places], list(map(trim, wanted))
        if found := [at for at in range(len(have)) if have[at : at + len(want)] == want]:
            break
    if len(found) != 1:
        problem = (
            f"is in {len(found)} places: quote more lines" if found else "is not in the policy"
        )
        raise PolicyError(f"The SEARCH text that begins {wanted[0].strip()[:80]!r} {problem}.")
    return places[found[0]], places[found[0] + len(wanted) - 1] + 1
