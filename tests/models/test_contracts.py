"""What every registered model and ranker must do. A new one is covered here with no edit."""

import numpy as np
import pytest
from helpers import groups_of

from simrec.core.arrays import NO_ITEM
from simrec.data import Events
from simrec.models import MODELS, Model, ModelSettings, PluginModelSettings, Training
from simrec.models import registry as model_registry
from simrec.policy import PolicySettings
from simrec.rankers import RANKERS, RuleSettings
from simrec.rankers import registry as ranker_registry
from simrec.rankers.rules import Quota
from simrec.ranking import Candidates, History, Query
from simrec.testing import check_model, check_ranker

N_ITEMS = 20
DAY = 86_400
START = 1_700_000_000
# User 0 has consumed every item, user 1 two of them, and user 2 none.
EVENTS = Events([0] * N_ITEMS + [1, 1], [*range(N_ITEMS), 0, 1], 3, N_ITEMS, times=START + DAY * np.arange(22.0))
QUERY = Query(np.arange(3), Candidates.unconsumed(EVENTS).at(START + 30 * DAY), History.of(EVENTS))


def near_last_item(query, n_items):
    """Return scores that favour the items next to each row's last one, and do so less as that event gets older."""
    recent = query.recent_events(1)
    assert (recent.items != NO_ITEM).any()
    days = np.nan_to_num((query.times[:, None] - recent.times) / DAY)
    return -np.abs(np.arange(n_items) - recent.items) / (1 + days)


class NextItemPlugin:
    """A plug-in that fails unless its training has times, and its queries have times and recent events."""

    def fit(self, training):
        assert training.events.times is not None
        self.n_items = training.events.n_items

    def score_query(self, query):
        return near_last_item(query, self.n_items)


class NextItem(NextItemPlugin, Model):
    def score(self, query):
        return self.score_query(query)


class NextItemSettings(ModelSettings):
    name: str = "next-item-of-the-tests"

    def build(self):
        return NextItem()


NEW_MODEL = NextItemSettings().name
every_model = pytest.mark.parametrize("name", [*MODELS, NEW_MODEL])


@pytest.fixture
def _with_new_model(monkeypatch):
    """Register one more model, to show that these tests serve one that needs times and history."""
    monkeypatch.setitem(MODELS, NEW_MODEL, NextItemSettings)


def short_training(name):
    return {key: 2 for key in ("epochs", "debias_epochs") if key in MODELS[name].model_fields}


def fitted(settings):
    model = settings.build()
    groups = groups_of(range(5), range(5, N_ITEMS), n_items=N_ITEMS)
    model.fit(Training(EVENTS, groups, np.random.default_rng(0)))
    return model


@every_model
@pytest.mark.usefixtures("_with_new_model")
def test_a_model_passes_the_contract(name):
    check_model(name, **short_training(name))


@every_model
@pytest.mark.usefixtures("_with_new_model")
def test_a_user_who_has_consumed_everything_does_not_stop_training(name):
    model = fitted(MODELS[name](**short_training(name)))
    assert np.isfinite(model.score(QUERY)).all()


@pytest.mark.parametrize("name", [name for name in MODELS if MODELS[name]().build().scores_depend_on_user_alone])
def test_a_model_whose_rankings_are_reused_ignores_time_and_history(name):
    model = fitted(MODELS[name](**short_training(name)))
    np.testing.assert_array_equal(model.score(QUERY), model.score(Query.for_users(QUERY.users, N_ITEMS)))


@pytest.mark.parametrize("name", RANKERS)
def test_a_ranker_passes_the_contract(name):
    check_ranker(name)


def test_no_two_registered_classes_share_a_name():
    assert len(MODELS) == len(model_registry._CLASSES)
    assert len(RANKERS) == len(ranker_registry._CLASSES)


@pytest.mark.parametrize("settings", [*MODELS.values(), *RANKERS.values(), PolicySettings, RuleSettings, Quota])
def test_settings_describe_themselves_for_the_manual(settings):
    assert settings.__doc__
    undescribed = {key for key, field in settings.model_fields.items() if not field.description}
    assert undescribed <= {"name"}


def test_a_plugin_with_score_query_passes_the_contract():
    check_model(NextItemPlugin)


def test_a_plugin_gets_the_times_and_history_of_the_query():
    scores = fitted(PluginModelSettings(name=NextItemPlugin)).score(QUERY[1:])
    np.testing.assert_allclose(scores[0], -np.abs(np.arange(N_ITEMS) - 1) / 10, rtol=1e-6)  # item 1, nine days ago


def test_a_plugin_cannot_change_the_callers_query():
    class Careless(NextItemPlugin):
        def score_query(self, query):
            scores = super().score_query(query)
            query.users[:] = 0
            query.times[:] = 0
            return scores

    fitted(PluginModelSettings(name=Careless)).score(QUERY)
    assert QUERY.users.tolist() == [0, 1, 2]
    assert (QUERY.times == START + 30 * DAY).all()


def test_a_plugin_that_mixes_up_the_rows_of_a_query_is_caught():
    class Reversed(NextItemPlugin):
        def score_query(self, query):
            return super().score_query(query)[::-1]

    with pytest.raises(AssertionError, match="row n"):
        check_model(Reversed)


def test_an_error_in_score_query_names_that_method():
    class Failing(NextItemPlugin):
        def score_query(self, query):
            raise KeyError("lost")

    with pytest.raises(AssertionError, match=r"failed in score_query.*KeyError"):
        check_model(Failing)
