"""The Python API: frames in and out, others' lists, and the ranker alone."""

import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import small_scenario
from matplotlib.figure import Figure
from scipy.stats import chisquare

import simrec

QUIET = {"save": False, "jobs": 1, "progress": False}


@pytest.fixture(scope="module")
def log(small_log):
    return pd.read_csv(small_log, dtype={"item": str})


def test_frames_give_the_files_results_and_figures_come_back(log, small_log, tmp_path):
    table = pd.DataFrame({"item": log["item"].unique()})
    table["genres"] = [["even" if int(item) % 2 else "odd", "any"] for item in table["item"]]
    table.assign(genres=table["genres"].str.join("|")).to_csv(tmp_path / "items.csv", index=False)
    scenario = small_scenario(small_log, simulation=None)
    scenario["data"]["groups"] = {"column": "genres"}
    from_files = simrec.run(scenario, items=tmp_path / "items.csv", **QUIET)
    from_frames = simrec.run(scenario | {"data": scenario["data"] | {"items": table}}, data=log, **QUIET)
    assert from_frames.manifest["contents"] == from_files.manifest["contents"]
    pd.testing.assert_frame_equal(from_frames.offline, from_files.offline)

    (figure,) = simrec.figures(from_frames, "radar").values()
    assert isinstance(figure, Figure)
    assert figure._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(simrec.InputError, match="no figure 'eoe'"):
        simrec.figures(from_frames, "eoe")


def test_a_run_on_a_frame_opens_again_and_asks_for_the_frame_to_be_repeated(log, tmp_path):
    simrec.run({"policies": {"mostpop": {"model": "mostpop"}}}, data=log, out=tmp_path, jobs=1, progress=False)
    assert simrec.load(tmp_path).dataset["users"] == 400
    with pytest.raises(simrec.InputError, match="was a data frame"):
        simrec.run(tmp_path / "scenario.yaml", **QUIET)


def test_anothers_mostpop_lists_get_the_metrics_of_simrecs(log):
    split = simrec.split(log)
    counts = split["train"]["item"].value_counts().sort_index().rename("score").reset_index()
    consumed = pd.concat([split["train"], split["valid"]]).assign(consumed=True)
    lists = split["test"][["user"]].merge(counts, how="cross").merge(consumed, how="left").query("consumed.isna()")
    theirs = simrec.evaluate(lists, split, k=5).set_index(["users", "metric"])["value"]
    scenario = {"policies": {"mostpop": {"model": "mostpop"}}, "offline": {"k": 5}}
    for data in (log, split):
        ours = simrec.run(scenario, data=data, **QUIET).offline.set_index(["users", "metric"])["value"]
        assert len(theirs) == 4 * 21
        np.testing.assert_array_equal(theirs, ours[theirs.index])


def pairs(*rows):
    """Return a data frame of rows that are each written as a user and an item, such as "1a"."""
    return pd.DataFrame([tuple(row) for row in rows], columns=["user", "item"])


@pytest.mark.filterwarnings("ignore:Only . user")
def test_lists_worked_by_hand():
    split = {"train": pairs("1a", "1b", "2a", "3a"), "test": pairs("1c", "2b", "3b")}
    lists = pairs("1c", "1e", "2b", "2c").assign(rank=[2, 1, 1, 2])
    with pytest.warns(UserWarning, match="1 user.* count as misses"):
        values = simrec.evaluate(lists, split, k=2, catalogue=["d", "e"]).query("users == 'all'")
    values = values.set_index("metric")["value"]
    assert values[["hr", "ndcg", "agg_div"]].tolist() == pytest.approx([2 / 3, (1 / np.log2(3) + 1) / 3, 3 / 5])
    assert values["eoe"] == pytest.approx(0.75 + 0 + 0.5 + 0.25)
    for faulty, message in (
        (lists, "such as 'e'"),
        (pairs("1c", "1c"), "twice"),
        (pairs("9a"), "such as '9'"),
        (pairs("1c").assign(prediction=0.3), "call it rank or score"),
    ):
        with pytest.raises(simrec.InputError, match=message):
            simrec.evaluate(faulty, split)


@pytest.mark.filterwarnings("ignore:Only . user")
def test_tied_scores_are_no_hit_and_a_rank_may_be_in_the_index():
    split = {"train": pairs("1a", "2b"), "test": pairs("1c")}
    tied = pairs("1c", "1b").assign(score=1)
    indexed = pairs("1c", "1b").assign(rank=[2, 1]).set_index(["user", "rank"])
    assert [simrec.evaluate(lists, split, k=1)["value"][0] for lists in (tied, indexed)] == [0, 0]


def test_the_ranker_alone_draws_by_softmax_within_its_pool_however_large_the_scores():
    scores = 1e9 + np.array([0.0, 1.0, -np.inf, 2.0, -0.5])
    lists = simrec.gumbel_top_k(np.tile(scores, (20_000, 1)), k=3, temperature=2, pool=3, rng=1)
    assert (np.sort(lists) == [0, 1, 3]).all()
    weights = np.exp(np.array([0, 1, 2]) / 2)
    assert chisquare(np.bincount(lists[:, 0])[[0, 1, 3]], 20_000 * weights / weights.sum()).pvalue > 0.001
    assert simrec.gumbel_top_k([-np.inf, 3], k=2, temperature=1).tolist() == [1, -1]
    assert simrec.gumbel_top_k(np.ma.array([9, 3], mask=[1, 0]), k=2, temperature=1).tolist() == [1, -1]
    with pytest.raises(simrec.InputError, match="NaN"):
        simrec.gumbel_top_k([np.nan, 1], k=1, temperature=1)


def test_a_temperature_chosen_on_an_array_spends_its_budget():
    rng = np.random.default_rng(0)
    scores = 3 * rng.normal(size=(20_000, 40))
    wanted = np.arange(40) == (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)[:, None]
    temperature = simrec.auto_temperature(scores, wanted, 3, accuracy_budget=0.3)
    drawn_hits = np.take_along_axis(wanted, simrec.gumbel_top_k(scores, 3, temperature, rng=rng), 1).sum()
    top_hits = np.take_along_axis(wanted, np.argsort(-scores)[:, :3], 1).sum()
    assert drawn_hits / top_hits == pytest.approx(0.7, abs=0.02)


def test_the_command_line_loads_no_heavy_library_and_the_ranker_alone_does_not_load_torch():
    program = """
import sys, simrec.cli
print(sorted({"numpy", "pandas", "pydantic"} & set(sys.modules)))
simrec.gumbel_top_k
print("torch" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, encoding="utf-8")
    assert done.stdout == "[]\nFalse\n"


def test_every_exported_name_is_there_and_documented():
    assert [name for name in simrec.__all__ if not getattr(simrec, name).__doc__] == []


def test_every_exported_function_documents_its_arguments_and_its_result():
    exported = [getattr(simrec, name) for name in simrec.__all__]
    for function in filter(inspect.isfunction, exported):
        arguments = inspect.signature(function).parameters
        assert [name for name in arguments if f"{name}: " not in function.__doc__] == [], function.__name__
        assert not arguments or "Returns:" in function.__doc__, function.__name__
