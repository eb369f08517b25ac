"""Confidence intervals over users for the offline table, and paired tests of each policy against a baseline."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from simrec.core.arrays import Floats
from simrec.experiment.offline import Row
from simrec.store import table


def paired_tests(by_user: Sequence[Row], baseline: str) -> pd.DataFrame:
    """Return the table `offline_tests`.

    Args:
        by_user: A row for each policy, replicate, k and metric. Its `values` has an entry for each listed user.
        baseline: The policy against which the others are tested.
    """
    by_replicate: dict[tuple[str, int, str], list[Floats]] = {}
    for row in by_user:
        by_replicate.setdefault((row["policy"], row["k"], row["metric"]), []).append(row["values"])
    means = {key: np.mean(values, axis=0, dtype=float) for key, values in by_replicate.items()}

    rows = []
    for (policy, k, metric), values in means.items():
        value, low, high, _ = _t_test(values)
        row = {
            "policy": policy,
            "baseline": baseline,
            "k": k,
            "metric": metric,
            "value": value,
            "low": low,
            "high": high,
        }
        if policy != baseline:
            columns = ("difference", "difference_low", "difference_high", "p_value")
            row |= dict(zip(columns, _t_test(values - means[baseline, k, metric]), strict=True))
        rows.append(row)
    tests = table("offline_tests", rows)
    return tests.assign(p_corrected=holm(tests["p_value"].dropna()))


def holm(p_values: pd.Series) -> pd.Series:
    """Return the p-values after Holm's correction, which bounds the probability of any false finding among them."""
    rising = p_values.sort_values(kind="stable")
    return (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1)


def _t_test(values: Floats) -> tuple[float, float, float, float]:
    """Return the mean of the values that are not NaN, the ends of its 95% interval, and the p-value of its being 0."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return (float(values[0]) if len(values) else np.nan), np.nan, np.nan, np.nan
    mean = float(values.mean())
    error = float(values.std(ddof=1) / np.sqrt(len(values)))
    margin = stdtrit(len(values) - 1, 0.975) * error
    p_value = 2 * stdtr(len(values) - 1, -abs(mean) / error) if error else float(mean == 0)
    return mean, mean - margin, mean + margin, p_value
