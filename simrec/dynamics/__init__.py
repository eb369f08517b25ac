"""The parts of a living world. Each holds its own state, and exists only where a scenario switches it on."""

from simrec.dynamics.awareness import Buzz, WordOfMouth
from simrec.dynamics.catalogue import Catalogue, NewItems, followed_items, horizon_of
from simrec.dynamics.interface import AudienceState, Dynamic, RoundOutcome, Tables
from simrec.dynamics.networks import Overlap, co_consumption
from simrec.dynamics.people import Boredom, Drift, Satisfaction
from simrec.dynamics.society import camps_of, generated_friends, profiles_of

__all__ = [
    "AudienceState",
    "Boredom",
    "Buzz",
    "Catalogue",
    "Drift",
    "Dynamic",
    "NewItems",
    "Overlap",
    "RoundOutcome",
    "Satisfaction",
    "Tables",
    "WordOfMouth",
    "camps_of",
    "co_consumption",
    "followed_items",
    "generated_friends",
    "horizon_of",
    "profiles_of",
]
