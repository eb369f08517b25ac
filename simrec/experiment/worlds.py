"""Fitting the audience to the log, and calibrating it in each replicate."""

from dataclasses import replace
from functools import partial
from typing import Any

from simrec.audience import WorldSettings, fit_tastes
from simrec.base.errors import InputError
from simrec.base.streams import Streams
from simrec.data import Dataset
from simrec.experiment.workers import Workers
from simrec.scenario import Scenario, SimulationSettings
from simrec.simulation import Setting, State, World, begin, list_share_limit

_LIST_SHARE_GUESS = 0.3


def build_worlds(
    scenario: Scenario, simulation: SimulationSettings, dataset: Dataset, workers: Workers
) -> tuple[dict[int, tuple[World, State]], dict[str, Any]]:
    """Each replicate's world and starting state, and the calibrated values for the manifest."""
    log, world, starting = dataset.events, scenario.world, scenario.policies[simulation.starting_policy]
    settings = {number: Setting.of(scenario, dataset, number) for number in range(1, simulation.replicates + 1)}

    limit = workers.here(partial(list_share_limit, log, starting, settings[1])) if world.logged_under else None
    list_share = _list_share(world, limit)
    fit = partial(fit_tastes, log, world.taste_dim, Streams(scenario.seed).get("tastes"))
    with workers.starting_up():
        tastes = replace(workers, jobs=1).run("Tastes", {0: fit})[0]
    tasks = {number: partial(begin, log, tastes, starting, setting, list_share) for number, setting in settings.items()}
    begun = workers.run("Calibration", tasks)
    calibration = {
        "list_share": list_share,
        "list_share_limit": limit,
        "turnover": world.turnover_rate,
        "taste_gain": float(tastes.gain_over_popularity),
        "replicates": [{"replicate": number, **values} for number, (_, _, values) in begun.items()],
    }
    return {number: (made, state) for number, (made, state, _) in begun.items()}, calibration


def _list_share(world: WorldSettings, limit: float | None) -> float:
    if limit == 0:
        raise InputError(
            f"world.logged_under: no event of the log was in its user's list under '{world.logged_under}', "
            "so that policy cannot have collected it."
        )
    if world.list_share == "auto":
        return _LIST_SHARE_GUESS if limit is None else limit / 2
    if limit is not None and world.list_share > limit:
        raise InputError(
            f"world.list_share is {world.list_share:g}, but only {limit:.3f} of the log's events were in their "
            f"user's list under '{world.logged_under}'. Lower list_share, or set world.logged_under: none."
        )
    return world.list_share
