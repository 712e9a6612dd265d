"""Figures of the D3QN-LLM experiments."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.figure import Figure

from tpet.experiments.d3qn_paper.results import BarChart
from tpet.report.charts import png_of

# The paper's three, and under them three that cannot be gamed in the same ways.
PANELS = {
    "att": "ATT (s)",
    "aql": "AQL (vehicles)",
    "awt": "AWT (s)",
    "travel_time": "travel time (s)",
    "finished": "vehicles finished",
    "waiting": "waiting per vehicle (s)",
}
GROUP_WIDTH = 0.8
ERROR_BARS = "Error bars show the standard deviation across seeds."


def _literal(text: str) -> str:
    return text.replace("$", r"\$")  # or Matplotlib would read a name as mathematics


def _draw_bars(axes: Axes, chart: BarChart, name: str) -> None:
    places, series = list(chart.grouped("x")), chart.grouped("series")
    width = GROUP_WIDTH / len(series)
    for number, bars in enumerate(series.values()):
        values = np.array([bar.values(name) for bar in bars])
        centres = np.arange(len(places)) + (number - (len(series) - 1) / 2) * width
        spread = values.std(axis=1, ddof=1) if values.shape[1] > 1 else None
        axes.bar(centres, values.mean(axis=1), width, yerr=spread)
    axes.set_xticks(range(len(places)), places)
    axes.set(xlabel=chart.x_label, ylabel=PANELS[name])


def chart_png(chart: BarChart) -> bytes:
    figure = Figure(figsize=(13, 7), layout="constrained")
    for number, name in enumerate(PANELS, 1):
        _draw_bars(figure.add_subplot(2, 3, number), chart, name)
    figure.suptitle(chart.title)
    notes = [*chart.notes, ERROR_BARS] if len(chart.bars[0].seeds) > 1 else chart.notes
    figure.supxlabel(_literal("\n".join(notes)), fontsize="small")
    keys = [each[0] for each in figure.axes[0].containers if isinstance(each, BarContainer)]
    figure.legend(keys, list(map(_literal, chart.grouped("series"))), loc="outside right center")
    return png_of(figure)
