"""The list of built-in models."""

from importlib import import_module

from simrec.models.interface import ModelSettings

_CLASSES = (
    "baselines.RandomSettings",
    "baselines.MostPopSettings",
    "factor.fm.FMSettings",
    "factor.fm.FMPRSettings",
    "ease.EASESettings",
    "factor.bpr.BPRSettings",
    "fair.dpr.DPRRSPSettings",
    "fair.dpr.DPRREOSettings",
    "fair.regularised.RegRSPSettings",
    "fair.regularised.RegREOSettings",
    "fair.fatr.FATRSettings",
)
"""Each is a file of this package and the settings class in it."""


def _imported(path: str) -> type[ModelSettings]:
    module, name = path.rsplit(".", maxsplit=1)
    return getattr(import_module(f"simrec.models.{module}"), name)


MODELS: dict[str, type[ModelSettings]] = {
    settings.model_fields["name"].default: settings for settings in map(_imported, _CLASSES)
}
"""The settings class of every built-in model, by the name that a scenario uses: the default of its `name` field."""
