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

_NO_MAXIMUM = 10**9


class Quota(Settings):
    """A quota limits how many slots of each list the items of one group take."""

    min: Slots = 0
    """The group gets at least this many slots. A user who has consumed too much of the group gets what is left."""
    max: Slots | None = None
    """The group gets at most this many slots. With `null` there is no limit."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.max is not None and self.min > self.max:
            raise mistake("min is above max.")
        return self


class RuleSettings(Settings):
    """Editorial rules apply to every list of a policy, including those of its fallback."""

    pinned: dict[Annotated[int, Field(ge=1)], str] = Field(default_factory=dict)
    """The id of the item that takes each slot, such as `{1: news}`. Slots count from 1. A pinned item counts toward
    quotas. Where it is unavailable or hidden from the user, the slot is filled as usual. By default none is pinned."""
    blocked: Several[str] = ()
    """The ids of items that are never listed. Users can still find them by browsing."""
    quotas: dict[str, Quota] = Field(default_factory=dict)
    """A `min` or `max` number of slots for each item group, such as `{niche: {min: 2}}`. Groups may overlap. By default
    there are no quotas."""

    def __hash__(self) -> int:
        return hash(self.blocked)  # the dictionaries cannot be hashed

    @model_validator(mode="after")
    def _pins_are_possible(self) -> Self:
        for slot, item in self.pinned.items():
            if item in self.blocked:
                raise mistake(f"'{item}' is blocked.", "pinned", slot)
            if list(self.pinned.values()).count(item) > 1:
                raise mistake(f"'{item}' is pinned twice.", "pinned", slot)
        return self


class Rules:
    """A policy's editorial rules, with their item ids and group names looked up in one catalogue.

    Attributes:
        pinned: The item index of each pinned slot. Here slots count from 0.
        blocked: A mask of the blocked items.
    """

    def __init__(self, settings: RuleSettings, item_ids: Sequence[str], groups: Groups) -> None:
        self.settings = settings
        index_of = {item_id: index for index, item_id in enumerate(item_ids)}
        _refuse_unknown_names(settings, index_of, groups)
        every_item = np.arange(len(index_of))
        self.pinned = {slot - 1: index_of[item] for slot, item in settings.pinned.items()}
        self.blocked = np.isin(every_item, [index_of[item] for item in settings.blocked if item in index_of])
        self._barred = self.blocked | np.isin(every_item, list(self.pinned.values()))

        # Items of one kind are in the same groups. A last group holds every item, so that a full list is a quota too.
        columns = [groups.names.index(name) for name in settings.quotas]
        members = np.column_stack([groups.members[:, columns], np.ones(len(index_of))])
        kinds, self._kind_of = np.unique(members, axis=0, return_inverse=True)
        self._members = np.ascontiguousarray(kinds, np.int64)
        quotas = [*settings.quotas.values(), Quota()]
        self._least = np.array([quota.min for quota in quotas], np.int64)
        self._most = np.array([_NO_MAXIMUM if quota.max is None else quota.max for quota in quotas], np.int64)

    def for_ranker(self, query: Query) -> Query:
        """Return the query without the pinned and blocked items, which the ranker is not to place."""
        return query.barring(self._barred)

    def apply(self, ranked: Ints, scorer: Scorer, query: Query, k: int) -> Ints:
        """Return a rows x k array of lists that follow the rules, given a ranker's lists for `for_ranker(query)`."""
        lists = np.full((len(query), k), NO_ITEM, np.int32)
        slots = list(self.pinned)
        pins = list(self.pinned.values())
        for rows, scores in candidate_scores(scorer, query):
            lists[rows, slots] = np.where(scores[:, pins] > -np.inf, pins, NO_ITEM)
            scores[:, self._barred] = -np.inf
            fill_within_quotas(lists[rows], ranked[rows], scores, self._kind_of, self._members, self._least, self._most)
        return lists

    def can_be_met(self, available: Bools, k: int) -> bool:
        """Return whether a full list of available items can meet all rules, for a user who has consumed nothing."""
        n_kinds = len(self._members)
        pins = [item for item in self.pinned.values() if available[item]]
        n_pinned = np.bincount(self._kind_of[pins], minlength=n_kinds)
        n_free = np.bincount(self._kind_of[available & ~self._barred], minlength=n_kinds)
        length = min(k, int(available.sum()))

        # The unknowns of this integer program are the list's number of items of each kind.
        bounds = Bounds(n_pinned, n_pinned + n_free)
        quotas = LinearConstraint(self._members.T, [*self._least[:-1], length], [*self._most[:-1], length])
        return bool(milp(np.zeros(n_kinds), integrality=1, bounds=bounds, constraints=quotas).success)


def _refuse_unknown_names(settings: RuleSettings, index_of: dict[str, int], groups: Groups) -> None:
    """Raise an error for a pinned item that the catalogue lacks, or a quota of a group that does not exist."""
    for item in settings.pinned.values():
        if item not in index_of:
            raise InputError(f"pinned: the prepared log has no item '{item}'. {suggestion(item, index_of)}")
    for name in settings.quotas:
        if name not in groups.names:
            hint = suggestion(name, groups.names)
            raise InputError(f"quotas: '{name}' is not one of the groups of data.groups. {hint}")
