import json
import math
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.runs import ScriptedProposer, contents

import tpet
from tpet.archive import store
from tpet.archive.folder import ARCHIVE, create_run, reading
from tpet.archive.records import Candidate
from tpet.errors import InputError

SAMPLE = Path(__file__).with_name("samples") / f"format-{store.FORMAT}.zip"


@pytest.fixture
def sample(tmp_path):
    shutil.unpack_archive(SAMPLE, tmp_path / "run")
    return tmp_path / "run"


def query(folder, statement, *values):
    with closing(sqlite3.connect(folder / ARCHIVE)) as database, database:
        return database.execute(statement, values).fetchall()


def holds(read, stored):
    """Whether all that was stored was read back. Fields added since may take their defaults."""
    if isinstance(stored, dict):
        return all(key in read and holds(read[key], each) for key, each in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored))
    return read == stored


def test_the_stored_sample_opens_whole(sample):
    run, found = tpet.open_run(sample), contents(sample)
    found["notes WHERE key LIKE 'verdict%'"] = [found.pop("verdict")]
    found["notes WHERE key = 'plan'"] = [run.plan]
    for rows, records in found.items():
        stored = [json.loads(row[-1]) for row in query(sample, f"SELECT * FROM {rows} ORDER BY 1")]
        assert stored
        assert holds([json.loads(store._json(each)) for each in records], stored), rows
    candidates = run.candidates()
    assert {"seed", "mutation", "tuning"} <= {each.operator for each in candidates}
    assert any(each.status == "failed" and each.reason for each in candidates)
    assert any(each.critique and each.critique.costed for each in candidates)
    assert run.ancestors(run.winner)[0].operator == "seed"
    assert run.diff(run.winner) and run.verdict.rows and run.verdict.gains


def test_the_stored_sample_can_be_carried_on(sample):
    before = tpet.open_run(sample).candidates()
    run = tpet.resume(sample, generations=3, proposer=ScriptedProposer(), workers=1, report=False)
    assert run.candidates()[: len(before)] == before
    assert run.candidates(3) and run.winner


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (f"PRAGMA user_version = {store.FORMAT + 1}", f"has format {store.FORMAT + 1}"),
        ("PRAGMA application_id = 0", "not a TPET archive"),
        ("UPDATE candidates SET body = '{}'", "cannot be read: candidates.id"),
        (lambda content: content[: len(content) // 3], "cannot be read"),
        (lambda content: b"some text" * 100, "cannot be read"),
        (lambda content: b"", "not a TPET archive"),
    ],
)
def test_another_format_or_a_damaged_file_is_refused_and_left_alone(sample, damage, cause):
    path = sample / ARCHIVE
    path.write_bytes(damage(path.read_bytes())) if callable(damage) else query(sample, damage)
    before = path.read_bytes()
    with pytest.raises(InputError, match=cause):
        tpet.open_run(sample).candidates()
    assert path.read_bytes() == before


@pytest.mark.parametrize("number", [-1, 999, 10**30])
def test_what_is_not_there_is_said(sample, number):
    with pytest.raises(InputError, match="no candidate"):
        tpet.open_run(sample).candidate(number)
    with pytest.raises(InputError, match="no generation"):
        tpet.open_run(sample).candidates(number)


def test_any_number_and_text_reads_back(tmp_path):
    odd = Candidate(0, 0, "seed", "\0'\"é\n", "scored", fitness=math.inf, shares={"a": 0.1 + 0.2})
    create_run(tmp_path, "evolution", lambda opened: opened.put_note("odd", odd))
    with reading(tmp_path) as opened:
        assert opened.note("odd", Candidate) == odd
