"""What the agents, and three rivals without tastes, predict for the held-out events of one step.

The agents know each user's history up to the event. They do not know how popular the items will be: where the catalogue
moves, they get the mean of futures that are drawn from the earlier log, premieres included.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from simrec.audience import AudienceSettings, ChoiceRule, Tastes, Visits, among_candidates, fit_tastes, match_shares
from simrec.audience.fitted.dot_product import DotProduct
from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints, blocks
from simrec.data import Events, Period
from simrec.data.life_cycles import LifeCycles, NextPeriod, draw_future, fit_life_cycles
from simrec.experiment.validation.steps import Step
from simrec.ranking import best_columns

_AGENTS_PER_EVENT = 8
_N_FUTURES = 24
_HALF_LIVES = (0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32, np.inf)  # as shares of the log's duration
_ALL_TIME_SHARE = 0.05  # of recent popularity, so that an item without a recent event is not impossible
_LEAST_PROBABILITY = 1e-30
_MOST_CORRECTION = 6.0


@dataclass(frozen=True)
class Prediction:
    """How one predictor fared. Each array has an entry for each predicted event."""

    log_likelihoods: Floats
    """The log of the probability of the event's item among the candidates."""
    hits: Bools
    """Whether that item is among the k most probable."""
    expected_hits: Floats
    """Policies x events: the probability that the event's item is in the policy's list."""
    expected_by_future: Floats
    """Futures x policies: the sum of those probabilities under each of the drawn futures."""


@dataclass(frozen=True)
class StepPredictions:
    """The predictions for one step."""

    agents: Prediction
    tasteless: Prediction
    """Agents that expect the same shares of the items, and are all alike."""
    recent_log_likelihoods: Floats
    """Half-lives x events: the log likelihoods under popularity that fades with each half-life."""
    is_possible: Bools
    """Whether the event's item is a candidate. Only then is the event's likelihood defined."""


def fit_by_step(steps: Sequence[Step], world: AudienceSettings, rng: np.random.Generator) -> list[Tastes]:
    """Return the tastes before each step. They are fitted before the first, and then updated."""
    fits = [fit_tastes(steps[0].known, world, rng, _life_cycles(steps[0].known, world))]
    for step in steps[1:]:
        fits.append(fits[-1].updated(step.known, _life_cycles(step.known, world), rng))
    return fits


def predict(
    tastes: Tastes, step: Step, world: AudienceSettings, lists: Sequence[Ints], k: int, rng: np.random.Generator
) -> StepPredictions:
    """Predict a step's events, and the hits of each policy's `lists`. The k likeliest items count for the hit rate."""
    lists = [each[step.predicted_rows] for each in lists]
    step = step.predicted()
    futures = _forecast_shares(step, _life_cycles(step.known, world), rng)
    n_events, n_items = len(step.query), step.query.n_items
    agents = [tastes.draw_for(step.query, rng) for _ in range(_AGENTS_PER_EVENT)]
    of_agents = ChoiceRule(tastes.affinity, tastes.item_biases, popularity_as_taste=1.0)
    all_alike = replace(of_agents, affinity=DotProduct(np.zeros((n_items, 1), np.float32)))
    of_popularity = np.array([_log_likelihoods(each, step) for each in _recent_popularities(step.known)])
    return StepPredictions(
        agents=_prediction(of_agents, agents, futures, step, lists, k),
        tasteless=_prediction(all_alike, [np.zeros((n_events, 1), np.float32)], futures, step, lists, k),
        recent_log_likelihoods=of_popularity,
        is_possible=of_popularity[-1] > np.log(_LEAST_PROBABILITY),
    )


def _life_cycles(known: Events, world: AudienceSettings) -> LifeCycles | None:
    assert known.times is not None
    return fit_life_cycles(known, Period.of(known.times, dated=True)) if world.time_moves else None


