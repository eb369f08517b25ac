"""The section "A moving catalogue": the life cycles of the log's hits, beside those of the simulation."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from simrec.report.gallery import ReportFigure
from simrec.report.section import Content, PageInput, Section
from simrec.report.style import GREY, Figure, finish, group_colours, short
from simrec.scenario.simulation import duration_in_words
from simrec.store import BASE_WORLD, Results

_NAMED_ITEMS = 4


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
    headings = {"log": "The log", "simulation": f"The simulation, under {short(results.simulation.baseline)}"}
    for panel, (source, heading) in zip(panels, headings.items(), strict=True):
        _draw_hits(panel, results.life_cycles[results.life_cycles["source"] == source], names)
        panel.set(title=heading, xlabel="Days after the log's end")
    panels[0].set_ylim(bottom=0)
    panels[0].set_ylabel("Share of the events")
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    return finish(figure, results, "Life cycles of the biggest hits")


def _draw_hits(panel: Axes, rows: pd.DataFrame, names: pd.Series) -> None:
    """Draw a line for each item. Those with the highest peaks get a colour and a name."""
    colours = group_colours(rows.groupby("item")["share"].max().nlargest(_NAMED_ITEMS).index)
    lines = {}
    for item, own in rows.groupby("item", sort=False):
        style: dict[str, Any] = (
            {"color": colours[item], "zorder": 3} if item in colours else {"color": GREY, "linewidth": 0.6}
        )
        (lines[item],) = panel.plot(own["day"], own["share"], marker="." if len(own) == 1 else "", **style)
    labels = [short(names.get(item, item)) for item in colours]
    panel.legend([lines[item] for item in colours], labels, loc="upper center", bbox_to_anchor=(0.5, -0.16), fontsize=8)


SECTION = Section(anchor="life-cycles", template="life_cycles.html", content=_content, figures=_figures)
