"""The reports' charts. An evolution's are inline SVG, with legends left to the page to wrap."""

import cmath
import io
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Concatenate, NamedTuple, ParamSpec, get_args

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tpet.archive.records import Status
from tpet.caf.critique import Critique
from tpet.episode.comparison import Row
from tpet.report.story import Story, shortened, thinned
from tpet.report.summary import metric_label, name_in_words
from tpet.report.text import printable
from tpet.rl.records import EpisodeRecord
from tpet.search.gains import gain_over
from tpet.search.plan import OWN_PLAN

Arguments = ParamSpec("Arguments")
Legend = list[tuple[str, str]]  # label and colour

INK, MUTED, FAINT, RULE = "#17232e", "#5b6b79", "#b4c0ca", "#e6ebef"
ACCENT, WARM = "#0b7f6c", "#d9730d"
SERIES = ("#3f76b5", "#ee9a3f", "#45a892", "#c9628f", "#8f78cc", "#d8c455", MUTED)
STATUS_COLOURS = dict(zip(get_args(Status), ("#45a892", "#b5ddd3", FAINT, WARM, "#b3261e")))
WIDTH, HEIGHT = 4.8, 3.0  # inches: the text is still legible when a phone shows the whole width
MAX_POINTS = 1500
MAX_BARS = 24
STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 10,
    "text.color": INK,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": RULE,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}


class Chart(NamedTuple):
    svg: Markup
    legend: Legend


