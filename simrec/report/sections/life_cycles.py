"""The section "A moving catalogue": the life cycles of the log's hits, beside those of the simulation."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from simrec.report.gallery import ReportFigure
from simrec.report.section import Content, PageInput, Section
from simrec.report.style import GREY, Figure, finish, group_colours, short
from simrec.scenario.simulation import duration_in_words
from simrec.store import BASE_WORLD, Results

_NAMED_ITEMS = 3  # in each panel


def _figures(results: Results) -> list[ReportFigure]:
    return [ReportFigure("life_cycles", _draw_life_cycles, not results.life_cycles.empty)]


def _content(page: PageInput) -> Content | None:
    results = page.results
    movement = results.worlds[BASE_WORLD].movement if results.worlds else None
    if movement is None:
        return None
    values = {
        "period": duration_in_words(movement.period),
        "movement": movement,
        "is_browsed": results.scenario.world.logged_under is None,
    }
    return Content("A moving catalogue", values)


def _draw_life_cycles(results: Results) -> Figure:
    """Draw the biggest hits' shares over time, in the log on the left and in the simulation on the right."""
    titles = results.catalogue.set_index("item")["title"]
    originals = results.premieres.query("replicate == 1").set_index("item")["like"].map(titles)
    names = pd.concat([titles, "new, like " + originals])
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    headings = {"log": "The log", "simulation": "The simulation, in the baseline arm"}
    peaks = results.life_cycles.groupby(["source", "item"], as_index=False)["share"].max()
    named = peaks.sort_values("share", ascending=False, kind="stable").groupby("source").head(_NAMED_ITEMS)
    colours = group_colours(named["item"].unique())
    for panel, (source, heading) in zip(panels, headings.items(), strict=True):
        _draw_hits(panel, results.life_cycles[results.life_cycles["source"] == source], colours)
        panel.set(title=heading, xlabel="Days after the log's end")
    lines = [Line2D([], [], color=colour) for colour in colours.values()]
    figure.legend(lines, [short(names.get(item, item)) for item in colours], loc="outside lower center", ncols=3)
    panels[0].set_ylim(bottom=0)
    panels[0].set_ylabel("Share of the events")
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    return finish(figure, results, "Life cycles of the biggest hits")


def _draw_hits(panel: Axes, rows: pd.DataFrame, colours: Mapping[str, str]) -> None:
    """Draw a line for each item. Those without a colour are thin and grey."""
    for item, own in rows.groupby("item", sort=False):
        style: dict[str, Any] = (
            {"color": colours[item], "zorder": 3} if item in colours else {"color": GREY, "linewidth": 0.6}
        )
        panel.plot(own["day"], own["share"], marker="." if len(own) == 1 else "", **style)


SECTION = Section(anchor="life-cycles", template="life_cycles.html", content=_content, figures=_figures)
