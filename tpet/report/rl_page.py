"""A training's report: one HTML page that works offline."""

import base64
from pathlib import Path

from tpet.archive.folder import reading
from tpet.report.page import page_template
from tpet.report.rl_figures import training_png
from tpet.report.tables import setting_of
from tpet.rl.records import read_history, read_plan


def rl_report(folder: Path) -> str:
    with reading(folder) as store:
        plan, past = read_plan(store, folder), read_history(store)
    settings = plan.settings
    curves = training_png(past, settings.method == "d3qn-llm") if past else b""
    return page_template("training.html.j2").render(
        settings=settings,
        setting=setting_of(
            plan.scenarios[0].name, settings.rules.describe(), str(settings.backend)
        ),
        weather=plan.scenarios[0].conditions.weather,
        episodes=plan.episodes,
        past=past,
        curves=base64.b64encode(curves).decode(),
    )
