"""Drawing a replicate's future life cycles, and fitting them into its rounds."""

from dataclasses import replace

import numpy as np

from simrec.core.arrays import NO_ITEM
from simrec.data import Availability, Events
from simrec.data.life_cycles import LifeCycles, NextPeriod, Upcoming, draw_future
from simrec.simulation.context import Clock, ReplicateContext

_ROUNDING = 1e-3  # of a round; a measured volume is rounded, so a round may be a moment longer or shorter than a period


def with_future(
    context: ReplicateContext, log: Events, life_cycles: LifeCycles, upcoming: Upcoming | None
) -> tuple[ReplicateContext, Events]:
    """Return the context and the log with room for the premieres, and with the items' shares in every round.

    Args:
        context: The replicate, with the log's items alone in its catalogue.
        log: The starting log, with the availability that the rounds will have.
        life_cycles: Those of the whole log.
        upcoming: The premieres that the item table announces.
    """
    clock = context.clock
    if context.world.catalogue == "frozen":
        upcoming = None
    until = clock.time_in(context.n_rounds, 1 - _ROUNDING)
    rng = context.streams.get("life cycles")
    future = draw_future(NextPeriod(life_cycles), until, log.availability, _at_round_starts(upcoming, clock), rng)
    premieres = future.premieres

    # An invented premiere opens with the round in which its period begins. A known one keeps its date.
    rounds_before = np.floor((premieres.opens - clock.period.end) / clock.round_length + _ROUNDING)
    opens = clock.period.end + rounds_before * clock.round_length
    if upcoming:
        opens = np.where(premieres.upcoming == NO_ITEM, opens, upcoming.opens[premieres.upcoming])
    first_rounds = np.ceil((opens - clock.period.end) / clock.round_length + 0.5).astype(int)
    logged = log.availability or Availability.always(log.n_items)
    availability = Availability(
        np.concatenate([logged.items, log.n_items + np.arange(len(opens))]),
        np.concatenate([logged.opens, opens]),
        np.concatenate([logged.closes, premieres.closes]),
    )
    log = replace(log, n_items=log.n_items + len(opens), availability=availability)

    shares = [np.pad(life_cycles.shares[-1], (0, len(opens)))]
    for number in range(1, context.n_rounds + 1):
        levels = future.levels_between(clock.time_in(number, 0), clock.time_in(number, 1))
        shares.append(levels * clock.available(log, number))
    shares_by_round = np.array(shares, np.float32)
    shares_by_round /= np.maximum(shares_by_round.sum(axis=1, keepdims=True), 1e-30)

    # Models take the items that have arrived to be the first ones, so no premiere may count as later than the next.
    first_rounds = np.minimum.accumulate(first_rounds[::-1])[::-1]
    catalogue = context.catalogue.with_premieres(premieres, first_rounds, upcoming)
    return replace(context, catalogue=replace(catalogue, shares_by_round=shares_by_round)), log


def _at_round_starts(upcoming: Upcoming | None, clock: Clock) -> Upcoming | None:
    """Begin each announced life cycle with the first round that has the item, so that its opening peak is not lost."""
    if upcoming is None:
        return None
    rounds_before = np.ceil((upcoming.opens - clock.period.end) / clock.round_length - 0.5)
    return replace(upcoming, opens=clock.period.end + (rounds_before + _ROUNDING / 2) * clock.round_length)
