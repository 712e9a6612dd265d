import os

import pytest

PASSED = "tpet/passed"  # in pytest's cache
_passed = []


@pytest.fixture(autouse=True)
def no_provider_variables(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ZHIPUAI_")):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True, scope="session")
def own_baseline_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TPET_BASELINE_CACHE", str(tmp_path_factory.mktemp("baselines")))
        yield


def pytest_addoption(parser):
    # A test that needs an extra or the data skips without it, and never just checks less.
    parser.addoption(
        "--remaining", action="store_true", help="Leave out the tests that the last run passed."
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("--remaining"):
        passed = set(config.cache.get(PASSED, ()))
        config.hook.pytest_deselected(items=[each for each in items if each.nodeid in passed])
        items[:] = [each for each in items if each.nodeid not in passed]


def pytest_runtest_logreport(report):
    if report.when == "call" and report.passed:
        _passed.append(report.nodeid)


def pytest_sessionfinish(session):
    # Each of xdist's workers has seen only its own tests.
    if hasattr(session.config, "cache") and not hasattr(session.config, "workerinput"):
        session.config.cache.set(PASSED, _passed)
