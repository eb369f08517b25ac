"""The section "Over time": the main metrics round by round, with popularity bias, EoE and coverage first."""

from simrec.report import gallery, trends
from simrec.report.section import Content, PageInput, Section
from simrec.store import Results

_FIRST = ("arp", "eoe", "agg_div")
_PLUGIN_FIGURE = gallery.PLUGIN_PREFIX + "{}"


def _figures(results: Results) -> list[gallery.ReportFigure]:
    scenario = results.scenario
    built_in = trends.trend_figures(results, gallery.TRENDS, even_if_empty=scenario.has_log)
    plugins = trends.trend_figures(results, scenario.metrics, _PLUGIN_FIGURE, even_if_empty=True)
    return built_in + plugins


def _content(page: PageInput) -> Content | None:
    scenario = page.results.scenario
    first = trends.plots(page.drawn, _FIRST)
    others = trends.plots(page.drawn, [name for name in gallery.TRENDS if name not in _FIRST])
    others += trends.plots(page.drawn, scenario.metrics, _PLUGIN_FIGURE)
    if not first and not others:
        return None
    return Content("Over time", {"first": first, "others": others}, is_open=True)


SECTION = Section(anchor="over-time", template="over_time.html", content=_content, figures=_figures)
