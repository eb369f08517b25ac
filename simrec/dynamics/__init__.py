"""Processes that change the audience or the catalogue between rounds.

A new one is a subclass of `Dynamic` in a file here, and a line in `registry.py`.
"""

from simrec.dynamics.interface import AudienceState, Conclusion, Dynamic, RoundOutcome, SimulationStart
from simrec.dynamics.registry import ALL_METRICS, DYNAMICS, WorldSettings

__all__ = [
    "ALL_METRICS",
    "DYNAMICS",
    "AudienceState",
    "Conclusion",
    "Dynamic",
    "RoundOutcome",
    "SimulationStart",
    "WorldSettings",
]
