"""Show how a policy came to its scores: what it read of the lanes, and its own variables."""

import sys
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any

MOST_ITEMS = 200


def plain(value: Any) -> Any:
    """Return numbers, text and sequences of them as JSON would hold them. Refuse all else."""
    if isinstance(value, bool | float | str) or (isinstance(value, int) and abs(value) < 1e18):
        return value
    if type(value) not in (tuple, list) or len(value) > MOST_ITEMS:
        raise TypeError
    return list(map(plain, value))


def workings_of(score: Callable[..., Any], phase: Any, junction: Any) -> dict[str, Any]:
    """Return the last values of the variables of `score`, and of its helpers that take the same
    two arguments.
    """
    found: dict[str, Any] = {}
    watched: set[FrameType] = set()

    def watch(frame: FrameType, event: str, _: object) -> None:
        if event == "call" and frame.f_code.co_argcount == 2:
            first, second = map(frame.f_locals.get, frame.f_code.co_varnames[:2])
            if first is phase and second is junction:
                watched.add(frame)
        elif event == "return" and frame in watched:
            for name, value in frame.f_locals.items():
                with suppress(TypeError, RecursionError):
                    found[name] = plain(value)

    earlier = sys.getprofile()
    sys.setprofile(watch)
    try:
        score(phase, junction)
    finally:
        sys.setprofile(earlier)
    found.pop("_", None)
    return found


def as_read(row: Any) -> Any:
    """Return a lane or a vehicle as a dict of what the policy reads of it."""
    if hasattr(row, "_fields"):
        return dict(zip(row._fields, map(as_read, row)))
    return list(map(as_read, row)) if isinstance(row, tuple) else row
