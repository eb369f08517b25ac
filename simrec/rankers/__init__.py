"""Rankers, which turn scores into lists. A new one is a file, and a line in RANKERS."""

from simrec.rankers.calibrated import CalibratedSettings
from simrec.rankers.epsilon import EpsilonSettings
from simrec.rankers.gumbel import GumbelSettings
from simrec.rankers.interface import Ranker, RankerSettings, Tuning
from simrec.rankers.plugin import PluginRankerSettings
from simrec.rankers.rules import Rules, RuleSettings
from simrec.rankers.topk import TopKSettings

RANKERS: dict[str, type[RankerSettings]] = {
    "topk": TopKSettings,
    "gumbel": GumbelSettings,
    "epsilon": EpsilonSettings,
    "calibrated": CalibratedSettings,
}

__all__ = [
    "RANKERS",
    "PluginRankerSettings",
    "Ranker",
    "RankerSettings",
    "RuleSettings",
    "Rules",
    "TopKSettings",
    "Tuning",
]
