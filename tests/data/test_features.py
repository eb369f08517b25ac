"""Columns of the user and item tables, from the file to the scores."""

import numpy as np
import pandas as pd
import pytest
from helpers import scores_of, small_scenario, two_camps

import simrec
from simrec import InputError
from simrec.data import DataSettings, load_dataset
from simrec.models import MODELS, Training
from simrec.models.factor.training import FactorModel

LOG = "user,item\n1,a\n1,b\n1,c\n2,d\n"


@pytest.fixture
def encode(tmp_path):
    def encode(cells, **settings):
        (tmp_path / "log.csv").write_text(LOG, encoding="utf-8")
        rows = [f'{item};"{cell}"' for item, cell in zip("dcba", cells[::-1], strict=True)]
        (tmp_path / "items.csv").write_text("\n".join(["item;Some Column", *rows]), encoding="utf-8")
        data = DataSettings(source=str(tmp_path / "log.csv"), items=str(tmp_path / "items.csv"), **settings)
        return load_dataset(data, item_features=["some_column"]).features.items["some_column"].toarray()

    return encode


def test_an_items_categories_share_a_weight_of_one(encode):
    assert encode(["Drama|War", " drama ", "", "War|war"]).tolist() == [[0.5, 0.5], [1, 0], [0, 0], [0, 1]]


@pytest.mark.parametrize("cells", [["1990", "2020", "", "2000"], ["0,5", "1e9", "", "0.75"], ["1", "3", "NA", "2"]])
def test_numbers_become_centred_ranks(encode, cells):
    np.testing.assert_allclose(encode(cells).ravel(), np.array([-1, 1, 0, 0]) * 1.5**0.5, atol=1e-6)


def test_codes_in_digits_can_be_declared_categories(encode):
    assert encode(["7", "3", "7", "3"], categories="Some Column").tolist() == [[0, 1], [1, 0], [0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "n/a", "3"], "holds numbers, but also 'n/a'"),
        ([""] * 4, "says nothing"),
        (["950", "1,200", "3", "4"], "'1,200' .* thousands separator"),
        (["9,5", "1.200", "3", "4"], "'1.200' .* thousands separator"),
        (["1,200,000", "2,000,000", "3 000", "4"], "holds numbers, but also '1,200,000'"),
    ],
)
def test_a_doubtful_column_is_an_error(encode, cells, message):
    with pytest.raises(InputError, match=message):
        encode(cells)


def test_accents_match_however_they_were_saved(tmp_path):
    (tmp_path / "log.csv").write_text(LOG.replace("1,", "N\u00faria,"), "utf-8")
    (tmp_path / "users.csv").write_text("user,age\nNu\u0301ria,70\n2,30\n", "utf-8")
    data = DataSettings(source=str(tmp_path / "log.csv"), users=str(tmp_path / "users.csv"))
    assert load_dataset(data, user_features=["age"]).features.users["age"].toarray().tolist() == [[-1], [1]]


@pytest.fixture
def tables(tmp_path, small_log):
    pd.DataFrame({"item": [f"{n:03}" for n in range(60)], "taste": ["even", "odd"] * 30}).to_csv(tmp_path / "i.csv")
    pd.DataFrame({"user": [f"u{n}" for n in range(400)], "side": ["even", "odd"] * 200}).to_csv(tmp_path / "u.csv")
    return {"source": str(small_log), "items": str(tmp_path / "i.csv"), "users": str(tmp_path / "u.csv")}


@pytest.mark.parametrize("name", ["fm", "fm-pr"])
def test_items_without_events_are_scored_by_their_features(tables, name):
    dataset = load_dataset(DataSettings(**tables), item_features=["taste"])
    taste_of_user = np.array([int(user[1:]) % 2 for user in dataset.user_ids])
    warm = dataset.events[(dataset.events.items < 10) | (dataset.events.items >= 14)]
    model = MODELS[name](dim=8, epochs=15, learning_rate=0.02, item_features="taste").build()
    model.fit(Training(warm, dataset.groups, np.random.default_rng(0), features=dataset.features))
    scores = scores_of(model, np.arange(len(two_camps())), dataset.events.n_items)
    assert ((scores[:, 11] > scores[:, 10]) == taste_of_user).mean() > 0.9
    np.testing.assert_array_equal(scores[:, 10], scores[:, 12])
    assert scores[:, 10:14].mean() == pytest.approx(scores.mean(), abs=0.02)  # new is average, not disliked


def test_a_newcomer_has_the_features_of_the_user_whom_they_replace(tables, small_log, monkeypatch):
    given, update = [], FactorModel.update
    monkeypatch.setattr(FactorModel, "update", lambda *arguments: given.append(arguments[1]) or update(*arguments))
    fm = {"name": "fm", "dim": 8, "epochs": 4, "user_features": "side", "item_features": "taste"}
    simulation = {"rounds": 3, "replicates": 1, "arms": {"fm": "fm"}}
    world = {"taste_dim": 4, "turnover": 0.5, "volume": 0.5}
    scenario = small_scenario(
        small_log, data=tables, policies={"fm": {"model": fm}}, simulation=simulation, world=world
    )
    simrec.run(scenario, save=False, jobs=1, progress=False)
    events, is_odd = given[-1].events, given[-1].features.users["side"].toarray()[:, 1]
    by_newcomers = events[events.users >= 400]
    assert len(is_odd) == events.n_users
    assert (by_newcomers.items % 2 == is_odd[by_newcomers.users]).mean() > 0.65


def test_a_missing_table_or_column_is_named(tables):
    with pytest.raises(InputError, match=r"Set data\.users"):
        load_dataset(DataSettings(**tables | {"users": None}), user_features=["side"])
    with pytest.raises(InputError, match="Did you mean 'taste'"):
        load_dataset(DataSettings(**tables), item_features=["tastes"])
