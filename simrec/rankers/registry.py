"""The list of built-in rankers."""

from simrec.core.registry import import_classes
from simrec.rankers.interface import RankerSettings

_CLASSES = (
    "topk.TopKSettings",
    "gumbel.GumbelSettings",
    "epsilon.EpsilonSettings",
    "calibrated.CalibratedSettings",
    "balanced.BalancedSettings",
)
"""Each is a file of this package and the settings class in it."""


RANKERS: dict[str, type[RankerSettings]] = {
    settings.model_fields["name"].default: settings for settings in import_classes("simrec.rankers", _CLASSES)
}
"""The settings class of every built-in ranker, by the name that a scenario uses: the default of its `name` field."""
