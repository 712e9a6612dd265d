"""Read an OpenStreetMap extract or a SUMO network."""

import re
from collections.abc import Collection
from pathlib import Path
from xml.etree.ElementTree import Element

from tpet.errors import InputError, nearest
from tpet.scenario.importing.remarks import ImportNotes
from tpet.scenario.importing.roads import RoadMap, netconvert
from tpet.scenario.importing.sites import ImportedSite, named_movements, signal_junctions
from tpet.scenario.sumo.documents import read_document, read_unzipped, xml_bytes

SURROUNDINGS = 300.0  # metres of road that are kept around a signal that is imported alone
OSM_START = re.compile(rb"[^<]*(<\?[^>]*>\s*|<!--[^>]*>\s*)*<osm\b")
OSM_OPTIONS = (
    "--keep-edges.by-vclass=passenger",
    "--remove-edges.isolated",
    "--geometry.remove",
    "--junctions.join",
    "--osm.turn-lanes",
    "--tls.guess-signals",
    "--tls.discard-simple",
    "--tls.default-type=actuated",
    "--no-turnarounds.except-deadend",
)


def is_xml(path: Path) -> bool:
    if path.suffix.lower() == ".pbf":
        raise InputError(f"{path}: netconvert does not read PBF. Export the map as .osm XML.")
    return read_unzipped(path)[:200].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")


def read_map(path: Path, only: Collection[str], notes: ImportNotes) -> ImportedSite:
    content = read_unzipped(path)
    net = None if OSM_START.match(content) else read_document(path)  # an extract can be huge
    if net is not None and net.tag != "net":
        raise InputError(
            f"{path}: a <{net.tag}> file is not a plain OpenStreetMap extract or a SUMO network."
        )
    try:
        if net is None:
            net = netconvert({"osm-files": content}, *OSM_OPTIONS)
            notes.assumed.add("A map has no timing, so the signals have SUMO's own actuated timing")
            notes.assumed.add("Where the map has no lanes or speed limit, netconvert chose them")
            notes.left_out.add("Ways that cars cannot use, and signals that only serve a crossing")
        roads = RoadMap(net)
        if not roads.signal_at:
            raise InputError("it has no junction with traffic signals.")
        if only:
            net = _cropped(net, roads, only)
            roads = RoadMap(net)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return ImportedSite(net, roads, named_movements(roads, signal_junctions(roads)))


def _cropped(net: Element, roads: RoadMap, signals: Collection[str]) -> Element:
    """Keep the roads near some signals, as far as any other."""
    for name in set(signals).difference(roads.signal_at.values()):
        raise InputError(f"it has no signal {name!r}. {nearest(name, {*roads.signal_at.values()})}")
    others = {junction for junction, signal in roads.signal_at.items() if signal not in signals}
    reached = dict.fromkeys(roads.signal_at.keys() - others, 0.0)
    kept, frontier = set(), set(reached)
    while frontier:
        last, frontier = frontier, set()
        for name, road in roads.roads.items():
            for near, far in (road.start, road.end), (road.end, road.start):
                if near in last:
                    kept.add(name)
                    metres = reached[near] + road.length
                    if far not in others and metres < reached.get(far, SURROUNDINGS):
                        reached[far] = metres
                        frontier.add(far)
    inputs = {"sumo-net-file": xml_bytes(net), "keep-edges.input-file": "\n".join(kept).encode()}
    edge = others & {end for name in kept for end in roads.roads[name][:2]}
    return netconvert(inputs, *[f"--tls.unset={','.join(sorted(edge))}"] * bool(edge))
