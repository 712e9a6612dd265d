import random

import pytest

from tpet.errors import PolicyError
from tpet.llm.replies import Reply, extract_code, extract_idea

BASE = """HOLD = 2.0

def score(phase, junction):
    value = phase.queue
    if phase.is_current:
        value += HOLD

    value += HOLD
    return value
"""


def edit(old, new):
    return f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


@pytest.mark.parametrize(
    "text",
    [
        edit("    value = phase.queue", "    value = phase.servable"),
        edit("value = phase.queue  ", "value = phase.servable"),
        "Why.\r\n```python\r\n"
        + edit("    value = phase.queue", "    value = phase.servable")
        + "```",
        edit(
            "def score(phase, junction):\n    value = phase.queue",
            "def score(phase, junction):\n    value = phase.servable",
        ).join(["```python\n", "```\n"]),
        edit("value = phase.queue", "value = 0") + edit("value = 0", "value = phase.servable"),
        f"<think>{edit('HOLD = 2.0', '')}</think>"
        + edit("value = phase.queue", "value = phase.servable"),
    ],
)
def test_an_edit_as_models_write_it(text):
    assert extract_code(Reply(text), BASE) == BASE.replace("queue", "servable")


def test_indentation_tells_two_places_apart():
    found = extract_code(Reply(edit("        value += HOLD", "        value *= HOLD")), BASE)
    assert found == BASE.replace("+=", "*=", 1)


def test_a_whole_module_outranks_an_edit():
    whole = "def score(phase, junction):\n    return 1\n"
    assert extract_code(Reply(f"{edit('a', 'b')}```python\n{whole}```"), BASE) == whole


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply(edit("value = 7", "")), "'value = 7' is not in the policy"),
        (Reply(edit("value += HOLD", "")), "is in 2 places"),
        (Reply(edit("", "A = 1")), "nothing to search for"),
        (Reply("<<<<<<< SEARCH\nHOLD = 2.0\n=======\nHOLD"), "not finished"),
        (Reply(edit("HOLD = 2.0", "HOLD = 3.0"), "length"), "cut off"),
    ],
)
def test_an_edit_that_cannot_be_made_says_why(reply, message):
    with pytest.raises(PolicyError, match=message):
        extract_code(reply, BASE)


def test_an_edit_changes_only_the_lines_that_it_quotes():
    chance, lines = random.Random(0), [f"{'    ' * (n % 3)}line_{n}" for n in range(12)]
    for _ in range(50):
        first, end = sorted(chance.sample(range(13), 2))
        reply = Reply(edit("\n".join(lines[first:end]), "new"))
        expected = [*lines[:first], "new", *lines[end:]]
        assert extract_code(reply, "\n".join(lines)).splitlines() == expected


@pytest.mark.parametrize(
    "text",
    [
        f"Hold\nlonger.\n```python\n{BASE}```\nGood luck.",
        f"<think>Hm.</think>```python\n{BASE}```\nHold longer.",
        f'```python\n"""Hold longer."""\n{BASE}```',
        "Hold longer.\n" + edit("a", "b"),
    ],
)
def test_the_idea_of_a_reply(text):
    assert extract_idea(Reply(text)) == "Hold longer."
