"""A/B tests and off-policy estimates beside the truth, in words and tables."""

import math
from dataclasses import dataclass

import pandas as pd

from simrec.core.intervals import mean_intervals
from simrec.report.evidence import why_no_verdicts
from simrec.report.intervals import Interval, change_bounds
from simrec.report.tables import EMPTY, grid, with_margin
from simrec.report.units import bounds_of
from simrec.scenario import LEAST_SUPPORT, ABTest
from simrec.store import BASE_WORLD, Results
from simrec.store.verdicts import supports_verdicts

_TOLD = {
    "consumption": "consumption",
    "taste_ndcg": "match to taste",
    "arp": "popularity bias",
    "visits": "visits",
    "retention": "retention",
}
_QUANTITIES = {"level": "Control's level", "measured": "The test says", "true": "A roll-out gives", "bias": "Bias"}
_ESTIMATES = {"support": "Support", "ips": "IPS", "snips": "SNIPS", "truth": "Truth"}


@dataclass(frozen=True)
class ABFinding:
    arm: str
    design: str
    sentences: list[str]
    table: pd.DataFrame


def findings_of_tests(results: Results) -> list[ABFinding]:
    """Of the base world. A bias counts as found only if it is clear in every world."""
    findings = []
    for arm, rows in results.tests.groupby("arm", sort=False):
        simulation, base = results.simulation, rows[rows["world"] == BASE_WORLD]
        test, rounds = simulation.tests[simulation.test_in(arm) or ""], simulation.test_rounds(arm)
        told = (rows[rows["metric"] == metric] for metric in _TOLD)
        sentences = [_sentence(each, test) for each in told if _has_news(each)]
        if not supports_verdicts(results):
            sentences = [f"The test is not judged, as {why_no_verdicts(results)}."]
        levels = base[base["quantity"] == "level"].set_index("metric")["value"]
        cells = base.rename(columns={"value": "mean"}).assign(
            sign=["-" if q == "level" else "+" for q in base["quantity"]]
        )
        text = [
            with_margin(row, 4, _bounds(row.metric, row.quantity, levels[row.metric])) for row in cells.itertuples()
        ]
        table = grid(cells.assign(text=text), "metric", "quantity")
        when = f"rounds {rounds[0]} to {rounds[-1]}" if len(rounds) > 1 else f"round {rounds[0]}"
        findings.append(
            ABFinding(arm, f"{design_of(test)}; read in {when}", sentences, table.rename(columns=_QUANTITIES))
        )
    return findings


def change_in_test(rows: pd.DataFrame, metric: str, quantity: str) -> Interval:
    """Return what a test `measured`, or the `true` effect. `rows` are of one test and metric, indexed by quantity."""
    value, low, high = rows.loc[quantity, ["value", "low", "high"]]
    return Interval.within(value, low, high, _bounds(metric, quantity, rows["value"]["level"]))


def _bounds(metric: str, quantity: str, level: float) -> tuple[float, float]:
    if quantity == "level":
        return bounds_of(metric)
    fall, rise = change_bounds(metric, level)
    if quantity == "measured":  # against the test's own control group, which may lie below the level
        return fall, rise - fall
    if quantity == "bias":  # the gap between two changes
        return fall - rise, rise - fall
    return fall, rise


def _has_news(rows: pd.DataFrame) -> bool:
    return bool(rows["value"].notna().all() and rows.loc[rows["quantity"] != "level", "value"].any())


def design_of(test: ABTest) -> str:
    units = "agents" if test.assign == "agents" else "clusters of agents"
    catalogues = ", on separate catalogues" * (test.catalogue == "separate")
    groups = f"{test.share:.0%} of the {units} get {test.treatment} and the rest {test.control}"
    return f"{groups}, with {test.logs} logs{catalogues}"


def _sentence(rows: pd.DataFrame, test: ABTest) -> str:
    metric = rows["metric"].iloc[0]
    base = rows[rows["world"] == BASE_WORLD].set_index("quantity")[["value", "low", "high"]]
    scale, unit = (100 / level, "%") if (level := base["value"]["level"]) else (1, "")

    def change(quantity: str) -> str:
        interval = change_in_test(base, metric, quantity).scaled(scale)
        return f"{interval.mean:+.1f}{unit}{interval.in_brackets(1)}"

    biases, (measured, true) = rows[rows["quantity"] == "bias"], base["value"][["measured", "true"]]
    is_clear = base["low"] * base["high"] > 0
    if not is_clear["bias"]:
        verdict = "The gap may be chance"
    elif measured * true < 0 and is_clear["measured"] and is_clear["true"]:
        verdict = "The test has the wrong sign"
    elif is_clear["true"] and measured * true > 0:
        verdict = f"The test {'understates' if abs(measured) < abs(true) else 'overstates'} the effect"
    else:
        verdict = f"The test is biased {'toward' if measured > true else 'against'} {test.treatment}"
    if is_clear["bias"] and not ((biases["low"] > 0).all() or (biases["high"] < 0).all()):
        verdict += ", though not clearly in every world"
    subject = _TOLD[metric]
    return (
        f"In {subject}, the test would measure {change('measured')}, and a roll-out gives {change('true')}. {verdict}."
    )


def estimate_table(results: Results) -> pd.DataFrame:
    """A row for each arm's log and each policy. An estimate needs support in every replicate."""
    rows = results.estimates.assign(name=results.estimates["policy"] + " from the log of " + results.estimates["arm"])
    summary = mean_intervals(rows.melt(["name", "replicate"], list(_ESTIMATES), "quantity"), ["name", "quantity"])
    text = [with_margin(row, 4, (0, math.inf)) for row in summary.itertuples()]
    cells = grid(summary.assign(text=text), "name", "quantity")
    by_name = rows.groupby("name", sort=False)
    cells["support"] = by_name["support"].mean().map(lambda share: EMPTY if pd.isna(share) else f"{share:.0%}")
    causes = (by_name["support"].min() >= LEAST_SUPPORT).map({True: "too little data", False: "no support"})
    for name in ("ips", "snips"):
        cells[name] = cells[name].mask(by_name[name].count() < by_name.size(), causes)
    return cells.rename(columns=_ESTIMATES)


def estimate_note(results: Results) -> str:
    said = (
        "Items taken from the list on a visit, had each policy served the last round of each arm. Support is the share "
        "of its slots that the arm's own lists could have shown; without nearly all, a log cannot tell."
    )
    if results.scenario.world.choice != "clicks":
        said += " The estimates take clicks to be independent. Under this world.choice, they may be biased."
    return said
