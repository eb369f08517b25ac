"""Each dynamic against a case worked by hand, and all of them together."""

from dataclasses import replace
from math import exp, log, sqrt

import numpy as np
import pandas as pd
import pytest
from helpers import events_of, hiding, patch_everywhere, result_files, run, small_scenario, through_a_checkpoint
from moving_logs import moving_log
from scipy import sparse

import simrec
from simrec.audience import ChoiceRule, FittedAudience
from simrec.audience.fitted.dot_product import DotProduct
from simrec.audience.fitted.item_to_item import LiftAffinity
from simrec.core.streams import Streams
from simrec.data import Availability, DataSettings, load_dataset, with_users
from simrec.dynamics import AudienceState, RoundOutcome
from simrec.dynamics.boredom import Boredom
from simrec.dynamics.buzz import Buzz
from simrec.dynamics.catalogue_changes import CatalogueChanges
from simrec.dynamics.drift import Drift
from simrec.dynamics.networks import Networks, co_consumption
from simrec.dynamics.new_items import NewItems
from simrec.dynamics.satisfaction import Satisfaction
from simrec.dynamics.word_of_mouth import WordOfMouth, generated_friends
from simrec.report import write_report
from simrec.simulation import advance

pytestmark = pytest.mark.usefixtures("quick_runs")

CHOICE = ChoiceRule(DotProduct(np.float32([[2, 0], [0, 2], [-2, 0], [0, -2]])), np.zeros(4, np.float32), 0.5)
EVERYONE = np.ones(2, bool)
ALL_DYNAMICS = {"new_items": 0.1, "retirement": 0.05, "drift": 0.1, "boredom": 1, "visit_response": 1}
ALL_DYNAMICS |= {"leaving_response": 3, "buzz": 0.5, "word_of_mouth": 2}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def outcome(consumed, tastes=None, number=1, visits=(1, 1), match=(0, 0), choice=CHOICE):
    events = events_of(consumed, 4)
    return RoundOutcome(number, events, events, np.array(visits), np.array(match), np.ones(4, bool), choice, tastes)


def before_round(dynamic, tastes=((1, 0), (1, 0)), choice=CHOICE):
    audience_state = AudienceState(choice, np.array(tastes, np.float32), np.ones(2), np.ones(4, bool))
    dynamic.before_round(audience_state)
    return audience_state


def test_a_taste_turns_toward_what_is_consumed_and_keeps_its_strength(rng):
    tastes = np.float32([[3, 0], [3, 0]])
    drift = Drift(0.5, tastes)
    happened = outcome([[1, 1], []], tastes)
    drift.after_round(happened, rng)
    # Two items leave a quarter of the old direction: (1/4, 3/4), whose cosine with it is 1 / sqrt(10).
    np.testing.assert_allclose(tastes, [[3 / sqrt(10), 9 / sqrt(10)], [3, 0]], rtol=1e-6)
    assert drift.measure(happened, EVERYONE)["taste_shift"] == pytest.approx((1 - 1 / sqrt(10)) / 2)
    drift.on_arrival(np.array([0]), tastes[:1])
    assert drift.measure(happened, EVERYONE)["taste_shift"] == 0


def test_favourites_give_way_to_consumed_items(rng):
    agents = np.tile(np.int32([0, 1, -1]), (4000, 1))
    consumed = events_of([[2]] * 4000, 4).matrix()
    drifted = LiftAffinity(np.eye(4, dtype="f4"), 1, 1).drifted(agents, consumed, np.full(4000, 0.7), rng)
    assert (drifted == 2).mean(axis=0).tolist() == pytest.approx([0.3, 0.3, 0], abs=0.02)


def test_the_last_five_items_bore(rng):
    boredom = Boredom(2.0, n_agents=2)
    boredom.after_round(outcome([[1, 0, 0, 0], [1]]), rng)
    boredom.after_round(outcome([[0, 0], []]), rng)
    audience_state = before_round(boredom)
    np.testing.assert_allclose(
        audience_state.choice.affinity.of(audience_state.tastes), [[0, 0, 0, 0], [2, -0.4, -2, 0.4]], atol=1e-6
    )
    boredom.on_arrival(np.array([0]), None)
    assert before_round(boredom).tastes[0].tolist() == [1, 0]


def test_kindred_items_bore_too():
    lifts = np.float32([[2, 1, 0], [1, 2, 0], [0, 0, 2]])
    agents = np.int32([[2] + [-1] * 25])
    affinity, bored = LiftAffinity(lifts, 1, 1).bored(agents, np.int32([[0, 0, -1]]), 0.5)
    assert affinity.of(bored).tolist() == affinity.of_lists(bored, np.array([[0, 1, 2]])).tolist() == [[-1, -0.5, 2]]


