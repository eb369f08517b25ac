"""Refusing at once a study that cannot fit in memory."""

import psutil

from simrec.base.errors import InputError
from simrec.data import Dataset
from simrec.scenario import Scenario

_BYTES_A_RESULT = 30_000  # a policy's or a round's hundred rows, while they are dictionaries
_BYTES_AN_EVENT = 12  # in its round's result


def check_memory(scenario: Scenario, dataset: Dataset, jobs: int) -> None:
    needs, available = _least_bytes(scenario, dataset, jobs), psutil.virtual_memory().total
    if (total := sum(needs.values())) > available:
        raise InputError(
            f"This run needs at least {total / 1e9:,.1f} GB of memory, and the machine has {available / 1e9:,.1f} GB. "
            f"Most of it is for {max(needs, key=lambda use: needs[use])}, or shrink the log with data.top_items or "
            "data.min_user_events."
        )


def _least_bytes(scenario: Scenario, dataset: Dataset, jobs: int) -> dict[str, float]:
    """A lower bound, so that nothing is refused that would have run. Each key says how to shrink its part."""
    log, offline, world, simulation = dataset.events, scenario.offline, scenario.world, scenario.simulation
    n_agents = [each.agents or log.n_users for each in scenario.worlds]
    n_events = len(log) * min(n_agents) / log.n_users  # of the agents' log, in the smallest world
    at_once = min(jobs, max(offline.replicates, simulation.replicates if simulation else 1))
    models = {name: p.model.least_bytes(log.n_users, log.n_items, len(log)) for name, p in scenario.policies.items()}
    largest = max(models, key=lambda name: models[name])
    n_tables = offline.replicates * len(scenario.policies) * len(offline.k)
    needs = {
        f"the model of {largest}: lower --jobs or its size (dim, negatives)": min(jobs, offline.replicates)
        * models[largest],
        "the lists: lower offline.k or simulation.k": at_once * 16 * log.n_users * max(scenario.served_k, *offline.k),
        "the offline tables: lower offline.replicates": n_tables * _BYTES_A_RESULT,
    }
    if simulation:
        n_branches = (
            len(simulation.arms) * simulation.replicates * max(1, sum(map(len, simulation.sensitivity.values())))
        )
        a_round = _BYTES_A_RESULT + 4 * log.n_items + _BYTES_AN_EVENT * world.volume * n_events
        advice = "lower simulation.rounds, simulation.replicates, world.agents or world.volume"
        needs[f"the arms' logs: {advice}"] = (
            n_branches * simulation.rounds * a_round / 2 + 16 * n_events * simulation.replicates
        )
        served = {name for switches in simulation.arms.values() for name in switches.values()} & set(models)
        in_loop = (scenario.policies[name].model.least_bytes(max(n_agents), log.n_items, 0) for name in served)
        needs["the agents' models: lower world.agents"] = max(0, max(in_loop, default=0) - models[largest])
        needs["the tastes: lower world.taste_dim"] = (
            16 * world.taste_dim * (max(n_agents) + log.n_items) * (world.tastes == "low_rank")
        )
    return needs
