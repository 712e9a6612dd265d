"""The sample names no recipe. It is a training of 13 episodes of 90 s, stopped after the 11th."""

import shutil
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("stable_baselines3")

import tpet
from tpet.report.rl_page import rl_report
from tpet.rl.agent import load_agent
from tpet.workflows.rl_training import training_summary

SAMPLE = Path(__file__).parents[1] / "runs" / "samples" / "format-1-agent.zip"
ITS_RECIPE = {"counts": "logarithmic", "discount": 0.95, "replay_steps": 50_000}


@pytest.fixture
def sample(tmp_path):
    shutil.unpack_archive(SAMPLE, tmp_path / "run")
    return tmp_path / "run"


def test_a_stored_agent_acts_as_it_did_when_it_was_stored(sample):
    assert tpet.evaluate("single", sample, duration=600).delay == pytest.approx(39.220144)
    assert "10 of 13 episodes" in rl_report(sample)


def test_a_stored_training_carries_on_with_its_own_recipe(sample):
    before, weights = training_summary(sample)["history"], load_agent(sample).layers[0][0]
    after = training_summary(tpet.resume_training(sample))
    assert (len(after["history"]), after["history"][:10]) == (13, before)
    assert after["settings"]["recipe"] == load_agent(sample).recipe.model_dump() == ITS_RECIPE
    assert 0 < np.abs(load_agent(sample).layers[0][0] - weights).max() < 0.05


def test_a_new_training_keeps_the_recipe_of_today(trained):
    assert load_agent(trained).recipe.counts == "linear"
