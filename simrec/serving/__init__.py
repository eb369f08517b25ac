"""Rankers, which turn scores into lists. A new one is a file, and a line in RANKERS."""

from simrec.serving.calibrated import CalibratedSettings
from simrec.serving.epsilon import EpsilonSettings
from simrec.serving.gumbel import GumbelSettings
from simrec.serving.interface import Ranker, RankerSettings, Tuning
from simrec.serving.plugin import PluginRankerSettings
from simrec.serving.rules import Rules, RuleSettings
from simrec.serving.topk import TopKSettings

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
