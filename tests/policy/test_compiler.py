"""Compiled code gives the same scores as plain Python, to the last bit, or the same error."""

import math
import random
import textwrap
from pathlib import Path

import pytest
from support.programs import random_program
from support.recorded import Ran, run

from tpet.policy.check import check_policy
from tpet.policy.compiler import native
from tpet.policy.constants import Constants
from tpet.policy.sandbox.loaded import LoadedPolicy
from tpet.policy.sandbox.parent import why_not_compiled

NATURAL = Path(__file__).with_name("natural")


def program(body):
    text = textwrap.dedent(body).strip()
    if "def score" not in text:
        lines = text if "return" in text else f"return {text}"
        text = f"def score(phase, junction):\n{textwrap.indent(lines, '    ')}"
    return f"import math\n{text}\n"


COMPILED = [
    'phase.congestion == "moderate"',
    '{"low": 1, "moderate": 2.5}.get(phase.congestion, -1)',
    "-7 // (phase.index + 1) + -7 % (phase.index + 2) + 7.5 // -2 + phase.pressure % -0.3",
    "round(phase.index + 0.5) + math.trunc(-phase.arrival_rate) + divmod(phase.queue, 2)[1]",
    "2 ** (phase.index - 2) + pow(1.1, phase.queue) + math.prod((phase.queue, 2), start=3)",
    "max(junction.phases, key=lambda p: (p.queue, -p.index)).index",
    "min(phase.queue, 3, phase.vehicles, key=lambda x: -x) - 1 / float('inf')",
    "sorted(junction.lanes, key=lambda l: l.queue, reverse=True)[phase.index].index",
    "sum(v.share for l in junction.lanes for v in l.vehicles + l.expected if v.kind == 'car')",
    "junction.phases.index(phase) + [l.queue for l in junction.lanes].count(0)",
    "sum(junction.lanes[n].queue for s in phase.services for n in s.lane.phases[:1])",
    "sum({l.index: l.queue for l in junction.lanes if phase.index in l.phases}.values())",
    "len(junction.lanes if phase.is_current else [])",
    "round(phase.arrival_rate, 1) + round(phase.index, ndigits=2) + round(max(0, phase.queue), 0)",
    "(round(math.inf, 2) > 0) + round(1e300, 20) / 1e300 + round(2.675, 2) + round(0.125, 2)",
    "([phase.queue] == [0]) + 2 * ([phase.index, 1] < [2]) + 4 * ([] == [1][: phase.index])",
    "max((l.queue, [v.speed for v in l.vehicles], l.index) for l in junction.lanes)[2]",
    "sorted([(p.queue, (p.index,) * p.index) for p in junction.phases])[1][1] >= (1, 1)",
    "sum([x == [1] for x in (None, [1], [2, 3])]) + ((0, None) < (1, None))",
    "max(d := {p.index: p.queue for p in junction.phases}, key=d.get) + max([1, 2], key=[2].count)",
    "(1 << phase.index | 5) & ~2 + (-77 >> phase.index) + (phase.is_current & phase.is_legal)",
    "sum(map(abs, filter(None, [phase.pressure, 0]))) + max(*(1, phase.queue))",
    "next((l.index for l in junction.lanes if l.queue > phase.index), -1)",
    "math.isclose(phase.queue, 1, rel_tol=0.5) + math.isclose(math.inf, 1e300, abs_tol=math.inf)",
    "sum(n * q for n, q in enumerate((l.queue for l in junction.lanes if l.index % 3), 2))",
    "max(enumerate(p.queue for p in junction.phases), key=lambda pair: pair[1])[0]",
    "[sum(c) for c in zip(*((l.queue, l.index) for l in junction.lanes))][phase.index % 2]",
    "sum(a * b for a, b in zip(*([1, 2, 3], [phase.queue, 5])))",
    """
    items = [1, phase.index]
    def lengthen(x):
        if len(items) < 40:
            items.append(x + 1)
        return x
    return sum(n * x for n, x in enumerate([lengthen(x) for x in items]))
    """,
    """
    pairs = [a * b for a in range(phase.index + 1) for b in range(9)]
    fixed, grown = [1, 2], [3]
    early = fixed[0] + len(fixed.copy())
    (fixed if phase.index % 2 else grown).extend(pairs)
    wider = list(fixed)
    wider[0] = 0.5
    return early + sum(fixed) + 100 * sum(grown) + sum(wider) + len(list([]))
    """,
    """
    def tail(items, turns):
        return tail(items.copy(), turns - 1) + items.pop() if turns else len(items)
    rows = [[phase.index, 2], [3]]
    twin = rows.copy()
    twin[0][0] += 1
    twin[1] = [7]
    return tail(rows[0] + rows[1], 2) + sum(x for x in rows[0] if rows[0].pop())
    """,
    """
    total = 0
    for first in range(2):
        for n, lane in enumerate(l for l in junction.lanes if l.index > first):
            if n == 1:
                continue
            if n > phase.index + 2:
                break
            total += n * lane.index
    return total
    """,
    """
    queues, lanes, turns = zip(*[(l.queue, l, l.turn) for l in junction.lanes])
    return max(queues) + lanes[phase.index].index + turns.count("left")
    """,
    """
    a, *middle, y, z = [*range(phase.index), 7, *junction.lanes[0].phases, 8, 9]
    assert y == 8, "of course"
    return a + 10 * sum(middle) + 100 * y + 1000 * z
    """,
    """
    mine, some = {s.lane.index for s in phase.services}, {9, 3, 1, 3.0, 0}
    mine.discard(1)
    twin = mine.copy()
    twin |= {11}
    found = [*(some | twin), *(some & mine), *(some - mine)]
    return sum(n * each for n, each in enumerate(found)) + len(mine)
    """,
    """
    table = dict([(1, 2), (3, 4)])
    table.update({5: phase.queue})
    found = table.pop(1) + table.pop(9, 0) + table.setdefault(3, 7) + table.setdefault(8, 1)
    twin = dict(table)
    table.clear()
    return found + sum(n * k * v for n, (k, v) in enumerate(twin.items())) + len(table)
    """,
    """
    state = {"cost": 0, "path": [phase.index], "best": None}
    twin, alias = state.copy(), state
    alias["cost"] += 0.5
    twin["path"].append(3)
    twin["best"] = phase
    return state["cost"] + 2 * twin["cost"] + sum(state["path"]) + twin["best"].queue
    """,
    """
    TURNS = {"left", "mixed"}
    ZEROS = [0.0] * 3
    def score(phase, junction):
        own = ZEROS.copy()
        own[0] += sum(lane.turn in TURNS for lane in junction.lanes)
        return sum(own + ZEROS)
    """,
    """
    best = None
    for lane in junction.lanes:
        if lane.vehicles and (best is None or lane.vehicles[0].arrival < best.vehicles[0].arrival):
            best = lane
    return best.index if best else -1
    """,
    """
    for each in junction.lanes:
        if each.queue > phase.index:
            found = each.queue
            break
    else:
        found = -1
    for each in junction.phases:
        found += each.queue
    return found
    """,
    """
    table = [[0] * 3 for _ in junction.phases]
    row = table[phase.index]
    row[1] += phase.queue
    row += [2]
    twin = row.copy()
    twin.reverse()
    twin.remove(0)
    twin.sort()
    row.extend(row)
    row.extend(x + 1 for x in range(3) if x not in row)
    return sum(sum(each) for each in table) + twin[-1]
    """,
    """
    from math import sqrt as root
    WEIGHTS = {"low": 0.5, "moderate": 1, "high": 2, "critical": 4}
    def score(phase, junction):
        return root(WEIGHTS[phase.congestion])
    """,
    """
    def paths(path, junction, depth=2, *, scale=0.5):
        if len(path) > depth:
            return sum(junction.phases[n].queue * scale ** k for k, n in enumerate(path)), path
        return max(
            (paths(path + (p.index,), junction) for p in junction.phases[:3]), key=lambda r: r[0]
        )
    def score(phase, junction):
        value, path = paths((phase.index,), junction)
        return value + path[-1]
    """,
    """
    def is_even(n):
        return n == 0 or is_odd(n - 1)
    def is_odd(n):
        return n != 0 and is_even(n - 1)
    def apply(function, value):
        return function(value)
    def score(phase, junction):
        late = lambda: total
        total = apply(is_even, phase.index) + apply(lambda x: 2 * x, phase.queue)
        return late()
    """,
    """
    def load(lane):
        return lane.queue + len(lane.vehicles)
    def share(phase, junction):
        return sum(s.lane.load for s in phase.services) / (1 + junction.vehicles)
    def score(phase, junction):
        return phase.share - max(p.share for p in junction.phases)
    """,
    """
    def remember(junction):
        old = junction.memory
        return (0.9 * old[0] + junction.queue, junction.time, old[1]) + old[3:5]
    def score(phase, junction):
        return junction.memory[phase.index % 3] + sum(junction.memory)
    """,
    """
    def walk(phase, junction, turns):
        total = 0
        for _ in range(2):
            total += phase.index + sum(phase.index for phase in junction.phases)
            if turns:
                total += 10 * walk(junction.phases[phase.index - 1], junction, turns - 1)
        return total
    def moving(phase, junction):
        total = 0
        while total < 20:
            total += 1 + phase.index
            phase = junction.phases[phase.index - 1]
        return total
    def score(phase, junction):
        return walk(phase, junction, 2) + moving(phase, junction)
    """,
    """
    def score(phase, junction):
        def total(turns):
            found = 0
            for _ in range(turns):
                found += other.index
            return found + total(turns - 1) if turns else 0
        other = phase
        first = total(2)
        other = junction.phases[phase.index - 1]
        return first + 10 * total(3)
    """,
    "int(phase.pressure - 2.7) + math.trunc(-phase.time_red / 7) + phase.index * -(2**40)",
]


