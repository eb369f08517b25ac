"""Rankers, which turn scores into lists. A new one is a file, and a line in registry.py."""

from simrec.rankers.interface import Memory, Ranker, RankerContext, RankerSettings, Tuning
from simrec.rankers.plugin import PluginRankerSettings
from simrec.rankers.registry import RANKERS
from simrec.rankers.rules import Rules, RuleSettings
from simrec.rankers.topk import TopKSettings

__all__ = [
    "RANKERS",
    "Memory",
    "PluginRankerSettings",
    "Ranker",
    "RankerContext",
    "RankerSettings",
    "RuleSettings",
    "Rules",
    "TopKSettings",
    "Tuning",
]