def _forecast_shares(step: Step, life_cycles: LifeCycles | None, rng: np.random.Generator) -> Floats:
    """Return futures x items: the known items' shares of the step's events. The rest goes to premieres."""
    available = step.query.candidates.available_shares()
    if life_cycles is None:
        rates = step.known.item_rates() * available
        return rates[None] / max(rates.sum(), 1e-30)
    times = step.query.times
    assert times is not None
    model = NextPeriod(life_cycles)
    futures = (draw_future(model, times.max(), step.known.availability, None, rng) for _ in range(_N_FUTURES))
    shares = np.array([future.mean_levels_at(times)[: len(available)] for future in futures]) * available
    return shares / np.maximum(shares.sum(axis=1, keepdims=True), 1)


def _prediction(
    choice: ChoiceRule, agents: Sequence[np.ndarray], futures: Floats, step: Step, lists: Sequence[Ints], k: int
) -> Prediction:
    """Calibrate the item biases to the forecast, and average the probabilities over several agents for each event."""
    candidates = step.query.candidates
    n_events, n_items = len(candidates), candidates.n_items
    shares = futures.mean(axis=0)
    log_shares = np.log(shares + 1e-12).astype(np.float32)
    events = Visits(agents[0], np.full((1, n_events, 1), NO_ITEM), candidates, np.full(n_events, 1 / n_events))
    bounds = (log_shares - _MOST_CORRECTION, log_shares + _MOST_CORRECTION)
    biases = match_shares(
        replace(choice, item_biases=log_shares), events, shares, 0.0, bounds, 0.01, 6
    ).choice.item_biases

    of_chosen = np.empty(n_events)
    hits = np.empty(n_events, bool)
    of_slots = [np.empty(each.shape) for each in lists]
    for rows in blocks(n_events, n_items):
        draws = [among_candidates(choice.affinity.of(each[rows]) + biases, candidates, rows) for each in agents]
        probabilities = np.mean(draws, axis=0)
        chosen = step.chosen[rows, None]
        of_chosen[rows] = np.take_along_axis(probabilities, chosen, axis=1)[:, 0]
        hits[rows] = (best_columns(probabilities, k).items == chosen).any(axis=1) & (of_chosen[rows] > 0)
        for slots, items in zip(of_slots, lists, strict=True):
            slots[rows] = np.take_along_axis(probabilities, items[rows], axis=1) * (items[rows] != NO_ITEM)

    # The probabilities are among the known items, which get only a share of all events.
    of_known = shares.sum()
    by_item = [
        np.bincount(items.ravel().clip(0), slots.ravel(), n_items) for slots, items in zip(of_slots, lists, strict=True)
    ]
    return Prediction(
        log_likelihoods=np.log(np.maximum(of_chosen, _LEAST_PROBABILITY)),
        hits=hits,
        expected_hits=of_known * np.array([slots.sum(axis=1) for slots in of_slots]).reshape(-1, n_events),
        expected_by_future=of_known * (futures / (shares + 1e-30)) @ np.reshape(by_item, (-1, n_items)).T,
    )


def _recent_popularities(known: Events) -> list[Floats]:
    """Return the items' shares of the known events when those fade with each half-life. The last never fades."""
    assert known.times is not None
    period = Period.of(known.times, dated=False)
    ages = np.maximum(period.end - known.times, 0) / max(period.duration, 1e-9)
    all_time = known.item_rates() / known.item_rates().sum()
    popularities = []
    for half_life in _HALF_LIVES[:-1]:
        recent = np.bincount(known.items, np.exp2(-ages / half_life), known.n_items)
        popularities.append((1 - _ALL_TIME_SHARE) * recent / recent.sum() + _ALL_TIME_SHARE * all_time)
    return [*popularities, all_time]


def _log_likelihoods(popularity: Floats, step: Step) -> Floats:
    """Return the log probability of each event's item, if users choose among their candidates by popularity alone."""
    candidates = step.query.candidates
    probabilities = np.empty(len(candidates))
    for rows in blocks(len(candidates), candidates.n_items):
        table = np.tile(popularity.astype(np.float32), (rows.stop - rows.start, 1))
        candidates.mask(table, rows, 0.0)
        of_chosen = np.take_along_axis(table, step.chosen[rows, None], axis=1)[:, 0]
        probabilities[rows] = of_chosen / np.maximum(table.sum(axis=1), 1e-30)
    return np.log(np.maximum(probabilities, _LEAST_PROBABILITY))