@pytest.mark.parametrize("body", COMPILED, ids=range(len(COMPILED)))
def test_this_runs_wholly_as_machine_code(body):
    plain = run(program(body), compiling=False).result
    assert isinstance(plain, list), plain
    assert run(program(body)) == Ran(plain, obstacle="", retries=0)


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("1 / phase.queue", "line 3: ZeroDivisionError"),
        ("phase.index % (phase.index - 2)", "ZeroDivisionError"),
        ("0 ** -phase.index", "ZeroDivisionError"),
        ("junction.lanes[0].vehicles[0].speed", "IndexError"),
        ("[1, 2][phase.index - 3]", "IndexError"),
        ("junction.phases[phase.queue].queue", "TypeError"),
        ("junction.phases[max(0, phase.queue)].queue", "TypeError"),
        ("max(v.speed for v in junction.lanes[0].vehicles)", "ValueError"),
        ("math.exp(phase.time_red * 100)", "OverflowError"),
        ("int(phase.queue * math.inf)", "Error"),
        ("(1e200 + phase.queue) ** 2", "OverflowError"),
        ("{0: 1}[phase.index]", "KeyError"),
        ("a, b = junction.phases\nreturn 0", "ValueError"),
        ("if phase.index == 0:\n    x = 1\nreturn x", "UnboundLocalError"),
        ("x = None if phase.index else 1\nreturn x + 1", "TypeError"),
        ("if phase.index:\n    return 1", "not NoneType"),
        ("d = {0: 0}\nfor k in d:\n    d[k + 1] = 0\nreturn 0", "RuntimeError"),
        ("d = {0: 0}\nfor k in d:\n    d[k + 1] = d.pop(k)\nreturn 0", "RuntimeError"),
        ("s = {0}\nfor k in s:\n    s.remove(k)\n    s.add(k + 1)\nreturn 0", "RuntimeError"),
        ("{1, 2}[0]", "TypeError"),
        ("len(list(reversed({1, 2})))", "TypeError"),
        ("phase.queue & 1", "TypeError"),
        ("1 << phase.index - 1", "ValueError"),
        ("round(1.5, phase.queue)", "TypeError"),
        ("[None, 1] < [phase.index]", "TypeError"),
        ("next(p.queue for p in junction.phases if p.index > 99)", "StopIteration"),
        ("a, *b, c = [1]\nreturn 0", "ValueError"),
        ("assert phase.index < 2\nreturn 0", "AssertionError"),
        ("x = [2, 1]\nx.sort(key=lambda k: k / len(x))\nreturn 0", "ZeroDivisionError"),
        (
            "def remember(j): return [0] * 9\ndef score(p, j): return j.memory[0]",
            "at most 8",
        ),
    ],
)
def test_a_policy_fails_alike(body, error):
    compiled = run(program(body))
    assert error in compiled.result and compiled.obstacle == ""
    assert compiled.result == run(program(body), compiling=False).result


