"""A training's report: one HTML page that works offline."""

import base64
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from tpet.archive.folder import reading
from tpet.report.rl_figures import training_png
from tpet.report.tables import setting_of
from tpet.rl.records import read_history, read_plan

PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{{ settings.label }}</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem }
img { max-width: 100% }
th, td { padding: 0.1rem 1rem 0.1rem 0; text-align: left; vertical-align: top }
td:last-child { overflow-wrap: anywhere }
</style>
<h1>{{ settings.label }}</h1>
<p>{{ setting }}{% if weather %}, {{ weather }} weather{% endif %}.
{{ past | length }} of {{ episodes }} episodes, with seed {{ settings.seed }}.</p>
{% if curves %}
<h2>Learning</h2>
<img src="data:image/png;base64,{{ curves }}" alt="The learning and alpha curves, by episode">
<p>These are training episodes, which include exploration. <code>tpet evaluate</code> scores the
agent without it.</p>
{% endif %}
{% if settings.is_steered %}
<h2>Steering</h2>
<p>The schedule is {{ settings.schedule }}.
{% if not settings.model %}No model was asked: a simple rule stood in for it.{% endif %}</p>
<table>
<tr><th>After episode<th>Outcome<th>Alpha<th>Reason</tr>
{% for record in past if record.advice %}
<tr><td>{{ record.number }}<td>{{ record.advice.verdict }}<td>{{ record.advice.alpha }}
<td>{{ record.advice.reason }}</tr>
{% endfor %}
</table>
{% endif %}
</html>
"""


def rl_report(folder: Path) -> str:
    with reading(folder) as store:
        plan, past = read_plan(store, folder), read_history(store)
    settings = plan.settings
    curves = training_png(past, settings.method == "d3qn-llm") if past else b""
    page = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return page.from_string(PAGE).render(
        settings=settings,
        setting=setting_of(
            plan.scenarios[0].name, settings.rules.describe(), str(settings.backend)
        ),
        weather=plan.scenarios[0].conditions.weather,
        episodes=plan.episodes,
        past=past,
        curves=base64.b64encode(curves).decode(),
    )
