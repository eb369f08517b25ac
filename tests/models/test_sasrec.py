"""SASRec against torch's own transformer, and on logs whose right answer is known."""

import io
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import events_of, groups_of, two_camps
from pydantic import ValidationError

from simrec import InputError
from simrec.core.digests import digest
from simrec.data import Availability
from simrec.models import MODELS, Training
from simrec.models.attention import Network, dropout
from simrec.models.sequences import SequenceBatch, sequence_batches
from simrec.policy import Policy, PolicySettings
from simrec.ranking import Candidates, History, Holdout, Query
from simrec.store.serialization import pack, unpack

SMALL = {"dim": 16, "history": 4, "layers": 1, "negatives": 8, "learning_rate": 0.02, "epochs": 8}


def training_on(events, validation=None):
    return Training(events, groups_of([0], n_items=events.n_items), np.random.default_rng(0), validation)


def fitted(events, validation=None, **changes):
    model = MODELS["sasrec"](**SMALL | changes).build()
    model.fit(training_on(events, validation))
    return model


def scores_after(model, histories, n_items):
    return model.score(Query.for_users(np.arange(len(histories)), n_items, History.of(events_of(histories, n_items))))


def walks(n_items, n_users=160):
    """Return histories that go round the catalogue one item at a time."""
    return [[(user + step) % n_items for step in range(2 + user % 5)] for user in range(n_users)]


@pytest.fixture(scope="module")
def scrambled():
    """Return a model with two layers and two heads, all of whose weights are random."""
    model = fitted(events_of([[0, 1, 0]], 9), layers=2, heads=2, epochs=1)
    rng = np.random.default_rng(0)
    model.weights = {name: rng.normal(0, 0.4, each.shape).astype(np.float32) for name, each in model.weights.items()}
    return model


@torch.no_grad()
def scores_by_torchs_transformer(model, history):
    weights = {name: torch.tensor(each) for name, each in model.weights.items()}
    states = weights["items"][history] + weights["positions"][: len(history)]
    is_later = torch.ones(len(history), len(history), dtype=bool).triu(1)
    for number in range(2):
        layer = torch.nn.TransformerEncoderLayer(16, 2, dim_feedforward=16, dropout=0, norm_first=True)
        projections = [weights[f"{number}.{name}.weight"] for name in ("query", "key", "value")]
        state = {
            "self_attn.in_proj_weight": torch.cat(projections),
            "self_attn.in_proj_bias": torch.zeros(48),
            "self_attn.out_proj.weight": weights[f"{number}.mix.weight"],
            "self_attn.out_proj.bias": torch.zeros(16),
        }
        names = {"linear1": "feed_in", "linear2": "feed_out", "norm1": "attention_norm", "norm2": "feed_norm"}
        for theirs, ours in names.items():
            state |= {f"{theirs}.{part}": weights[f"{number}.{ours}.{part}"] for part in ("weight", "bias")}
        layer.load_state_dict(state)
        states = layer(states, src_mask=is_later)
    last = torch.layer_norm(states[-1], [16], weights["final_norm.weight"], weights["final_norm.bias"])
    return (weights["items"] @ last).numpy()


def test_scores_are_those_of_torchs_transformer_on_the_latest_known_items(scrambled):
    histories = [[3], [1, 2, 3, 4, 5, 6], [8, 0, 8], [2, 9, 5], [], [9]]  # item 9 came after the training
    expected = [scores_by_torchs_transformer(scrambled, each) for each in ([3], [3, 4, 5, 6], [8, 0, 8], [2, 5])]
    np.testing.assert_allclose(scores_after(scrambled, histories, 10), [*expected, [0] * 9, [0] * 9], atol=1e-5)


def test_the_loss_is_the_cross_entropy_among_the_negatives_that_were_available(scrambled):
    opens = np.where(np.arange(9) == 7, 2.0, -np.inf)
    availability = Availability(np.arange(9), opens, np.full(9, np.inf))
    events = events_of([[0, 1, 2, 3], [4, 5], [1, 0]], 9)
    events = replace(events, times=np.array([0, 1, 2, 3, 0, 1, 0, 1.0]), availability=availability)
    is_real = np.array([[True] * 3, [True, False, False], [True, False, False]])
    batch = SequenceBatch(np.array([[1, 2, 3], [5, 5, 5], [7, 7, 7]]), is_real)
    negatives = np.array([[7, 8, 8], [7, 0, 2], [-1, -1, -1]])
    target_first = {(0,): [1, 8, 8], (0, 1): [2, 7, 8, 8], (0, 1, 2): [3, 7, 8, 8], (4,): [5, 0, 2]}
    expected = 0
    for history, items in target_first.items():
        scores = scores_by_torchs_transformer(scrambled, list(history))[items]
        expected += np.log(np.exp(scores).sum()) - scores[0]
    network = Network({name: torch.tensor(each) for name, each in scrambled.weights.items()}, layers=2, heads=2)
    assert scrambled.loss(network, events, batch, negatives) == pytest.approx(expected / (32 * 4), rel=1e-5)


