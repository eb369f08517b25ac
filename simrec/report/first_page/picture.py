"""The first page's picture: each option's change in plays against its change in the breadth of viewing."""

from itertools import cycle

from matplotlib.ticker import FuncFormatter, MaxNLocator

from simrec.report.changes import Changes
from simrec.report.first_page.option_table import shown_options
from simrec.report.first_page.words import metric_in_words
from simrec.report.style import INK, MARKERS, Figure, arm_styles, finish, short
from simrec.store import Results
from simrec.store.decision import breadth_metric

_LEGEND_LETTERS = 76  # that fit side by side, with four for each key


def draw_options(results: Results) -> Figure:
    """Draw a point for each option, with a line through it for each of its two ranges."""
    changes = Changes(results)
    styles = arm_styles(results)
    breadth = results.glossary[breadth_metric(results)]
    arms = [results.simulation.baseline, *shown_options(results)]
    figure = Figure(figsize=(5.4, 3.7), layout="constrained")
    panel = figure.subplots()
    panel.axhline(0, color=INK, linewidth=0.6)
    panel.axvline(0, color=INK, linewidth=0.6)
    keys = panel.plot(0, 0, "o", color=INK, markerfacecolor="white", zorder=4)
    for arm, marker in zip(arms[1:], cycle(MARKERS), strict=False):
        colour = styles[arm]["color"]
        keys += panel.plot([], [], marker, color=colour, markersize=7, markeredgecolor="white", zorder=3)
        across, up = changes.of(arm, breadth.name), changes.of(arm, "consumption")
        if across and up:
            x, y = across.in_percent(), up.in_percent()
            panel.plot([x.low, x.high], [y.mean] * 2, [x.mean] * 2, [y.low, y.high], color=colour, linewidth=1.2)
            keys[-1].set_data([x.mean], [y.mean])
    panel.relim()
    panel.autoscale_view()
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:+g}%" if round(value, 9) else "0"))
    what = "titles that make up 80% of plays" if breadth.name == "titles_80" else breadth.in_plain_words
    plays = metric_in_words(results, "consumption")
    panel.set(xlabel=f"Change in breadth of viewing ({what})", ylabel=f"Change in {plays}")
    names = [short(arm) for arm in arms]
    n_columns = max(1, _LEGEND_LETTERS // (4 + max(map(len, names))))
    figure.legend(
        keys, names, loc="outside lower center", ncols=n_columns, columnspacing=1, handletextpad=0.1, fontsize=8.5
    )
    return finish(figure, results, f"Up is more {plays}, and right is broader viewing")
