"""Gather what a run's report shows, and write it."""

from pathlib import Path

from tpet.archive.outputs import check_replaceable, write_output
from tpet.report.page import evolution_page, training_page
from tpet.report.sites import sites_of
from tpet.report.story import Story
from tpet.rl.run import Training
from tpet.search.run import Run

REPORT_MARK = '<meta name="generator" content="TPET">'


def write_page(run: Run | Training, output: Path) -> Path:
    check_replaceable(output, REPORT_MARK)
    if isinstance(run, Training):
        return write_output(output, training_page(run))
    story = Story(run)
    return write_output(output, evolution_page(story, list(sites_of(run, story))))
