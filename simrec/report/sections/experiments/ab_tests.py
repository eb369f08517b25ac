"""What each A/B test measures, beside what a roll-out to everyone gives."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from simrec.dynamics import ALL_METRICS
from simrec.report.evidence import how_misjudged, why_no_verdicts
from simrec.report.intervals import Interval
from simrec.report.style import INK, Figure, arm_styles, finish
from simrec.report.tables import grid, with_margin
from simrec.report.units import bounds_of, unit_of
from simrec.scenario import ABTest
from simrec.store import BASE_WORLD, Results
from simrec.store.verdicts import misjudged_pairs, supports_verdicts, unsupported_metrics

_SUBJECTS = {
    "consumption": "consumption",
    "taste_ndcg": "match to taste",
    "arp": "popularity bias",
    "visits": "visits",
    "retention": "retention",
}
"""The metrics that get a sentence, and what it calls them."""
_DRAWN_METRICS = ("consumption", "taste_ndcg", "arp")
_QUANTITIES = {"level": "Control's level", "measured": "The test says", "true": "A roll-out gives", "bias": "Bias"}


@dataclass(frozen=True)
class ABFinding:
    """What the report says about the A/B test of one arm."""

    arm: str
    design: str
    sentences: list[str]
    table: pd.DataFrame


def ab_findings(results: Results) -> list[ABFinding]:
    """Return a finding for each arm with a test. Its numbers are of the base world."""
    findings = []
    for arm, rows in results.tests[results.tests["world"].isin(list(results.worlds))].groupby("arm", sort=False):
        simulation = results.simulation
        test = simulation.tests[simulation.test_in(arm) or ""]
        rounds = simulation.test_rounds(arm)
        when = f"rounds {rounds[0]} to {rounds[-1]}" if len(rounds) > 1 else f"round {rounds[0]}"
        design = f"{_describe_design(test)}; read in {when}"
        table = _table(rows[rows["world"] == BASE_WORLD])
        findings.append(ABFinding(arm, design, _sentences(results, rows, test), table))
    return findings


def _describe_design(test: ABTest) -> str:
    units = "agents" if test.assign == "agents" else "clusters of agents"
    said = f"{test.share:.0%} of the {units} get {test.treatment} and the rest {test.control}, with {test.logs} logs"
    return f"{said}, on separate catalogues" if test.catalogue == "separate" else said


def _table(rows: pd.DataFrame) -> pd.DataFrame:
    """Return one test's rows of one world, with a row for each metric and a column for each quantity."""
    is_level = rows["quantity"] == "level"
    levels = rows[is_level].set_index("metric")["value"]
    cells = rows.rename(columns={"value": "mean"}).assign(sign=np.where(is_level, "-", "+"))
    text = [with_margin(row, 4, _bounds(row.metric, row.quantity, levels[row.metric])) for row in cells.itertuples()]
    return grid(cells.assign(text=text), "metric", "quantity").rename(columns=_QUANTITIES)


def _sentences(results: Results, rows: pd.DataFrame, test: ABTest) -> list[str]:
    """Return a sentence for each main metric that has a value, and that the test or the roll-out changes."""
    if not supports_verdicts(results):
        return [f"The test is not judged, as {why_no_verdicts(results)}."]
    if any({*pair} == {test.control, test.treatment} for pair in misjudged_pairs(results)):
        return [f"The test is not judged, as {how_misjudged(results, test.control, test.treatment)}."]
    said = []
    for metric in _SUBJECTS:
        own = rows[rows["metric"] == metric]
        changes = own.loc[own["quantity"] != "level", "value"]
        if own["value"].notna().all() and changes.any() and metric not in unsupported_metrics(results):
            said.append(describe_test(own, test))
    return said


