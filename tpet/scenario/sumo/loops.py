"""The loops that a SUMO scenario's own files define."""

from collections.abc import Iterable, Iterator, Sequence
from xml.etree.ElementTree import Element

from tpet.control.layout import Lane, Loop

POINT_TAGS = ("inductionLoop", "e1Detector")
AREA_TAGS = ("laneAreaDetector", "e2Detector")
SHORTEST = 0.1  # metres
# A detector for some vehicles alone, such as buses, or for people cannot stand for its lane.
FILTERS = ("vTypes", "nextEdges", "detectPersons")


def read_loops(documents: Iterable[Element], lanes: Sequence[Lane]) -> Iterator[Loop]:
    """SUMO has already checked them. It counts a negative position from the lane's end."""
    numbers = {lane.id: number for number, lane in enumerate(lanes)}
    taken = set()
    for each in (child for root in documents for child in root):
        if each.tag not in POINT_TAGS + AREA_TAGS:
            continue
        names = each.get("lanes", each.get("lane", "")).split()
        is_filtered = any(each.get(key, "").strip() not in ("", "none") for key in FILTERS)
        if is_filtered or not names or not numbers.keys() >= set(names):
            continue
        lengths = [lanes[numbers[name]].length for name in names]
        start, end = _ends(each, lengths)
        near = min(max(0.0, sum(lengths) - end), max(0.0, lengths[-1] - SHORTEST))
        far = max(near + SHORTEST, sum(lengths) - start)
        name = each.attrib["id"]
        if name in taken:  # each kind of detector has ids of its own
            name = f"{name}/{each.tag}"
        taken.add(name)
        yield Loop(name, numbers[names[-1]], round(near, 2), round(far, 2))


def _ends(detector: Element, lengths: list[float]) -> tuple[float, float]:
    """Return the metres from the start of its first lane to each of its ends."""

    def position(key: str, lane_length: float) -> float:
        given = float(detector.attrib[key])
        return min(max(0.0, given + lane_length if given < 0 else given), lane_length)

    given, length = detector.attrib, float(detector.get("length", 0))
    start = position("pos", lengths[0]) if "pos" in given else 0.0
    if detector.tag in AREA_TAGS and (len(lengths) > 1 or "endPos" in given):
        on_last = position("endPos", lengths[-1]) if "endPos" in given else lengths[-1]
        end = sum(lengths[:-1]) + on_last
        return (end - length if length and "pos" not in given else start), end
    return start, (start + length if length or detector.tag in POINT_TAGS else lengths[0])
