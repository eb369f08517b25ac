"""A model of the user's own: any class with `fit(training)`, and `score(users)` or `score_query(query)`."""

import copy
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from simrec.core.arrays import Floats
from simrec.core.plugins import Adapter, PluginSettings
from simrec.core.plugins.modules import top_module
from simrec.models.adapters.cornac import CornacModel
from simrec.models.adapters.implicit import ImplicitModel
from simrec.models.adapters.irspack import IrspackModel
from simrec.models.interface import Model, ModelSettings, Training, has_own_update
from simrec.ranking import Query

_SCORES_COMPARED = 100
_WRAPPERS = {"cornac": CornacModel, "implicit": ImplicitModel, "irspack": IrspackModel}


class PluginModelSettings(ModelSettings, PluginSettings):
    """A model of your own, named by the dotted path of its class. Any further keys are passed to that class."""

    kind = "model"
    methods = ("fit",)
    libraries = tuple(_WRAPPERS)

    def feature_columns(self, role: Literal["user", "item"]) -> tuple[str, ...]:
        given = self.options.get(f"{role}_features") or ()
        return (given,) if isinstance(given, str) else tuple(map(str, given))

    def instance(self) -> Any:
        """Return a new object of the user's class, or a wrapper if it is a model of one of the `libraries`."""
        if wrapper := _WRAPPERS.get(top_module(self.name)):
            target = self.target
            with self.guarded("being made"):
                return wrapper(target, self.options)
        plugin = super().instance()
        if not any(callable(getattr(plugin, name, None)) for name in ("score", "score_query")):
            raise self.fault("has no method score; a model needs fit, and score or score_query")
        return plugin

    def build(self) -> "PluginModel":
        return PluginModel(self)


class PluginModel(Adapter, Model):
    """A model that passes each call on to a plug-in, and checks what comes back."""

    @property
    def continues(self) -> bool:
        return has_own_update(self.plugin)

    @property
    def personal(self) -> bool:
        return bool(getattr(self.plugin, "personal", True))

    @property
    def is_sequential(self) -> bool:
        return isinstance(self.plugin, CornacModel) and self.plugin.is_sequential

    @property
    def is_oracle(self) -> bool:
        return bool(getattr(self.plugin, "oracle", False))

    def fit(self, training: Training) -> None:
        self.plugin = self.settings.instance()
        with self.settings.guarded("fit"):
            self.plugin.fit(_own_copy(training))
        self._n_items = training.events.n_items

    def update(self, training: Training, epochs: int) -> None:
        if self.continues:
            with self.settings.guarded("update"):
                self.plugin.update(_own_copy(training), epochs)
            self._n_items = training.events.n_items
        else:
            self.fit(training)

    def score(self, query: Query) -> Floats:
        original = self._plugin_scores(query)
        with self.settings.guarded(self._scoring_method), np.errstate(over="ignore"):
            scores = original.astype(np.float32)
        expected = (len(query), self._n_items)
        if scores.shape != expected:
            raise self.settings.fault(f"gave scores of shape {scores.shape}, and not users x items, {expected}")
        if not np.isfinite(scores).all():
            what = "NaN" if np.isnan(scores).any() else "an infinite score; simrec itself hides consumed items"
            raise self.settings.fault(f"gave {what}")
        if len(query) and original.dtype != np.float32 and _tie_as_float32(original[0]):
            raise self.settings.fault("gave scores that float32 cannot tell apart; centre them, or take their log")
        return scores

    @property
    def _scoring_method(self) -> str:
        return "score_query" if hasattr(self.plugin, "score_query") else "score"

    def _plugin_scores(self, query: Query) -> NDArray[Any]:
        """Return the plug-in's scores as a dense array. It is given copies, so it cannot change the caller's arrays."""
        with self.settings.guarded(self._scoring_method):
            if self._scoring_method == "score_query":
                given = self.plugin.score_query(query[np.arange(len(query))])  # picking rows by number copies them
            else:
                given = self.plugin.score(query.users.copy())
            return np.asarray(given.toarray() if hasattr(given, "toarray") else given)


def _tie_as_float32(scores: NDArray[Any]) -> bool:
    """Return whether rounding to float32 leaves at most half of one row's best scores distinct."""
    best = np.unique(scores)[-_SCORES_COMPARED:]
    n_left = len(np.unique(best.astype(np.float32)))
    return len(best) > 3 and 2 * n_left <= len(best)


def _own_copy(training: Training) -> Training:
    """Return a copy without validation events, so that what a plug-in changes in place reaches no other policy."""
    own = copy.deepcopy(replace(training, validation=None, audience=None))
    return replace(own, rng=training.rng, audience=training.audience)