def test_satisfaction_moves_visits_and_leaving(rng):
    dynamic = Satisfaction(visit_response=2, leaving_response=5, usual_match=0.4, n_agents=2)
    happened = outcome([[], []], visits=(3, 0), match=(0.8, 0.8))
    dynamic.after_round(happened, rng)  # the visitor is half way to +0.4
    assert before_round(dynamic).visit_rates.tolist() == pytest.approx([exp(0.4), 1])
    assert dynamic.leaving_probabilities(np.array([0.5, 0.5])).tolist() == pytest.approx([1 / (1 + exp(1)), 0.5])
    dynamic.on_arrival(np.array([0]), None)
    assert dynamic.measure(happened, EVERYONE) == {"retention": 0.5, "visits": 1.5}
    assert before_round(dynamic).visit_rates.tolist() == [1, 1]


def test_buzz_moves_awareness_and_never_appeal(rng):
    buzz = Buzz(0.5, np.full(4, 0.25), CHOICE.item_biases)
    buzz.after_round(outcome([[0, 0, 0], [1]]), rng)  # one each is usual
    choice = before_round(buzz).choice
    np.testing.assert_allclose(np.exp(choice.item_biases), np.sqrt([4 / 2, 1, 1 / 2, 1 / 2]), rtol=1e-6)
    assert not choice.appeal_biases.any()


def test_word_of_mouth_raises_browsing_and_not_the_lists_attraction(rng):
    dynamic = WordOfMouth(3.0, sparse.csr_array(np.float32([[0, 1], [1, 0]])))
    dynamic.after_round(outcome([[], [2]]), rng)
    audience_state = before_round(dynamic, tastes=np.zeros((2, 2)))
    ((_, slots, browsing, _),) = audience_state.choice.weight_blocks(
        audience_state.tastes, np.array([[2], [2]]), hiding([[], []], 4), audience_state.extra_awareness
    )
    np.testing.assert_allclose(browsing, [[1 / 7, 1 / 7, 4 / 7, 1 / 7], [1 / 4] * 4], rtol=1e-5)
    np.testing.assert_allclose(slots, [[1 / 7], [1 / 4]], rtol=1e-5)


@pytest.mark.parametrize("homophily", [0, 0.6])
def test_a_generated_graph_has_its_degree_and_homophily(homophily, rng):
    clusters = rng.integers(10, size=2000)
    ties = generated_friends(clusters, 8, homophily, rng).tocoo()
    assert ties.nnz / 2000 == pytest.approx(8, rel=0.05)
    assert (clusters[ties.row] == clusters[ties.col]).mean() == pytest.approx(
        homophily + (1 - homophily) / 10, abs=0.02
    )


def test_friends_are_read_from_a_table(small_log, tmp_path, rng):
    (tmp_path / "f.csv").write_text("User;Friend\nu1;u2\nu2;u1\nu1;u1\nu3;u1\nu1;stranger\nu4;\n", encoding="utf-8")
    dataset = load_dataset(DataSettings(source=str(small_log), friends=str(tmp_path / "f.csv")))
    ties = {(dataset.user_ids[a], dataset.user_ids[b]) for a, b in zip(*dataset.friends.nonzero(), strict=True)}
    assert ties == {("u1", "u2"), ("u2", "u1"), ("u1", "u3"), ("u3", "u1")}
    assert "left out 2 row(s)" in dataset.load_report.notes[-1]
    assert with_users(dataset, 800, rng).friends.sum(axis=1).max() == 2
    (tmp_path / "f.csv").write_text("user,friend\n1,2\n", encoding="utf-8")
    with pytest.raises(simrec.InputError, match="no row joins two users"):
        load_dataset(DataSettings(source=str(small_log), friends=str(tmp_path / "f.csv")))


@pytest.mark.parametrize(
    "text", ["u1,u2\nu2,u3\n", "user1,user2\nu1,u2\nu2,u3\n", "n,target,source\n1,u1,u2\n2,u2,u3\n"]
)
def test_edge_lists_come_in_several_forms(small_log, tmp_path, text):
    (tmp_path / "f.csv").write_text(text, encoding="utf-8")
    dataset = load_dataset(DataSettings(source=str(small_log), friends=str(tmp_path / "f.csv")))
    assert dataset.friends.nnz == 2 * dataset.friends[[dataset.user_ids.index("u2")]].nnz == 4


