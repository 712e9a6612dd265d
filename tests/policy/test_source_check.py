import pytest
from support.recorded import recorded, run

from tpet.control.vocabulary import JUNCTION_FACTS, PHASE_FACTS
from tpet.errors import PolicyError
from tpet.policy import allowed
from tpet.policy.check import check_policy
from tpet.policy.constants import Constants, size_of
from tpet.policy.library import named_policies, read_policy

SCORE = "def score(phase, junction):\n    return phase.queue\n"


def body(*lines):
    return "def score(phase, junction):\n" + "".join(f"    {line}\n" for line in lines)


@pytest.mark.parametrize(
    "source",
    [
        "import math\n" + body("return math.log1p(phase.queue) ** 2 // 1 % 3"),
        "from math import sqrt as root\n" + body("return root(phase.queue)"),
        'LEVEL = {"low": 0, "high": -2.5}\n' + body("return LEVEL.get(phase.congestion, 1)"),
        body("return phase.queue - max(p.queue for p in junction.phases if p is not phase)"),
        body("return phase.congestion in {'high', 'critical'}"),
        body("return sorted(junction.phases, key=lambda p: p.queue)[-1].queue"),
        body("kept = []", "while len(kept) < 3:", "    kept.append(1)", "return sum(kept)"),
        body("return n if (n := phase.queue) > 1 else 0"),
        body("λ = 0.5", "return λ * phase.queue"),
        "W: float = 2\ndef half(x: float, by=2) -> float:\n    return x / by\n" + SCORE,
        SCORE.replace("\n", "\r\n"),
        "from __future__ import annotations\nimport typing\n" + SCORE,
        "def score(phase: Phase, junction: 'J') -> float | None:\n    return phase.queue",
        "import math\nA = -float('inf')\nB = math.log(2)\n" + body("return max(A, B)"),
        "W = [1, 2]\nL = {0: 1}\n" + body("x = [0]", "x[0] = W[1] + L.get(0)", "return sum(x)"),
        body("for n in{1, 2}: pass", "return len({(a := 1) for _ in {n}})"),
    ],
)
def test_ordinary_policies_pass_and_run(source):
    assert len(run(source).result) == len(recorded().legal)


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("import os\n" + SCORE, "line 1: write `import math`"),
        ("import math, numpy\n" + SCORE, "write `import math`"),
        ("from math import *\n" + SCORE, "write `import math`"),
        ("from .math import exp\n" + SCORE, "write `import math`"),
        (body("import random", "return 0"), "line 2: write `import math`"),
        (body("return open('f')"), "'open' is not available. Define it, or use: abs, all"),
        (body("return eval('1')"), "'eval' is not available"),
        (body("return getattr(phase, 'queue')"), "'getattr' is not available"),
        (body("return __import__('os')"), "'__import__' is not available"),
        (body("__builtins__ = 1", "return 0"), "'__builtins__' is not available"),
        (body("return phase.__class__"), "phase.__class__ is not available"),
        (body("return (x for x in ()).gi_frame"), "gi_frame is not available"),
        (body("return '{0.x}'.format(phase)"), "format is not available"),
        ("import math\n" + body("return math.factorial(9)"), "math.factorial is not available"),
        (body("return phase.qeue"), "Did you mean 'queue'?"),
        (body("return junction.memory[0]"), "needs `def remember(junction):`"),
        (body("return junction.lanes[0].vehicles[0].kind == 'Bus'"), "one of 'car', 'bus'"),
        (body("return phase.horizon"), "Write junction.horizon."),
        (body("return phase.congestion > 2"), "one of 'low', 'moderate'"),
        (body("return phase.starvation_risk == 'High'"), "compare it with == or `in`"),
        (body("try:", "    return 1", "finally:", "    pass"), "divide by max(1, x)"),
        (body("return phase.queue ^ 2"), "write ** for a power"),
        (body("return f'{phase}'"), "a policy makes no text"),
        (body("yield 1"), "use arithmetic, `if`, loops and math"),
        ("W = [[1]]\n" + SCORE, "use a tuple"),
        ("W = [1]\n" + body("w = W", "return 0"), "line 3: this could change the constant W"),
        ("A = [0]\nW = A * 4\n" + body("W[0] += 1", "return W[0]"), "change the constant W"),
        ("A = {0: 0}\nW = A | A\n" + body("W[0] += 1", "return W[0]"), "change the constant W"),
        ("A = [0]\nW = (A + A,)\n" + SCORE, "use a tuple"),
        ("W = sorted((1, 2))\n" + SCORE, "must be written out"),
        ("from typing import (\nAny)\ndef f(x: Any[\n1]): pass\n" + body("return Any"), "line 6"),
        ("class A: pass\n" + SCORE, "write only constants and `import math`"),
        ("@abs\n" + SCORE, "no decorator"),
        ("def choose(phase, junction):\n    return 1", "no `def score(phase, junction):`"),
        ("def score(phase):\n    return 1", "exactly two arguments"),
        (body("return ("), "line 2: syntax error"),
        (body("return " + "-" * 15_000 + "1"), "nested too deeply"),
        (SCORE + "#" * 20_000, "write a shorter one"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_refusal_says_what_to_write(source, advice):
    with pytest.raises(PolicyError) as refusal:
        check_policy(source)
    assert advice in str(refusal.value)


@pytest.mark.parametrize(
    "source",
    [
        "N = 0\n" + body("global N", "N += 1", "return N"),
        "SEEN = []\n" + body("SEEN.append(1)", "return len(SEEN)"),
        "SEEN = ([],)\n" + body("SEEN[0].append(1)", "return 0"),
        "SEEN = {}\n" + body("SEEN[1] = 1", "return 0"),
        "SEEN = {}\n" + body("for SEEN[1] in (1,): pass", "return 0"),
        "SEEN = {}\n" + body("SEEN.update({1: 1})", "return 0"),
        "SEEN = {}\n" + body("seen = SEEN", "seen |= {1: 1}", "return 0"),
        "SEEN = {}\n" + body("return SEEN.setdefault(1, phase.queue)"),
        "SEEN = {1: 1}\n" + body("dict.clear(SEEN)", "return 0"),
        "SEEN = {1: []}\n" + body("SEEN[1].append(1)", "return 0"),
        "SEEN = {1}\n" + body("SEEN.add(2)", "return 0"),
        "SEEN = set()\n" + body("seen = SEEN", "seen -= seen", "return 0"),
        "SEEN = (set(),)\n" + body("SEEN[0].add(2)", "return 0"),
        "SEEN = [[]] * 2\n" + body("SEEN[0].append(1)", "return 0"),
        "SEEN = []\nALL = (SEEN,)\n" + body("ALL[0].append(1)", "return 0"),
        "SEEN = ALSO = []\n" + body("ALSO.append(1)", "return 0"),
        "SEEN = []\n" + body("max(SEEN, SEEN).append(1)", "return 0"),
        "SEEN = []\n" + body("sum((), start=SEEN).append(1)", "return 0"),
        "SEEN = []\ndef len(x):\n    x.append(1)\n" + body("return len(SEEN)"),
        "def float():\n    return []\nSEEN = float()\n" + SCORE,
        "MAKE = list\nSEEN = MAKE()\n" + SCORE,
        "TICKS = map(abs, (1, 2))\n" + body("return next(TICKS)"),
        "SEEN = {1: 1}\n" + body("return SEEN.pop(1, 0)"),
        "TAKE = {1: 1}.pop\n" + body("return TAKE(1, 0)"),
        "def mark(seen={}):\n    seen[1] = 1\n" + SCORE,
        body("junction.memory[0] = 1", "return 0"),
        "TICKS = enumerate(range(99))\n" + body("for n, _ in TICKS: return n"),
        "def count(seen=[]):\n    seen.append(1)\n" + SCORE,
        "def count(*, seen=list()):\n    seen.append(1)\n" + SCORE,
        "N: (SEEN := []) = 0\n" + body("SEEN.append(1)", "return len(SEEN)"),
        "def f(x: (SEEN := [])): pass\n" + body("SEEN.append(1)", "return len(SEEN)"),
        "def f() -> (SEEN := []): pass\n" + body("SEEN.append(1)", "return len(SEEN)"),
        "import math\n" + body("math.pi = 3", "return 0"),
        body("score.queue = 1", "return 0"),
        body("phase.queue += 1", "return 0"),
    ],
)
def test_no_way_of_keeping_state_passes(source):
    with pytest.raises(PolicyError, match=r"^line \d+: "):
        check_policy(source)


def test_a_set_keeps_the_order_in_which_it_was_filled():
    first = body(
        "names = {'low', 'high', 'moderate', 'critical'}", "return list(names)[0] == 'low'"
    )
    assert set(run(first).result) == set(run(first, compiling=False).result) == {1.0}


def test_the_whole_vocabulary_passes():
    names = [f"phase.{name}" for name in PHASE_FACTS] + [f"junction.{n}" for n in JUNCTION_FACTS]
    names += [f"math.{name}" for name in allowed.MATH] + list(allowed.BUILTINS)
    policy = check_policy("import math\n" + body(f"return len(({', '.join(names)}))"))
    assert set(policy.phase_facts) == set(PHASE_FACTS)
    assert set(policy.junction_facts) == set(JUNCTION_FACTS)


def test_without_ssa_only_raw_readings_pass():
    assert check_policy(SCORE, raw_only=True).phase_facts == ("queue",)
    with pytest.raises(PolicyError, match=r"phase\.servable is not available"):
        check_policy(body("return phase.servable"), raw_only=True)
    for reading in "junction.lanes", "phase.services", "junction.phases[0].changes":
        with pytest.raises(PolicyError, match="is not available"):
            check_policy(body(f"return len({reading})"), raw_only=True)


@pytest.mark.parametrize("name", named_policies())
def test_shipped_policies_pass(name):
    assert "def score(" in read_policy(named_policies()[name]).source


def test_words_do_not_count_towards_size():
    """Or a seed without its docstring would pass for a shorter, evolved policy."""
    assert size_of('"""Why."""\n' + body('"""How."""', "return phase.queue  # so")) == size_of(
        SCORE
    )


def test_constants_are_rewritten_in_place():
    constants = Constants("É = 'é'; A = -1; B: float = 2.5  # kept\nON = True\nc = 3\n" + SCORE)
    assert constants.values == {"A": -1, "B": 2.5}
    written = constants.written_with({"A": 0.125, "B": -7.0})
    assert written.startswith("É = 'é'; A = 0.125; B: float = -7.0  # kept\n")
