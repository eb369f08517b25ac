"""Refusing at once a study that cannot fit in memory."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from simrec.core.errors import InputError
from simrec.data import Dataset
from simrec.scenario import Scenario, SimulationSettings

_BYTES_PER_RESULT = 30_000  # a policy's or a round's hundred rows, while they are dictionaries
_BYTES_PER_EVENT = 12  # in its round's result
_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


def check_memory(scenario: Scenario, dataset: Dataset, jobs: int) -> None:
    """Refuse a run that is sure to need more memory than there is, and say which settings to lower.

    Args:
        scenario: The scenario to run.
        dataset: Its prepared log.
        jobs: The number of tasks that run at once on this machine, which is 0 if a cluster runs them.
    """
    needs = _least_bytes(scenario, dataset, jobs)
    total = sum(needs.values())
    installed = psutil.virtual_memory().total
    available = min([installed, *_container_limits()])
    if total > available:
        limit = "the machine has" if available == installed else "its container is limited to"
        largest_use = max(needs, key=lambda use: needs[use])
        raise InputError(
            f"This run needs at least {total / 1e9:,.1f} GB of memory, and {limit} {available / 1e9:,.1f} GB. "
            f"Most of it is for {largest_use}, or shrink the log with data.top_items or data.min_user_events."
        )


def _container_limits() -> Iterator[int]:
    """Yield the hard memory limits, in bytes, of this process's Linux control group and of the groups above it.

    psutil does not read them. Dask's `memory_limit` is optional, misses nested groups, and counts soft limits too.
    """
    try:
        memberships = os.fsdecode(_OWN_CGROUPS.read_bytes()).splitlines()
    except OSError:  # not Linux
        return
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if not controllers:  # cgroup v2
            root = _CGROUPS
            limit_file = "memory.max"
        elif "memory" in controllers.split(","):  # cgroup v1
            root = _CGROUPS / "memory"
            limit_file = "memory.limit_in_bytes"
        else:
            continue
        group = PurePosixPath(path.lstrip("/"))
        for each in (group, *group.parents):
            # A container may see its own group as the top one, and a group without a limit says "max".
            with suppress(OSError, ValueError):
                yield int((root / each / limit_file).read_bytes())


def _least_bytes(scenario: Scenario, dataset: Dataset, jobs: int) -> dict[str, float]:
    """Return the bytes for each use of memory, under a text that names the use and says how to shrink it.

    These are lower bounds, so that nothing is refused that would have run.
    """
    log = dataset.events
    offline = scenario.offline
    simulation = scenario.simulation

    model_bytes = {
        name: policy.model.least_bytes(log.n_users, log.n_items, len(log)) for name, policy in scenario.policies.items()
    }
    largest = max(model_bytes, key=lambda name: model_bytes[name])
    fits_at_once = min(jobs, offline.replicates)
    replicates_at_once = min(jobs, max(offline.replicates, simulation.replicates if simulation else 1))
    list_bytes = 16 * log.n_users * max(scenario.served_k, *offline.k)
    n_offline_results = offline.replicates * len(scenario.policies) * len(offline.k)
    needs: dict[str, float] = {
        f"the model of {largest}: lower --jobs or its size (dim, negatives)": fits_at_once * model_bytes[largest],
        "the lists: lower offline.k or simulation.k": replicates_at_once * list_bytes,
        "the offline tables: lower offline.replicates": n_offline_results * _BYTES_PER_RESULT,
    }
    if simulation:
        needs |= _simulation_bytes(scenario, simulation, dataset, model_bytes[largest])
    return needs


def _simulation_bytes(
    scenario: Scenario, simulation: SimulationSettings, dataset: Dataset, offline_model_bytes: float
) -> dict[str, float]:
    """Return what the simulation needs beyond the offline study, whose largest model takes `offline_model_bytes`."""
    log = dataset.events
    world = scenario.world
    agents_by_world = [each.agents or log.n_users for each in scenario.worlds]
    most_agents = max(agents_by_world)

    n_events = len(log) * min(agents_by_world) / log.n_users  # of the agents' log, in the smallest world
    n_runs = max(simulation.n_runs - simulation.replicates, simulation.replicates)  # a varied world may be the base one
    n_rounds = n_runs * len(simulation.arms) * simulation.rounds
    round_bytes = _BYTES_PER_RESULT + 4 * log.n_items + _BYTES_PER_EVENT * world.volume * n_events
    log_bytes = n_rounds * round_bytes / 2 + 16 * n_events * simulation.replicates  # halved, as arms share rounds

    served = {name for switches in simulation.arms.values() for name in switches.values()}
    models = [policy.model for name, policy in scenario.policies.items() if name in served]
    model_bytes = max((model.least_bytes(most_agents, log.n_items, 0) for model in models), default=0)

    taste_bytes = 16 * world.taste_dim * (most_agents + log.n_items) if world.taste_model != "item_to_item" else 0
    return {
        "the arms' logs: lower simulation.rounds, simulation.replicates, world.agents or world.volume": log_bytes,
        "the agents' models: lower world.agents": max(0, model_bytes - offline_model_bytes),
        "the tastes: lower world.taste_dim": taste_bytes,
    }
