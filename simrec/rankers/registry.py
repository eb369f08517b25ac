"""The list of built-in rankers."""

from importlib import import_module

from simrec.rankers.interface import RankerSettings

_CLASSES = (
    "topk.TopKSettings",
    "gumbel.GumbelSettings",
    "epsilon.EpsilonSettings",
    "calibrated.CalibratedSettings",
)
"""Each is a file of this package and the settings class in it."""


def _imported(path: str) -> type[RankerSettings]:
    module, name = path.rsplit(".", maxsplit=1)
    return getattr(import_module(f"simrec.rankers.{module}"), name)


RANKERS: dict[str, type[RankerSettings]] = {
    settings.model_fields["name"].default: settings for settings in map(_imported, _CLASSES)
}
"""The settings class of every built-in ranker, by the name that a scenario uses: the default of its `name` field."""