@pytest.mark.parametrize(
    "body",
    [
        "(10 ** 15 * (phase.index + 90) + 1) % 7",
        "math.sqrt(math.inf) > phase.queue",
        "math.inf - math.inf in [1]",
        "def down(n): return n and down(n - 1)\ndef score(phase, junction): return down(300)",
        "max((0, p) for p in junction.phases)[1].index",
        "round(1234.5 * phase.index, -2)",
        "len(list(zip(*[(l.queue, 1) for l in junction.lanes if l.queue < 0])))",
    ],
)
def test_what_machine_code_cannot_hold_is_left_to_python(body):
    plain = run(program(body), compiling=False).result
    assert isinstance(plain, list)
    assert run(program(body)) == Ran(plain, obstacle="", retries=1)


@pytest.mark.parametrize(
    ("body", "obstacle"),
    [
        ("math.copysign(1, 0 * -phase.index)", "at line 3 math.copysign is not compiled"),
        ("g = (p.queue for p in junction.phases)\nreturn sum(g) + sum(g)", "wrap it in list"),
        ("len([1, 'a'])", "both a number and text"),
        ("[phase.queue] == (0,)", "compare their items"),
        (
            "def add(x, to=[]):\n    to.append(x)\n    return len(to)\nreturn add(1) + add(2)",
            "vary",
        ),
        (
            "def go(f, n):\n    return go(lambda: n, n - 1) if n else f()\nreturn go(lambda: 0, 3)",
            "its own inner functions",
        ),
    ],
)
def test_what_cannot_be_compiled_still_runs(body, obstacle):
    ran = run(program(body))
    assert obstacle in ran.obstacle and isinstance(ran.result, list)
    assert why_not_compiled(check_policy(program("0"))) == ""
    assert why_not_compiled(check_policy(program(body))) == ran.obstacle


