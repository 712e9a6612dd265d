"""A UTDF file's detectors, as SUMO's."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from xml.etree.ElementTree import Element

from tpet.scenario.importing.remarks import ImportNotes
from tpet.scenario.importing.roads import add
from tpet.scenario.importing.synchro.junctions import UtdfTurn
from tpet.scenario.importing.synchro.plain import PlainNetwork
from tpet.scenario.sumo.documents import NOWHERE

USUAL_ZONES = 30.0, 6.0  # metres for through lanes and for left turns, as Synchro has them
LONGEST_ZONE = 60.0
SHORTEST_DETECTOR = 1.8
MOST_DETECTORS = 5


def detectors_of(turn: UtdfTurn, metres: float) -> list[tuple[float, float]]:
    """Return how far each detector of a lane is from the stop line, at its near and far ends."""
    if turn.host:
        return []
    found = [
        (near := turn.records.number(f"detectpos{n}", turn.name), near + size)
        for n in range(1, min(round(turn.value("numdetects")), MOST_DETECTORS) + 1)
        if (size := turn.value(f"detectsize{n}"))
    ]
    near, far = (turn.records.number(each, turn.name) for each in ("lastdetect", "firstdetect"))
    if not found and turn.value("numdetects", usual=1) and far > 0:  # as older versions give it
        found = [(near, far)]
    starts = [(max(0.0, near * metres), far * metres) for near, far in found]
    return [(near, max(far, near + SHORTEST_DETECTOR)) for near, far in starts]


def call_zones(turns: Sequence[UtdfTurn], metres: float) -> tuple[float, float]:
    """SUMO's controller watches one zone a lane. It reaches as far as the detectors usually do."""

    def reach(kind: str, usual: float) -> float:
        found = [detectors_of(turn, metres) for turn in turns if turn.kind == kind]
        reaches = [max(far for _, far in each) for each in found if each]
        return min(max(median(reaches or [usual]), USUAL_ZONES[1]), LONGEST_ZONE)

    return reach("T", USUAL_ZONES[0]), reach("L", USUAL_ZONES[1])


def detector_file(
    turns: Iterable[UtdfTurn],
    metres: float,
    plain: PlainNetwork,
    lengths: Mapping[str, float],
    notes: ImportNotes,
) -> Element:
    root, taken = Element("additional"), set()
    for turn in turns:
        for lane in turn.lanes:
            for number, (near, far) in enumerate(detectors_of(turn, metres), 1):
                back, size = 0, far - near
                while (name := plain.lane_of(turn, lane, back)) and near + size / 2 > lengths[name]:
                    back, near = back + 1, max(0.0, near - lengths[name])
                if not name:
                    notes.left_out.add("Detectors that lie before their lane begins", turn.label)
                elif (name, near) not in taken:  # two turns may share a lane
                    taken.add((name, near))
                    end = lengths[name] - near
                    given = {"id": f"{turn.node}.{turn.name}.{lane + 1}.{number}", "lane": name}
                    place = {"pos": max(0.0, end - size), "endPos": end, "friendlyPos": "true"}
                    add(root, "laneAreaDetector", given | place | {"file": NOWHERE})
    return root
