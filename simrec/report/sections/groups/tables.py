"""The item groups as tables of text: their feedback, their rates, and what debiasing changes."""

import pandas as pd

from simrec.core.intervals import mean_intervals
from simrec.report.selections import policy_means
from simrec.report.tables import EMPTY, cell, grid, with_margin
from simrec.store import Results

RATE_LABELS = {"listing_rate": "Listing probability", "true_positive_rate": "True-positive rate"}
GROUP_METRICS = ("f1", "rsp", "reo")


def feedback_table(results: Results) -> pd.DataFrame:
    """Return each group's number of items and of training events."""
    data = results.dataset
    rows = {}
    for (name, n_items), n_events in zip(data["groups"].items(), data["training_events"]["groups"], strict=True):
        events_per_item = f"{n_events / n_items:,.1f}" if n_items else EMPTY
        rows[name] = (f"{n_items:,}", f"{n_events:,}", events_per_item)
    return pd.DataFrame.from_dict(rows, orient="index", columns=["Items", "Training events", "Events per item"])


def offline_rates(results: Results, rate: str, k: int) -> pd.DataFrame:
    """Return the offline rows of the table `groups` at one k, with the named rate as their `value`."""
    groups = results.groups
    return groups[groups["arm"].isna() & (groups["k"] == k)].rename(columns={rate: "value"})


def rate_table(results: Results, rate: str, k: int) -> pd.DataFrame:
    """Return one rate, with a row for each group and a column for each policy."""
    summary = mean_intervals(offline_rates(results, rate, k), ["group", "policy"])
    decimals = 4 if summary["mean"].max() > 0.01 else 6
    text = [with_margin(row, decimals, (0, 1)) for row in summary.itertuples()]
    return grid(summary.assign(text=text), "group", "policy")


def reference_policy(results: Results) -> str | None:
    """Return the first policy that serves plain BPR, from which the debiasing models start."""
    for name, policy in results.scenario.policies.items():
        if policy.model.name == "bpr" and policy.ranker.name == "topk":
            return name
    return None


def change_table(results: Results, reference: str, k: int) -> pd.DataFrame:
    """Return each other policy's F1, RSP and REO, as a relative change from the reference policy's."""
    means = policy_means(results.offline, k)[list(GROUP_METRICS)]
    levels = means.loc[reference]
    changes = means.drop(index=reference) / levels.where(levels > 0) - 1
    return changes.map(lambda change: cell(change, "+.0%")).rename(columns=str.upper)
