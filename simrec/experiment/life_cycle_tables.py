"""The rows that describe a moving catalogue: its premieres, and its life cycles in the log and in the simulation."""

from collections.abc import Sequence

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints
from simrec.data.times import DAY
from simrec.experiment.arms import ArmKey, ArmResults
from simrec.experiment.logs import as_logged
from simrec.experiment.offline import Row
from simrec.experiment.worlds import CalibratedWorld, Starts
from simrec.scenario import life_cycles_in
from simrec.store import BASE_WORLD

_N_ITEMS = 25


def premiere_rows(starts: Starts) -> list[Row]:
    """Return a row for each item that premieres within the run, in each world and replicate."""
    rows = []
    for (world, replicate), start in starts.items():
        context = start.replicate.context
        catalogue = context.catalogue
        ids = catalogue.features.item_ids
        for item in np.flatnonzero((catalogue.premiere_of != NO_ITEM) & (catalogue.first_rounds <= context.n_rounds)):
            described = {
                "item": ids[item],
                "like": ids[catalogue.premiere_of[item]],
                "arrived": catalogue.first_rounds[item],
            }
            rows.append({"world": world, "replicate": replicate, **described})
    return rows


def life_cycle_rows(base: CalibratedWorld, arm_results: ArmResults) -> list[Row]:
    """Return the shares of the biggest hits in each period of the log, and in each round of one run of the baseline."""
    scenario = base.scenario
    dataset = base.data.whole
    life_cycles = life_cycles_in(scenario.world, dataset)
    if life_cycles is None or scenario.simulation is None:
        return []
    periods = life_cycles.periods
    logged_days = (np.arange(-periods.count, 0) + 0.5) * periods.seconds / DAY

    context = base.starts[1].replicate.context
    ids = context.catalogue.features.item_ids
    rounds = arm_results[ArmKey(BASE_WORLD, scenario.simulation.baseline, 1)].rounds
    simulated = np.array([np.bincount(as_logged(each, scenario.world)[1], minlength=len(ids)) for each in rounds])
    simulated_days = (np.array([context.clock.time_in(each.number) for each in rounds]) - periods.end) / DAY
    of_log = _rows("log", periods.item_counts(dataset.events), logged_days, ids)
    return of_log + _rows("simulation", simulated, simulated_days, ids)


def _rows(source: str, counts: Ints, days: Floats, ids: Sequence[str]) -> list[Row]:
    """Return the rows of the items with the highest counts in any one period. `counts` is periods x items."""
    has_events = counts.any(axis=1)
    shares = counts[has_events] / counts[has_events].sum(axis=1, keepdims=True)
    return [
        {"source": source, "item": ids[item], "day": day, "share": share}
        for item in np.argsort(-counts.max(axis=0), kind="stable")[:_N_ITEMS]
        for day, share in zip(days[has_events], shares[:, item], strict=True)
    ]
