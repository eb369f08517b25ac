"""The scenario: its schema, and reading it from YAML."""

from simrec.scenario.loading import load_scenario
from simrec.scenario.schema import OfflineSettings, Scenario, SimulationSettings, TrainingSettings

__all__ = ["OfflineSettings", "Scenario", "SimulationSettings", "TrainingSettings", "load_scenario"]
