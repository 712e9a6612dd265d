import os

import pytest


@pytest.fixture(autouse=True)
def no_provider_variables(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ZHIPUAI_")):
            monkeypatch.delenv(name)