def describe_test(rows: pd.DataFrame, test: ABTest) -> str:
    """Set what a test measures against a roll-out. `rows` are those of one test and one metric, in all worlds."""
    metric = rows["metric"].iloc[0]
    base = rows[rows["world"] == BASE_WORLD].set_index("quantity")[["value", "low", "high"]]
    level = base["value"]["level"]
    scale = 100 / level if level else 1
    unit = "%" if level else ""

    def change(quantity: str) -> str:
        interval = _interval(base, metric, quantity).scaled(scale)
        return interval.text(1, "+", unit)

    subject = _SUBJECTS[metric]
    verdict = _verdict(base, rows[rows["quantity"] == "bias"], test)
    return (
        f"In {subject}, the test would measure {change('measured')}, and a roll-out gives {change('true')}. {verdict}."
    )


def _verdict(base: pd.DataFrame, biases: pd.DataFrame, test: ABTest) -> str:
    """Say how a test errs. `base` has the base world's quantities, and `biases` the bias in each world."""
    measured, true = base["value"][["measured", "true"]]
    is_clear = base["low"] * base["high"] > 0
    if not is_clear["bias"]:
        return "The gap may be chance"
    if measured * true < 0 and is_clear["measured"] and is_clear["true"]:
        verdict = "The test has the wrong sign"
    elif is_clear["true"] and measured * true > 0:
        verdict = f"The test {'understates' if abs(measured) < abs(true) else 'overstates'} the effect"
    else:
        verdict = f"The test is biased {'toward' if measured > true else 'against'} {test.treatment}"
    is_clear_everywhere = (biases["low"] > 0).all() or (biases["high"] < 0).all()
    return verdict if is_clear_everywhere else f"{verdict}, though not clearly in every world"


def _interval(rows: pd.DataFrame, metric: str, quantity: str) -> Interval:
    """Return what a test `measured`, or the `true` effect. `rows` are of one test and metric, indexed by quantity."""
    value, low, high = rows.loc[quantity, ["value", "low", "high"]]
    return Interval.within(value, low, high, _bounds(metric, quantity, rows["value"]["level"]))


def _bounds(metric: str, quantity: str, level: float) -> tuple[float, float]:
    """Return the lowest and the highest value that one of a test's quantities can take."""
    if quantity == "level":
        return bounds_of(metric)
    fall, rise = unit_of(metric).change_bounds(level)
    if quantity == "measured":  # against the test's own control group, which may lie below the level
        return fall, rise - fall
    if quantity == "bias":  # the gap between two changes
        return fall - rise, rise - fall
    return fall, rise


def draw_tests(results: Results) -> Figure:
    """Draw each test's measured and true effect on three metrics, as a share of the control's level."""
    rows = results.tests.set_index(["metric", "arm", "quantity"]).sort_index()
    styles = arm_styles(results)
    arms = list(results.tests["arm"].unique())
    figure = Figure(figsize=(10, 1.6 + 0.5 * len(arms)), layout="constrained")
    for panel, metric in zip(figure.subplots(1, len(_DRAWN_METRICS), sharey=True), _DRAWN_METRICS, strict=True):
        for row, arm in enumerate(arms):
            level = rows["value"][metric, arm, "level"] or np.nan  # there is no share of 0
            colour = styles[arm]["color"]
            for quantity, offset, face in (("measured", -0.15, "white"), ("true", 0.15, colour)):
                change = _interval(rows.loc[metric, arm], metric, quantity).scaled(1 / level)
                panel.plot([change.low, change.high], [row + offset] * 2, color=colour, linewidth=1.2)
                panel.plot(change.mean, row + offset, "o", color=colour, markerfacecolor=face)
        panel.axvline(0, color=INK, linewidth=0.8)
        panel.set_title(ALL_METRICS[metric].label)
        panel.set(ylim=(len(arms) - 0.5, -0.5), yticks=range(len(arms)), yticklabels=arms)
        panel.xaxis.set_major_locator(MaxNLocator(5))
        panel.xaxis.set_major_formatter(PercentFormatter(1))
    keys = [Line2D([], [], color=INK, marker="o", mfc=face, ls="") for face in ("white", INK)]
    figure.legend(keys, ["what the test measures", "what a roll-out gives"], loc="outside lower center", ncols=2)
    return finish(figure, results, "The treatment against the control")
