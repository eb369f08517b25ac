"""Items that arrive and retire, and how the new ones fare."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field

from simrec.audience import AudienceSettings, ground_truth_of
from simrec.core.arrays import Bools, Floats
from simrec.core.settings import Share
from simrec.data import Events
from simrec.dynamics.catalogue_changes import CatalogueChanges
from simrec.dynamics.interface import Conclusion, Dynamic, DynamicSettings, RoundOutcome, SimulationStart
from simrec.metrics import Metric, mean
from simrec.metrics.metric import NON_NEGATIVE, NOTHING_CONSUMED, SHARE
from simrec.ranking import Candidates

_NO_GOOD_ITEMS = "no such item arrived in time to be followed"


class NewItemsSettings(DynamicSettings):
    new_items: Share = 0.0
    """The items that arrive after each round, as a share of those that are available at the start."""
    retirement: Share = 0.0
    """The share of the items that retire after each round."""
    new_item_awareness: Annotated[float, Field(ge=1e-4, le=100, strict=True)] = 0.1
    """How well known a new item is, as a multiple of the awareness of the logged item on which it is modelled."""


class NewItems(Dynamic):
    """This follows the new items. One has found its audience once it is consumed as often as the average item."""

    name = "catalogue"
    settings = NewItemsSettings
    switches = ("new_items", "retirement")
    when_off = {"new_items": "no new items arrive"}
    metrics = (
        Metric(
            name="new_item_share",
            label="New items' share",
            better="neither",
            unit=SHARE,
            meaning="Share of consumption that went to the items which `world.new_items` added.",
            empty_when=NOTHING_CONSUMED,
            rests_on_plays=True,
            stages=("round",),
            figure="trend",
            per_agent=True,
        ),
        Metric(
            name="good_items_found",
            label="Good new items found",
            better="higher",
            unit=SHARE,
            meaning="Of the new items with more than average appeal, the share that found an audience within half of "
            "the run.",
            empty_when=_NO_GOOD_ITEMS,
            stages=("end",),
            plain="share of good new titles that find an audience",
            is_main=True,
        ),
        Metric(
            name="new_item_wait",
            label="Wait of good new items",
            better="lower",
            unit=NON_NEGATIVE,
            meaning="The rounds that good new items waited for an audience. Finding none counts as half the run.",
            empty_when=_NO_GOOD_ITEMS,
            stages=("end",),
            is_main=True,
        ),
    )

    def __init__(self, changes: CatalogueChanges, appeal: Floats) -> None:
        """`appeal` is each item's appeal to the starting audience, as a multiple of the average logged item's."""
        self._changes = changes
        self._appeal = appeal
        self._found_in_round = np.full(len(appeal), np.nan)
        self._n_consumed = np.zeros(len(appeal), np.int64)

    @classmethod
    def keys_in_use(cls, world: AudienceSettings, has_friends: bool) -> list[str]:
        keys = super().keys_in_use(world, has_friends)
        return keys if "new_items" in keys else [key for key in keys if key != "new_item_awareness"]

    @classmethod
    def build(cls, start: SimulationStart) -> Self:
        changes = start.catalogue_changes
        assert changes is not None
        everything = Candidates.unconsumed(replace(start.log[:0], availability=None))
        truth = ground_truth_of(start.audience.choice, start.tastes, everything, start.agent_clusters, start.lists)
        demand = truth.demand.sum(axis=0)
        return cls(changes, demand / demand[changes.first_rounds == 0].mean())

    def after_round(self, outcome: RoundOutcome, rng: np.random.Generator) -> None:
        counts = outcome.consumed.item_counts()
        has_audience = (counts > 0) & (counts >= mean(counts[outcome.available]))
        self._found_in_round[has_audience & np.isnan(self._found_in_round)] = outcome.number
        self._n_consumed += counts

    def measure(self, outcome: RoundOutcome, members: Bools) -> dict[str, float]:
        items = outcome.consumed.items[members[outcome.consumed.users]]
        return {"new_item_share": mean(self._changes.is_new[items])}

    def conclude(self, n_rounds: int, histories: Events) -> Conclusion:
        """A good item that is never found counts as having waited for all the time that it was followed."""
        changes = self._changes
        new = np.flatnonzero(changes.is_new)
        table = {
            "item": new,
            "like": changes.originals[new],
            "appeal": self._appeal[new],
            "arrived": changes.first_rounds[new],
            "last_round": np.where(np.isfinite(changes.last_rounds), changes.last_rounds, np.nan)[new],
            "found": self._found_in_round[new],
            "events": self._n_consumed[new],
        }
        waits = followed_items(pd.DataFrame(table), n_rounds).query("is_good")["wait"].to_numpy()
        metrics = {
            "good_items_found": mean(~np.isnan(waits)),
            "new_item_wait": mean(np.fmin(waits, horizon_of(n_rounds))),
        }
        return Conclusion(metrics, {"new_items": table})


def horizon_of(n_rounds: int) -> int:
    """Return the number of rounds for which new items are followed."""
    return max(1, n_rounds // 2)


def followed_items(items: pd.DataFrame, n_rounds: int) -> pd.DataFrame:
    """Return the rows of the `new_items` table whose items arrived early enough to be followed.

    They gain `is_good`, for more than average appeal, and `wait`, which is empty if no audience was found in time.
    """
    items = items[items["arrived"] + horizon_of(n_rounds) <= n_rounds + 1]
    waits = (items["found"] - items["arrived"]).astype(float)
    return items.assign(wait=waits.where(waits < horizon_of(n_rounds)), is_good=items["appeal"] >= 1)
