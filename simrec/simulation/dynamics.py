"""Switching a replicate's dynamics on. Calibration runs without them, so round 1 is as calibrated."""

from dataclasses import replace

from scipy import sparse

from simrec.audience import Audience
from simrec.core.arrays import Ints
from simrec.dynamics import DYNAMICS, SimulationStart
from simrec.dynamics.new_items import NewItemsSettings
from simrec.simulation.context import ReplicateContext
from simrec.simulation.state import ArmState


def with_dynamics(
    audience: Audience, state: ArmState, context: ReplicateContext, lists: Ints, friends: sparse.csr_array | None
) -> tuple[Audience, ArmState]:
    """Return the audience and the starting state, with the dynamics and with room for the items that will arrive.

    Args:
        audience: As calibrated.
        state: Before round 1.
        context: Its catalogue has any new items already.
        lists: Agents x k: the starting policy's lists.
        friends: Agents x agents: who knows whom, if the data says.
    """
    log = state.recommender.log
    clock = context.clock
    changes = context.catalogue.changes
    if changes:
        availability = changes.availability(log.availability, clock.period.end, clock.round_length)
        log = replace(log, n_items=len(changes.originals), availability=availability)
        awareness = NewItemsSettings.within(context.world).new_item_awareness
        audience = replace(audience, choice=changes.choice(audience.choice, awareness))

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
    return audience, replace(state, recommender=replace(state.recommender, log=log), dynamics=dynamics)
