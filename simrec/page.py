"""A page of rows: a policy that is made of several others, each of which fills one row."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny, model_serializer, model_validator

from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints
from simrec.core.settings import Count, mistake
from simrec.metrics import Popularity
from simrec.models import Model, Training
from simrec.models.page import PageModel, PageModelSettings
from simrec.policy import Policy, PolicySettings
from simrec.rankers import Memory
from simrec.ranking import Query


class RowSettings(PolicySettings):
    """A row is a policy with a length. It has every key of a policy but `rows`."""

    k: Count
    """The number of items in this row."""


class PageSettings(PolicySettings):
    """A page shows several rows. An item appears once on it, in the first row that picks it."""

    model: PageModelSettings = PageModelSettings()
    rows: tuple[RowSettings, ...] = Field(min_length=1)
    """These are the page's rows, from the top. Each is a policy with a further key `k`, its number of items."""

    @model_validator(mode="before")
    @classmethod
    def _only_rows(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key != "rows":
                raise mistake("a page has only the key rows. Give each row its own settings.", key)
        return given

    def model_post_init(self, context: Any) -> None:
        self.__dict__["model"] = PageModelSettings(models=tuple(dict.fromkeys(row.model for row in self.rows)))

    @model_serializer(mode="wrap")
    def _as_given(self, serialize: Any) -> dict[str, Any]:
        return {"rows": serialize(self)["rows"]}

    @property
    def parts(self) -> tuple[PolicySettings, ...]:
        return self.rows

    @property
    def layout(self) -> tuple[int, ...]:
        return tuple(row.k for row in self.rows)

    @property
    def knows_propensities(self) -> bool:
        return not self.is_stochastic

    def build(
        self, model: Model, training: Training, seen: Bools | None = None, memory: Memory | None = None
    ) -> Policy:
        assert isinstance(model, PageModel)
        return Page(self, model, training, seen, {} if memory is None else memory)


def _policy_or_page(given: Any) -> Any:
    return PageSettings.model_validate(given) if isinstance(given, Mapping) and "rows" in given else given


AnyPolicy = Annotated[SerializeAsAny[PolicySettings], BeforeValidator(_policy_or_page)]
"""A field of this type holds a plain policy or a page."""


class Page(Policy):
    """A page's list is its rows laid end to end. A list that is shorter than the page has its first slots."""

    def __init__(
        self, settings: PageSettings, model: PageModel, training: Training, seen: Bools | None, memory: Memory
    ) -> None:
        self.settings = settings
        self.model = model
        self.popularity = Popularity.of(training.events)
        self._rows = []
        for number, row in enumerate(settings.rows):
            own_model = model.models[settings.model.models.index(row.model)]
            validation = training.validation and replace(training.validation, k=row.k)
            own_training = replace(training, validation=validation, rng=copy.deepcopy(training.rng))
            own_memory = memory.setdefault(f"row {number}", {})
            self._rows.append(row.build(own_model, own_training, seen if own_model.continues else None, own_memory))
        self._collect_tuning()

    def adapt(self, query: Query, k: int) -> None:
        """Adapt each row to what the rows above it would leave."""
        for number, (row, length) in enumerate(zip(self._rows, self.settings.layout, strict=True), start=1):
            row.adapt(query, length)
            if any(later.settings.ranker.adapts for later in self._rows[number:]):
                query = query.without(row.lists(query, length, np.random.default_rng(0)))
        self._collect_tuning()

    def remember_rankings(self, users: Ints) -> None:
        # What the rows above take changes from visit to visit, so a lower row's candidates may also grow.
        self._rows[0].remember_rankings(users)

    def falls_back(self, query: Query) -> Bools:
        return np.any([row.falls_back(query) for row in self._rows], axis=0)

    def lists(self, query: Query, k: int, rng: np.random.Generator) -> Ints:
        lists = np.full((len(query), k), NO_ITEM, np.int32)
        for (row, slots), length in zip(self._slots(k), self.settings.layout, strict=False):
            own = query.without(lists[:, : slots.start]) if slots.start else query
            lists[:, slots] = row.lists(own, length, rng)[:, : slots.stop - slots.start]
        return lists

    def scores(self, query: Query, lists: Ints) -> Floats:
        scores = np.full(lists.shape, np.nan, np.float32)
        for row, slots in self._slots(lists.shape[1]):
            scores[:, slots] = row.scores(query, lists[:, slots])
        return scores

    def propensities(self, query: Query, lists: Ints) -> Floats:
        if not self.settings.knows_propensities:
            return np.full(lists.shape, np.nan)
        return 1.0 * ((self.lists(query, lists.shape[1], np.random.default_rng(0)) == lists) & (lists != NO_ITEM))

    def _slots(self, k: int) -> Iterator[tuple[Policy, slice]]:
        """Yield each row that a list of this length reaches, with its slots."""
        start = 0
        for row, length in zip(self._rows, self.settings.layout, strict=True):
            if start < k:
                yield row, slice(start, min(start + length, k))
            start += length

    def _collect_tuning(self) -> None:
        """Keep, of each value that was tuned, that of the first row which has one."""
        self.tuning = {key: value for row in self._rows[::-1] for key, value in row.tuning.items() if value is not None}
