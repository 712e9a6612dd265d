"""A run's report: one HTML page that works offline."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path

import pygments  # type: ignore[import-untyped]
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup
from pygments.formatters.html import HtmlFormatter  # type: ignore[import-untyped]
from pygments.lexers.python import PythonLexer  # type: ignore[import-untyped]

from tpet.report import charts
from tpet.report.sites import MAX_SIMULATED, Site
from tpet.report.story import Story, shortened
from tpet.report.studies import cell
from tpet.report.summary import QUESTIONS, rival_in_words, summaries_of
from tpet.report.tables import setting_of
from tpet.report.text import printable, roughly
from tpet.report.verdict import NO_WINNER, YOUR_PLAN, objective_name
from tpet.rl.run import Training
from tpet.search.plan import BUILT_IN

ASSETS = Path(__file__).with_name("assets")
SCRIPTS = ("scene.js", "reading.js", "streets.js", "timeline.js", "player.js")


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def _as_text(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _highlighted(source: str) -> Markup:
    return Markup(pygments.highlight(printable(source), PythonLexer(), HtmlFormatter(nowrap=True)))


def _warnings(story: Story, sites: Sequence[Site]) -> list[str]:
    """Return what the terminal warned of, as far as the run's folder shows it."""
    return [
        *(site.failure for site in sites if site.failure),
        *story.warnings(),
        *(f"{site.label}: {warning}" for site in sites for warning in site.warnings),
    ]


def _template(name: str) -> Template:
    environment = Environment(
        loader=FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"highlighted": _highlighted, "shortened": shortened, "cell": cell}
    environment.filters |= {"rival_in_words": rival_in_words, "roughly": roughly}
    return environment.get_template(name)


def evolution_page(story: Story, sites: Sequence[Site]) -> str:
    script = "\n".join(map(_asset, SCRIPTS))
    return _template("page.html.j2").render(
        story=story,
        sites=sites,
        most_simulated=MAX_SIMULATED,
        charts=charts,
        summaries=list(summaries_of(story.verdict)) if story.verdict else [],
        questions=QUESTIONS,
        your_plan=YOUR_PLAN,
        warnings=_warnings(story, sites),
        objective=objective_name(story.plan.settings.objective),
        built_in=story.plan.proposer == BUILT_IN,
        no_winner=NO_WINNER,
        style=Markup(_asset("page.css")),
        script=Markup(script),
        script_digest=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
    )


def training_page(run: Training) -> str:
    plan = run.plan
    done = run.progress()
    past = done.episodes
    curves = (
        charts.training_curves(past, with_alpha=plan.learning.traits.has_alpha) if past else b""
    )
    return _template("training.html.j2").render(
        plan=plan,
        setting=setting_of(plan.scenarios[0].name, plan.rules.describe(), plan.backend),
        weather=plan.scenarios[0].conditions.weather,
        past=past,
        done=done,
        curves=base64.b64encode(curves).decode(),
    )
