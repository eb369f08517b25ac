"""Fitting the model of tastes that a world names."""

import numpy as np

from simrec.audience.fitted.combined_fit import fit_combined
from simrec.audience.fitted.item_to_item import fit_item_to_item
from simrec.audience.fitted.low_rank import fit_low_rank
from simrec.audience.settings import AudienceSettings
from simrec.audience.tastes import Tastes
from simrec.data import Events
from simrec.data.life_cycles import LifeCycles


def fit_tastes(
    events: Events, world: AudienceSettings, rng: np.random.Generator, life_cycles: LifeCycles | None = None
) -> Tastes:
    """Return the model that `world.tastes` names, fitted to these events, beyond what any life cycles explain."""
    if world.taste_model == "item_to_item":
        return fit_item_to_item(events, rng)
    if world.taste_model == "combined":
        return fit_combined(events, world.taste_dim, life_cycles, rng)
    return fit_low_rank(events, world.taste_dim, life_cycles, rng)
