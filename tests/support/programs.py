"""Random programs in the language of policies. Most run, and some divide by zero or miss a list."""

import random

NUMBER_FACTS = (
    "phase.queue", "phase.vehicles", "phase.pressure", "phase.index", "phase.is_current",
    "phase.time_red", "phase.servable", "phase.arrival_rate", "junction.queue", "junction.time",
    "junction.current", "len(junction.lanes)", "phase.changes[0].seconds", "WEIGHT", "COUNT",
)  # fmt: skip
TESTS = (
    'phase.starvation_risk == "high"', 'phase.congestion in ("low", "high")', "phase.is_legal",
    'junction.imbalance != phase.axis', "phase is junction.phases[junction.current]",
)  # fmt: skip
SOURCES = (
    ("p", "junction.phases", ("p.queue", "p.index", "p.delay_saved", "(p == phase)")),
    ("l", "junction.lanes[:3]", ("l.queue", "l.index", "len(l.vehicles)", '(l.turn == "left")')),
    ("v", "junction.lanes[1].vehicles", ("v.arrival", "v.speed", "v.wait", "v.can_stop")),
    ("s", "phase.services", ("s.share", "s.lane.queue", "len(s.yields_to)")),
    ("n", "junction.neighbours", ("n.queue", "n.distance", "n.phases[n.current].time_green")),
)
OF_ONE = (
    "abs({})", "-{}", "int({})", "float({})", "round({})", "math.floor({})", "math.ceil({})",
    "math.sqrt(abs({}))", "math.tanh({})", "math.log(1 + abs({}))", "math.exp(-abs({}))",
    "({} ** 2)", "(abs({}) ** 0.5)", "math.log({} + 30, 2)", "bool({})",
    "round({}, 2)", "(int({}) & 5)",
)  # fmt: skip
HEAD = "import math\nWEIGHT = 0.37\nCOUNT = 3\nTABLE = (2, 0.5, -1.5)\n"


