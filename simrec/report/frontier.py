"""Which policies are worth choosing from, by their validation figures."""

import pandas as pd

from simrec.dynamics import ALL_METRICS


def undominated(means: pd.DataFrame, *metrics: str) -> list[str]:
    """The policies (rows) that no other equals on all of the metrics and beats on one."""
    signs = [1 if ALL_METRICS[metric].better == "higher" else -1 for metric in metrics]
    merits = means[list(metrics)].dropna() * signs
    return [
        name for name, own in merits.iterrows() if not ((merits >= own).all(axis=1) & (merits > own).any(axis=1)).any()
    ]
