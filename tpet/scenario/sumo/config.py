"""The options of a .sumocfg, less those that write files or would spoil a score."""

import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tpet.errors import InputError, nearest
from tpet.scenario.sumo.documents import NOWHERE, read_xml, seconds, xml_bytes
from tpet.scenario.sumo.tools import run_tool

DEFAULT_SEED = 23423  # SUMO's
TRUE = ("true", "1", "yes", "on", "x", "t")
VARIABLE = re.compile(r"\$\{(.+?)\}")
IGNORED_SECTIONS = (
    "configuration",
    "output",
    "report",
    "gui_only",
    "traci_server",
    "tripinfo_device",
)
OVERRULED = {
    "max-depart-delay": "vehicles that cannot get in must still count",
    "max-num-teleports": "an episode always runs to its end",
    "random": "an episode must be repeatable",
}
QUIET = {
    "no-step-log": "true",
    "device.ssm.file": NOWHERE,
    # A schema that is not installed would be looked for on the web.
    "xml-validation": "never",
    "xml-validation.net": "never",
    "xml-validation.routes": "never",
}


class Option(NamedTuple):
    name: str
    section: str
    is_file: bool
    default: str


class SumoConfig(NamedTuple):
    options: dict[str, str]
    inputs: dict[str, list[Path]]  # the files that each option names
    notes: list[str]


@cache
def known_options() -> dict[str, Option]:
    """Return SUMO's options, under each of their names."""
    template, _ = run_tool("sumo", "--save-template", "stdout")
    return {
        name: Option(each.tag, section.tag, each.get("type") == "FILE", each.get("value", ""))
        for section in ElementTree.fromstring(template)
        for each in section
        for name in (each.tag, *each.get("synonymes", "").split())
    }


def is_on(options: Mapping[str, str], name: str) -> bool:
    return options.get(name, "").lower() in TRUE


def read_config(path: Path) -> SumoConfig:
    config = SumoConfig({}, {}, [])
    for option, written in _settings(path).items():
        writes = option.name.endswith((".output", ".file"))
        if writes or option.section in IGNORED_SECTIONS:
            continue
        value = _with_variables(written, f"{path}: {option.name}")
        if option.name in OVERRULED:
            if value != option.default:
                config.notes.append(f"{option.name} is ignored: {OVERRULED[option.name]}.")
        elif option.name == "phemlight-path":  # a folder of SUMO's own data, not of the scenario
            config.options[option.name] = str(_file_named(value, path.parent).resolve())
        elif option.is_file:
            config.inputs[option.name] = [_file_named(n, path.parent) for n in value.split(",")]
        else:
            config.options[option.name] = value
    if "net-file" not in config.inputs:
        raise InputError(f"{path}: it names no net-file.")
    if is_on(config.options, "mesosim"):
        raise InputError(f"{path}: mesosim: signal control needs vehicles on lanes. Turn it off.")
    return config


def _with_variables(value: str, place: str) -> str:
    for name in VARIABLE.findall(value):
        if name not in os.environ:
            raise InputError(f"{place}: the environment variable {name} is not set.")
    return VARIABLE.sub(lambda found: os.environ[found[1]], value)


def _file_named(name: str, folder: Path) -> Path:
    """SUMO writes a space in a name as %20."""
    name = unquote(name.strip().replace("\\", "/"), errors="surrogateescape")
    return folder / os.path.expanduser(name)


def _settings(path: Path) -> dict[Option, str]:
    root, known, settings = read_xml(path), known_options(), {}
    if root.tag in ("net", "routes", "additional"):
        raise InputError(
            f"{path}: a SUMO <{root.tag}> file is only part of a scenario. Give the .sumocfg that "
            "names the network and its routes, or make one with `tpet datasets import`."
        )
    for section in root.findall("gui_only"):  # sumo-gui has options that the others lack
        root.remove(section)
    for element in root.iter():
        if value := element.get("value") or element.get("v") or (element.text or "").strip():
            if element.tag not in known:
                hint = nearest(element.tag, known).partition("Choose from")[0]
                raise InputError(f"{path}: SUMO has no option {element.tag!r}. {hint}".rstrip())
            if known[element.tag] in settings:
                raise InputError(f"{path}: {known[element.tag].name} is set twice.")
            settings[known[element.tag]] = value
    return settings


def fit_step_length(config: SumoConfig) -> None:
    """Shorten a step that does not divide a second, which is when the lights change."""
    given = round(1000 * seconds(config.options.get("step-length", "1")))
    if given > 0 and 1000 % given:
        fitting = max(step for step in range(1, min(given, 1000) + 1) if 1000 % step == 0)
        config.options["step-length"] = f"{fitting / 1000:g}"
        config.notes.append(
            f"The step length of {given / 1000:g} s does not divide a second, so "
            f"{fitting / 1000:g} s is used."
        )


def config_bytes(options: Mapping[str, str]) -> bytes:
    root = Element("configuration")
    root.extend(Element(name, value=value) for name, value in sorted(options.items()))
    ElementTree.indent(root)
    return xml_bytes(root)
