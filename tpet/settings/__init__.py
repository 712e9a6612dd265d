"""How a setting is declared. Options, TOML keys, keyword types and the reference follow from it.

Each package declares its own in a `settings` module. Those load no heavy library, so that
`--help` is quick. A command's settings are a class that holds groups, whose keys it takes flat.
"""

import copy
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, dataclass_transform, get_args, get_origin

from annotated_types import Ge, Gt, Interval

Group = TypeVar("Group")

Count = Annotated[int, Interval(ge=1, le=1_000_000)]
Natural = Annotated[int, Ge(0)]
Positive = Annotated[float, Gt(0)]


class ScenarioArgument(Any):  # type: ignore[misc]
    """The type of a setting that takes a scenario's name or path, or a loaded scenario."""

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> dict[str, str]:
        return {"type": "any"}  # it is checked when it is loaded


class PolicyArgument(ScenarioArgument):
    """The same for a policy."""


@dataclass(frozen=True)
class Expected:
    """Annotates a type with what to say of a wrong value, in place of a fault deep inside it."""

    shape: str

    def __get_pydantic_core_schema__(self, kind: Any, schema_of: Callable[[Any], Any]) -> Any:
        return {
            "type": "custom-error",
            "schema": schema_of(kind),
            "custom_error_type": "expected",
            "custom_error_message": f"Input should be {self.shape}",
        }


@dataclass(frozen=True, kw_only=True)
class Setting:
    help: str
    unset: str = ""  # what applies while it is None
    flags: tuple[str, ...] | None = None  # if not its own name; () leaves it off the command line
    metavar: str | None = None
    choices: Collection[str] = ()  # of its value, its items or its keys
    noun: str = ""  # what a choice is called, if not by the setting's name
    per_model: bool = False  # given twice, both are passed on: the last must not silently win
    # These come from the place of the declaration.
    name: str = ""
    topic: str = ""
    kind: Any = None
    default: Any = None

    @property
    def shape(self) -> tuple[type | None, Any]:
        """Return tuple, dict or None, and the plain type of one value in it."""
        kind = _plain(self.kind)
        if (container := get_origin(kind)) in (tuple, dict):
            return container, _plain(get_args(kind)[0 if container is tuple else 1])
        return None, kind

    @property
    def spellings(self) -> tuple[str, ...]:
        """Return its flags. One that is on, or open, by default can be turned off."""
        if self.flags is not None:
            return self.flags
        flag = self.name.replace("_", "-")
        has_negative = self.shape[1] is bool and self.default is not False
        return (f"--{flag}/--no-{flag}" if has_negative else f"--{flag}",)

    @property
    def default_text(self) -> str:
        if isinstance(self.default, bool):
            return "on" if self.default else "off"
        if isinstance(self.default, Mapping):
            return ",".join(f"{key}={value:g}" for key, value in self.default.items())
        return self.unset if self.default in (None, ()) else str(self.default).removesuffix(".0")


def _plain(kind: Any) -> Any:
    if get_origin(kind) in (Annotated, Union, UnionType):
        return _plain(next(each for each in get_args(kind) if each is not NoneType))
    return kind


def setting(default: Any, help: str, **details: Any) -> Any:
    """Declare a setting. The details are those of `Setting`."""
    declaration = Setting(help=help, **details)
    return field(default_factory=lambda: copy.copy(default), metadata={"setting": declaration})


def group(defaults: Group, *, only: Collection[str] = (), without: Collection[str] = ()) -> Group:
    """Hold a group of settings, with these defaults, and offer all or some of them."""
    return field(default=defaults, metadata={"only": only, "without": without})


@dataclass_transform(frozen_default=True, kw_only_default=True)
def settings_group(topic: str) -> Callable[[type[Group]], type[Group]]:
    """Make a class of settings. `--help` lists them under the topic."""

    def declare(kind: Any) -> Any:
        kind.topic = topic
        return dataclass(frozen=True, kw_only=True)(kind)

    return declare


@settings_group("Options")
class CommandSettings:
    given: Mapping[str, Any] = field(default_factory=dict)  # those that the user set, by name


@settings_group("Options")
class FileSettings(CommandSettings):
    config: Path | None = setting(None, "A TOML file of these settings.", metavar="FILE")


def declared_in(values: Any) -> dict[str, Setting]:
    """Return the settings that a group offers by name, each with its value there as the default."""
    found = {}
    for each in fields(values):
        value, about = getattr(values, each.name), each.metadata
        if "setting" in about:
            place = {"name": each.name, "topic": values.topic, "kind": each.type}
            found[each.name] = replace(about["setting"], default=value, **place)
        elif "only" in about:
            inner = declared_in(value)
            found |= {n: inner[n] for n in about["only"] or inner if n not in about["without"]}
    return found


def declared(kind: type) -> dict[str, Setting]:
    return declared_in(kind())


def changed(values: Any) -> dict[str, Any]:
    """Return the values of a group that are not its defaults."""
    usual = declared(type(values))
    return {n: s.default for n, s in declared_in(values).items() if s.default != usual[n].default}


def with_values(values: Group, changes: Mapping[str, Any]) -> Group:
    """Return a group with some of its settings changed, however deep they lie in it."""
    holder: Any = values
    own = {}
    for each in fields(holder):
        if "only" in each.metadata:
            offered = each.metadata["only"] or changes.keys() - set(each.metadata["without"])
            inner = {name: changes[name] for name in offered if name in changes}
            own[each.name] = with_values(getattr(holder, each.name), inner)
        elif each.name in changes:
            own[each.name] = changes[each.name]
    result: Group = replace(holder, **own)
    return result
