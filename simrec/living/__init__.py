"""The parts of a living world. Each holds its own state, and exists only where a scenario switches it on."""

from simrec.living.awareness import Buzz, WordOfMouth
from simrec.living.catalogue import Catalogue, NewItems, followed_items, horizon_of
from simrec.living.interface import Experience, Mood, Part, Tables
from simrec.living.networks import Overlap, co_consumption
from simrec.living.people import Boredom, Drift, Satisfaction
from simrec.living.society import camps_of, generated_friends, profiles_of

__all__ = [
    "Boredom", "Buzz", "Catalogue", "Drift", "Experience", "Mood", "NewItems", "Overlap", "Part", "Satisfaction",
    "Tables", "WordOfMouth", "camps_of", "co_consumption", "followed_items", "generated_friends", "horizon_of",
    "profiles_of",
]  # fmt: skip
