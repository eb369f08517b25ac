"""From a run to a decision: groups, segments, the live test, paired tests, and the commands that follow a run."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import page_text, run, small_scenario, two_camps
from scipy import stats
from typer.testing import CliRunner

import simrec
from simrec.cli import app
from simrec.experiment.paired_tests import holm
from simrec.experiment.search import merits_of
from simrec.report import gallery
from simrec.report.paper import PaperTable, as_latex, as_markdown
from simrec.scenario import Goal, load_scenario
from simrec.store.trial import planned_test

ODD = "=50% & <b>_x_"
ITEMS = pd.DataFrame({"item": [f"{item:03}" for item in range(60)]})
ITEMS["genre"] = np.resize(["News", "Kids|News", "Drama"], 60)
ITEMS["language"] = np.resize(["ca", "es", "es", ODD, None], 60)
USERS = pd.DataFrame({"user": [f"u{user}" for user in range(400)], "age": 15 + np.arange(400) % 50})
USERS["region"] = np.resize(["North", "South", None], 400)
POLICIES = {
    "mostpop": {"model": "mostpop"},
    "ease": {"model": {"name": "ease", "l2": 50}},
    "random": {"model": "random"},
}


def share_of_first_item(lists):
    return None if lists.plays is None else lists.plays[0] / max(lists.plays.sum(), 1)


def scenario_of(log):
    arms = {"stay": "mostpop", "to-ease": {1: "mostpop", 2: "ease"}}
    goal = {"highest": "consumption", "at_least": {"play_share:language=ca": 0.1}}
    simulation = {"rounds": 4, "replicates": 3, "sensitivity": {}, "arms": arms, "goal": goal}
    scenario = small_scenario(log, policies=POLICIES, simulation=simulation, metrics={"first": share_of_first_item})
    scenario["data"] |= {"groups": ["genre", "language"], "segments": ["region", {"column": "age", "cuts": [25, 55]}]}
    scenario["world"] |= {"affinity_as_taste": 1.0, "tastes": "item_to_item"}
    return scenario


@pytest.fixture(scope="module")
def results(small_log, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("simrec.api.running.write_report", lambda *_: None)
        return run(scenario_of(small_log), items=ITEMS, users=USERS, out=tmp_path_factory.mktemp("decisions"))


@pytest.fixture(scope="module")
def events(results, small_log):
    """The last round's events, with all that the tables and the log say of their items and users."""
    events = pd.read_parquet(results.folder / "events").query("round == 4")
    n_logged = pd.read_csv(small_log)["user"].value_counts().rename("n_logged")
    return events.merge(ITEMS).join(USERS.set_index("user"), on="like").join(n_logged, on="like")


SEGMENTS = {
    "all": "round == 4",
    "region=North": "region == 'North'",
    "age=under 25": "age < 25",
    "age=25 to under 55": "25 <= age < 55",
    "new": "joined >= 2",
    "light": "n_logged <= 7",
    "heavy": "n_logged > 9",
}


@pytest.mark.parametrize("users", SEGMENTS)
def test_shares_and_their_effects_agree_with_a_recount(results, events, users):
    own = events.query(SEGMENTS[users])
    is_in_group = {
        "play_share:genre=News": own["genre"].str.contains("News"),
        "play_share:language=ca": own["language"] == "ca",
        f"play_share:language={ODD}": own["language"] == ODD,
        "list_share": own["rank"].notna(),
        "first": own["item"] == "000",
    }
    effects = results.effects[results.effects["users"] == users].set_index("metric")["difference"]
    for metric, mask in is_in_group.items():
        shares = mask.groupby([own["arm"], own["replicate"]]).mean()
        assert effects[metric] == pytest.approx((shares["to-ease"] - shares["stay"]).mean())

    # Both arms have the same visits, so their plays per visit are in the proportion of their plays.
    plays = own.groupby(["arm", "replicate"]).size()
    rates = results.rounds.query("users == @users and metric == 'consumption' and round == 4")
    rates = rates.set_index(["arm", "replicate"])["value"]
    assert (rates["to-ease"] / rates["stay"]).tolist() == pytest.approx((plays["to-ease"] / plays["stay"]).tolist())


