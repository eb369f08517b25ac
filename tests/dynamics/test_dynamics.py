"""Each part of a living world against a case worked by hand, and all of them together."""

from dataclasses import replace
from math import exp, log, sqrt

import numpy as np
import pandas as pd
import pytest
from helpers import events_of, hiding, result_files, run, small_scenario
from scipy import sparse

import simrec
from simrec import dynamics
from simrec.audience import ChoiceRule, WorldSettings
from simrec.audience.fitted.item_to_item import Kinship
from simrec.audience.fitted.low_rank import DotProduct
from simrec.core.streams import Streams
from simrec.data import Availability, DataSettings, Providers, load_dataset, with_users
from simrec.experiment import arms
from simrec.metrics import by_provider

CHOICE = ChoiceRule(DotProduct(np.float32([[2, 0], [0, 2], [-2, 0], [0, -2]])), np.zeros(4, np.float32), 0.5)
EVERYONE = np.ones(2, bool)
ALL_PARTS = {"new_items": 0.1, "retirement": 0.05, "drift": 0.1, "boredom": 1, "visit_response": 1}
ALL_PARTS |= {"leaving_response": 3, "buzz": 0.5, "word_of_mouth": 2}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def outcome(consumed, tastes=None, number=1, visits=(1, 1), match=(0, 0), choice=CHOICE):
    events = events_of(consumed, 4)
    return dynamics.RoundOutcome(
        number, events, events, np.array(visits), np.array(match), np.ones(4, bool), choice, tastes
    )


def swayed(part, tastes=((1, 0), (1, 0)), choice=CHOICE):
    audience_state = dynamics.AudienceState(choice, np.array(tastes, np.float32), np.ones(2), np.ones(4, bool))
    part.before_round(audience_state)
    return audience_state


def test_a_taste_turns_toward_what_is_consumed_and_keeps_its_strength(rng):
    tastes = np.float32([[3, 0], [3, 0]])
    drift, had = dynamics.Drift(0.5, tastes), outcome([[1, 1], []], tastes)
    drift.after_round(had, rng)
    # Two items leave a quarter of the old direction: (1/4, 3/4), whose cosine with it is 1 / sqrt(10).
    np.testing.assert_allclose(tastes, [[3 / sqrt(10), 9 / sqrt(10)], [3, 0]], rtol=1e-6)
    assert drift.measure(had, EVERYONE)["taste_shift"] == pytest.approx((1 - 1 / sqrt(10)) / 2)
    drift.on_arrival(np.array([0]), tastes[:1])
    assert drift.measure(had, EVERYONE)["taste_shift"] == 0


def test_favourites_give_way_to_consumed_items(rng):
    agents, consumed = np.tile(np.int32([0, 1, -1]), (4000, 1)), events_of([[2]] * 4000, 4).matrix()
    drifted = Kinship(np.eye(4, dtype="f4"), 1, 1).drifted(agents, consumed, np.full(4000, 0.7), rng)
    assert (drifted == 2).mean(axis=0).tolist() == pytest.approx([0.3, 0.3, 0], abs=0.02)


def test_the_last_five_items_bore(rng):
    boredom = dynamics.Boredom(2.0, n_agents=2)
    boredom.after_round(outcome([[1, 0, 0, 0], [1]]), rng)
    boredom.after_round(outcome([[0, 0], []]), rng)
    audience_state = swayed(boredom)
    np.testing.assert_allclose(
        audience_state.choice.affinity.of(audience_state.tastes), [[0, 0, 0, 0], [2, -0.4, -2, 0.4]], atol=1e-6
    )
    boredom.on_arrival(np.array([0]), None)
    assert swayed(boredom).tastes[0].tolist() == [1, 0]


def test_kindred_items_bore_too():
    lifts = np.float32([[2, 1, 0], [1, 2, 0], [0, 0, 2]])
    agents = np.int32([[2] + [-1] * 25])
    affinity, tired = Kinship(lifts, 1, 1).tired(agents, np.int32([[0, 0, -1]]), 0.5)
    assert affinity.of(tired).tolist() == affinity.of_lists(tired, np.array([[0, 1, 2]])).tolist() == [[-1, -0.5, 2]]


def test_satisfaction_moves_visits_and_leaving(rng):
    part = dynamics.Satisfaction(visit_response=2, leaving_response=5, usual_match=0.4, n_agents=2)
    had = outcome([[], []], visits=(3, 0), match=(0.8, 0.8))
    part.after_round(had, rng)  # the visitor is half way to +0.4
    assert swayed(part).visit_rates.tolist() == pytest.approx([exp(0.4), 1])
    assert part.leaving(np.array([0.5, 0.5])).tolist() == pytest.approx([1 / (1 + exp(1)), 0.5])
    part.on_arrival(np.array([0]), None)
    assert part.measure(had, EVERYONE) == {"retention": 0.5, "visits": 1.5}
    assert swayed(part).visit_rates.tolist() == [1, 1]


