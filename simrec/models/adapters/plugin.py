"""A model of the user's own: any class with `fit(training)`, and `score(users)` or `score_query(query)`."""

import copy
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from simrec.core.arrays import Floats
from simrec.core.plugins import Adapter, PluginSettings
from simrec.models.adapters.implicit import ImplicitModel
from simrec.models.interface import Model, ModelSettings, Training, has_own_update
from simrec.ranking import Query

_SCORES_COMPARED = 100


class PluginModelSettings(ModelSettings, PluginSettings):
    kind = "model"
    methods = ("fit",)

    def feature_columns(self, role: Literal["user", "item"]) -> tuple[str, ...]:
        given = self.options.get(f"{role}_features") or ()
        return (given,) if isinstance(given, str) else tuple(map(str, given))

    def instance(self) -> Any:
        if self.name.startswith("implicit."):
            target = self.target
            with self.guarded("being made"):
                return ImplicitModel(target, self.options)
        made = super().instance()
        if not any(callable(getattr(made, name, None)) for name in ("score", "score_query")):
            raise self.fault("has no method score; a model needs fit, and score or score_query")
        return made

    def build(self) -> "PluginModel":
        return PluginModel(self)


class PluginModel(Adapter, Model):
    @property
    def continues(self) -> bool:
        return has_own_update(self.plugin)

    @property
    def personal(self) -> bool:
        return bool(getattr(self.plugin, "personal", True))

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
        users = query.users
        takes_queries = hasattr(self.plugin, "score_query")
        with self.settings.guarded("score_query" if takes_queries else "score"):
            # Picking rows by number copies them, so that a plug-in cannot change the caller's arrays.
            given = (
                self.plugin.score_query(query[np.arange(len(query))])
                if takes_queries
                else self.plugin.score(users.copy())
            )
            exact = np.asarray(given.toarray() if hasattr(given, "toarray") else given)
            with np.errstate(over="ignore"):
                scores = exact.astype(np.float32)
        if scores.shape != (expected := (len(users), self._n_items)):
            raise self.settings.fault(f"gave scores of shape {scores.shape}, and not users x items, {expected}")
        if not np.isfinite(scores).all():
            what = "NaN" if np.isnan(scores).any() else "an infinite score; simrec itself hides consumed items"
            raise self.settings.fault(f"gave {what}")
        if len(users) and exact.dtype != np.float32:
            best = np.unique(exact[0])[-_SCORES_COMPARED:]
            if 2 * len(np.unique(best.astype(np.float32))) <= len(best) > 3:
                raise self.settings.fault("gave scores that float32 cannot tell apart; centre them, or take their log")
        return scores


def _own_copy(training: Training) -> Training:
    """What a plug-in changes in place must not reach the other policies."""
    own = copy.deepcopy(replace(training, validation=None, audience=None))
    return replace(own, rng=training.rng, audience=training.audience)