def test_a_groups_share_of_the_slots_agrees_with_its_items_exposure(results):
    exposure = results.exposure.query("arm == 'to-ease'").merge(ITEMS)
    shares = results.rounds.query(
        "arm == 'to-ease' and round == 4 and users == 'all' and metric == 'slot_share:language=es'"
    )
    assert shares["value"].mean() == pytest.approx(exposure.query("language == 'es'")["exposure"].sum() / 5)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("data.segments=age", "has 50 values, and the limit is 30.*cuts"),
        ("data.segments={column: region, cuts: 3}", "holds numbers, but also 'North'"),
        ("data.segments=regio", "no columns called 'regio'.*region"),
        ("data.groups=[genre, Genre]", "names a column twice"),
        ("simulation.goal={highest: 'play_share:language=cat'}", "'language=cat' is not measured.*language=ca"),
        ("simulation.goal={highest: 'play_share:studio=A'}", "is not COLUMN=VALUE with a column of data.groups"),
        ("simulation.goal={at_least: {top10_share: 30}}", "should be from 0 to 1; found 30"),
        ("simulation.goal={highest: arp, max_loss: {eoe: 0.1}, every_segment: true}", "not measured for segments"),
    ],
)
def test_a_mistake_in_groups_segments_or_the_goal_is_named(small_log, override, message):
    with pytest.raises(simrec.InputError, match=message):
        run(scenario_of(small_log), override, items=ITEMS, users=USERS)


def test_a_larger_or_longer_test_is_more_sensitive_and_the_page_names_one(results):
    rows = results.trial.query("metric == 'consumption'")
    detectable = rows.pivot(index="share", columns="rounds", values="detectable")
    assert (detectable.diff().stack().dropna() < 0).all()
    assert (detectable.diff(axis=1).stack().dropna() < 0).all()
    assert set(results.trial["metric"]) == {"consumption", "play_share:language=ca"}
    test = planned_test(results.trial, "to-ease")
    assert f"on {test['viewers']} active viewers ({test['share']:.0%}) for {test['rounds']} retr" in page_text(results)


def test_the_standard_error_of_a_test_is_that_of_random_splits(results):
    """A test of the baseline against itself differs only by who falls into which group."""
    events = pd.read_parquet(results.folder / "events").query("replicate == 1 and round >= 2 and arm == 'stay'")
    by_user = events.merge(ITEMS).eval("hit = language == 'ca'").groupby("user")["hit"].agg(["sum", "size"]).to_numpy()
    halves = np.random.default_rng(0).random((2000, len(by_user))) < 0.5
    one, other = halves @ by_user, ~halves @ by_user
    spread = np.std(one[:, 0] / one[:, 1] - other[:, 0] / other[:, 1]) / (by_user[:, 0].sum() / by_user[:, 1].sum())
    (stated,) = results.trial.query("metric != 'consumption' and share == 0.5 and rounds == 3")["detectable"]
    assert stated == pytest.approx(2.8 * spread, rel=0.15)


def test_the_plan_is_the_smallest_test_with_enough_power():
    rows = [(0.1, 1, 0.5, 3), (0.1, 4, 0.85, 2), (0.3, 1, 0.8, 2), (0.5, 4, 0.99, 1)]
    trial = pd.DataFrame(rows, columns=["share", "rounds", "power", "detectable"]).assign(arm="a", metric="consumption")
    assert planned_test(trial, "a").name == 2
    assert planned_test(trial.assign(power=0.1), "a").name == 3


def test_paired_tests_agree_with_scipy(results, small_log):
    parts = simrec.split(small_log)
    scenario = {"data": {"order": "rows"}, "policies": POLICIES, "offline": {"k": 5}}
    known = pd.concat([parts["train"], parts["valid"]])
    counts = parts["train"]["item"].value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    had = known.groupby("user")["item"].agg(set)
    hits = [item in [each for each in counts if each not in had[user]][:5] for user, item in parts["test"].to_numpy()]
    tests = run(scenario, data=parts).offline_tests.set_index(["policy", "metric"])
    interval = stats.ttest_1samp(np.array(hits, float), 0).confidence_interval()
    assert tests.loc[("mostpop", "hr"), ["value", "low", "high"]].tolist() == pytest.approx([np.mean(hits), *interval])

    row = tests.loc["ease", "hr"]
    error = (row["difference_high"] - row["difference"]) / stats.t.ppf(0.975, len(hits) - 1)
    assert row["difference"] == pytest.approx(row["value"] - np.mean(hits))
    assert row["p_value"] == pytest.approx(2 * stats.t.sf(abs(row["difference"]) / error, len(hits) - 1))
    assert error < np.hypot(*(stats.sem(each) for each in (hits, np.arange(400) < 400 * row["value"])))  # it is paired


