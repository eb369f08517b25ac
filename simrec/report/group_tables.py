"""The item groups as tables of text: their feedback, their rates, and what debiasing changes."""

import pandas as pd

from simrec.core.intervals import mean_intervals
from simrec.report.tables import EMPTY, grid, policy_means, with_margin
from simrec.store import Results


def feedback_table(results: Results) -> pd.DataFrame:
    data = results.dataset
    rows = {
        name: (f"{n_items:,}", f"{n_events:,}", f"{n_events / n_items:,.1f}" if n_items else EMPTY)
        for (name, n_items), n_events in zip(data["groups"].items(), data["training_events"]["groups"], strict=True)
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["Items", "Training events", "Events per item"])


def offline_rates(results: Results, rate: str, k: int) -> pd.DataFrame:
    groups = results.groups
    return groups[groups["arm"].isna() & (groups["k"] == k)].rename(columns={rate: "value"})


def rate_table(results: Results, rate: str, k: int) -> pd.DataFrame:
    """Groups x policies."""
    summary = mean_intervals(offline_rates(results, rate, k), ["group", "policy"])
    decimals = 4 if summary["mean"].max() > 0.01 else 6
    text = [with_margin(row, decimals, (0, 1)) for row in summary.itertuples()]
    return grid(summary.assign(text=text), "group", "policy")


def reference_policy(results: Results) -> str | None:
    """The first policy that serves plain BPR, from which the debiasing models start."""
    policies = results.scenario.policies.items()
    return next((name for name, p in policies if (p.model.name, p.ranker.name) == ("bpr", "topk")), None)


def change_table(results: Results, reference: str, k: int) -> pd.DataFrame:
    """Each other policy's F1, RSP and REO, as a change from the reference's."""
    means = policy_means(results.offline, k)[["f1", "rsp", "reo"]]
    changes = means.drop(index=reference) / means.loc[reference].where(lambda level: level > 0) - 1
    return changes.map(lambda change: EMPTY if pd.isna(change) else f"{change:+.0%}").rename(columns=str.upper)