def test_buzz_moves_awareness_and_never_appeal(rng):
    buzz = dynamics.Buzz(0.5, np.full(4, 0.25))
    buzz.after_round(outcome([[0, 0, 0], [1]]), rng)  # one each is usual
    choice = swayed(buzz).choice
    np.testing.assert_allclose(np.exp(choice.item_biases), np.sqrt([4 / 2, 1, 1 / 2, 1 / 2]), rtol=1e-6)
    assert not choice.appeal_biases.any()


def test_word_of_mouth_raises_browsing_and_not_the_lists_pull(rng):
    part = dynamics.WordOfMouth(3.0, sparse.csr_array(np.float32([[0, 1], [1, 0]])))
    part.after_round(outcome([[], [2]]), rng)
    audience_state = swayed(part, tastes=np.zeros((2, 2)))
    ((_, slots, browsing),) = audience_state.choice.weight_blocks(
        audience_state.tastes, np.array([[2], [2]]), hiding([[], []], 4), audience_state.heard
    )
    np.testing.assert_allclose(browsing, [[1 / 7, 1 / 7, 4 / 7, 1 / 7], [1 / 4] * 4], rtol=1e-5)
    np.testing.assert_allclose(slots, [[1 / 7], [1 / 4]], rtol=1e-5)


@pytest.mark.parametrize("homophily", [0, 0.6])
def test_a_generated_graph_has_its_degree_and_homophily(homophily, rng):
    camps = rng.integers(10, size=2000)
    ties = dynamics.generated_friends(camps, 8, homophily, rng).tocoo()
    assert ties.nnz / 2000 == pytest.approx(8, rel=0.05)
    assert (camps[ties.row] == camps[ties.col]).mean() == pytest.approx(homophily + (1 - homophily) / 10, abs=0.02)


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
    part = dynamics.Overlap(np.array([[1, 0], [0, 1], [0.9, 0.1], [0.1, 0.9]]), rng)
    part.after_round(had := outcome([[0, 1], [3], [1, 2], [3]]), rng)
    assert part.measure(had, np.ones(4, bool))["overlap"] == pytest.approx((1 / 3 + 1) / 2)


def test_two_separate_audiences_are_two_communities():
    found, links = dynamics.co_consumption(events_of([[0, 1, 2], [0, 1, 2], [3, 4, 5]], 7))
    assert found == {"modularity": pytest.approx(0.5), "communities": 2}
    assert dict(zip(links["item"], links["community"], strict=True)) == {0: 1, 1: 1, 2: 1, 3: 2, 4: 2, 5: 2}


def test_items_arrive_and_retire_at_their_rates():
    world = WorldSettings(new_items=0.05, retirement=0.2)
    catalogue = dynamics.Catalogue.drawn(np.ones(2000, bool), world, 4, Streams(1))
    availability = catalogue.availability(None, start=100, round_length=10)
    assert np.bincount(catalogue.first_rounds).tolist() == [2000, 0, 100, 100, 100]
    expected = [2000, 1700, 1460, 1268]  # each is 0.8 of the last, and 100
    assert [availability.at(100 + 10 * n).sum() for n in range(4)] == pytest.approx(expected, rel=0.03)
    assert all((availability.at(100 + 10 * n) == availability.at(109.99 + 10 * n)).all() for n in range(4))
    assert availability.at(0).tolist() == (~catalogue.is_new).tolist()


def test_a_retired_item_does_not_return_in_a_later_window():
    catalogue = dynamics.Catalogue(np.arange(2), np.zeros(2, int), np.array([2, np.inf]))
    availability = catalogue.availability(
        Availability(np.array([0, 0, 1]), np.array([-5.0, 3, 3]), np.array([0.9, 9, 9])), 0, 1
    )
    assert [availability.at(n + 0.5).tolist() for n in (0, 1, 3)] == [[True, False], [False, False], [False, True]]


def test_a_new_item_has_its_models_appeal_and_less_awareness():
    catalogue = dynamics.Catalogue(np.array([0, 1, 2, 3, 1]), np.array([0, 0, 0, 0, 2]), np.full(5, np.inf))
    choice = catalogue.choice(replace(CHOICE, item_biases=np.float32([0, 2, 0, 0])), awareness=0.1)
    assert choice.log_appeal(np.float32([[0, 1]]), np.array([[1, 4]])).tolist() == [[3, 3]]
    assert choice.item_biases[4] - choice.item_biases[1] == pytest.approx(log(0.1))


