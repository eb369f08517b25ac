"""What an arm changes, against the baseline, and what an A/B test would have said of it."""

from collections.abc import Collection

import pandas as pd

from simrec.core.intervals import mean_intervals
from simrec.dynamics import ALL_METRICS
from simrec.scenario import SimulationSettings
from simrec.store import TABLES, table

# Coverage and concentration depend on the size of a group, so a test's groups cannot stand for everyone on those.
_PER_AGENT_METRICS = [name for name, metric in ALL_METRICS.items() if metric.per_agent]


def late_differences(rounds: pd.DataFrame, baseline: str, first_round: int) -> pd.DataFrame:
    """Return the other arms' rows from `first_round` on, each with its difference from the baseline as its value."""
    return _minus_baseline(rounds[rounds["round"] >= first_round], baseline)


def paired_effects(differences: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """Return the mean of each arm's `late_differences`, with a 95% t-interval over the replicates."""
    effects = mean_intervals(differences, ["world", "arm", "users", "metric"])
    effects = effects.rename(columns={"mean": "difference"}).assign(baseline=baseline)
    return effects[TABLES["effects"].column_names]


def item_effects(exposures: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """Return each item's mean exposure in each arm, and its difference from the baseline's within a replicate."""
    keys = ["world", "arm", "item"]
    differences = mean_intervals(_minus_baseline(exposures, baseline), keys).rename(columns={"mean": "difference"})
    levels = exposures.groupby(keys, sort=False)["value"].mean().rename("exposure").reset_index()
    return table("exposure", levels.merge(differences, how="left", on=keys))


def _minus_baseline(rows: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """Return the other arms' rows, each less the value of the baseline's row that agrees in all other columns."""
    is_baseline = rows["arm"] == baseline
    keys = list(rows.columns.drop(["arm", "value"]))
    of_baseline = rows[is_baseline].drop(columns="arm")
    paired = rows[~is_baseline].merge(of_baseline, on=keys, suffixes=("", "_of_baseline"))
    return paired.assign(value=paired["value"] - paired["value_of_baseline"])


def tested_effects(rounds: pd.DataFrame, simulation: SimulationSettings, arms: Collection[str]) -> pd.DataFrame:
    """Return the table of the A/B tests among `arms`. A test is left out unless both its roll-outs are among them."""
    frames = [
        _judge_test(rounds, simulation, arm)
        for arm in arms
        if simulation.test_in(arm) and set(simulation.roll_outs_of(arm)) <= set(arms)
    ]
    return table("tests", pd.concat(frames) if frames else [])


def _judge_test(rounds: pd.DataFrame, simulation: SimulationSettings, arm: str) -> pd.DataFrame:
    """Return what an arm's test `measured`, the `true` effect of a roll-out, and the `bias` between them."""
    rows = rounds[rounds["round"].isin(simulation.test_rounds(arm)) & rounds["metric"].isin(_PER_AGENT_METRICS)]
    values = rows.pivot(index=["world", "metric", "replicate", "round"], columns=["arm", "users"], values="value")
    control_arm, treatment_arm = simulation.roll_outs_of(arm)
    level = values[control_arm, "all"]
    measured = values[arm, "treatment"] - values[arm, "control"]
    true = values[treatment_arm, "all"] - level
    quantities = {"level": level, "measured": measured, "true": true, "bias": measured - true}
    stacked = pd.concat(quantities, names=["quantity"]).rename("value").reset_index()
    means = mean_intervals(stacked, ["world", "metric", "quantity"])
    return means.rename(columns={"mean": "value"}).assign(arm=arm)
