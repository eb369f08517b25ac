"""The list of dynamics, and what follows from it: the keys of a scenario's `world`, and all metrics."""

from typing import TYPE_CHECKING

from pydantic import create_model

from simrec.audience import AudienceSettings
from simrec.core.registry import import_classes
from simrec.dynamics.interface import Dynamic, DynamicSettings
from simrec.metrics import METRICS, Metric

_CLASSES = (
    "new_items.NewItems",
    "drift.Drift",
    "boredom.Boredom",
    "satisfaction.Satisfaction",
    "buzz.Buzz",
    "word_of_mouth.WordOfMouth",
    "networks.Networks",
)
"""Each is a file of this package and the class in it. In a round they act in this order."""


DYNAMICS: dict[str, type[Dynamic]] = {dynamic.name: dynamic for dynamic in import_classes("simrec.dynamics", _CLASSES)}

ALL_METRICS: dict[str, Metric] = METRICS | {
    metric.name: metric for dynamic in DYNAMICS.values() for metric in dynamic.metrics
}
"""Every built-in metric by name, the dynamics' included."""

if TYPE_CHECKING:

    class WorldSettings(AudienceSettings): ...

else:
    # pydantic takes the fields of the last base first.
    _OWN_KEYS = [each.settings for each in reversed(DYNAMICS.values()) if each.settings is not DynamicSettings]
    WorldSettings = create_model(
        "WorldSettings",
        __base__=(*_OWN_KEYS, AudienceSettings),
        __module__=__name__,
        __doc__="The `world` part of a scenario: the assumptions about the audience, and the keys of every dynamic.",
    )
