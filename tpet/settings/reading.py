"""Check settings, given as keywords or in a TOML file."""

import logging
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, create_model

from tpet.errors import InputError, nearest
from tpet.files import read_toml, validate
from tpet.settings import (
    CommandSettings,
    PolicyArgument,
    ScenarioArgument,
    Setting,
    declared,
    with_values,
)

Chosen = TypeVar("Chosen", bound=CommandSettings)
Item = TypeVar("Item")


def listed(given: Item | Iterable[Item] | None) -> list[Item]:
    """Take one thing, several or none."""
    if isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping):
        return list(given)
    return [] if given is None else [given]  # type: ignore[list-item]


def read_settings(
    kind: type[Chosen], keywords: Mapping[str, Any], passed_over: Collection[str] = ()
) -> Chosen:
    """Keywords win over the file that `config` names. It may also hold the keys `passed_over`."""
    given = _checked(kind, keywords, "settings", Path())
    if path := given.get("config"):
        keys = read_toml(path)
        if "config" in keys:
            raise InputError(f"{path}: one settings file cannot name another.")
        if others := sorted(keys.keys() & set(passed_over) - declared(kind).keys()):
            logging.getLogger(__name__).info("%s: not used here: %s.", path, ", ".join(others))
        own = {name: value for name, value in keys.items() if name not in others}
        given = _checked(kind, own, path, path.parent) | given
    return replace(with_values(kind(), given), given=given)


@cache
def _model(kind: type) -> type[BaseModel]:
    members: Any = {name: (each.kind, each.default) for name, each in declared(kind).items()}
    config = ConfigDict(extra="forbid", allow_inf_nan=False)
    return create_model(kind.__name__, __config__=config, **members)


def _checked(kind: type, values: Mapping[str, Any], origin: object, base: Path) -> dict[str, Any]:
    known = declared(kind)
    plain = {n: _normalised(known[n], v, base) if n in known else v for n, v in values.items()}
    checked = vars(validate(_model(kind), plain, origin))
    for name in values:
        value: Any = checked[name]
        choices, noun = known[name].choices, known[name].noun or name
        for each in value if known[name].shape[0] else filter(None, [value]):
            if choices and each not in choices:
                hint = nearest(each, choices)
                raise InputError(f"{origin}: {name}: unknown {noun} {each!r}. {hint}")
    return {name: checked[name] for name in values}


def _normalised(declaration: Setting, value: Any, base: Path) -> Any:
    """Let one value stand for a list, and read paths from the folder `base`. Names stay names."""
    container, item = declaration.shape

    def one(each: Any) -> Any:
        if item is Path and isinstance(each, str | os.PathLike):
            return base / os.path.expanduser(each)
        if item in (ScenarioArgument, PolicyArgument) and isinstance(each, str) and each:
            beside = str(base / os.path.expanduser(each))
            return beside if each.startswith("~") or os.path.exists(beside) else each
        return each

    return tuple(map(one, listed(value))) if container is tuple else one(value)
