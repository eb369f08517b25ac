"""A scenario says everything about one run. This package defines its keys, and reads it from YAML."""

from simrec.scenario.evidence import EvidenceSettings, PastTest
from simrec.scenario.goal import Goal, Limit
from simrec.scenario.loading import load_scenario
from simrec.scenario.measured import (
    life_cycles_in,
    nearest_round,
    settled_time,
    usual_round,
    volume_of,
    with_measurements,
)
from simrec.scenario.offline import OfflineSettings
from simrec.scenario.schema import Scenario
from simrec.scenario.simulation import (
    LEAST_SUPPORT,
    ABTest,
    ABTestPlan,
    Plan,
    SimulationSettings,
    TrainingSettings,
)
from simrec.scenario.sweeps import family_of
from simrec.scenario.uncertain import USUAL_LIST_SHARES, USUAL_RANGES

__all__ = [
    "LEAST_SUPPORT",
    "USUAL_LIST_SHARES",
    "USUAL_RANGES",
    "ABTest",
    "ABTestPlan",
    "EvidenceSettings",
    "Goal",
    "Limit",
    "OfflineSettings",
    "PastTest",
    "Plan",
    "Scenario",
    "SimulationSettings",
    "TrainingSettings",
    "family_of",
    "life_cycles_in",
    "load_scenario",
    "nearest_round",
    "settled_time",
    "usual_round",
    "volume_of",
    "with_measurements",
]