def test_overlap_pairs_each_agent_with_the_nearest_taste(rng):
    dynamic = Networks(np.array([[1, 0], [0, 1], [0.9, 0.1], [0.1, 0.9]]), rng)
    happened = outcome([[0, 1], [3], [1, 2], [3]])
    dynamic.after_round(happened, rng)
    assert dynamic.measure(happened, np.ones(4, bool))["overlap"] == pytest.approx((1 / 3 + 1) / 2)


def test_two_separate_audiences_are_two_communities():
    conclusion = co_consumption(events_of([[0, 1, 2], [0, 1, 2], [3, 4, 5]], 7))
    links = conclusion.tables["network"]
    assert conclusion.metrics == {"modularity": pytest.approx(0.5), "communities": 2}
    assert dict(zip(links["item"], links["community"], strict=True)) == {0: 1, 1: 1, 2: 1, 3: 2, 4: 2, 5: 2}


def test_items_arrive_and_retire_at_their_rates():
    changes = CatalogueChanges.drawn(np.zeros(2000, int), np.arange(2000), 100, 0.2, 4, Streams(1))
    availability = changes.availability(None, start=100, round_length=10)
    assert np.bincount(changes.first_rounds).tolist() == [2000, 0, 100, 100, 100]
    expected = [2000, 1700, 1460, 1268]  # each is 0.8 of the last, and 100
    assert [availability.at(100 + 10 * n).sum() for n in range(4)] == pytest.approx(expected, rel=0.03)
    assert all((availability.at(100 + 10 * n) == availability.at(109.99 + 10 * n)).all() for n in range(4))
    assert availability.at(0).tolist() == (~changes.is_new).tolist()


def test_a_retired_item_does_not_return_in_a_later_window():
    changes = CatalogueChanges(np.arange(2), np.zeros(2, bool), np.zeros(2, int), np.array([2, np.inf]))
    availability = changes.availability(
        Availability(np.array([0, 0, 1]), np.array([-5.0, 3, 3]), np.array([0.9, 9, 9])), 0, 1
    )
    assert [availability.at(n + 0.5).tolist() for n in (0, 1, 3)] == [[True, False], [False, False], [False, True]]


def test_a_new_item_has_its_originals_appeal_and_less_awareness():
    changes = CatalogueChanges(
        np.array([0, 1, 2, 3, 1]), np.arange(5) == 4, np.array([0, 0, 0, 0, 2]), np.full(5, np.inf)
    )
    calibrated = FittedAudience(None, replace(CHOICE, item_biases=np.float32([0, 2, 0, 0])), np.ones(1))
    choice = changes.audience(calibrated, awareness=0.1).choice
    assert choice.log_appeal(np.float32([[0, 1]]), np.array([[1, 4]])).tolist() == [[3, 3]]
    assert choice.item_biases[4] - choice.item_biases[1] == pytest.approx(log(0.1))


def test_the_wait_of_good_new_items(rng):
    changes = CatalogueChanges(np.zeros(4, int), np.arange(4) > 0, np.array([0, 2, 2, 2]), np.full(4, np.inf))
    dynamic = NewItems(changes, appeal=np.array([1, 2, 1.5, 0.1]))
    for number, consumed in ((2, [0] * 7 + [1]), (3, [0, 1, 1, 3]), (4, [0]), (5, [2])):
        happened = outcome([consumed, []], number=number)
        dynamic.after_round(happened, rng)
    conclusion = dynamic.conclude(n_rounds=6, histories=happened.histories)
    assert conclusion.metrics == {"good_items_found": 0.5, "new_item_wait": 2}
    assert conclusion.tables["new_items"]["found"].tolist() == [3, 5, 3]
    assert dynamic.measure(happened, EVERYONE) == {"new_item_share": 1}


def test_a_dynamic_changes_no_other_world_and_not_round_1(small_log):
    plain = small_scenario(small_log, policies={"mostpop": {"model": "mostpop"}})
    plain["simulation"] = {"rounds": 3, "replicates": 1, "arms": {"stay": "mostpop"}, "sensitivity": {}}
    varied_keys = {key: [value] for key, value in ALL_DYNAMICS.items() if key not in ("new_items", "retirement")}
    off, varied = (run(plain, f"simulation.sensitivity={each}").rounds for each in ({}, varied_keys))
    assert not {"retention", "taste_shift", "overlap"} & set(off["metric"])
    values = varied.pivot(index=["round", "users", "metric"], columns="world", values="value")
    expected = off.set_index(["round", "users", "metric"])["value"]
    np.testing.assert_array_equal(values["base"][expected.index], expected)
    appeal = values.xs(("all", "appeal"), level=[1, 2])
    assert appeal.loc[1].nunique() == 1
    assert appeal.loc[3].nunique() == 1 + len(varied_keys)


