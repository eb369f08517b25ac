"""The list of built-in models."""

from simrec.core.registry import import_classes
from simrec.models.interface import ModelSettings

_CLASSES = (
    "baselines.RandomSettings",
    "baselines.MostPopSettings",
    "factor.fm.FMSettings",
    "factor.fm.FMPRSettings",
    "ease.EASESettings",
    "next_item.NextItemSettings",
    "sasrec.SASRecSettings",
    "factor.bpr.BPRSettings",
    "factor.lightgcn.LightGCNSettings",
    "fair.dpr.DPRRSPSettings",
    "fair.dpr.DPRREOSettings",
    "fair.regularised.RegRSPSettings",
    "fair.regularised.RegREOSettings",
    "fair.fatr.FATRSettings",
)
"""Each is a file of this package and the settings class in it."""


MODELS: dict[str, type[ModelSettings]] = {
    settings.model_fields["name"].default: settings for settings in import_classes("simrec.models", _CLASSES)
}
"""The settings class of every built-in model, by the name that a scenario uses: the default of its `name` field."""
