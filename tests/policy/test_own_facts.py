import pytest
from support.runs import SMALLEST, ScriptedProposer, fenced

import tpet
from tpet.errors import LimitReachedError
from tpet.policy.check import check_policy
from tpet.policy.own_facts import linked

NEAR = '''
RANGE = 60


def count(lane):
    return sum(each.share for each in lane.vehicles if each.distance < RANGE)


def near(phase):
    """Vehicles within 60 m of its stop lines."""
    return sum(count(service.lane) for service in phase.services)
'''
READER = "RANGE = 2\n\n\ndef score(phase, junction):\n    return RANGE * phase.near\n"
SPELLED_OUT = f"{NEAR}\n\ndef score(phase, junction):\n    return 2 * near(phase)\n"
SHORT = {"duration": 300}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "facts").mkdir()
    (tmp_path / "facts/near.py").write_text(NEAR)
    (tmp_path / "reader.py").write_text(READER)
    (tmp_path / "spelled.py").write_text(SPELLED_OUT)
    return tmp_path / "facts"


def delay(policy, **settings):
    return tpet.evaluate("single", policy, **SHORT, **settings).delay


def test_a_fact_keeps_its_own_names_and_travels_with_the_export():
    assert delay("reader.py", facts="facts") == delay("spelled.py")
    tpet.export("reader.py", "controller.py", scenario="single", facts="facts")
    assert delay("controller.py") == delay("spelled.py")


def test_one_fact_may_read_another(folder):
    (folder / "a.py").write_text('def twice(phase):\n    """Twice."""\n    return 2 * phase.near\n')
    (folder.parent / "other.py").write_text("def score(phase, junction):\n    return phase.twice\n")
    assert delay("other.py", facts="facts") == delay("spelled.py")


@pytest.mark.parametrize(
    ("in_file", "fact", "in_policy", "term"),
    [
        ("from math import log2 as log", "log(8)", "from math import log10 as log", "log(100)"),
        ("from math import e", "int(e) + 1", "e = 2", "e"),
        ("LIMIT = 3", "LIMIT", "load_limit = 2", "load_limit"),
        ("def two(phase):\n 'Two.'\n return 3", "two(phase)", "def two(x):\n return 2", "two(0)"),
        ("def exp(phase):\n 'Exp.'\n return 3", "exp(phase)", "from math import exp", "2 * exp(0)"),
        ("default = 3", "max([], default=default)", "", "2"),
    ],
)
def test_a_name_means_what_its_own_file_says(in_file, fact, in_policy, term):
    file = f"{in_file}\ndef load(phase):\n 'Load.'\n return {fact}\n"
    policy = f"{in_policy}\ndef score(phase, junction):\n return 10 * phase.load + {term}\n"
    names = {}
    exec(check_policy(linked(policy, {"load": file})).source, names)
    phase = type("Phase", (), {"load": property(names["load"])})()
    assert names["score"](phase, None) == 32


def test_a_fault_is_laid_to_its_own_file_and_not_to_one_that_reads_it(folder):
    (folder / "a.py").write_text('def twice(phase):\n    """Twice."""\n    return 2 * phase.half\n')
    (folder / "b.py").write_text('def half(phase):\n    """Half."""\n    return phase.qeue\n')
    with pytest.raises(tpet.InputError, match=r"b\.py: line 3"):
        delay("reader.py", facts="facts")


def test_without_the_folder_the_fact_is_unknown():
    with pytest.raises(tpet.TpetError, match=r"phase\.near is not available"):
        delay("reader.py")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def half(phase):\n    return 1\n", "defines no fact"),
        ('def queue(phase):\n    """Mine."""\n    return 1\n', "queue is taken"),
        ('def near(phase):\n    """Again."""\n    return 1\n', "both define near"),
        ('import os\ndef half(phase):\n    """Half."""\n    return 1\n', "import"),
        ('def half(phase):\n    """Half."""\n    return phase.qeue\n', "line 3"),
        ("def half(phase:\n", "line 1"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(folder, source, cause):
    (folder / "bad.py").write_text(source)
    with pytest.raises(tpet.InputError, match=rf"bad\.py.*{cause}"):
        delay("reader.py", facts="facts")


def test_the_prompts_offer_it_and_the_run_needs_the_folder_no_more(folder):
    proposer = ScriptedProposer(lambda _: fenced(READER))
    quiet = {"workers": 1, "report": False, "proposer": proposer}
    with pytest.raises(LimitReachedError):
        tpet.evolve(
            "single", out="run", facts=folder, request_limit=0, **SMALLEST, **SHORT, **quiet
        )
    (folder / "near.py").unlink()
    run = tpet.resume("run", **quiet)
    assert (
        "`phase.near`: Vehicles within 60 m of its stop lines. (typical"
        in run.exchanges()[0].prompt
    )
    assert tpet.evaluate("single", run, **SHORT).delay == delay("spelled.py")


def test_a_fact_that_is_not_raw_is_refused_without_ssa():
    with pytest.raises(tpet.InputError, match=r"near\.py.*--no-ssa"):
        tpet.evolve("single", out="run", facts="facts", ssa=False)


def test_an_empty_file_is_passed_over(folder):
    (folder / "__init__.py").write_text("\n")
    assert delay("reader.py", facts="facts") == delay("spelled.py")


def test_a_policy_cannot_replace_a_built_in_that_a_fact_uses(folder):
    (folder.parent / "clash.py").write_text(f"def sum(items):\n    return 0\n{READER}")
    with pytest.raises(tpet.InputError, match="near needs the built-in sum"):
        delay("clash.py", facts="facts")


@pytest.mark.parametrize(
    "namesake", ["def near(x):\n    return x", "def near(lane):\n    return 1", "near = 1"]
)
def test_a_name_that_hides_a_fact_is_called_that(folder, namesake):
    (folder.parent / "clash.py").write_text(f"{READER}{namesake}\n")
    with pytest.raises(tpet.InputError, match=r"line 5: .* `near` hides the fact phase\.near"):
        delay("clash.py", facts="facts")
