"""The errors that TPET raises on purpose."""

import difflib
import importlib.util
import json
from collections.abc import Iterable


class TpetError(Exception):
    """Something went wrong, and the message says what. The command line prints only that."""

    exit_status = 1


class InputError(TpetError):
    """A file, name or setting from the user cannot be used."""

    exit_status = 2


class PolicyError(InputError):
    """A policy's source was refused, or it failed while it ran."""


class ProviderError(TpetError):
    """The model cannot be reached or will not answer. The run can be resumed."""


class SimulatorCrashError(TpetError):
    """The process that ran an episode died. A pool tries the job again."""


class LimitReachedError(TpetError):
    """A limit that the user set on requests, tokens or time was reached."""


def nearest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the closest known name, or lists them all."""
    names = sorted(known)
    close = difflib.get_close_matches(name, names, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(names)}."


def require_extra(module: str, extra: str) -> None:
    """Refuse, with the command that installs it, if an optional package is missing."""
    if importlib.util.find_spec(module) is None:
        raise InputError(f"This needs the {extra!r} extra. {_how_to_install(extra)}")


def _how_to_install(extra: str) -> str:
    """TPET is not on PyPI, so the command names the place that pip took it from."""
    from importlib.metadata import distributions

    for installed in distributions(name="tpet"):
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        if "vcs_info" in origin or "archive_info" in origin:
            address = f"git+{origin['url']}" if "vcs_info" in origin else origin["url"]
            # The pip that comes with Python 3.11 refuses a git address that names no host.
            address = address.replace("git+file:///", "git+file://localhost/")
            return f'Run: pip install "tpet[{extra}] @ {address}"'
    return f'In TPET\'s source folder, run: pip install ".[{extra}]"'
