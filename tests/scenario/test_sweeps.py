"""Sweeps, and the validation figures by which one of their policies is chosen."""

import pandas as pd
import pytest
from helpers import small_scenario

import simrec
from simrec import InputError
from simrec.models.factor.training import FactorModel
from simrec.report.frontier import undominated
from simrec.scenario import load_scenario

FM = {"name": "fm", "dim": 8, "epochs": 3}


def swept(policy, **rest):
    return load_scenario({"data": {"source": "psm-like"}, "policies": {"p": policy}} | rest)


@pytest.mark.parametrize(
    ("policy", "names"),
    [
        ({"model": {"name": "fm", "negative_power": [0, 0.5]}}, ["p negative_power=0", "p negative_power=0.5"]),
        ({"model": ["fm", "ease"]}, ["p model=fm", "p model=ease"]),
        ({"model": {"name": ["fm", "bpr"], "dim": 4}}, ["p model=fm", "p model=bpr"]),
        ({"model": "fm", "fallback": ["mostpop", "mean_user"]}, ["p fallback=mostpop", "p fallback=mean_user"]),
        ({"model": {"name": "fm", "patience": [None, 3]}}, ["p patience=none", "p patience=3"]),
        (
            {"model": "fm", "ranker": ["topk", {"name": "gumbel", "temperature": ["auto", 1]}]},
            ["p ranker=topk", "p ranker=gumbel temperature=auto", "p ranker=gumbel temperature=1"],
        ),
        (
            {"model": {"name": "fm", "dim": [2, 4]}, "ranker": {"name": "epsilon", "epsilon": [0, 1]}},
            ["p dim=2 epsilon=0", "p dim=2 epsilon=1", "p dim=4 epsilon=0", "p dim=4 epsilon=1"],
        ),
        ({"model": {"name": "dpr-rsp", "adversary_layers": [8, 8]}}, ["p"]),
        ({"model": {"name": "fm", "item_features": ["genres", "year"]}}, ["p"]),
        (
            {"model": {"name": "dpr-rsp", "adversary_layers": [[], [8, 8]]}},
            ["p adversary_layers=none", "p adversary_layers=8+8"],
        ),
    ],
)
def test_each_combination_becomes_a_policy(policy, names):
    scenario = swept(policy)
    assert list(scenario.policies) == names
    assert len(set(scenario.policies.values())) == len(names)
    assert load_scenario(scenario.model_dump()) == scenario


def test_an_arm_takes_a_whole_sweep_or_one_of_its_policies():
    arms = {"one": "p dim=2", "all": {1: "p dim=2", 3: "p"}}
    scenario = swept({"model": {"name": "fm", "dim": [2, 4]}}, simulation={"arms": arms})
    assert scenario.simulation.arms == {
        "one": {1: "p dim=2"},
        "all dim=2": {1: "p dim=2", 3: "p dim=2"},
        "all dim=4": {1: "p dim=2", 3: "p dim=4"},
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("dim: []", "line 4: policies.p.model.dim: a sweep needs at least one value"),
        ("dim: [2, 0]", "line 4: policies.p.model.dim: .* found 0"),
        ("dim: [2, 2]", "line 3: policies.p: gives 'p dim=2' a second time"),
        ("negative_power: [0, -1]", "line 4: policies.p.model.negative_power: .* found -1"),
        (f"dim: {[*range(1, 40)]}, epochs: {[*range(1, 40)]}", "at most 500 combinations"),
    ],
)
def test_a_mistake_in_a_sweep_is_pointed_out(tmp_path, settings, message):
    text = f"data: {{source: psm-like}}\npolicies:\n  p:\n    model: {{name: fm, {settings}}}"
    (tmp_path / "s.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        load_scenario(tmp_path / "s.yaml")


def test_a_rankers_sweep_shares_one_fit_and_equals_the_policy_written_out(small_log, monkeypatch):
    fits = []
    fit = FactorModel.fit
    monkeypatch.setattr(FactorModel, "fit", lambda *arguments: fits.append(fit(*arguments)))

    def run(policies):
        scenario = small_scenario(small_log, simulation=None, policies=policies)
        return simrec.run(scenario, save=False, jobs=1, progress=False).offline.set_index("policy")["value"]

    sweep = run({"p": {"model": FM, "ranker": {"name": "epsilon", "epsilon": [0.1, 0.5, 0.9]}}})
    assert len(fits) == 1
    alone = run({"q": {"model": FM, "ranker": {"name": "epsilon", "epsilon": 0.5}}})
    assert sweep["p epsilon=0.5"].fillna(-1).tolist() == alone.fillna(-1).tolist()


@pytest.mark.parametrize("exclude", [["train"], ["train", "valid"]])
def test_validation_figures_come_from_validation_events(tmp_path, exclude):
    """MostPop lists b, which is the one user's validation item and not their test item."""
    (tmp_path / "log.csv").write_text("user,item\n1,a\n1,b\n1,z\n2,b\n3,b\n4,c\n", encoding="utf-8")
    policies = {"mostpop": {"model": "mostpop"}}
    offline = {"k": 1, "exclude": exclude}
    scenario = small_scenario(tmp_path / "log.csv", simulation=None, policies=policies, offline=offline)
    results = simrec.run(scenario, save=False, jobs=1, progress=False)
    tables = (results.offline_valid, results.offline)
    assert [table.query("users == 'all' and metric == 'hr'")["value"].item() for table in tables] == [1, 0]


def test_the_frontier_holds_the_policies_that_no_other_beats_on_both():
    means = pd.DataFrame({"hr": [0.5, 0.4, 0.4, 0.3, 0.5, None], "eoe": [1.0, 0.6, 0.7, 0.6, 1.0, 0.0]}, list("abcdef"))
    assert undominated(means, "hr", "eoe") == ["a", "b", "e"]