def _chart(draw: Callable[Concatenate[Axes, Arguments], Legend]) -> Callable[Arguments, Chart]:
    @wraps(draw)
    def drawn(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Chart:
        style = STYLE | {"svg.hashsalt": draw.__name__}
        with matplotlib.style.context(["default", style]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text
            figure = Figure(figsize=(WIDTH, HEIGHT))
            svg = io.StringIO()
            axes = figure.add_axes((0.15, 0.15, 0.83, 0.83))
            legend = draw(axes, *args, **kwargs)
            blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            figure.savefig(svg, format="svg", transparent=True, metadata=blank)
        text = svg.getvalue()
        return Chart(Markup(text[text.index("<svg") :]), legend)

    return drawn


def _by_generation(axes: Axes, label: str) -> None:
    axes.set(xlabel="generation", ylabel=label)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.locator_params(axis="y", nbins=5)
    axes.grid(axis="y")


def _stack(axes: Axes, generations: Sequence[int], layers: dict[str, list[float]]) -> None:
    """Pile up layers, given by colour, with a step for each generation."""
    edges = [number - 0.5 for number in generations] + [generations[-1] + 0.5]
    below = np.zeros(len(generations))
    for colour, values in layers.items():
        axes.stairs(below + values, edges, baseline=below, fill=True, color=colour, linewidth=0)
        below = below + values
    axes.set(xlim=(edges[0], edges[-1]), ylim=(0, 1.05 * below.max() or 1))


def bars_of(rows: Sequence[Row], objective: Mapping[str, float]) -> list[tuple[float, float]]:
    """Return each row's length and whisker. Their ratios are the verdict's gains."""
    if len(objective) == 1:
        (metric,) = objective
        return [(row.mean(metric), row.spread(metric) or 0.0) for row in rows]
    gains = [gain_over(dict(objective), rows[0], row, is_test=False) for row in rows]
    shares = [max(1 - gain.resampled, 0.01) for gain in gains]
    return [(100 / share, 100 * gain.margin / share**2) for gain, share in zip(gains, shares)]


@_chart
def verdict_chart(axes: Axes, rows: Sequence[Row], objective: Mapping[str, float]) -> Legend:
    winner, *rivals = zip(rows, np.nan_to_num(bars_of(rows, objective)).tolist())
    rivals.sort(key=lambda each: each[1])
    kept = [each for n, each in enumerate(rivals, 2) if n < MAX_BARS or each[0].policy == OWN_PLAN]
    shown, lengths = zip(winner, *kept)
    means, spreads = zip(*lengths)
    height = 0.5 + 0.21 * len(shown)
    below = 0.45 / height  # for the axis
    axes.figure.set_figheight(height)  # type: ignore[union-attr]
    axes.set_position((0.39, below, 0.6, 1 - below))
    colours = [ACCENT, *(WARM if row.policy == OWN_PLAN else FAINT for row in shown[1:])]
    style = {"ecolor": INK, "elinewidth": 1, "capsize": 2.5}
    bars = axes.barh(range(len(shown)), means, 0.68, xerr=spreads, color=colours, error_kw=style)
    values = axes.bar_label(bars, [f"{mean:.{1 + (means[0] < 10)}f}" for mean in means], padding=4)
    names = [shortened(printable(name_in_words(row.policy)), 24) for row in shown]
    axes.set_yticks(range(len(shown)), names, color=INK)
    for text in values[0], axes.get_yticklabels()[0]:
        text.set_fontweight("bold")
    longest = max(mean + spread for mean, spread in zip(means, spreads))
    axes.set(xlim=(0, 1.2 * longest or 1), ylim=(len(shown) - 0.4, -0.6))
    metric, *others = objective
    axes.set_xlabel("The mix, with the winner at 100" if others else metric_label(metric))
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="x")
    whisker = "the 95% interval of the gap to the winner" if others else "the standard deviation"
    return [(f"Shorter is better. A whisker is {whisker}.", "")]


@_chart
def fitness_chart(axes: Axes, story: Story) -> Legend:
    def dots(candidates: Sequence[tuple[int, float | None]], **style: object) -> None:
        if points := thinned([each for each in candidates if each[1] is not None], MAX_POINTS):
            axes.plot(*zip(*points), "o", **style)  # type: ignore[arg-type]

    best = [each.fitness[0] for each in story.generations]
    scored = [(c.generation, c.fitness) for c in story.candidates if c.status == "scored"]
    dots(scored, color=FAINT, markersize=3, markeredgewidth=0)
    axes.axhline(1, color=MUTED, linewidth=1, linestyle="--")
    axes.plot([each.number for each in story.generations], best, color=ACCENT, linewidth=2)
    low, high = min(*best, 1), max(*best, 1)
    room = max(high - low, 0.05)
    axes.set_ylim(low - 0.12 * room, high + 0.35 * room)
    _by_generation(axes, "fitness")
    return [("best survivor", ACCENT), ("other candidates", FAINT)]


@_chart
def defects_chart(axes: Axes, story: Story, scenario: str) -> Legend:
    """A defect has the same colour in each scenario's chart."""
    every = story.best_critiques()
    critiques = every[scenario]
    costed = all(each.costed for each in critiques.values())

    def amounts_in(critique: Critique) -> dict[str, float]:
        return {d.title: (d.cost or 0) / 60 if costed else d.count for d in critique.defects}

    totals: Counter[str] = Counter()
    for critique in (each for some in every.values() for each in some.values()):
        totals.update(amounts_in(critique))
    numbers = thinned(range(min(critiques), max(critiques) + 1), MAX_POINTS)
    amounts = [amounts_in(critiques[n]) if n in critiques else {} for n in numbers]
    colours = zip((title for title, _ in totals.most_common()), SERIES)
    legend = [(title, colour) for title, colour in colours if any(title in a for a in amounts)]
    layers = {colour: [each.pop(title, 0) for each in amounts] for title, colour in legend}
    if any(amounts):
        legend.append(("others", FAINT))
        layers[FAINT] = [sum(each.values()) for each in amounts]
    _stack(axes, numbers, layers)
    _by_generation(axes, "cost (vehicle-minutes)" if costed else "times")
    return legend


@_chart
def front_chart(axes: Axes, story: Story) -> Legend:
    leader = story.leader.id if story.leader else None
    legend = {}
    for candidate, shares, is_on_front in story.points:
        label, colour = ("on the front", ACCENT) if is_on_front else ("behind it", FAINT)
        if candidate.id == leader:
            label, colour = (
                f"candidate {leader}, the {'winner' if story.verdict else 'best so far'}",
                WARM,
            )
        legend[label] = colour
        axes.plot(
            *shares[:2], "o", color=colour, markersize=7, mec="white", zorder=2 + (colour == WARM)
        )
    axes.margins(0.12)
    axes.set(xlabel=story.costs[0], ylabel=story.costs[1])
    axes.locator_params(nbins=5)
    axes.grid()
    _label_points(axes, {str(each.candidate.id): each.shares[:2] for each in story.points})
    return list(legend.items())


def _label_points(axes: Axes, points: Mapping[str, Sequence[float]]) -> None:
    """Put each label at the nearest place around its point that is clear of all the others."""
    axes.autoscale_view()
    to_points = 72 / axes.figure.dpi
    places = {
        name: complex(*axes.transData.transform(xy) * to_points) for name, xy in points.items()
    }
    taken, frame = list(places.values()), axes.bbox.padded(-8)
    offsets = [cmath.rect(far, 0.8 * turn) for far in range(12, 90, 12) for turn in range(1, 9)]
    for name, place in places.items():

        def is_clear(offset: complex, place: complex = place) -> bool:
            spot = place + offset
            is_apart = all(abs((spot - t).real) > 15 or abs((spot - t).imag) > 8 for t in taken)
            return is_apart and frame.contains(spot.real / to_points, spot.imag / to_points)

        offset = next(filter(is_clear, offsets), offsets[0])
        taken.append(place + offset)
        line = {"arrowstyle": "-", "color": MUTED, "linewidth": 0.6, "shrinkA": 0, "shrinkB": 3}
        axes.annotate(
            name,
            (points[name][0], points[name][1]),
            xytext=(offset.real, offset.imag),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=8,
            arrowprops=line,
        )


@_chart
def outcomes_chart(axes: Axes, story: Story) -> Legend:
    generations = thinned(story.generations, MAX_POINTS)
    layers = {
        colour: [float(each.statuses.get(status, 0)) for each in generations]
        for status, colour in STATUS_COLOURS.items()
    }
    _stack(axes, [each.number for each in generations], layers)
    _by_generation(axes, "candidates")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    counts = Counter(each.status for each in story.candidates)
    return [(f"{status} {counts[status]:,}", colour) for status, colour in STATUS_COLOURS.items()]


def training_curves(past: Sequence[EpisodeRecord], *, with_alpha: bool) -> bytes:
    curves: dict[str, Sequence[float | None]] = {
        "reward per step": [record.reward for record in past],
        "delay (s)": [record.outcome.delay for record in past],
    }
    if past[0].epsilon is not None:
        curves["epsilon"] = [record.epsilon for record in past]
    if with_alpha:
        curves["alpha"] = [record.alpha for record in past]
    figure = Figure(figsize=(8, 1.8 * len(curves)), layout="constrained")
    for number, (label, values) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(len(curves), 1, number)
        axes.plot([record.number for record in past], np.array(values), marker=".", markersize=3)
        axes.set(ylabel=label, ylim=(-0.05, 1.05) if label in ("alpha", "epsilon") else None)
    figure.supxlabel("episode")
    return png_of(figure)


def png_of(figure: Figure, dpi: int = 110) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=dpi)
    return image.getvalue()
