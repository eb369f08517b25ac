"""Word of mouth: people hear of the items that their friends consume."""

from typing import Annotated, Self

import networkx as nx
import numpy as np
from pydantic import Field
from scipy import sparse

from simrec.audience import AudienceSettings
from simrec.core.arrays import Ints
from simrec.core.settings import Share
from simrec.data import friendship_matrix
from simrec.dynamics.interface import AudienceState, Dynamic, DynamicSettings, RoundOutcome, SimulationStart
from simrec.dynamics.similarity import taste_clusters, taste_profiles
from simrec.metrics import mean


class WordOfMouthSettings(DynamicSettings):
    word_of_mouth: Annotated[float, Field(ge=0, le=1000, strict=True)] = 0.0
    """The awareness that an item gains for each friend who consumed it, in units of the average item's awareness."""
    friends: Annotated[int, Field(ge=1, le=500, strict=True)] = 10
    """The mean number of friends in the synthetic graph that stands in where `data.friends` gives none."""
    homophily: Share = 0.5
    """The share of the friends in that synthetic graph who are drawn from agents of like taste."""


class WordOfMouth(Dynamic):
    """Each friend who had an item in the last round adds `strength` times the average item's awareness to it."""

    name = "word_of_mouth"
    settings = WordOfMouthSettings
    switches = ("word_of_mouth",)
    when_off = {"word_of_mouth": "nobody tells anyone"}

    def __init__(self, strength: float, friends: sparse.csr_array) -> None:
        """`friends` joins agent indices, so a newcomer has the friends of the agent whom it replaces."""
        self._strength = strength
        self._friends = friends
        self._consumed: sparse.csr_array | None = None

    @classmethod
    def keys_in_use(cls, world: AudienceSettings, has_friends: bool) -> list[str]:
        keys = super().keys_in_use(world, has_friends)
        return [key for key in keys if key in cls.switches] if has_friends else keys

    @classmethod
    def build(cls, start: SimulationStart) -> Self:
        settings = WordOfMouthSettings.within(start.world)
        friends = start.friends
        if friends is None:
            rng = start.streams.get("friends")
            clusters = taste_clusters(taste_profiles(start.audience.choice, start.tastes), rng)
            friends = generated_friends(clusters, settings.friends, settings.homophily, rng)
        return cls(settings.word_of_mouth, friends)

    def before_round(self, state: AudienceState) -> None:
        if self._consumed is None or not state.available.any():
            return
        awareness = np.exp(state.choice.item_biases - state.choice.appeal_biases)
        per_friend = np.float32(self._strength * mean(awareness[state.available]))
        state.extra_awareness = self._friends @ self._consumed * per_friend

    def after_round(self, outcome: RoundOutcome, rng: np.random.Generator) -> None:
        self._consumed = outcome.consumed.pairs().astype(np.float32)


def generated_friends(clusters: Ints, n_friends: int, homophily: float, rng: np.random.Generator) -> sparse.csr_array:
    """Return an agents x agents matrix of friendships, drawn from a stochastic block model.

    The share `homophily` of an agent's friends comes from its own cluster, and the rest from everyone.
    """
    sizes = np.bincount(clusters)
    with_anyone = (1 - homophily) / (len(clusters) - 1)
    within_cluster = np.diag(homophily / np.maximum(sizes - 1, 1))
    probabilities = np.minimum(n_friends * (with_anyone + within_cluster), 1)
    agents = np.argsort(clusters, kind="stable").tolist()
    graph = nx.stochastic_block_model(sizes.tolist(), probabilities, agents, seed=int(rng.integers(2**31)))
    return friendship_matrix(graph, len(clusters))
