"""Recommendation models, which score items for users. A new one is a file, and a line in registry.py."""

from simrec.models.adapters.plugin import PluginModelSettings
from simrec.models.baselines import MostPopSettings
from simrec.models.factor.fm import FMSettings
from simrec.models.interface import Model, ModelSettings, Training
from simrec.models.registry import MODELS

__all__ = ["MODELS", "FMSettings", "Model", "ModelSettings", "MostPopSettings", "PluginModelSettings", "Training"]
