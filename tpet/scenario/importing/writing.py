"""Write an imported site and its traffic as SUMO's files."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tpet.scenario.importing.remarks import ImportNotes
from tpet.scenario.importing.sites import ImportedSite
from tpet.scenario.importing.trips import USUAL_HEAVY_SHARE, TurnCounts
from tpet.scenario.sumo.config import QUIET, config_bytes
from tpet.scenario.sumo.departures import split_file
from tpet.scenario.sumo.documents import xml_bytes
from tpet.scenario.sumo.tools import CONFIG_FILE, write_files

NETWORK, DETECTORS, ROUTES = "network.net.xml", "detectors.add.xml", "traffic.rou.xml"
NO_VALIDATION = {key: value for key, value in QUIET.items() if key.startswith("xml-validation")}


def write_scenario(
    site: ImportedSite, traffic: Mapping[str, Element], counts: TurnCounts, folder: Path
) -> None:
    documents = {NETWORK: site.net, **traffic}
    options = {"net-file": NETWORK, "route-files": ",".join(traffic), **NO_VALIDATION}
    if site.detectors is not None and len(site.detectors):
        documents[DETECTORS], options["additional-files"] = site.detectors, DETECTORS
    if counts.volumes:
        options["end"] = str(counts.duration)
    else:
        departing = (each for root in traffic.values() for each in split_file(root)[1])
        starts = (start for each in departing if (start := each.start(0)) is not None)
        options["begin"] = str(int(min(starts, default=0)))
    files = {name: indented(root) for name, root in documents.items()}
    write_files(files | {CONFIG_FILE: config_bytes(options)}, folder)


def indented(root: Element) -> bytes:
    ElementTree.indent(root, "    ")
    return xml_bytes(root)


def note_traffic(site: ImportedSite, counts: TurnCounts, notes: ImportNotes) -> None:
    notes.assumed.add("Where neighbours' counts differ, traffic starts or ends between them")
    if not counts.heavy_shares:
        notes.assumed.add(f"{USUAL_HEAVY_SHARE:.0%} of the vehicles are heavy")
    counted = {site.roads.roads[each.roads[0]].end for each in counts.volumes}
    for movement in site.movements:
        junction = site.roads.roads[movement.roads[0]].end
        if junction in site.roads.signal_at and junction not in counted:
            remark = "Signals with no counts get only their neighbours' traffic, going straight on"
            notes.assumed.add(remark, movement.signal)
