"""The samples that stand for a large catalogue, against the exact computation."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import events_of, two_camps
from moving_logs import life_cycles_of, moving_events

from simrec.audience import AudienceSettings, fit_tastes
from simrec.audience.fitted import combined_fit, item_sample
from simrec.audience.fitted.likelihood import ChoiceSets, MovingChoiceSets
from simrec.data import Availability


def sample_from_now_on(monkeypatch, n_items=25):
    for module in (item_sample, combined_fit):
        monkeypatch.setattr(module, "MOST_ITEMS_WITHOUT_SAMPLING", 10)
    monkeypatch.setattr(item_sample, "_DRAWN_ITEMS", n_items)
    monkeypatch.setattr(combined_fit, "_TUNING_ITEMS", n_items)


def choice_sets(kind):
    events = moving_events() if kind == "moving" else events_of(two_camps(), 60)
    if kind == "windows":
        times = np.linspace(0, 1, len(events))
        availability = Availability(np.arange(60), np.arange(60) % 3 / 4, 1 - np.arange(60) % 4 / 8)
        events = replace(events, times=times, availability=availability)[availability.holds(events.items, times)]
    everything = np.ones(len(events), bool)
    if kind == "moving":
        return events, MovingChoiceSets(events, everything, True, life_cycles_of(events))
    return events, ChoiceSets(events, everything, once_only=True)


@pytest.mark.parametrize("kind", ["still", "windows", "moving"])
def test_a_sample_gives_each_choice_sets_total_without_bias(kind, monkeypatch):
    rng = np.random.default_rng(0)
    events, exact = choice_sets(kind)
    sample_from_now_on(monkeypatch)
    _, sampled = choice_sets(kind)
    users = np.unique(events.users)[[3, -1]]
    shapes = ((2, 3), (events.n_items, 3), events.n_items)
    tastes, vectors, biases = (torch.tensor(rng.normal(0, 0.5, shape)).float() for shape in shapes)

    def inverse_probabilities(choices):
        batch = choices.batch(users, rng)
        assert (len(batch.sample.items) < events.n_items) == (choices is sampled)
        return (
            -choices.log_probabilities(batch, tastes, vectors[batch.sample.items], biases[batch.sample.items])
        ).exp()

    mean = np.mean([inverse_probabilities(sampled).numpy() for _ in range(1500)], axis=0)
    np.testing.assert_allclose(mean, inverse_probabilities(exact), rtol=0.04)


def test_tastes_that_are_fitted_to_samples_are_as_strong_as_the_exact_ones(monkeypatch):
    events = events_of(two_camps(), 60)
    events = replace(events, times=np.arange(len(events), dtype=float))
    signs = np.where(np.arange(400)[:, None] % 2 == np.arange(60) % 2, 1, -1)

    def lead_of_own_cluster():
        rng = np.random.default_rng(0)
        tastes = fit_tastes(events, AudienceSettings(taste_dim=4), rng)
        return 2 * (tastes.affinity.of(tastes.draw(np.arange(400), rng)) * signs).mean()

    exact = lead_of_own_cluster()
    sample_from_now_on(monkeypatch, n_items=35)
    assert lead_of_own_cluster() == pytest.approx(exact, rel=0.2)
    assert exact > 1
