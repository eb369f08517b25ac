"""The page that stands in the report's place while a long run is under way. It shows changes, and advises nothing."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from simrec.metrics import Metric
from simrec.report.changes import Change
from simrec.report.first_page.words import capitalised
from simrec.report.intervals import Interval
from simrec.report.page import heading_of, page_templates
from simrec.report.tables import EMPTY
from simrec.scenario import Scenario
from simrec.store.provisional import PROVISIONAL_METRICS, Provisional


def render_provisional(scenario: Scenario, dataset: dict[str, Any], found: Provisional) -> str:
    """Return the page's HTML. `dataset` is the data set's summary."""
    assert scenario.simulation is not None
    template = page_templates().get_template("provisional.html")
    return template.render(
        **heading_of(scenario, dataset),
        found=found,
        baseline=scenario.simulation.baseline,
        table=changes_so_far(found, scenario.glossary_with(dataset.get("share_groups", ()))),
    )


def changes_so_far(found: Provisional, glossary: Mapping[str, Metric]) -> pd.DataFrame:
    """Return each arm's median change over the finished audiences, with the lowest and the highest."""
    metrics = list(dict.fromkeys([*PROVISIONAL_METRICS, *found.effects["metric"]]))
    cells = pd.DataFrame(EMPTY, index=found.effects["arm"].unique(), columns=metrics)
    for (arm, metric), rows in found.effects.dropna().groupby(["arm", "metric"]):
        # Worlds differ in their levels, so each change is taken as a share of its own.
        is_relative = glossary[metric].unit.change_in != "points" and (rows["level"] > 0).all()
        changes = rows["difference"] / rows["level"] if is_relative else rows["difference"]
        change = Interval(*changes.agg(["median", "min", "max"]))
        cells.loc[arm, metric] = Change(glossary[metric], float(is_relative), change, "", ()).text(plain=True)
    return cells.rename(
        columns=lambda name: "Plays per visit" if name == "consumption" else capitalised(glossary[name].in_plain_words)
    )
