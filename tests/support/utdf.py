"""Write UTDF files: one crossroads to vary by hand, or a random city full of odd junctions."""

import math
import random
from collections import defaultdict

COMPASS = ("EB", "NE", "NB", "NW", "WB", "SW", "SB", "SE")
TURNS = {0: "T", 1: "L", 2: "L", 3: "L2", 4: "U", 5: "R2", 6: "R", 7: "R"}  # by eighths of a circle
BRP = (111, 112, 211, 212, 121, 122, 221, 222, 311)
THROUGH_PHASES = {"EB": 2, "WB": 6, "NB": 8, "SB": 4}
LEFT_PHASES = {"EB": 5, "WB": 1, "NB": 3, "SB": 7}
SPLITS = {1: 15, 2: 35, 3: 15, 4: 25, 5: 18, 6: 32, 7: 15, 8: 25}


class Utdf:
    """Lengths are given in feet, and written in metres if `metric`."""

    def __init__(self, metric=False):
        self.metric, self.places, self.kinds = metric, {}, {}
        self.tables = {
            name: defaultdict(dict) for name in ("Links", "Lanes", "Timeplans", "Phases")
        }

    def length(self, feet):
        return round(feet * 0.3048, 2) if self.metric else feet

    def node(self, node, x, y, kind=1):
        self.places[node], self.kinds[node] = (x, y), kind

    def set(self, section, node, record, **values):
        self.tables[section][node].setdefault(record, {}).update(values)

    def get(self, section, node, record):
        return self.tables[section][node].get(record, {})

    def eighths(self, start, end):
        (x, y), (end_x, end_y) = self.places[start], self.places[end]
        return round(math.atan2(end_y - y, end_x - x) / (math.pi / 4)) % 8

    def link(self, start, end, lanes=2, both=True):
        feet = round(math.dist(self.places[start], self.places[end]))
        values = {"Up ID": start, "Lanes": lanes, "Distance": self.length(feet)}
        values |= {"Speed": 56.33 if self.metric else 35}
        values["Name"] = "Main St" if self.eighths(start, end) % 4 == 0 else "Peña Ave"
        for record, value in values.items():
            self.set("Links", end, record, **{COMPASS[self.eighths(start, end)]: value})
        if both:
            self.link(end, start, lanes, both=False)

    def turns(self, node, volume=lambda name: 300 if name[2] == "T" else 60, u_turns=False):
        """A left bay and two through lanes, of which one is shared with the right turn."""
        ends = [n for n in self.places if node in self.get("Links", n, "Up ID").values()]
        for direction, start in self.get("Links", node, "Up ID").items():
            ways = {}
            for end in sorted(ends, key=lambda end: self.eighths(node, end) % 2):
                turn = TURNS[(self.eighths(node, end) - self.eighths(start, node)) % 8]
                if u_turns or turn != "U":
                    ways.setdefault(turn, end)
            for turn, end in ways.items():
                name, own = direction + turn, {"T": 2, "L": 1, "L2": 1, "R": "T" not in ways}
                values = {"Up Node": start, "Dest Node": end, "Lanes": int(own.get(turn, 0))}
                values |= {"Volume": volume(name), "HeavyVehicles": 2, "Growth": 100}
                values |= {
                    "Shared": {"T": 2, "L": 1, "R": 2}.get(turn, 0) * (turn != "L" or u_turns)
                }
                if turn == "L" and "T" in ways:
                    values |= {"Storage": self.length(200), "StLanes": 1}
                if values["Lanes"]:
                    phases = LEFT_PHASES if turn[0] == "L" else THROUGH_PHASES
                    values |= {"Phase1": phases.get(direction, 9), "numDetects": 1}
                    values |= {"DetectPos1": 0, "DetectSize1": self.length(40)}
                for record, value in values.items():
                    self.set("Lanes", node, record, **{name: value})

    def timing(self, node, control=3, offset=20, splits=SPLITS, yellow=3.6, red=1.2, point=0):
        barriers = defaultdict(lambda: defaultdict(float))
        for number, split in splits.items():
            brp = BRP[number - 1]
            barriers[brp // 100][brp // 10] += split
            values = {"BRP": brp, "MinGreen": 6, "MaxGreen": round(split - yellow - red, 1)}
            values |= {"VehExt": 3, "Yellow": yellow, "AllRed": red, "InhibitMax": 1}
            for record, value in (values | {"Recall": 3 * (number in (2, 6))}).items():
                self.set("Phases", node, record, **{f"D{number}": value})
        cycle = sum(max(rings.values()) for rings in barriers.values())
        plan = {"Control Type": control, "Cycle Length": round(cycle, 1), "Referenced To": point}
        plan |= {"Reference Phase": 206, "Offset": offset, "Node 0": node, "Node 1": 0}
        for record, value in plan.items():
            self.set("Timeplans", node, record, DATA=value)

    def rows(self):
        yield from (["[Network]"], ["Network Settings"], ["RECORDNAME", "DATA"])
        yield from (["UTDFVERSION", 8], ["Metric", int(self.metric)], [])
        yield from (["[Nodes]"], ["Node Data"], ["INTID", "TYPE", "X", "Y", "Z"])
        for node, place in self.places.items():
            yield [node, self.kinds[node], *map(self.length, place), 0]
        for section, nodes in self.tables.items():
            columns = sorted({c for rows in nodes.values() for row in rows.values() for c in row})
            yield from ([], [f"[{section}]"], ["Data"], ["RECORDNAME", "INTID", *columns])
            for node, rows in nodes.items():
                for record, values in rows.items():
                    yield [record, node, *(values.get(column, "") for column in columns)]

    def save(self, path):
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in self.rows()), "utf-8")
        return path


