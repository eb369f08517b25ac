"""Recommendation models. A new one is a file with its class and settings, and a line in MODELS."""

from simrec.models.adapters.plugin import PluginModelSettings
from simrec.models.baselines import MostPopSettings, RandomSettings
from simrec.models.ease import EASESettings
from simrec.models.factor.bpr import BPRSettings
from simrec.models.factor.fm import FMPRSettings, FMSettings
from simrec.models.fair.dpr import DPRREOSettings, DPRRSPSettings
from simrec.models.fair.fatr import FATRSettings
from simrec.models.fair.regularised import RegREOSettings, RegRSPSettings
from simrec.models.interface import Model, ModelSettings, Training

MODELS: dict[str, type[ModelSettings]] = {
    "random": RandomSettings,
    "mostpop": MostPopSettings,
    "fm": FMSettings,
    "fm-pr": FMPRSettings,
    "ease": EASESettings,
    "bpr": BPRSettings,
    "dpr-rsp": DPRRSPSettings,
    "dpr-reo": DPRREOSettings,
    "reg-rsp": RegRSPSettings,
    "reg-reo": RegREOSettings,
    "fatr": FATRSettings,
}

__all__ = ["MODELS", "FMSettings", "Model", "ModelSettings", "MostPopSettings", "PluginModelSettings", "Training"]