def test_the_wait_of_good_new_items(rng):
    catalogue = dynamics.Catalogue(np.zeros(4, int), np.array([0, 2, 2, 2]), np.full(4, np.inf))
    part = dynamics.NewItems(catalogue, appeal=np.array([1, 2, 1.5, 0.1]))
    for number, consumed in ((2, [0] * 7 + [1]), (3, [0, 1, 1, 3]), (4, [0]), (5, [2])):
        part.after_round(had := outcome([consumed, []], number=number), rng)
    found, tables = part.conclude(n_rounds=6)
    assert found == {"good_items_found": 0.5, "new_item_wait": 2}
    assert tables["new_items"]["found"].tolist() == [3, 5, 3]
    assert part.measure(had, EVERYONE) == {"new_item_share": 1}


def test_providers_concentration():
    providers = Providers.from_labels(pd.Series(["Acme", "acme ", "Bee", None, "Gone"], dtype="str"))
    assert providers.names == ("Acme", "Bee", "Gone")
    found = by_provider(np.array([1, 2, 1, 9, 0]), np.array([0, 0, 4, 9, 0]), providers, np.arange(5) < 4)
    assert found == {"provider_gini": 0.25, "provider_consumed_gini": 0.5, "top_provider_share": 1}


def test_a_part_changes_no_other_world_and_not_round_1(small_log):
    plain = small_scenario(small_log, policies={"mostpop": {"model": "mostpop"}})
    plain["simulation"] = {"rounds": 3, "replicates": 1, "arms": {"stay": "mostpop"}, "sensitivity": {}}
    parts = {key: [value] for key, value in ALL_PARTS.items() if key not in ("new_items", "retirement")}
    off, varied = (run(plain, f"simulation.sensitivity={each}").rounds for each in ({}, parts))
    assert not {"retention", "taste_shift", "overlap"} & set(off["metric"])
    values = varied.pivot(index=["round", "users", "metric"], columns="world", values="value")
    expected = off.set_index(["round", "users", "metric"])["value"]
    np.testing.assert_array_equal(values["base"][expected.index], expected)
    appeal = values.xs(("all", "appeal"), level=[1, 2])
    assert appeal.loc[1].nunique() == 1
    assert appeal.loc[3].nunique() == 1 + len(parts)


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
    without, with_buzz = run(scenario).rounds.query("users == 'all' and metric == 'top10_share' and round == 4")[
        "value"
    ]
    assert with_buzz == pytest.approx(without, abs=0.02)


@pytest.mark.parametrize("tastes", ["low_rank", "item_to_item"])
def test_all_parts_combine_and_continue(small_log, tmp_path, monkeypatch, tastes, few_figures):
    items = pd.DataFrame({"item": [f"{n:03}" for n in range(60)], "maker": ["=A<b>", "B", "C"] * 20})
    scenario = small_scenario(small_log)
    scenario["data"] |= {"items": items, "providers": "maker"}
    scenario["world"] |= ALL_PARTS | {"tastes": tastes, "choice": "cascade", "agents": 500}
    scenario["policies"]["fm"]["model"] = scenario["policies"]["fm"]["model"] | {"inverse_propensity": True}
    scenario["simulation"] |= {"replicates": 1, "networks": True, "impressions": True, "estimate": "noisy"}
    scenario["simulation"]["tests"] = {"ab": {"control": "fm", "treatment": "noisy", "logs": "separate"}}
    scenario["simulation"]["arms"] = {"stay": "mostpop", "test": {1: "mostpop", 2: "ab"}}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("simrec.api.running.write_report", lambda *_: None)
        unbroken = run(scenario, out=tmp_path / "a")

        # From here on, every round starts from what was saved.
        patch.setattr(arms, "SEGMENT_SECONDS", 0)
        carry_on = arms.ArmRunner._carry_on

        def through_the_disk(runner, branch, reached, rounds):
            assert runner._saved.put("state", reached)
            return carry_on(runner, branch, runner._saved.get("state"), rounds)

        patch.setattr(arms.ArmRunner, "_carry_on", through_the_disk)
        run(scenario, out=tmp_path / "b")
    assert result_files(tmp_path / "a") == result_files(tmp_path / "b")

    events = pd.read_parquet(tmp_path / "a" / "events").merge(unbroken.new_items, on=["arm", "item"])
    assert len(events) == unbroken.new_items["events"].sum() > 0
    assert events["round"].between(events["arrived"], events["last_round"]).all()
    assert unbroken.providers.groupby("arm")["consumption"].sum().tolist() == pytest.approx([1] * 4)
    if tastes == "low_rank":
        page = simrec.redraw(tmp_path / "a").read_text("utf-8")
        assert all(text in page for text in ("Do good new items", "Would an A/B test", "=A&lt;b&gt;"))
        assert {"new_items", "network", "tests", "retention_by_cluster"} <= {f.stem for f in tmp_path.glob("a/*/*.png")}