def arterial(signals=1, metric=False, **timing):
    """Signals 1, 2 and so on, from west to east."""
    file = Utdf(metric)
    for node in range(signals + 2):
        file.node(node if 0 < node <= signals else 100 + node, 1200 * node, 0)
    for start, end in zip(row := list(file.places), row[1:]):
        file.link(start, end)
    for node in range(1, signals + 1):
        file.kinds[node] = 0
        for other, y in (200 + node, 600), (300 + node, -600):
            file.node(other, 1200 * node, y)
            file.link(other, node)
        file.turns(node)
        file.timing(node, **timing)
    return file


def city(size, seed=0, traffic=1.0):
    """A grid with gaps, bends, one-way streets and fifth arms, and every kind of control."""
    chance, file = random.Random(seed), Utdf(metric=seed % 2)
    grid = {(x, y): 1 + x + y * (size + 2) for x in range(size + 2) for y in range(size + 2)}
    inner = [node for (x, y), node in grid.items() if 0 < x <= size and 0 < y <= size]
    for (x, y), node in grid.items():
        file.node(node, x * 1500, y * 1200, 0 if node in inner else 1)
    for (x, y), node in grid.items():
        for other in filter(None, (grid.get((x + 1, y)), grid.get((x, y + 1)))):
            draw = chance.random()
            if not {node, other} & {*inner} or (draw < 0.1 and other != node + 1 and y % 2):
                continue
            if draw > 0.9:
                middle = [sum(pair) / 2 + 90 for pair in zip(file.places[node], file.places[other])]
                file.node(bend := 1000 + len(file.places), *middle, kind=2)
                file.link(node, bend)
                file.link(bend, other)
            else:
                file.link(node, other, both=other == node + 1 or x % 4 != 2)
    for node in inner:
        if is_five_way := chance.random() < 0.1:
            file.node(arm := 1000 + len(file.places), *(at + 400 for at in file.places[node]))
            file.link(arm, node)
        scale = traffic * (chance.random() > 0.1) * chance.uniform(0.7, 1.3)

        def volume(name, scale=scale):
            return round(scale * {"T": 400, "L": 50, "R": 60}.get(name[2:], 10))

        file.turns(node, volume, u_turns=chance.random() < 0.2)
        _control(file, node, chance, {9: 14} if is_five_way else {})
    return file


def _control(file, node, chance, fifth_arm):
    oddity = chance.randrange(12)
    if oddity == 0:
        file.kinds[node] = chance.choice((3, 4))
        file.set("Lanes", node, "SignControl", NBT=1, SBT=1)
    if oddity < 2:
        return
    used = set(file.get("Lanes", node, "Phase1").values())
    splits = {n: split for n, split in SPLITS.items() if n in used or n in (2, 6)} | fifth_arm
    if oddity == 2:  # left turns give way
        lefts = {n: p for n, p in file.get("Lanes", node, "Phase1").items() if p in (1, 3, 5, 7)}
        file.set("Lanes", node, "Phase1", **dict.fromkeys(lefts, ""))
        file.set("Lanes", node, "PermPhase1", **{n: THROUGH_PHASES[n[:2]] for n in lefts})
        splits = {n: split for n, split in splits.items() if n not in lefts.values()}
    if oddity == 3 and not fifth_arm:  # a phase for pedestrians alone
        splits[9] = 22
    file.timing(
        node,
        control=chance.choice((0, 1, 2, 3, 3, 3)),
        offset=chance.randrange(60),
        splits=splits,
        yellow=chance.choice((3, 3.6, 4.4)),
        red=chance.choice((0, 1, 1.5)),
        point=chance.randrange(4),
    )
    if oddity == 3:
        file.set("Phases", node, "Walk", D9=7)
        file.set("Phases", node, "DontWalk", D9=9)
        file.set("Phases", node, "PedCalls", D9=chance.choice((0, 100)))
    elif oddity == 4:  # a lagging left turn
        file.set("Phases", node, "BRP", D1=112, D2=111)
    elif oddity == 5:  # an overlap
        file.set("Lanes", node, "Lanes", NBR=1)
        file.set("Lanes", node, "Phase1", NBR=1)
        file.set("Lanes", node, "PermPhase1", NBR=8)
    elif oddity == 6:  # the side streets go one after the other
        file.set("Lanes", node, "Phase1", NBL=8, SBL=4)
        file.set("Phases", node, "BRP", D4=211, D8=212)
        file.set("Phases", node, "MaxGreen", D3="", D7="")
        file.set("Timeplans", node, "Cycle Length", DATA=110)
    elif oddity == 7:  # left turns have an arrow, and may also go by giving way
        file.set("Lanes", node, "PermPhase1", EBL=2, WBL=6)
