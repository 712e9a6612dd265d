"""Read trips and flows into the form that samples are made from."""

from collections.abc import Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element

from tpet.scenario.sumo.departures import (
    PEOPLE,
    TIMING,
    VEHICLES,
    Departing,
    Departures,
    Period,
    split_file,
)
from tpet.scenario.sumo.documents import is_route_file, xml_bytes
from tpet.scenario.sumo.state import SavedState
from tpet.scenario.sumo.ties import Ties
from tpet.scenario.sumo.vehicle_types import scale_from, type_scales

OWN_VEHICLES = {"car", "bicycle"}


class Entry(NamedTuple):
    """A trip or a flow. One that a sample may move has a `template` for each departure.

    It then has no `text`, unless that was asked for.
    """

    id: str
    text: bytes
    template: bytes | None
    timing: Departures
    scales: tuple[float, ...]  # what SUMO multiplies its trips by: one for each type it may have
    is_vehicle: bool
    may_drive: bool


class DemandFile(NamedTuple):
    definitions: bytes  # types, routes and whatever else does not depart
    entries: list[Entry]


class EntryReader:
    def __init__(
        self,
        documents: list[Element],
        options: Mapping[str, str],
        period: Period,
        state: SavedState | None,
    ) -> None:
        self._documents, self._period, self._state = documents, period, state
        self._ties = Ties(documents, options, held=state.people if state else ())
        self._scale = scale_from(options.get("scale", "1"), "the configuration")
        self._type_scales = type_scales(documents)

    def read(self, name: str, root: Element, *, every_text: bool) -> DemandFile:
        (definitions, departing), entries = split_file(root), list[Entry]()
        for each in departing:
            # What waits for a trigger keeps its place in the file.
            latest = entries[-1].timing.first if entries else self._period.begin
            entry = self._entry(each, latest, every_text)
            if self._state and entry.is_vehicle:
                entry = _after_state(entry, each, self._state, is_route_file(name))
            entries.append(entry)
        return DemandFile(b"".join(map(xml_bytes, definitions if entries else ())), entries)

    def _entry(self, departing: Departing, latest: float, every_text: bool) -> Entry:
        element, is_vehicle = departing.element, departing.element.tag in VEHICLES
        is_fixed = departing.start(self._period.begin) is None or self._ties.bind(element)
        kind = element.get("type", "DEFAULT_VEHTYPE" if is_vehicle else "DEFAULT_PEDTYPE")
        return Entry(
            id=departing.id,
            text=xml_bytes(departing.standalone()) if is_fixed or every_text else b"",
            template=None if is_fixed else _template(element),
            timing=departing.timing(self._period, untimed=latest),
            scales=tuple(self._scale * each for each in self._type_scales.get(kind) or [1]),
            is_vehicle=is_vehicle,
            may_drive=not is_vehicle and any(map(_may_drive, element.iter())),
        )

    def calibrated(self) -> list[Departures]:
        return [
            Departing(flow, {}).timing(self._period, untimed=self._period.begin)
            for root in self._documents
            for flow in root.iterfind(".//calibrator/flow[@vehsPerHour]")
        ]


def _after_state(entry: Entry, source: Departing, state: SavedState, in_routes: bool) -> Entry:
    """A flow goes on as the state has it. Whatever else the state covers is left to the state."""
    if source.is_flow and entry.id in state.flows and entry.template:
        return entry._replace(timing=state.flows[entry.id])
    start = source.start(entry.timing.first)
    was_read = in_routes and not source.is_flow and start is not None and start <= state.read_until
    if was_read or entry.id in (state.flows if source.is_flow else state.vehicles):
        return entry._replace(text=b"", template=None, timing=entry.timing._replace(number=0))
    return entry


def _may_drive(stage: Element) -> bool:
    return "vTypes" in stage.attrib or not OWN_VEHICLES.isdisjoint(stage.get("modes", "").split())


def _template(element: Element) -> bytes:
    """Return one departure of a trip or flow, with gaps for its id's prefix and its time."""
    has_route = "route" in element.attrib or element.find("route") is not None
    has_route = has_route or element.find("routeDistribution") is not None
    tag = "person" if element.tag in PEOPLE else "vehicle" if has_route else "trip"
    attributes = {key: value for key, value in element.attrib.items() if key not in TIMING}
    single = Element(tag, {"id": "", "depart": ""} | attributes)
    single.extend(element)
    text = xml_bytes(single).replace(b"%", b"%%")
    return text.replace(b' id="', b' id="%b', 1).replace(b' depart=""', b' depart="%.2f"', 1)