def test_holms_correction_worked_by_hand():
    assert holm(pd.Series([0.04, 0.01, 0.03, 0.5])).sort_index().tolist() == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_recommend_gives_the_lists_of_an_independent_ease(small_log, tmp_path):
    histories = two_camps()
    pairs = np.array([np.isin(np.arange(60), items) for items in histories], float)
    inverse = np.linalg.inv(pairs.T @ pairs + 50 * np.eye(60))
    scores = np.where(pairs > 0, -np.inf, pairs @ (np.eye(60) - inverse / inverse.diagonal()))
    scenario = {"data": {"source": str(small_log)}, "policies": {"e": POLICIES["ease"]}}
    (tmp_path / "s.yaml").write_text(json.dumps(scenario), "utf-8")
    command = ["recommend", str(tmp_path / "s.yaml"), "--policy=e", "--k=4", f"--out={tmp_path / 'lists.csv'}"]
    assert "400 users" in CliRunner().invoke(app, command).stdout
    lists = pd.read_csv(tmp_path / "lists.csv", dtype={"item": str})
    assert list(lists.columns) == ["user", "rank", "item", "score"]
    for user, own in lists.groupby("user"):
        expected = np.argsort(-scores[int(user[1:])])[:4]
        assert own["item"].tolist() == [f"{item:03}" for item in expected]
        assert own["score"].tolist() == pytest.approx(scores[int(user[1:]), expected], abs=1e-5)
    assert "exists. Choose another name" in CliRunner().invoke(app, command).stderr


def test_recommend_follows_time_and_rules_and_keeps_ids_as_text(tmp_path):
    """`old` has the most plays, `gone` has left the catalogue, and the very last play decides between two hits."""
    plays = (
        [("old", 1)] * 9 + [("gone", 29)] * 5 + [("=hit", 29)] * 2 + [("late", 29)] * 2 + [("late", 30), ("news", 2)]
    )
    log = pd.DataFrame(
        [(f"-{user}", item, f"2024-01-{day:02}") for user, (item, day) in enumerate(plays)],
        columns=["user", "item", "time"],
    )
    items = pd.DataFrame({"item": ["gone"], "available_until": ["2024-01-29"]})
    policy = {"model": {"name": "mostpop", "window": "7d"}, "rules": {"pinned": {1: "news"}}}
    lists = simrec.recommend({"policies": {"p": policy}}, "p", k=3, data=log, items=items, out=tmp_path / "a.csv")
    assert lists.query("user == '-0'")["item"].tolist() == ["news", "late", "=hit"]
    assert "\n-0,3,'=hit," in (tmp_path / "a.csv").read_text("utf-8")


def test_recommend_says_who_gets_no_list_and_which_target_is_missed(small_log, tmp_path):
    """The one title for children cannot fill more than a tenth of the slots."""
    ITEMS.assign(genre=["Kids"] + ["News"] * 59).to_csv(tmp_path / "items.csv", index=False)
    data = {"source": str(small_log), "items": "items.csv", "groups": "genre", "min_user_events": 6}
    ranker = {"name": "balanced", "balance": "groups", "target": {"Kids": 0.15}, "accuracy_budget": 0.9}
    scenario = {"data": data, "policies": {"e": POLICIES["ease"] | {"ranker": ranker}}}
    (tmp_path / "s.yaml").write_text(json.dumps(scenario), "utf-8")
    command = ["recommend", str(tmp_path / "s.yaml"), "--policy=e", "--k=10", f"--out={tmp_path / 'lists.csv'}"]
    said = CliRunner().invoke(app, command).stdout
    assert "Note: balanced found no prices that reach its target, for e." in said
    assert "Note: Users with fewer than 6 events get no list" in said


def test_compare_names_what_differs_and_nothing_else(results):
    same = simrec.compare(results.folder, results)
    assert [len(each) for each in (same.settings, same.data, same.offline, same.effects)] == [0] * 4

    effects = results.effects.copy()
    is_changed = effects.eval("users == 'all' and metric == 'agg_div'")
    effects.loc[is_changed, ["difference", "low", "high"]] -= 0.3
    effects.loc[~is_changed, "difference"] += 0.01 * (effects["high"] - effects["low"])
    scenario = load_scenario(results.scenario.model_dump(), overrides=["policies.ease.model.l2=80"])
    later = replace(results, scenario=scenario, effects=effects, dataset=results.dataset | {"users": 410})
    found = simrec.compare(results, later)
    assert found.settings.to_numpy().tolist() == [["policies.ease.model.l2", "50", "80"]]
    assert found.data.to_numpy().tolist() == [["users", "400", "410"]]
    assert found.effects[["users", "metric"]].to_numpy().tolist() == [["all", "agg_div"]]
    assert re.search(r"- to-ease, agg_div: \+\d.* -> ", found.text)
    other_k = replace(results, offline=results.offline.assign(k=99))
    assert "Offline: not compared" in simrec.compare(other_k, results).text


def test_export_writes_tables_and_figures_for_a_paper(results, monkeypatch):
    drawers = gallery._drawers
    monkeypatch.setattr(gallery, "_drawers", lambda *given: {"options": drawers(*given)["options"]})
    assert CliRunner().invoke(app, ["export", str(results.folder)]).exit_code == 0
    folder = results.folder / "paper"
    assert (folder / "options.pdf").read_bytes().startswith(b"%PDF")
    test = results.offline_tests.set_index(["policy", "metric"]).loc["ease", "hr"]
    assert test["p_corrected"] < 0.05
    assert rf"| ease | {test['value']:.4f}\* \[{test['low']:.4f} to" in (folder / "offline_k5.md").read_text("utf-8")
    assert "Share of plays for ca (language) &" in (folder / "effects.tex").read_text("utf-8")


