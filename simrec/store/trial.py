"""Choosing one live test from the table `trial`."""

import pandas as pd

WANTED_POWER = 0.8


def planned_test(trial: pd.DataFrame, arm: str) -> pd.Series | None:
    """Return the row of the test of an arm's consumption that reaches the wanted power with the least exposure.

    The exposure is the share of the viewers times the rounds. If no test reaches that power, the row is that of the
    most sensitive one. Return None if the arm has no test.
    """
    rows = trial[(trial["arm"] == arm) & (trial["metric"] == "consumption")].dropna(subset="power")
    if rows.empty:
        return None
    enough = rows[rows["power"] >= WANTED_POWER]
    if enough.empty:
        return rows.loc[rows["detectable"].idxmin()]
    return (
        enough.assign(exposure=(enough["share"] * enough["rounds"]).round(9))
        .sort_values(["exposure", "rounds"])
        .iloc[0]
    )
