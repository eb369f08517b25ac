"""The parts of a living world. Each holds its own state, and exists only where a scenario switches it on."""

from simrec.living.awareness import Buzz, WordOfMouth
from simrec.living.catalogue import Catalogue, NewItems
from simrec.living.interface import Experience, Mood, Part
from simrec.living.networks import Overlap, co_consumption
from simrec.living.people import Boredom, Drift, Satisfaction
from simrec.living.society import camps_of, generated_friends, profiles_of

__all__ = [
    "Boredom", "Buzz", "Catalogue", "Drift", "Experience", "Mood", "NewItems", "Overlap", "Part", "Satisfaction",
    "WordOfMouth", "camps_of", "co_consumption", "generated_friends", "profiles_of",
]  # fmt: skip