class Writer:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.pick, self.names = self.chance.choice, 0

    def fresh(self):
        self.names += 1
        return f"x{self.names}"

    def number(self, known, depth):
        pick, deeper = self.pick, lambda: self.number(known, depth - 1)
        if depth <= 0:
            literals = (0, 1, 2, 7, -3, 0.5, 2.5, -0.1, 1e3, True)
            return f"({pick(pick([known, known, NUMBER_FACTS, literals]))})"
        return pick([
            lambda: f"({deeper()} {pick('++--**')} {deeper()})",
            lambda: f"({deeper()} {pick('++--**')} {deeper()})",
            lambda: f"({deeper()} {pick(['/', '//', '%'])} ({deeper()} or {pick([3, -2, 0.7])}))",
            lambda: pick(OF_ONE).format(deeper()),
            lambda: f"{pick(['min', 'max'])}({deeper()}, {deeper()})",
            lambda: f"({deeper()} if {self.test(known, depth - 1)} else {deeper()})",
            lambda: f"({deeper()} {pick(['and', 'or'])} {deeper()})",
            lambda: f"{pick(['sum', 'len', 'any', 'all'])}({self.items(known, depth - 1)})",
            lambda: f"{pick(['min', 'max'])}({self.items(known, depth - 1)}, default={deeper()})",
            lambda: f"sum{self.generator(known, depth - 1)}",
            lambda: f"({self.items(known, depth - 1)} + [{deeper()}])[{pick([0, -1])}]",
            lambda: f"TABLE[int({deeper()}) % 3]",
            lambda: f"helper({deeper()}, {pick([0, 1, 2])})",
            lambda: self.risk(deeper) if self.chance.random() < 0.2 else deeper(),
        ])()  # fmt: skip

    def risk(self, deeper):
        return self.pick(["(1 / {})", "items[{}]", "math.sqrt({})", "(2 ** {})"]).format(deeper())

    def test(self, known, depth):
        pick, number = self.pick, lambda: self.number(known, depth - 1)
        order = lambda: pick(["<", "<=", ">", ">=", "==", "!="])  # noqa: E731
        return pick([
            lambda: pick(TESTS),
            lambda: f"{number()} {order()} {number()}",
            lambda: f"{number()} {order()} {number()} {order()} {number()}",
            lambda: f"({number()}, {number()}) {order()} ({number()}, {number()})",
            lambda: f"{self.items(known, 0)} {order()} [1, {number()}]",
            lambda: f"{number()} in set({self.items(known, 0)}) - {{{number()}}}",
            lambda: f"not ({number()} {pick(['and', 'or'])} {pick(TESTS)})",
            lambda: f"{number()} {pick(['in', 'not in'])} {pick(['items', 'TABLE', 'range(3)'])}",
        ])()  # fmt: skip

    def source(self):
        """Return a loop's target, what it runs over, and the numbers that a turn brings."""
        name, other = self.fresh(), self.fresh()
        letter, rows, numbers = self.pick(SOURCES)
        return self.pick([
            (letter, rows, numbers),
            (f"{name}, {letter}", f"enumerate({rows}, 1)", (name, *numbers)),
            (letter, f"reversed({rows})", numbers),
            (name, self.pick(["range(COUNT)", "range(5, -2, -3)", "items[:4]", "TABLE"]), (name,)),
            (f"{name}, {other}", "zip(TABLE, items[::-1])", (name, other)),
        ])  # fmt: skip

    def generator(self, known, depth):
        target, rows, numbers = self.source()
        inner = [*known, *numbers, *numbers]
        test = self.pick(["", f" if {self.test(inner, depth - 1)}"])
        return f"({self.number(inner, depth)} for {target} in {rows}{test})"

    def items(self, known, depth):
        pick = self.pick
        if depth <= 0:
            return pick(["items", "items[1:]", "items[-2::-2]", "list(TABLE)"])
        return pick([
            lambda: f"[{self.generator(known, depth - 1)[1:-1]}]",
            lambda: f"[{self.number(known, depth - 1)}, {self.number(known, depth - 1)}] * 2",
            lambda: f"sorted({self.items(known, depth - 1)}, reverse={pick([True, False])})",
            lambda: f"sorted({self.items(known, 0)}, key=lambda k: {self.number(['k', 'a'], 1)})",
        ])()  # fmt: skip

    def block(self, known, depth, in_loop=False):
        for _ in range(self.chance.randint(1, 3)):
            yield from self.statement(known, depth, in_loop)

    def statement(self, known, depth, in_loop):
        pick, number = self.pick, self.number(known, 2)
        kind = pick(["set"] * 3 + ["list", "jump"] + ["if", "for", "while"] * (depth > 0))
        if kind == "set":
            yield f"{pick('abc')} {pick(['=', '+=', '-='])} {number}"
        elif kind == "list":
            yield pick([
                "items.append({})", "items[-1] = {}", "items[0] += {}", "items.insert(1, {})",
                "a, b = b, {}", "items.extend([{}])", "c = items.pop(0); items.append({})",
                "seen[phase.index % 2] = seen.get(1, 0) + {}",
            ]).format(number)  # fmt: skip
        elif kind == "jump":
            jumps = ["break", "continue"] if in_loop else [f"return {number}"]
            yield f"if {self.test(known, 1)}: {pick(jumps)}"
        else:
            yield from self.compound(kind, known, depth, in_loop)

    def compound(self, kind, known, depth, in_loop):
        inner = known
        if kind == "if":
            yield f"if {self.test(known, 2)}:"
        elif kind == "for":
            target, rows, numbers = self.source()
            inner = [*known, *numbers]
            yield f"for {target} in {rows}:"
        else:
            turns = self.fresh()
            yield from (f"{turns} = 0", f"while ({turns} := {turns} + 1) < 4:")
        yield from (f"    {line}" for line in self.block(inner, depth - 1, in_loop or kind != "if"))
        if self.chance.random() < 0.4:
            yield "else:"
            yield from (f"    {line}" for line in self.block(known, depth - 1, in_loop))


def random_program(seed):
    writer = Writer(seed)
    lines = [
        "a, b, c, items, seen = 0, 1.5, phase.index, [1, phase.queue, -2], {}",
        "def helper(value, depth):",
        "    return value + b if depth == 0 else helper(value / 2, depth - 1) - depth",
        *writer.block(["a", "b", "c"], 2),
        *writer.block(["a", "b", "c"], 1),
        "return a + 3 * b + 7 * c + sum(items) + sum(seen.values())",
    ]
    return HEAD + "def score(phase, junction):\n" + "".join(f"    {line}\n" for line in lines)