@pytest.mark.parametrize("length", [1, 3, 20])
def test_each_event_but_a_users_first_is_predicted_once_an_epoch_from_that_users_events(length):
    events = events_of([[], [5], *two_camps(50)], 60)
    batches = list(sequence_batches(events, length, 7, np.random.default_rng(0)))
    targets = np.concatenate([batch.targets[batch.is_real] for batch in batches])
    assert sorted(targets) == np.flatnonzero(events.positions()).tolist()
    for batch in batches:
        assert batch.targets.shape[1] <= length
        assert (events.users[batch.targets - 1] == events.users[batch.targets[:, :1]]).all()
        assert (np.diff(batch.targets) == batch.is_real[:, 1:]).all()


def test_dropout_zeroes_its_share_and_keeps_the_mean():
    dropped = dropout(0.2, np.random.default_rng(0))(torch.ones(101, 199))
    assert dropped.unique().tolist() == [0, 1.25]
    assert dropped.mean() == pytest.approx(1, abs=0.01)


def test_an_update_keeps_what_was_learned_and_learns_new_items():
    model = fitted(events_of(walks(10), 10))
    grown = events_of(walks(10) + [[0, 10, 11]] * 60, 12)
    model.update(training_on(grown), epochs=0)
    assert scores_after(model, [[3], [5, 6]], 12)[:, [4, 7, 9]].argmax(axis=1).tolist() == [0, 1]
    assert scores_after(model, [[0, 10]], 12).argmax() != 11
    model.update(training_on(grown), epochs=6)
    assert scores_after(model, [[3], [0, 10]], 12)[:, 1:].argmax(axis=1).tolist() == [3, 10]


def test_a_newcomer_is_served_from_what_they_took_in_the_same_round():
    events = events_of([*walks(10), *[[9]] * 9, []], 10)
    policy = Policy(PolicySettings(model="sasrec"), fitted(events), training_on(events))
    newcomer = np.array([169])
    before = History.of(events)
    after = before.followed_by(newcomer, np.array([2]), 0.0)
    lists = [policy.lists(Query.for_users(newcomer, 10, each), 1, np.random.default_rng(0)) for each in (before, after)]
    assert np.concatenate(lists).tolist() == [[events.item_counts().argmax()], [3]]


def test_where_people_repeat_items_it_learns_which_of_their_own_comes_next():
    model = fitted(events_of([[0, 1, 2, 0, 1, 2]] * 100, 5), epochs=20)
    assert scores_after(model, [[0], [0, 1], [0, 1, 2]], 5).argmax(axis=1).tolist() == [1, 2, 0]


def test_negatives_by_popularity_cancel_popularity():
    events = events_of(two_camps(), 60)

    def slope(power):
        scores = scores_after(fitted(events, negative_power=power, epochs=3), two_camps(), 60)
        return np.polyfit(np.log(events.item_counts()), scores.mean(axis=0), 1)[0]

    assert slope(0) - slope(1) == pytest.approx(1, abs=0.25)


def test_the_kept_epoch_continues_from_a_checkpoint_as_if_training_had_never_paused():
    histories = walks(20)
    events = events_of([each[:-1] for each in histories], 20)
    held_out = events_of([each[-1:] for each in histories], 20)
    validation = Holdout.of(held_out, Candidates.unconsumed(events), 1, History.of(events))
    model = fitted(events, validation, epochs=30, min_epochs=1, patience=2)
    assert 1 < model.epoch_kept < 20

    class Unclosed(io.BytesIO):
        def close(self):
            pass

    file = Unclosed()
    pack(model, file)
    restored = unpack(io.BytesIO(file.getvalue()), {digest(model.settings): model.settings})
    training = training_on(events)
    MODELS["sasrec"](**SMALL | {"epochs": model.epoch_kept}).build().fit(training)  # to advance the generator
    restored.update(training, epochs=2)
    unbroken = fitted(events, epochs=model.epoch_kept + 2)
    np.testing.assert_array_equal(scores_after(restored, histories, 20), scores_after(unbroken, histories, 20))


@pytest.mark.parametrize("histories", [[[], []], [[0], [1]]])
def test_a_log_without_any_sequence_leaves_it_untrained(histories):
    assert np.isfinite(scores_after(fitted(events_of(histories, 3)), [[0]], 3)).all()


@pytest.mark.parametrize("device", ["cuda:99", "gpu", "meta"])
def test_an_unavailable_device_is_refused(device):
    with pytest.raises(InputError, match=f"cannot use the device '{device}'"):
        MODELS["sasrec"](device=device).build()


def test_heads_must_divide_the_dimensions():
    with pytest.raises(ValidationError, match="should divide dim, which is 64; found 3"):
        MODELS["sasrec"](heads=3)


def test_after_a_log_without_repeats_a_users_own_items_come_last():
    events = events_of(two_camps(), 60)
    query = Query.for_users(np.arange(400), 60, History.of(events))
    scores = fitted(events, epochs=2).score(query)
    latest = query.recent_events(1).items
    assert (np.take_along_axis(scores, latest, axis=1)[:, 0] == scores.min(axis=1)).all()
