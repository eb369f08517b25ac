"""The interface of a ranker: what it must do, and how a scenario describes it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from simrec.core.arrays import Floats, Ints
from simrec.core.settings import Settings
from simrec.data import Events, Groups, Providers
from simrec.ranking import Holdout, Query, Scorer

Tuning = dict[str, float | str | None]
"""The values that were chosen on validation events, such as a temperature, by name."""
Memory = dict[str, Any]
"""What a ranker keeps from round to round, under keys of its own. It holds arrays, and dictionaries of them."""


class RankerContext(NamedTuple):
    """What a ranker may know of the items, and its memory."""

    item_ids: tuple[str, ...]
    item_rates: Floats
    """Each item's number of training events, had it always been available."""
    groups: Groups
    providers: Providers | None
    memory: Memory


class Ranker(ABC):
    """A ranker turns a model's scores into lists. A subclass must define `rank`.

    A new ranker is built after each training of the model. It gets one call each of `receive`, `observe` and `tune`,
    in that order, and then makes lists.
    """

    def receive(self, context: RankerContext) -> None:  # noqa: B027
        """Learn what is known about the items."""

    def observe(self, events: Events) -> None:  # noqa: B027 (most rankers have no use for them)
        """See the training events of the users who were signed in."""

    def tune(self, scorer: Scorer, validation: Holdout | None, rng: np.random.Generator) -> Tuning:
        """Adapt to a newly trained model.

        Args:
            scorer: The model's function from a query to its rows x items scores.
            validation: Events that the model was not trained on, or None if there are none.
            rng: The source of all random numbers.

        Returns:
            The values that were chosen, by name, for the run's table of tuning.
        """
        return {}

    def adapt(self, scorer: Scorer, query: Query, k: int) -> Tuning:
        """Adapt to a query with a row for everyone who is about to be served, and return what `tune` would.

        Only a ranker whose settings have `adapts = True` needs to define this.
        """
        raise NotImplementedError

    @abstractmethod
    def rank(self, scorer: Scorer, query: Query, k: int, rng: np.random.Generator) -> Ints:
        """Make a list for each row of a query.

        Args:
            scorer: The model's function from a query to its rows x items scores. Call it through `top_items` or
                `candidate_scores`, which work in blocks and hide the items that are not candidates.
            query: The user, time and candidates of each row.
            k: The length of a list.
            rng: The source of all random numbers.

        Returns:
            A rows x k array of items. Each row holds distinct candidates, and ends in NO_ITEM where they run out.
        """

    def propensities(self, scorer: Scorer, query: Query, lists: Ints) -> Floats:
        """Return the probability that `rank` puts each item of `lists` in that slot.

        Only a ranker whose settings have `lists = "drawn"` needs to define this.

        Args:
            scorer: The model's function from a query to its rows x items scores.
            query: The user, time and candidates of each row.
            lists: A rows x k array of items, which another policy may have made.

        Returns:
            A rows x k array of probabilities.
        """
        raise NotImplementedError


class RankerSettings(Settings):
    """The keys of a policy's `ranker`, from which the ranker is built.

    A subclass gives `name` a default, adds a field for each key, and defines `build`.
    """

    lists: ClassVar[Literal["fixed", "drawn", "unknown"]] = "fixed"
    """How lists follow from scores. They are "fixed" if the same scores always give the same lists, "drawn" if they are
    random and `Ranker.propensities` gives their probabilities, and otherwise "unknown"."""
    adapts: ClassVar[bool] = False
    """Whether a user's list depends on the other users' scores, which `Ranker.adapt` then sees."""

    name: str
    """The name of a built-in ranker, or the dotted path of a plug-in."""

    @property
    def needs_validation(self) -> bool:
        """Whether `Ranker.tune` needs validation events."""
        return False

    @property
    def longest_list(self) -> float:
        """The largest k that the ranker can serve."""
        return np.inf

    def depth(self, k: int) -> int:
        """Return how long a list to ask for when quotas may skip some of its items.

        The first k items of such a list must be distributed as a list of length k is.
        """
        return k

    @abstractmethod
    def build(self) -> Ranker:
        """Return a new ranker with these settings, which has not been tuned."""
