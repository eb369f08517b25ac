"""What an arm changes, against the baseline, and what a test would have said of it."""

from collections.abc import Collection

import pandas as pd

from simrec.core.intervals import mean_intervals
from simrec.dynamics import ALL_METRICS
from simrec.scenario import SimulationSettings
from simrec.store import TABLES, table

# Coverage and concentration depend on the size of a group, so a test's groups cannot stand for everyone on those.
_PER_AGENT = [name for name, metric in ALL_METRICS.items() if metric.per_agent]


def paired_effects(rounds: pd.DataFrame, baseline: str, first_round: int) -> pd.DataFrame:
    """Differences within each replicate and round, averaged from `first_round` on, with 95% t-intervals."""
    paired = _less_baseline(rounds[rounds["round"] >= first_round], baseline)
    effects = mean_intervals(paired, ["world", "arm", "users", "metric"])
    return effects.rename(columns={"mean": "difference"}).assign(baseline=baseline)[TABLES["effects"].column_names]


def item_effects(exposures: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """From each item's exposure in each arm and replicate to its mean, and its paired difference."""
    keys, paired = ["world", "arm", "item"], _less_baseline(exposures, baseline)
    differences = mean_intervals(paired, keys).rename(columns={"mean": "difference"})
    levels = exposures.groupby(keys, sort=False)["value"].mean().rename("exposure").reset_index()
    return table("exposure", levels.merge(differences, how="left", on=keys))


def _less_baseline(rows: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """The other arms' rows, each less the baseline's value where all else is equal."""
    is_baseline, keys = rows["arm"] == baseline, list(rows.columns.drop(["arm", "value"]))
    paired = rows[~is_baseline].merge(rows[is_baseline].drop(columns="arm"), on=keys, suffixes=("", "_of_baseline"))
    return paired.assign(value=paired["value"] - paired["value_of_baseline"])


def tested_effects(rounds: pd.DataFrame, simulation: SimulationSettings, arms: Collection[str]) -> pd.DataFrame:
    """For each test among `arms`: what it `measured`, the `true` effect of a roll-out, and the `bias` between them."""
    frames = []
    for arm in arms:
        if simulation.test_in(arm) and set(roll_outs := simulation.roll_outs_of(arm)) <= set(arms):
            late = rounds[rounds["round"].isin(simulation.test_rounds(arm)) & rounds["metric"].isin(_PER_AGENT)]
            values = late.pivot(
                index=["world", "metric", "replicate", "round"], columns=["arm", "users"], values="value"
            )
            control, treatment = (values[each, "all"] for each in roll_outs)
            measured, true = values[arm, "treatment"] - values[arm, "control"], treatment - control
            quantities = {"level": control, "measured": measured, "true": true, "bias": measured - true}
            long = pd.concat(quantities, names=["quantity"]).rename("value").reset_index()
            frames.append(mean_intervals(long, ["world", "metric", "quantity"]).assign(arm=arm))
    return table("tests", pd.concat(frames).rename(columns={"mean": "value"}) if frames else [])