def test_no_model_hears_of_an_item_before_it_arrives(small_log):
    short = {"epochs": 2, "debias_epochs": 1}
    models = [
        {"name": "reg-rsp", **short},
        {"name": "dpr-rsp", **short},
        {"name": "fatr", "epochs": 2},
        {"name": "ease"},
    ]
    policies = {model["name"]: {"model": model} for model in models}
    simulation = {"rounds": 3, "replicates": 1, "arms": {n: n for n in policies}, "sensitivity": {"new_items": [1]}}
    rounds = run(small_scenario(small_log, policies=policies, world={"taste_dim": 4}, simulation=simulation)).rounds
    eoe = rounds.query("users == 'all' and metric == 'eoe'").pivot(
        index=["round", "arm"], columns="world", values="value"
    )
    assert np.allclose(*eoe.loc[1].to_numpy().T)
    assert not np.isclose(*eoe.loc[3].to_numpy().T).any()


@pytest.mark.parametrize("choice", ["logit", "clicks"])
def test_buzz_leaves_a_steady_audience_steady(small_log, choice):
    world = {"choice": choice, "list_share": 0.6, "leave_share": 0.2, "volume": 2, "repeats": True, "taste_dim": 4}
    simulation = {"rounds": 4, "replicates": 1, "arms": {"stay": "mostpop"}, "sensitivity": {"buzz": [0.8]}}
    scenario = small_scenario(small_log, policies={"mostpop": {"model": "mostpop"}}, world=world, simulation=simulation)
    rounds = run(scenario).rounds
    without, with_buzz = rounds.query("users == 'all' and metric == 'top10_share' and round == 4")["value"]
    assert with_buzz == pytest.approx(without, abs=0.02)


def scenario_with_everything(log, tastes):
    items = pd.DataFrame({"item": [f"{n:03}" for n in range(90)], "maker": ["=A<b>", "B", "C"] * 30})
    scenario = small_scenario(log)
    scenario["data"] |= {"items": items, "providers": "maker"}
    scenario["world"] |= ALL_DYNAMICS | {"tastes": tastes, "choice": "cascade", "agents": 500}
    scenario["policies"]["fm"]["model"] = scenario["policies"]["fm"]["model"] | {"inverse_propensity": True}
    scenario["simulation"] |= {"replicates": 1, "networks": True, "impressions": True, "estimate": "noisy"}
    scenario["simulation"]["tests"] = {"ab": {"control": "fm", "treatment": "noisy", "logs": "separate"}}
    scenario["simulation"]["arms"] = {"stay": "mostpop", "test": {1: "mostpop", 2: "ab"}}
    return scenario


@pytest.mark.parametrize("tastes", ["low_rank", "item_to_item", "combined"])
def test_all_dynamics_combine_and_continue(
    small_log, tmp_path, monkeypatch, tastes, few_figures, no_report, brief_taste_fits
):
    scenario = scenario_with_everything(small_log, tastes)
    if tastes == "combined":  # in a catalogue that moves
        moving_log().to_parquet(tmp_path / "moving.parquet")
        scenario["data"]["source"] = str(tmp_path / "moving.parquet")
    unbroken = run(scenario, out=tmp_path / "a")

    def advance_from_checkpoints(state, replicate, switches, until, *_, **__):
        results = []
        while state.rounds_done < until:
            state.recommender.drop_what_is_refitted()
            restored = through_a_checkpoint(state, tmp_path / "work", unbroken.scenario.policies)
            vars(state).update(vars(restored))
            results += advance(state, replicate, switches, state.rounds_done + 1)
        return results

    patch_everywhere(monkeypatch, advance, advance_from_checkpoints)
    run(scenario, out=tmp_path / "b")
    assert (tmp_path / "work").exists()
    assert result_files(tmp_path / "a") == result_files(tmp_path / "b")

    events = pd.read_parquet(tmp_path / "a" / "events").merge(unbroken.new_items, on=["arm", "item"])
    assert len(events) == unbroken.new_items["events"].sum() > 0
    assert events["round"].between(events["arrived"], events["last_round"]).all()
    assert unbroken.providers.groupby("arm")["consumption"].sum().tolist() == pytest.approx([1] * 4)
    assert unbroken.premieres.empty == (tastes != "combined")
    if tastes == "low_rank":
        page = write_report(simrec.load(tmp_path / "a"), tmp_path / "a").read_text("utf-8")
        assert all(text in page for text in ("Do good new items", "Would an A/B test", "=A&lt;b&gt;"))
        drawn = {path.stem for path in tmp_path.glob("a/*/*.png")}
        assert {"new_items", "network", "tests", "retention_by_cluster"} <= drawn
