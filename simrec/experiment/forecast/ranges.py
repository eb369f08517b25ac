"""From the effects in the drawn worlds to the forecast's tables."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from simrec.core.arrays import Floats, Ints
from simrec.experiment.forecast.beliefs import RANGE
from simrec.experiment.forecast.planning import WorldPlan
from simrec.experiment.forecast.regression import Regression
from simrec.store import BASE_WORLD, table
from simrec.store.verdicts import EFFECT_KEYS

Bounds = tuple[float, float]

_N_POINTS = 2048
_LEAST_DEGREES_OF_FREEDOM = 3
_ROUNDING = 1e-9  # on the regression's scale, where a usual effect is about 1
_FORM_ERROR = 0.25
"""People do not choose quite as agents do. That multiplies an effect on plays, by a factor whose log has this
standard deviation. It was chosen on the synthetic services that served development."""


def forecast_of(differences: pd.DataFrame, plan: WorldPlan, baseline: str, rng: np.random.Generator) -> pd.DataFrame:
    """Return the table `forecast`.

    Args:
        differences: Each arm's difference from the baseline, as the `value` of each world, replicate and round,
            beside the `value_of_baseline`.
        plan: The worlds, with draws.
        baseline: The name of the first arm.
        rng: For the part of chance.
    """
    assert plan.draws
    beliefs = plan.draws.beliefs
    worlds = {BASE_WORLD: plan.worlds[BASE_WORLD]} | plan.draws.worlds
    values = {name: plan.draws.values_in(world) for name, world in worlds.items()}
    lows, _, highs = np.array(list(beliefs.spreads.values())).T
    if not ((lows <= values[BASE_WORLD]) & (values[BASE_WORLD] <= highs)).all():
        del values[BASE_WORLD]
    in_forecast = differences[differences["world"].isin(list(values))]
    effects = pd.MultiIndex.from_frame(in_forecast[EFFECT_KEYS].drop_duplicates())
    by_run = in_forecast.pivot_table("value", EFFECT_KEYS, ["world", "replicate"], dropna=False).reindex(effects)
    run_worlds = by_run.columns.get_level_values("world")
    of_runs = np.array([values[world] for world in run_worlds])
    by_world = differences.pivot_table("value_of_baseline", EFFECT_KEYS, "world", dropna=False).reindex(effects)
    run_levels = by_world[run_worlds].to_numpy()

    keys = list(beliefs.spreads)
    sample = beliefs.values(np.resize(beliefs.points, (_N_POINTS, len(keys))))
    chances = rng.permutation(_N_POINTS)
    base = plan.worlds[BASE_WORLD]
    glossary = base.scenario.glossary_with(base.data.whole.share_groups.names)
    rows = []
    names = effects.get_level_values("metric")
    by_effect = zip(names, by_run.to_numpy(), run_levels, by_world[BASE_WORLD], strict=True)
    for name, outcomes, levels, base_level in by_effect:
        metric = glossary[name]
        has_value = ~np.isnan(outcomes)
        if has_value.sum() > len(keys) + _LEAST_DEGREES_OF_FREEDOM:
            restated, bounds = metric.unit.at_base_level(outcomes[has_value], levels[has_value], base_level)
            regression = Regression(of_runs[has_value], restated[:, None])
            form_error = _FORM_ERROR if metric.rests_on_plays else 0
            rows.append(effect_range(regression, keys, sample, chances, form_error, bounds))
        else:
            rows.append({})
    return table("forecast", pd.DataFrame(rows, effects).reset_index().assign(baseline=baseline))


def effect_range(
    regression: Regression, keys: list[str], sample: Floats, chances: Ints, form_error: float, bounds: Bounds
) -> dict[str, Any]:
    """Return one effect's columns of the forecast.

    Args:
        regression: That of the effect alone on the assumptions.
        keys: The names of the assumptions.
        sample: Worlds x assumptions: values that are equally probable.
        chances: For each of those worlds, the rank of its noise among 2,048 that are equally probable.
        form_error: The standard deviation of the log of a further random factor on the effect.
        bounds: The lowest and the highest change that is possible.
    """
    noise = _t_quantiles(regression.degrees_of_freedom)[chances] * regression.errors(sample)[:, 0]
    scaled = regression.means(sample)[:, 0] + noise
    factors = np.exp(form_error * ndtri((np.roll(chances, 1) + 0.5) / _N_POINTS))
    low, high = np.quantile(regression.unscaled(scaled) * factors, RANGE)
    (median,) = regression.unscaled(np.median(scaled, keepdims=True))
    median, low, high = np.clip([median, low, high], *bounds)
    row = {"median": median, "low": low, "high": high, "probability_up": np.mean(np.sign(scaled) + 1) / 2}
    if np.ptp(scaled) < _ROUNDING:  # the effect is the same in every world, so no assumption matters
        return row

    slopes = regression.slopes[:, 0]
    variances = np.square(slopes) * sample.var(axis=0)
    main = int(variances.argmax())
    middle = np.median(sample, axis=0)
    crossing = middle[main] - regression.means(middle[None])[0, 0] / (slopes[main] or np.nan)
    return row | {
        "assumption": keys[main],
        "assumption_share": variances[main] / (variances.sum() + noise.var()),
        "chance_share": noise.var() / (variances.sum() + noise.var()),
        "break_even": crossing if sample[:, main].min() < crossing < sample[:, main].max() else np.nan,
    }


@cache
def _t_quantiles(degrees_of_freedom: int) -> Floats:
    return stdtrit(degrees_of_freedom, (np.arange(_N_POINTS) + 0.5) / _N_POINTS)


def assumption_rows(plan: WorldPlan) -> list[dict[str, Any]]:
    """Return the rows of the table `assumptions`: the values that were drawn, or that evidence has settled."""
    draws = plan.draws.worlds if plan.draws else {}
    base = plan.worlds[BASE_WORLD]
    keys = dict.fromkeys([*(plan.draws.beliefs.spreads if plan.draws else ()), *base.record.settings])
    return [
        {"world": name, "setting": key, "value": world.value_of(key), "weight": 1 / len(draws) if name in draws else 0}
        for name, world in ({BASE_WORLD: base} | draws).items()
        for key in keys
    ]
