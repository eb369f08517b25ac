"""The models of a page's rows, which are trained together as one."""

import copy
from dataclasses import replace
from typing import Literal

from simrec.core.arrays import Floats
from simrec.models.interface import Model, ModelSettings, Training
from simrec.ranking import Query


class PageModelSettings(ModelSettings):
    """The distinct models of a page. A scenario gives them in the page's rows, and never by this name."""

    name: str = "rows"
    models: tuple[ModelSettings, ...] = ()

    def feature_columns(self, role: Literal["user", "item"]) -> tuple[str, ...]:
        return tuple(name for model in self.models for name in model.feature_columns(role))

    @property
    def needs_propensities(self) -> bool:
        return any(model.needs_propensities for model in self.models)

    def least_bytes(self, n_users: int, n_items: int, n_events: int) -> float:
        return max(model.least_bytes(n_users, n_items, n_events) for model in self.models)

    def build(self) -> "PageModel":
        return PageModel([model.build() for model in self.models])


class PageModel(Model):
    """Each model gets the random numbers that it would get alone, so changing one row leaves the others' models."""

    def __init__(self, models: list[Model]) -> None:
        self.models = models

    @property
    def personal(self) -> bool:
        return any(model.personal for model in self.models)

    @property
    def learns_from_anonymous(self) -> bool:
        return True

    @property
    def continues(self) -> bool:
        return any(model.continues for model in self.models)

    @property
    def is_oracle(self) -> bool:
        return any(model.is_oracle for model in self.models)

    @property
    def stops_early(self) -> bool:
        return any(model.stops_early for model in self.models)

    @property
    def needs_validation(self) -> bool:
        return any(model.needs_validation for model in self.models)

    def fit(self, training: Training) -> None:
        for model in self.models:
            model.fit(_for(model, training))

    def update(self, training: Training, epochs: int) -> None:
        for model in self.models:
            model.update(_for(model, training), epochs)

    def score(self, query: Query) -> Floats:
        """Return the first row's scores. The page's lists ask each row's own model."""
        return self.models[0].score(query)


def _for(model: Model, training: Training) -> Training:
    audience = training.audience if model.is_oracle else None
    return replace(training.as_seen_by(model), rng=copy.deepcopy(training.rng), audience=audience)
