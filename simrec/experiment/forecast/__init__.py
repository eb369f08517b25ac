"""The forecast: a range for each effect, over the assumptions that nobody knows.

`beliefs` says which values the assumptions may have, and `exposure_fit` and `past_tests` narrow that by evidence.
`planning` builds a world for each draw from the beliefs, and `ranges` turns those worlds' effects into the forecast.
"""

from simrec.experiment.forecast.planning import WorldPlan, plan_worlds
from simrec.experiment.forecast.ranges import assumption_rows, forecast_of

__all__ = ["WorldPlan", "assumption_rows", "forecast_of", "plan_worlds"]