def test_a_slow_policy_is_told_why_it_was_not_compiled(short_allowance):
    ran = run(program("while math.hypot(phase.queue, 1) >= 0:\n    pass\nreturn 0"))
    assert "ran out of time" in ran.result and "line 3 math.hypot is not compiled" in ran.result


@pytest.mark.parametrize("path", sorted(NATURAL.iterdir()), ids=lambda path: path.stem)
def test_a_program_written_with_no_thought_of_the_compiler_is_compiled(path):
    source = path.read_text()
    plain = run(source, compiling=False).result
    assert len(set(plain)) > 1 and isinstance(plain, list)
    assert run(source) == Ran(plain, obstacle="", retries=0)


@pytest.mark.parametrize("digits", [0, 1, 2, 3, 6, 9])
def test_rounding_is_pythons_own_beside_each_tie(sandbox, digits):
    chance = random.Random(digits)
    ties = [
        (chance.randint(-(10**n), 10**n) + 0.5) / 10**digits for n in range(15) for _ in range(40)
    ]
    values = [*ties, *(math.nextafter(x, way) for x in ties for way in (-math.inf, math.inf))]
    sandbox.take(f"def score(phase, junction):\n    return round(phase.queue, {digits})")
    assert sandbox.scores(values) == [round(value, digits) for value in values]
    assert sandbox.is_compiled and not sandbox.retries


@pytest.mark.parametrize("power", [27, 32, 40])
def test_a_product_too_large_for_a_machine_word_is_pythons_own(power):
    source = program(f"x = {2**power} + phase.index\nreturn x * x % 1000")
    assert run(source).result == run(source, compiling=False).result


def test_a_square_is_pythons_own_where_that_is_not_the_product(sandbox):
    chance = random.Random(0)
    drawn = [chance.uniform(-2, 2) * 2.0 ** chance.randint(-60, 60) for _ in range(200_000)]
    edges = [0.0, -0.0, 1e-160, 5e-324, 1e154, 2.0**27 + 1, math.nextafter(2, 0), math.sqrt(2)]
    values = [*edges, *drawn[:500], *(x for x in drawn if x**2 != x * x)]
    sandbox.take("def score(phase, junction):\n    return phase.queue ** 2")
    assert sandbox.scores(values) == [value**2 for value in values]
    assert sandbox.is_compiled and not sandbox.retries


@pytest.mark.parametrize("seed", range(25))
def test_generated_programs_agree(seed):
    source = random_program(seed)
    compiled = run(source)
    assert compiled.obstacle == ""
    assert compiled.result == run(source, compiling=False).result


def test_new_values_of_the_constants_are_not_compiled_anew():
    rule = "A = 1.5\ndef rule(phase, j):\n    return sum(A * p.queue for p in j.phases)\n"
    source = f"{rule}B = 2.5\ndef score(phase, junction):\n    return B * rule(phase, junction)\n"
    machine, compiled = native.Machine(), []

    def load(text):
        LoadedPolicy(text, check_policy(text).reads, [], ["sum"]).compile(machine)
        compiled.append(machine.compilations)

    load(source)
    load(Constants(source).written_with({"A": -3.25, "B": 0.0}))
    load(source.replace("B * rule", "phase.queue + rule"))
    assert compiled == [2, 2, 3]  # and a new `score` keeps the code of the rule that it wraps
    doubled = Constants(source).written_with({"A": 3.0})
    assert run(doubled).result == [2 * each for each in run(source).result]
