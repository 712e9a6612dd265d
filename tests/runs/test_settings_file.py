import shlex

import pytest
from support.runs import FROM_SCRATCH, SMALLEST, command, contents, policy_for, write_scenario

import tpet
from tpet.errors import InputError
from tpet.search.settings import EvolveSettings
from tpet.settings.reading import read_settings


def read(tmp_path, text, **given):
    (tmp_path / "run.toml").write_text(text, encoding="utf-8")
    return read_settings(EvolveSettings, given | {"config": tmp_path / "run.toml"})


def test_a_file_gives_the_same_run_as_the_command_that_the_run_records(tmp_path):
    home = tmp_path / "study"
    home.mkdir()
    write_scenario(home)
    (home / "mine.py").write_text(policy_for(""))
    (home / "run.toml").write_bytes(
        '\ufeffscenarios = "tiny.toml"\nout = "first"\nstart = ["mine.py"]\n'
        "generations = 9\npopulation = 2\nepisodes = 1\ncounterfactual = false\nworkers = 1\n"
        "from_scratch = true\nkeep_order = true\n"
        "[objective]\ndelay = 1\nmax_wait = 0.1234567\n".replace("\n", "\r\n").encode()
    )
    status, output = command("evolve", "--config", home / "run.toml", "--generations=1")
    run = tpet.open_run(home / "first")
    assert SMALLEST.items() - FROM_SCRATCH.items() <= vars(run.plan.settings).items(), output
    assert "mine.py" in run.plan.seeds
    assert str(tmp_path) not in repr(run.plan)

    words = ["tiny.toml" if word == "tiny" else word for word in shlex.split(run.plan.command)]
    assert command(*words[1:], "--out=second", "--workers=1", cwd=home)[0] == status
    assert contents(home / "second") == contents(home / "first")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("generatoins = 3", "unknown key 'generatoins'. Did you mean 'generations'?"),
        ("base-url = 'x'", "Did you mean 'base_url'?"),
        ("from = 'runs/a'", "unknown key 'from'"),
        ("[search]\nseed = 1", "unknown key 'search'"),
        ("population = 0", "population: Input should be greater than or equal to 1"),
        ("time_limit = nan", "time_limit"),
        ("objective = { dealy = 1 }", "Did you mean 'delay'?"),
        ("seed = ", "not valid TOML"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=r"run\.toml: ") as error:
        read(tmp_path, text)
    assert message in str(error.value)


def test_a_key_in_the_file_is_refused_without_being_repeated(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'api_key_env'") as error:
        read(tmp_path, "api_key = 'sk-secret'")
    assert "sk-secret" not in str(error.value)


def test_paths_are_read_from_the_files_folder_and_names_stay_names(tmp_path):
    chosen = read(tmp_path, "scenarios = ['grid', 'run.toml']\nseeds = 'absent'")
    assert chosen.scenarios == ("grid", str(tmp_path / "run.toml"))
    assert chosen.seeds == tmp_path / "absent"


def test_a_refused_run_leaves_nothing_behind(scenario, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for mistake, cause in [
        ({"populaton": 3}, "Did you mean 'population'"),
        ({"config": "absent.toml"}, "absent.toml"),
        ({"seeds": "absent"}, "not a folder"),
        ({"start": "random"}, "has no source"),
        ({"model": "openai:name"}, "OPENAI_API_KEY"),
        ({"api_key_env": "MY_KEY"}, "needs --model"),
    ]:
        with pytest.raises(InputError, match=cause):
            tpet.evolve(scenario, **mistake)
    assert not list(tmp_path.iterdir())


def test_a_path_may_start_at_home(tmp_path, monkeypatch):
    home = tmp_path / "home"
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(home))
    chosen = read(tmp_path, "scenarios = ['~/city']\nseeds = '~/seeds'")
    assert (chosen.scenarios, chosen.seeds) == ((str(home / "city"),), home / "seeds")
