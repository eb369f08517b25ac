"""Synthetic audiences whose tastes are known, and what truly happens to them under each policy."""

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from simrec.audience import Affinity, Agents, ChoiceRule, FittedAudience, Tastes, Visits, calibrate
from simrec.core.arrays import Floats, Ints
from simrec.core.streams import Streams
from simrec.data import FRAME, Events, load_dataset
from simrec.experiment.effects import paired_effects
from simrec.ranking import Query, top_items
from simrec.scenario import Scenario, load_scenario
from simrec.simulation import ArmState, Replicate, ReplicateContext, advance
from simrec.simulation.state import RecommenderState

N_AGENTS = 2000
N_ITEMS = 200
EVENTS_PER_ROUND = 2400
LOGGED_ROUNDS = 10
LIST_SHARE = 0.2
FAMILIES = ("factors", "clusters", "map")


class GivenAffinity(Affinity):
    """An agent's taste is its own row of affinities."""

    def of(self, agents: Agents) -> Floats:
        return agents.copy()

    def of_lists(self, agents: Agents, lists: Ints) -> Floats:
        return np.take_along_axis(agents, lists, axis=1)


class TrueTastes(Tastes):
    """Tastes of one of the FAMILIES. `factors` is the family that simrec fits, and the other two are not."""

    def __init__(self, family: str, rng: np.random.Generator) -> None:
        self.family = family
        self.affinity = GivenAffinity()
        self.item_biases = -np.log(rng.permutation(N_ITEMS) + 3.0).astype(np.float32)
        self.item_vectors = rng.normal(size=(8, N_ITEMS)) / 2
        self.cluster_favourites = 3.0 * (rng.random((30, N_ITEMS)) < 0.08)
        self.item_positions = rng.random((N_ITEMS, 2))

    def draw(self, users: Ints, rng: np.random.Generator) -> Agents:
        n_agents = len(users)
        if self.family == "factors":
            affinities = rng.normal(size=(n_agents, 8)) @ self.item_vectors
        elif self.family == "clusters":  # thirty clusters with their own favourites, and noise that nobody shares
            affinities = self.cluster_favourites[rng.integers(30, size=n_agents)] + rng.normal(size=(n_agents, N_ITEMS))
        else:  # two interests each, as narrow peaks on a map of the items
            interests = rng.random((n_agents, 2, 1, 2))
            distances = np.linalg.norm(interests - self.item_positions, axis=3).min(axis=1)
            affinities = 3.5 * np.exp(-((distances / 0.15) ** 2))
        return affinities.astype(np.float32)


@dataclass(frozen=True)
class Truth:
    """A log that a known audience left, the shares that held meanwhile, and each arm's true effects after it."""

    log: pd.DataFrame
    list_share: float
    leave_share: float
    effects: pd.DataFrame


def truth_of(family: str, popularity_as_taste: float, plan: dict[str, Any], seed: int, replicates: int) -> Truth:
    """Collect a log under MostPop, and then carry the same people on under each arm of `plan`."""
    data = {"source": FRAME, "order": "rows"}
    scenario = load_scenario(plan | {"data": data, "world": {"popularity_as_taste": popularity_as_taste}})
    replicate, state = _start(family, scenario, seed)
    logged = advance(state, replicate, {1: scenario.policies["mostpop"]}, LOGGED_ROUNDS)
    shares = pd.DataFrame([result.measurements["all"] for result in logged]).mean()

    rows = []
    for number in range(1, replicates + 1):
        context = replace(replicate.context, streams=Streams(seed + 1000, number))
        rows += _rounds_of_all_arms(scenario, replace(replicate, context=context), state, number)
    rounds = pd.DataFrame(rows, columns=["world", "arm", "replicate", "round", "users", "metric", "value"])

    events = state.recommender.log
    return Truth(
        log=pd.DataFrame({"user": events.users, "item": events.items, "time": np.arange(len(events))}),
        list_share=float(shares["list_share"]),
        leave_share=float(1 - shares["consumption"]),
        effects=paired_effects(rounds, scenario.simulation.baseline, scenario.simulation.first_effect_round),
    )


def _start(family: str, scenario: Scenario, seed: int) -> tuple[Replicate, ArmState]:
    """Draw an audience in which each agent has consumed one item."""
    rng = np.random.default_rng(seed)
    agents = np.arange(N_AGENTS)
    tastes = TrueTastes(family, rng)
    agent_tastes = tastes.draw(agents, rng)
    first_items = (agent_tastes + tastes.item_biases + rng.gumbel(size=agent_tastes.shape)).argmax(axis=1)
    frames = {"source": pd.DataFrame({"user": agents, "item": first_items})}
    dataset = load_dataset(scenario.data, frames=frames, further_items=range(N_ITEMS))
    log = dataset.events
    context = replace(ReplicateContext.of(scenario, dataset, 0), streams=Streams(seed + 1000))

    choice = _calibrated_under_mostpop(tastes, agent_tastes, log, context)
    activity = rng.lognormal(0, 0.8, N_AGENTS)
    visit_rates = 2 * EVENTS_PER_ROUND * activity / activity.sum()  # half of the visits take nothing
    recommender = RecommenderState(log, event_rounds=np.zeros(len(log)), agent_of_user=agents)
    state = ArmState(recommender, agents.copy(), agent_tastes)
    return Replicate(context, FittedAudience(tastes, choice, visit_rates)), state


def _calibrated_under_mostpop(
    tastes: Tastes, agent_tastes: Agents, log: Events, context: ReplicateContext
) -> ChoiceRule:
    """Return the choice rule that gives LIST_SHARE, with the true item biases left as they are."""
    counts = log.item_counts()
    query = Query(np.arange(N_AGENTS), context.candidates(log))
    lists = top_items(lambda block: np.tile(counts, (len(block), 1)), query, context.k).items
    visits = Visits(agent_tastes, lists[None], query.candidates, log.user_counts() / len(log))
    choice, _, _ = calibrate(ChoiceRule.of(tastes, context.world), visits, counts, context.world, LIST_SHARE, True)
    return choice


def _rounds_of_all_arms(scenario: Scenario, replicate: Replicate, state: ArmState, number: int) -> list[tuple]:
    """Run each arm on from `state`, and return its measurements as rows of the table `rounds`."""
    simulation = scenario.simulation
    rows = []
    for arm, switches in simulation.arms.items():
        schedule = {LOGGED_ROUNDS + start: scenario.policies[name] for start, name in switches.items()}
        for result in advance(copy.deepcopy(state), replicate, schedule, LOGGED_ROUNDS + simulation.rounds):
            for metric, value in result.measurements["all"].items():
                rows.append(("base", arm, number, result.number - LOGGED_ROUNDS, "all", metric, value))
    return rows
