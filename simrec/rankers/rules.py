"""Editorial rules: pinned slots, blocked items, and quotas for groups."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.optimize import Bounds, LinearConstraint, milp

from simrec.core.arrays import NO_ITEM, Bools, Ints
from simrec.core.errors import InputError, suggestion
from simrec.core.settings import Settings, Several, mistake
from simrec.data import Groups
from simrec.rankers.quotas import fill_within_quotas
from simrec.ranking import Query, Scorer, candidate_scores

Slots = Annotated[int, Field(ge=0, le=10**6, strict=True)]


class Quota(Settings):
    min: Slots = 0
    max: Slots | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.max is not None and self.min > self.max:
            raise mistake("min is above max.")
        return self


class RuleSettings(Settings):
    pinned: dict[Annotated[int, Field(ge=1)], str] = Field(default_factory=dict)
    blocked: Several[str] = ()
    quotas: dict[str, Quota] = Field(default_factory=dict)

    def __hash__(self) -> int:
        return hash(self.blocked)

    @model_validator(mode="after")
    def _pins_are_possible(self) -> Self:
        for slot, item in self.pinned.items():
            if item in self.blocked or list(self.pinned.values()).count(item) > 1:
                raise mistake(f"'{item}' is {'blocked' if item in self.blocked else 'pinned twice'}.", "pinned", slot)
        return self


class Rules:
    """A policy's rules, for one catalogue."""

    def __init__(self, settings: RuleSettings, item_ids: Sequence[str], groups: Groups) -> None:
        self.settings = settings
        index = {name: number for number, name in enumerate(item_ids)}
        if unknown := [item for item in settings.pinned.values() if item not in index]:
            raise InputError(f"pinned: the prepared log has no item '{unknown[0]}'. {suggestion(unknown[0], index)}")
        if unknown := [name for name in settings.quotas if name not in groups.names]:
            hint = suggestion(unknown[0], groups.names)
            raise InputError(f"quotas: '{unknown[0]}' is not one of the groups of data.groups. {hint}")
        self.pinned = {slot - 1: index[item] for slot, item in settings.pinned.items()}
        self.blocked = np.isin(np.arange(len(index)), [index[item] for item in settings.blocked if item in index])
        self._barred = self.blocked | np.isin(np.arange(len(index)), list(self.pinned.values()))

        # Items of one kind are in the same groups. A last group holds every item, so that a full list is a quota too.
        members = groups.members[:, [groups.names.index(name) for name in settings.quotas]]
        kinds, self._kind_of = np.unique(np.column_stack([members, np.ones(len(index))]), axis=0, return_inverse=True)
        quotas = [*settings.quotas.values(), Quota()]
        self._members = np.ascontiguousarray(kinds, np.int64)
        self._least = np.array([quota.min for quota in quotas], np.int64)
        self._most = np.array([10**9 if q.max is None else q.max for q in quotas], np.int64)

    def for_ranker(self, query: Query) -> Query:
        return query.barring(self._barred)

    def apply(self, ranked: Ints, scorer: Scorer, query: Query, k: int) -> Ints:
        """Lists of k, from a ranker's lists over `for_ranker(query)`."""
        lists, slots, pins = np.full((len(query), k), NO_ITEM, np.int32), list(self.pinned), list(self.pinned.values())
        for rows, scores in candidate_scores(scorer, query):
            lists[rows, slots] = np.where(scores[:, pins] > -np.inf, pins, NO_ITEM)
            scores[:, self._barred] = -np.inf
            fill_within_quotas(lists[rows], ranked[rows], scores, self._kind_of, self._members, self._least, self._most)
        return lists

    def can_be_met(self, available: Bools, k: int) -> bool:
        """Whether there is a full list that meets them all, for a user who has watched nothing."""
        n_kinds, pins = len(self._members), [item for item in self.pinned.values() if available[item]]
        fixed = np.bincount(self._kind_of[pins], minlength=n_kinds)
        stock = fixed + np.bincount(self._kind_of[available & ~self._barred], minlength=n_kinds)
        length = min(k, int(available.sum()))
        within = LinearConstraint(self._members.T, [*self._least[:-1], length], [*self._most[:-1], length])
        return bool(milp(np.zeros(n_kinds), integrality=1, bounds=Bounds(fixed, stock), constraints=within).success)
