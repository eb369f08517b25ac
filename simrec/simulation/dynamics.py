"""Switching a replicate's dynamics on. Calibration runs without them, so round 1 is as calibrated."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from simrec.audience import Audience
from simrec.core.arrays import Ints
from simrec.dynamics import DYNAMICS, SimulationStart
from simrec.dynamics.catalogue_changes import CatalogueChanges
from simrec.dynamics.new_items import NewItems, NewItemsSettings
from simrec.simulation.catalogue import Catalogue
from simrec.simulation.context import ReplicateContext
from simrec.simulation.state import ArmState


def with_dynamics(
    audience: Audience, state: ArmState, context: ReplicateContext, lists: Ints, friends: sparse.csr_array | None
) -> tuple[Audience, ArmState, Catalogue]:
    """Return the audience, the starting state and the catalogue, with the dynamics and with any new items.

    Args:
        audience: As calibrated.
        state: Before round 1.
        context: The replicate.
        lists: Agents x k: the starting policy's lists.
        friends: Agents x agents: who knows whom, if the data says.
    """
    log = state.recommender.log
    clock = context.clock
    catalogue = context.catalogue
    changes = None
    if NewItems.name in context.recording.dynamics:
        settings = NewItemsSettings.within(context.world)
        arrivals = settings.new_items * clock.available(log, 1).sum()
        is_template = catalogue.first_rounds == 0
        if catalogue.shares_by_round is not None:  # the agents then know only the appeal of the present items
            is_template &= catalogue.shares_by_round[1] > 0
        changes = CatalogueChanges.drawn(
            catalogue.first_rounds,
            np.flatnonzero(is_template),
            arrivals,
            settings.retirement,
            context.n_rounds,
            context.streams,
        )
        catalogue = catalogue.with_changes(changes)
        availability = changes.availability(log.availability, clock.period.end, clock.round_length)
        log = replace(log, n_items=len(changes.originals), availability=availability)
        audience = changes.audience(audience, settings.new_item_awareness)

    start = SimulationStart(
        world=context.world,
        audience=audience,
        tastes=state.agent_tastes,
        log=log,
        lists=lists,
        candidates=context.candidates(log).at(clock.time_in(1)),
        available=clock.available(log, 1),
        agent_clusters=context.agents.clusters,
        streams=context.streams,
        friends=friends,
        catalogue_changes=changes,
    )
    # One that is on only in another world is built here too if it has metrics, so that the worlds can be compared.
    dynamics = tuple(
        dynamic.build(start)
        for name, dynamic in DYNAMICS.items()
        if dynamic.is_on(context.world) or (name in context.recording.dynamics and dynamic.metrics)
    )
    return audience, replace(state, recommender=replace(state.recommender, log=log), dynamics=dynamics), catalogue
