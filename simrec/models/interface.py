"""The interface of a model: what it learns from, what it must do, and how a scenario describes it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

import numpy as np
from scipy import sparse

from simrec.core.arrays import Floats
from simrec.core.settings import Settings
from simrec.data import Availability, Events, Features, Groups, Impressions, Providers
from simrec.ranking import Holdout, Query, Scorer, widened


@dataclass(frozen=True)
class Training:
    """Everything that a model may learn from. Users and items are indices from 0, not the log's own ids."""

    events: Events
    """The training events, oldest first. Some users and items may have none."""
    groups: Groups
    """The item groups: their `names`, and their `members` as an items x groups array of booleans."""
    rng: np.random.Generator
    """The source of all of the model's random numbers. With any other, runs cannot be repeated."""
    validation: Holdout | None = None
    """Held-out events, which are not among `events`. Without them there is no early stopping.

    A plug-in model always gets None here."""
    features: Features = field(default_factory=Features)
    """`users[name]` and `items[name]` are a sparse matrix for each feature column. By default there are none."""
    impressions: Impressions | None = None
    """The lists that were shown in the loop so far, where `simulation.impressions` keeps them."""
    round: int = 0
    """The round that is about to be served, or 0 offline."""
    audience: Any = None
    """A supplied audience with its true tastes. Only an oracle, a model that may see the truth, gets it."""
    providers: Providers | None = None
    """Where `data.providers` is set, their `names`, and in `of_items` each item's index into those, or -1."""

    @property
    def matrix(self) -> sparse.csr_array:
        """The number of events of each user with each item, as a users x items matrix of float32."""
        return self.events.matrix()

    @property
    def item_ids(self) -> tuple[str, ...]:
        """The log's own id of each item."""
        return self.features.item_ids

    def as_seen_by(self, model: Model) -> Training:
        """Return this training without anonymous events, unless the model learns from them."""
        return self if model.learns_from_anonymous else replace(self, events=self.events.signed_in())

    def of_first_items(self, n_items: int) -> Training:
        """Return this training with only the first `n_items` items. The later items must have no events."""
        availability = self.events.availability
        if availability:
            kept = availability.items < n_items
            availability = Availability(availability.items[kept], availability.opens[kept], availability.closes[kept])
        item_features = {name: matrix[:n_items] for name, matrix in self.features.items.items()}
        return replace(
            self,
            events=replace(self.events, n_items=n_items, availability=availability),
            groups=Groups(self.groups.names, self.groups.members[:n_items]),
            features=replace(self.features, items=item_features, item_ids=self.item_ids[:n_items]),
            providers=self.providers and replace(self.providers, of_items=self.providers.of_items[:n_items]),
        )


class Model(ABC):
    """A model learns from a log of events, and scores every item for each row of a query.

    A subclass must define `fit` and `score`. Checkpoints store its attributes, so those should be numbers, text,
    arrays, CSR matrices, generators, or lists, dictionaries and simrec objects that hold these.
    """

    epoch_kept: int | None = None
    """The epoch that early stopping chose, if it did."""
    scores_depend_on_user_alone: ClassVar[bool] = False
    """Whether a user's scores stay the same at any one time, whatever they consume. A round then reuses rankings."""
    serves_newcomers: ClassVar[bool] = False
    """Whether `score` needs only a user's recent events, and so can serve a user who was not there at the training."""

    @property
    def personal(self) -> bool:
        """Whether the model learns about each user, so that a user whom it has not seen needs a fallback."""
        return True

    @property
    def learns_from_anonymous(self) -> bool:
        """Whether the model gets the anonymous events, which describe no one user."""
        return not self.personal

    @property
    def continues(self) -> bool:
        """Whether `update` builds on earlier training, and so remembers users who have no events now."""
        return has_own_update(self)

    @property
    def is_sequential(self) -> bool:
        """Whether the model scores from the events before a request, so that a row without any gets the fallback."""
        return self.serves_newcomers

    @property
    def is_oracle(self) -> bool:
        """Whether the model is given the true tastes of a supplied audience, in `Training.audience`."""
        return False

    @property
    def stops_early(self) -> bool:
        """Whether `fit` stops training by its hit rate on validation events."""
        return False

    @property
    def needs_validation(self) -> bool:
        """Whether `fit` has a use for validation events."""
        return self.stops_early

    @property
    def tuned(self) -> dict[str, Any]:
        """What the last fit chose on validation events, by its column in the tuning table."""
        return {"epoch_kept": self.epoch_kept}

    @abstractmethod
    def fit(self, training: Training) -> None:
        """Learn from scratch.

        Args:
            training: The events, and all else that the model may use. Other models share it, so do not change it.
        """

    def update(self, training: Training, epochs: int) -> None:
        """Continue training in a later round. By default, learn from scratch.

        Args:
            training: All events of the training window, and not only the new ones. There may be new users and items.
            epochs: How many passes over the events to make, for a model that trains in passes.
        """
        self.fit(training)

    @abstractmethod
    def score(self, query: Query) -> Floats:
        """Score every item for each row of a query.

        Args:
            query: The user of each row, with the row's time and the user's recent events.

        Returns:
            A new rows x items array of finite numbers, in which higher is better. It has a column for each item of
            the latest training. The caller may overwrite it, and hides the items that are not candidates.
        """

    def scorer(self, n_items: int) -> Scorer:
        """Return `score` for a catalogue of so many items, some of which may have yet to arrive.

        It holds until the next training. A model may return one that has a quicker way to the best items.
        """
        return widened(self.score, n_items)

    def item_vectors(self) -> Floats | None:
        """Return the items x dimensions array that the model has learned, or None if it has no such vectors."""
        return None


def has_own_update(model: object) -> bool:
    """Return whether a model or plug-in has an `update` other than the default of `Model`, which refits."""
    update = getattr(model, "update", None)
    return callable(update) and getattr(update, "__func__", None) is not Model.update


class ModelSettings(Settings):
    """The keys of a policy's `model`, from which the model is built.

    A subclass gives `name` a default, adds a field for each key, and defines `build`. Policies whose model settings
    are equal share one fitted model.
    """

    debiases: ClassVar[bool] = False
    """Whether the model sets out to treat the item groups alike."""
    is_random: ClassVar[bool] = False
    """Whether the model's scores are uniform random numbers, so that every candidate is as likely in every slot."""

    name: str
    """The name of a built-in model, or the dotted path of a plug-in."""

    def feature_columns(self, role: Literal["user", "item"]) -> tuple[str, ...]:
        """Return the names of the columns that the model reads from the user table or the item table."""
        return ()

    @property
    def needs_propensities(self) -> bool:
        """Whether the model weights events by their propensity: the probability that the item was shown."""
        return False

    def least_bytes(self, n_users: int, n_items: int, n_events: int) -> float:
        """Return a lower bound, in bytes, on the memory that a fit to a log of this size needs."""
        return 0

    @abstractmethod
    def build(self) -> Model:
        """Return a new model with these settings, which has not been fitted."""
