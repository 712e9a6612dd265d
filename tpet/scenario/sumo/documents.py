"""Read SUMO's XML files so that they stand alone and write nothing."""

import gzip
import io
import math
import zlib
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tpet.errors import InputError, require_extra
from tpet.files import MAX_FILE_BYTES, read_bytes
from tpet.scenario.geometry import Line

NOWHERE = "NUL"  # SUMO's name, on every system, for output that is thrown away
GZIP_MARK = b"\x1f\x8b"
CLOCK_UNITS = (1, 60, 3600, 86_400)
OUTPUT_PARAMETERS = ("file", "device.ssm.file", "device.toc.file")
# On these `file` names more of their definition. On all others it names an output.
FILE_READERS = ("calibrator", "rerouter", "variableSpeedSign")


def is_route_file(name: str) -> bool:
    """SUMO reads these bit by bit as it runs, and all others at the start."""
    return name.startswith("route-files.")


def seconds(text: str) -> float:
    """Read a time in seconds, or as h:m:s or d:h:m:s."""
    parts = text.split(":")
    try:
        value = sum(float(part) * unit for part, unit in zip(reversed(parts), CLOCK_UNITS))
    except ValueError:
        value = math.nan
    if len(parts) not in (1, 3, 4) or not math.isfinite(value):
        raise InputError(f"{text!r} is not a time in seconds or h:m:s.")
    return value


def shape_of(lane: Element) -> Line:
    points = (point.split(",") for point in lane.attrib["shape"].split())
    return [(float(x), float(y)) for x, y, *_ in points]


def read_unzipped(path: Path) -> bytes:
    content = read_bytes(path)
    if not content.startswith(GZIP_MARK):
        return content
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: not a valid gzip file: {error}.") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path}: unpacked, the file is larger than the limit of 1 GiB.")
    return content


def read_xml(path: Path) -> Element:
    require_extra("lxml", "sumo")
    from lxml import etree  # which knows encodings that the standard library does not, such as GBK

    try:
        root = ElementTree.fromstring(etree.tostring(etree.fromstring(read_unzipped(path))))
    except (etree.XMLSyntaxError, ElementTree.ParseError) as error:
        raise InputError(f"{path}: not valid XML: {' '.join(error.msg.split())}.") from None
    if namespace := root.tag[: root.tag.find("}") + 1]:  # SUMO takes no notice of it
        for element in root.iter():
            element.tag = element.tag.removeprefix(namespace)
    return root


def xml_bytes(root: Element) -> bytes:
    return ElementTree.tostring(root, encoding="unicode").encode()


def read_document(path: Path, within: tuple[Path, ...] = ()) -> Element:
    """Read a file with whatever it includes in place, and its outputs turned off."""
    root = read_xml(path)
    if path.resolve() in within:
        raise InputError(f"{path}: the file includes itself.")
    within = (*within, path.resolve())
    for element in list(root.iter()):
        if element.tag in FILE_READERS and "file" in element.attrib:
            element.append(Element("include", href=element.attrib.pop("file")))
        if element.find("include") is not None:
            element[:] = list(_with_includes(element, path.parent, within))
        if listed := element.attrib.pop("edgesFile", None):
            names = read_bytes(path.parent / listed).decode(errors="replace").split()
            element.set("edges", " ".join(name.removeprefix("edge:") for name in names))
        _turn_off_outputs(element)
    return root


def _with_includes(parent: Element, folder: Path, within: tuple[Path, ...]) -> Iterator[Element]:
    for child in parent:
        if child.tag != "include":
            yield child
            continue
        included = read_document(folder / child.get("href", ""), within)
        # A root with attributes of this kind is a definition, not a wrapper around some.
        yield from [included] if included.attrib.keys() & {"id", "begin"} else included


def _turn_off_outputs(element: Element) -> None:
    for name in {"file", "output", "dest"}.intersection(element.keys()):
        element.set(name, NOWHERE)
    if element.tag == "param" and element.get("key") in OUTPUT_PARAMETERS:
        element.set("value", NOWHERE)
