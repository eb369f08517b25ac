"""Synthetic audiences whose tastes are known, and what truly happens to them under each policy."""

import copy
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from simrec.audience import Audience, ChoiceRule, Visits, calibrate
from simrec.audience.tastes import Affinity, Tastes
from simrec.core.streams import Streams
from simrec.data import FRAME, load_dataset
from simrec.experiment.effects import paired_effects
from simrec.ranking import top_items
from simrec.scenario import load_scenario
from simrec.simulation import ArmState, Replicate, ReplicateContext, advance
from simrec.simulation.state import RecommenderState

N_SEATS, N_ITEMS, EVENTS_A_ROUND, LOGGED_ROUNDS, LIST_SHARE = 2000, 200, 2400, 10, 0.2
FAMILIES = ("factors", "camps", "map")


class Given(Affinity):
    """An agent is its own row of affinities."""

    def of(self, agents):
        return agents.copy()

    def of_lists(self, agents, lists):
        return np.take_along_axis(agents, lists, axis=1)


class TrueTastes(Tastes):
    """`factors` is the family that simrec fits, and the other two are not."""

    def __init__(self, family: str, rng: np.random.Generator) -> None:
        self.family, self.affinity = family, Given()
        self.item_biases = -np.log(rng.permutation(N_ITEMS) + 3.0).astype(np.float32)
        self.vectors = rng.normal(size=(8, N_ITEMS)) / 2
        self.camps = 3.0 * (rng.random((30, N_ITEMS)) < 0.08)
        self.places = rng.random((N_ITEMS, 2))

    def draw(self, users, rng):
        n = len(users)
        if self.family == "factors":
            return (rng.normal(size=(n, 8)) @ self.vectors).astype(np.float32)
        if self.family == "camps":  # thirty camps with their own favourites, and whims that nobody shares
            return (self.camps[rng.integers(30, size=n)] + rng.normal(size=(n, N_ITEMS))).astype(np.float32)
        # Two interests each, as narrow peaks on a map of the items.
        distances = np.linalg.norm(rng.random((n, 2, 1, 2)) - self.places, axis=3).min(axis=1)
        return (3.5 * np.exp(-((distances / 0.15) ** 2))).astype(np.float32)


@dataclass(frozen=True)
class Truth:
    log: pd.DataFrame
    list_share: float
    leave_share: float
    effects: pd.DataFrame


def truth_of(family: str, popularity_as_taste: float, plan: dict, seed: int, replicates: int) -> Truth:
    """Collect a log under MostPop, then carry the same people on under each arm of `plan`."""
    rng, agent_indices = np.random.default_rng(seed), np.arange(N_SEATS)
    tastes = TrueTastes(family, rng)
    agents = tastes.draw(agent_indices, rng)
    firsts = (agents + tastes.item_biases + rng.gumbel(size=agents.shape)).argmax(axis=1)
    scenario = load_scenario(plan | {"data": {"source": FRAME}, "world": {"popularity_as_taste": popularity_as_taste}})
    frames = {"source": pd.DataFrame({"user": agent_indices, "item": firsts})}
    dataset = load_dataset(scenario.data, frames=frames, further_items=range(N_ITEMS))
    log, context = dataset.events, replace(ReplicateContext.of(scenario, dataset, 0), streams=Streams(seed + 1000))

    candidates = context.candidates(log)
    lists = top_items(
        lambda users: np.tile(log.item_counts(), (len(users), 1)), agent_indices, candidates, context.k
    ).items
    visits = Visits(agents, lists[None], candidates, log.user_counts() / len(log))
    choice, _ = calibrate(
        ChoiceRule.of(tastes, scenario.world), visits, log.item_counts(), scenario.world, LIST_SHARE, True
    )
    activity = rng.lognormal(0, 0.8, N_SEATS)
    audience = Audience(tastes, choice, 2 * EVENTS_A_ROUND * activity / activity.sum())
    state = ArmState(RecommenderState(log, np.zeros(len(log)), agent_indices), agent_indices.copy(), agents)
    logged = advance(state, Replicate(context, audience), {1: scenario.policies["mostpop"]}, LOGGED_ROUNDS)
    shares = pd.DataFrame([result.measurements["all"] for result in logged]).mean()

    rows, simulation = [], scenario.simulation
    for replicate in range(1, replicates + 1):
        world = Replicate(replace(context, streams=Streams(seed + 1000, replicate)), audience)
        for arm, switches in simulation.arms.items():
            schedule = {LOGGED_ROUNDS + start: scenario.policies[name] for start, name in switches.items()}
            for result in advance(copy.deepcopy(state), world, schedule, LOGGED_ROUNDS + simulation.rounds):
                where = ("base", arm, replicate, result.number - LOGGED_ROUNDS, "all")
                rows += [(*where, metric, value) for metric, value in result.measurements["all"].items()]
    rounds = pd.DataFrame(rows, columns=["world", "arm", "replicate", "round", "users", "metric", "value"])
    events = state.recommender.log
    return Truth(
        pd.DataFrame({"user": events.users, "item": events.items, "time": np.arange(len(events))}),
        float(shares["list_share"]),
        float(1 - shares["consumption"]),
        paired_effects(rounds, simulation.baseline, simulation.first_effect_round),
    )
