"""What is measured of an arm once, after its last round."""

from typing import Any

from simrec import metrics
from simrec.audience import ground_truth_of
from simrec.core.arrays import Floats
from simrec.models import FMSettings, Training
from simrec.policy import Policy, PolicySettings
from simrec.ranking import Candidates, Query
from simrec.simulation.context import Replicate
from simrec.simulation.state import ArmState, FinalResult

_REFERENCE = PolicySettings(model=FMSettings(dim=16, epochs=10, learning_rate=0.016))


def final_result(state: ArmState, replicate: Replicate, keeps_log: bool) -> FinalResult:
    """Measure a finished arm. Its models and impressions are dropped, so `state` cannot go on afterwards."""
    recommender = state.recommender
    recommender.learners = []
    recommender.impressions = []
    match = reference_match(state, replicate)
    measurements = {
        name: metrics.measure(metrics.ArmEnd(match[members]), "end")
        for name, members in replicate.context.agents.populations().items()
    }
    tables: dict[str, dict[str, Any]] = {}
    if state.dynamics:
        histories = state.agent_histories()
        for dynamic in state.dynamics:
            conclusion = dynamic.conclude(replicate.context.n_rounds, histories)
            measurements["all"] |= conclusion.metrics
            tables |= conclusion.tables
    kept = recommender if keeps_log else None
    return FinalResult(measurements, tables, recommender.agent_of_user, recommender.joined_in, kept)


def reference_match(state: ArmState, replicate: Replicate) -> Floats:
    """Train a fixed reference model on the arm's log, and return how well its list matches each agent's taste.

    Consumed items stay candidates, as hiding them would flatter an arm that left the best items unconsumed.
    The number of epochs is fixed, as early stopping adds noise that is as large as the effect.
    """
    context = replicate.context
    log = state.recommender.log
    rng = context.streams.get("data quality")
    model = _REFERENCE.model.build()
    training = Training(log, context.catalogue.groups, rng)
    model.fit(training.as_seen_by(model))
    everything = Candidates.unconsumed(log[:0])[state.agent_users].at(context.clock.time_in(state.rounds_done))
    lists = Policy(_REFERENCE, model, training).lists(Query(state.agent_users, everything), context.k, rng)
    choice = replicate.audience.choice_in(state.rounds_done)
    return ground_truth_of(choice, state.agent_tastes, everything, context.agents.clusters, lists).taste_ndcg
