"""Look into an imported scenario without the importer's own code."""

import re
from collections import Counter, defaultdict
from itertools import pairwise, product
from xml.etree import ElementTree

from tpet.scenario.sumo.tools import run_tool


def network(result):
    return ElementTree.parse(result.folder / "network.net.xml").getroot()


def program(result, signal="1"):
    return network(result).find(f"tlLogic[@id='{signal}']")


def parameters(logic):
    return {each.get("key"): each.get("value") for each in logic.iter("param")}


def vehicles(result):
    """Return each vehicle with its roads, but for those that are under way at first."""
    root = ElementTree.parse(result.folder / "traffic.rou.xml").getroot()
    routes = {each.get("id"): each.get("edges").split() for each in root.iter("route")}
    return [(v, routes[v.get("route")]) for v in root.iter("vehicle") if v.get("id").isdigit()]


def turns_driven(result):
    return Counter(turn for _, roads in vehicles(result) for turn in pairwise(roads))


def counted(result):
    return {(each.signal, each.movement): each.counted for each in result.volumes}


def letter_of(result, signal, movement):
    (row,) = (each for each in result.volumes if each[:2] == (signal, movement))
    way = network(result).find(f"connection[@from='{row.approach}'][@to='{row.to}']")
    return way.get("tl"), int(way.get("linkIndex"))


def shown_lights(result, seconds):
    """Return, for each signal and letter, what plain SUMO showed in each second."""
    events = '<additional><timedEvent type="SaveTLSStates" dest="lights.xml"/></additional>'
    (result.folder / "lights.add.xml").write_text(events)
    options = "-c", "scenario.sumocfg", "-a", "lights.add.xml", "--end", str(seconds)
    run_tool("sumo", *options, folder=result.folder)
    states = defaultdict(list)
    for each in ElementTree.parse(result.folder / "lights.xml").getroot():
        states[each.get("id")].append(each.get("state"))
    return {signal: list(map("".join, zip(*rows))) for signal, rows in states.items()}


def spans(letters, pattern="G+"):
    """Leave out those that the start or the end cuts short."""
    found = (each.span() for each in re.finditer(pattern, letters))
    return [(begin, end) for begin, end in found if begin and end < len(letters)]


def apart(one, other, cycle):
    return abs((one - other + cycle / 2) % cycle - cycle / 2)


def osm_town(path):
    """Two signals on a street from west to east, with a plain junction between them."""
    nodes, ways = [], [("Main Street", [10, 11, 12, 13, 14])]
    for x, y in product(range(5), (0, 1, 2)):
        number = (10, 20, 30)[y] + x
        tag = '<tag k="highway" v="traffic_signals"/>' * (number in (11, 13))
        place = f'lat="{48 + (0, 0.002, -0.002)[y]}" lon="{11 + 0.003 * x}"'
        nodes.append(f'<node id="{number}" {place}>{tag}</node>')
    ways += [(name, [20 + x, 10 + x, 30 + x]) for x, name in enumerate(("=A1", "Mill", "Rue É"), 1)]
    roads = (
        f'<way id="{100 + n}">{"".join(f"<nd ref={str(each)!r}/>" for each in refs)}'
        f'<tag k="highway" v="{"tertiary" if n else "primary"}"/><tag k="name" v="{name}"/></way>'
        for n, (name, refs) in enumerate(ways)
    )
    path.write_text(f'<osm version="0.6">{"".join(nodes)}{"".join(roads)}</osm>', "utf-8")
    return path
