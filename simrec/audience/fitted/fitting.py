"""Fitting the model of tastes that a world names."""

import numpy as np

from simrec.audience.fitted.item_to_item import fit_item_to_item
from simrec.audience.fitted.low_rank import fit_low_rank
from simrec.audience.settings import AudienceSettings
from simrec.audience.tastes import Tastes
from simrec.data import Events


def fit_tastes(events: Events, world: AudienceSettings, rng: np.random.Generator) -> Tastes:
    """Return the model that `world.tastes` names, fitted to these events."""
    if world.tastes == "item_to_item":
        return fit_item_to_item(events, rng)
    return fit_low_rank(events, world.taste_dim, rng)
