"""What is measured of an arm once, after its last round."""

from simrec import metrics
from simrec.audience import ground_truth_of
from simrec.dynamics import Tables, co_consumption
from simrec.models import FMSettings, Training
from simrec.policy import Policy, PolicySettings
from simrec.ranking import Candidates
from simrec.simulation.state import ArmState, FinalResult, Measurements, Replicate

_REFERENCE = PolicySettings(model=FMSettings(dim=16, epochs=20))


def final_result(state: ArmState, world: Replicate, keeps_log: bool) -> FinalResult:
    recommender, simulation, tables = state.recommender, world.context.simulation, Tables()
    recommender.learners, recommender.impressions = [], []
    measurements = data_quality(state, world)
    for part in state.parts:
        of_part, its_tables = part.conclude(simulation.rounds)
        measurements["all"] |= of_part
        tables |= its_tables
    if simulation.networks:
        of_graph, tables["network"] = co_consumption(recommender.log.of_users(state.agent_users))
        measurements["all"] |= of_graph
    return FinalResult(measurements, tables, recommender.log.n_users, recommender if keeps_log else None)


def data_quality(state: ArmState, world: Replicate) -> Measurements:
    """The match to taste of a reference model trained on the arm's log.

    Histories are ignored, as hiding them flatters an arm that left the best items unconsumed. The epochs are
    fixed, as early stopping adds noise as large as the effect.
    """
    context, log = world.context, state.recommender.log
    rng = context.streams.get("data quality")
    model = _REFERENCE.model.build()
    training = Training(log, context.groups, rng)
    model.fit(training.as_seen_by(model))
    everything = Candidates.unconsumed(log[:0])[state.agent_users].at(context.moment(state.rounds_done))
    lists = Policy(_REFERENCE, model, training).lists(state.agent_users, everything, context.k, rng)
    truth = ground_truth_of(world.audience.choice, state.agent_tastes, everything, context.agent_clusters, context.k)
    quality = truth.taste_ndcg(lists)
    return {name: {"data_quality": metrics.mean(quality[members])} for name, members in context.populations().items()}
