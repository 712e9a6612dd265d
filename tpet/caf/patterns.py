"""The defect library: one TOML file for each pattern."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from tpet.caf.rules import Rule
from tpet.control.vocabulary import PHASE_FACTS
from tpet.errors import InputError, nearest
from tpet.files import parse_toml, read_text, validate
from tpet.folders import files_in, users_files
from tpet.resources import DEFECT_LIBRARY


class PatternFile(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    title: str
    when: str
    instead: str = "other.servable"  # of the phases that match, the highest is the one to try
    advice: str
    favour: tuple[str, ...] = ()
    avoid: tuple[str, ...] = ()


class Pattern(NamedTuple):
    name: str
    file: PatternFile
    when: Rule
    instead: Rule
    is_found: bool = False  # in one policy's replays, and not in the library

    @property
    def reads(self) -> set[tuple[str, str]]:
        return self.when.reads | self.instead.reads


@cache
def parse_pattern(name: str, text: str) -> Pattern:
    origin = f"{name}.toml"
    file = validate(PatternFile, parse_toml(text, origin), origin)
    try:
        for fact in (*file.favour, *file.avoid):
            if fact not in PHASE_FACTS:
                raise InputError(f"unknown fact {fact!r}. {nearest(fact, PHASE_FACTS)}")
        return Pattern(name, file, Rule(file.when), Rule(file.instead))
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def parse_patterns(texts: Mapping[str, str]) -> list[Pattern]:
    return [parse_pattern(name, text) for name, text in texts.items()]


def read_patterns(overlay: Path | None = None) -> dict[str, str]:
    """Return the checked text of each pattern by name, with a user's folder laid over ours."""
    paths = files_in(DEFECT_LIBRARY, ".toml") | users_files(overlay, ".toml")
    texts = {name: read_text(path) for name, path in paths.items()}
    parse_patterns(texts)
    return texts
