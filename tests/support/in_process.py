"""Run the `tpet` command in the test's own process, which spares a start-up for each call."""

import logging
import sys
from typing import NamedTuple
from unittest import mock

import pytest

from tpet.cli.app import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run_tpet(capsys, *words):
    logger = logging.getLogger("tpet")
    level = logger.level
    capsys.readouterr()
    with (
        mock.patch.object(sys, "argv", ["tpet", *map(str, words)]),
        mock.patch.object(logger, "handlers", []),
        mock.patch.dict("os.environ"),
        pytest.raises(SystemExit) as ending,
    ):
        main()
    logger.setLevel(level)
    return Outcome(ending.value.code or 0, *capsys.readouterr())