def test_users_text_stays_text_in_latex_and_markdown():
    table = PaperTable(pd.DataFrame({"a|b": ["x"]}, index=[r"[5% & $_#{\input}~^<--"]), "50%")
    escaped = r"{[}5\% \& \$\_\#\{\textbackslash{}input\}\textasciitilde{}\textasciicircum{}\textless{}-{}- & x \\"
    assert escaped in as_latex(table).splitlines()
    assert r"\caption{50\%}" in as_latex(table)
    assert as_markdown(table).splitlines()[2::2] == [r"|  | a\|b |", r"| \[5% \& \$\_#{\\input}\~^\<-- | x |"]


def test_a_search_prefers_a_margin_for_chance_to_a_greater_gain():
    goal = Goal(highest="titles_80", max_loss={"consumption": 0.1})
    levels = pd.Series({("all", "titles_80"): 40.0, ("all", "consumption"): 1.0})
    means = np.array([[2, -0.01], [5, -0.05], [9, -0.095], [20, -0.2]])
    differences = np.stack([means - [0, 0.005], means + np.array([0, 0.005])], axis=1)
    limits = goal.limits(load_scenario(small_scenario("a.csv")).glossary, ())
    merits, keeps = merits_of(differences, levels, goal, limits)
    assert (merits.tolist(), keeps.tolist()) == ([2, 3, 1, 0], [True, True, True, False])


def tuning_of(log, goal):
    policies = {"ease": POLICIES["ease"], "explore": POLICIES["ease"] | {"ranker": "epsilon"}}
    simulation = {"rounds": 2, "arms": {"stay": "ease", "to-explore": "explore"}, "goal": goal}
    world = {"tastes": "item_to_item", "affinity_as_taste": 1.0}
    return small_scenario(log, policies=policies, simulation=simulation, world=world, tune={"trials": 6})


@pytest.mark.usefixtures("no_report", "quick_runs")
def test_tune_finds_a_setting_that_meets_the_goal_or_says_that_none_does(small_log, tmp_path):
    goal = {"lowest": "arp", "max_loss": {"taste_ndcg": 0.1}}
    options = {"out": tmp_path, "jobs": 1, "progress": False}
    scenario = tuning_of(small_log, goal)
    scenario["policies"]["page"] = {"rows": [{"model": "mostpop", "k": 3}, {"model": "random", "k": 3}]}
    scenario["simulation"]["tests"] = {"ab": {"control": "ease", "treatment": "random"}}
    scenario["policies"]["random"] = POLICIES["random"]
    tuned = simrec.tune(scenario, **options)
    assert simrec.load(tmp_path / "confirmation").scenario.served_k == 6
    with pytest.raises(simrec.InputError, match="would replace its own scenario"):
        simrec.tune(tuned.file, overwrite=True, **options)
    assert 0 < tuned.trials["keeps_limits"].sum() < 6
    epsilon = tuned.settings["ranker.epsilon"]
    assert load_scenario(tuned.file).policies["explore"].ranker.epsilon == epsilon
    confirmed = tuned.confirmation.effects.query("users == 'all'").set_index("metric")["difference"]
    assert -0.1 < confirmed["taste_ndcg"] / tuned.confirmation.levels["base", "all", "taste_ndcg"] < 0
    assert confirmed["arp"] != tuned.trials.query("chosen")["arp"].item()  # the replicates are fresh
    assert (tmp_path / "trade_off.png").exists()

    hopeless = tuning_of(small_log, {"highest": "taste_ndcg", "at_least": {"consumption": 0.9}})
    with pytest.raises(simrec.InputError, match="holds an earlier search"):
        simrec.tune(hopeless, **options)
    found = simrec.tune(hopeless, overrides=["tune.trials=2"], overwrite=True, **options)
    assert found.settings is None and "nothing was found" in " ".join(found.text.split())
    assert not (tmp_path / "tuned.yaml").exists()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("simulation.goal=null", "needs simulation.goal"),
        ("tune.policy=ease", "the baseline arm must not use it. That holds for explore"),
        ("tune.ranges={ranker.epsilon: [0, 2]}", r"tune\.ranges: policies\.explore\.ranker\.epsilon: should be less"),
        ("tune.ranges={model.l3: [1, 2]}", "unknown key.*l2"),
    ],
)
def test_a_mistake_in_the_search_is_named_before_it_begins(override, message, tmp_path):
    with pytest.raises(simrec.InputError, match=message):
        simrec.tune(tuning_of("views.csv", {"lowest": "arp"}), overrides=[override], out=tmp_path)
