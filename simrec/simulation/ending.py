"""What is measured of an arm once, after its last round."""

from simrec import metrics
from simrec.audience import outlook
from simrec.living import Tables, co_consumption
from simrec.models import FMSettings, Training
from simrec.policy import Policy, PolicySettings
from simrec.ranking import Candidates
from simrec.simulation.state import Ending, Measurements, State, World

_REFERENCE = PolicySettings(model=FMSettings(dim=16, epochs=20))


def ending_of(state: State, world: World, keeps_log: bool) -> Ending:
    service, simulation, tables = state.service, world.setting.simulation, Tables()
    service.learners, service.impressions = [], []
    measurements = data_quality(state, world)
    for part in state.parts:
        of_part, its_tables = part.conclude(simulation.rounds)
        measurements["all"] |= of_part
        tables |= its_tables
    if simulation.networks:
        of_graph, tables["network"] = co_consumption(service.log.of_users(state.agent_users))
        measurements["all"] |= of_graph
    return Ending(measurements, tables, service.log.n_users, service if keeps_log else None)


def data_quality(state: State, world: World) -> Measurements:
    """The match to taste of a reference model trained on the arm's log.

    Histories are ignored, as hiding them flatters an arm that left the best items unconsumed. The epochs are
    fixed, as early stopping adds noise as large as the effect.
    """
    setting, log = world.setting, state.service.log
    rng = setting.streams.get("data quality")
    model = _REFERENCE.model.build()
    training = Training(log, setting.groups, rng)
    model.fit(training.as_seen_by(model))
    everything = Candidates.unconsumed(log[:0])[state.agent_users].at(setting.moment(state.rounds_done))
    lists = Policy(_REFERENCE, model, training).lists(state.agent_users, everything, setting.k, rng)
    truth = outlook(world.audience.choice, state.agent_tastes, everything, setting.seat_clusters, setting.k)
    quality = truth.taste_ndcg(lists)
    return {name: {"data_quality": metrics.mean(quality[members])} for name, members in setting.populations().items()}
