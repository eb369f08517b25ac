"""Refusing at once a study that cannot fit in memory."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from simrec.core.errors import InputError
from simrec.data import Dataset
from simrec.scenario import Scenario

_BYTES_A_RESULT = 30_000  # a policy's or a round's hundred rows, while they are dictionaries
_BYTES_AN_EVENT = 12  # in its round's result
_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


def check_memory(scenario: Scenario, dataset: Dataset, jobs: int) -> None:
    needs = _least_bytes(scenario, dataset, jobs)
    total = sum(needs.values())
    installed = psutil.virtual_memory().total
    available = min([installed, *_container_limits()])
    if total > available:
        limit = "the machine has" if available == installed else "its container is limited to"
        raise InputError(
            f"This run needs at least {total / 1e9:,.1f} GB of memory, and {limit} {available / 1e9:,.1f} GB. "
            f"Most of it is for {max(needs, key=lambda use: needs[use])}, or shrink the log with data.top_items or "
            "data.min_user_events."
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
            top, name = _CGROUPS, "memory.max"
        elif "memory" in controllers.split(","):  # cgroup v1
            top, name = _CGROUPS / "memory", "memory.limit_in_bytes"
        else:
            continue
        group = PurePosixPath(path.lstrip("/"))
        for each in (group, *group.parents):
            # A container may see its own group as the top one, and a group without a limit says "max".
            with suppress(OSError, ValueError):
                yield int((top / each / name).read_bytes())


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
