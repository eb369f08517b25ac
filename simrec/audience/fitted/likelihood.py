"""The likelihood of low-rank tastes: the probability of each logged event among the items of its choice set.

An event's choice set is the items that were available at its time. In a log without repeats, the user's earlier items
are left out of it. Without the first, a short availability window would read as low appeal. Without the second, never
returning to a favourite would read as weak taste.

Where the catalogue moves, each item also weighs more or less in each period, by its life cycle. Without that, titles
that were hits in the same week would seem to be liked by the same people.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from simrec.audience.fitted.item_sample import ItemSample, ItemSampler
from simrec.core.arrays import Bools, Floats, Ints, kernel
from simrec.core.exponentials import softmax
from simrec.data import Events
from simrec.data.life_cycles import LifeCycles

_LEAST_SET_PROBABILITY = 1e-14
_MOST_CELLS = 4_000_000  # of a users x items table
_EVENTS_AT_ONCE = 2000  # where items are sampled; the items of these events join the sample
_LEAST_USERS_AT_ONCE = 16


class Batch(NamedTuple):
    """The steps of some users, one user after another. Each array but the sample's has an entry for each step."""

    rows: Ints
    """The position of the step's user among the batch's users."""
    steps: Ints
    """The step's index in `ChoiceSets`."""
    firsts: Ints
    """The position in this batch of the first step of the same user."""
    sample: ItemSample
    """The items that stand for the catalogue."""
    columns: Ints
    """The position of the step's item in the sample."""


class ChoiceSets:
    """The choice sets of a log's events, in a form whose total probabilities are running sums.

    Each user has a sequence of steps in order of time. Every event is a step with the sign +1, which takes its item out
    of the user's later choice sets in a log without repeats. When that item's availability window closes, a step with
    the sign -1 undoes this, so that the item is not taken out twice. In a later window it can be chosen again.

    Attributes:
        users_at_once: How many users a batch should have at most, so that no table grows too large.
    """

    def __init__(self, events: Events, counted: Bools, once_only: bool) -> None:
        """Lay out the steps.

        Args:
            events: The log.
            counted: A mask of the events whose probability is wanted. The others only shape later choice sets.
            once_only: Whether a user consumes each item at most once.
        """
        self._once_only = once_only
        self._availability = events.availability
        self._sampler = ItemSampler(events.item_counts())
        most_users = _EVENTS_AT_ONCE * events.n_users // max(len(events), 1)
        if self._sampler.takes_all:
            most_users = _MOST_CELLS // events.n_items
        self.users_at_once = max(_LEAST_USERS_AT_ONCE, most_users)
        users = events.users
        items = events.items
        times = np.arange(len(events), dtype=float)
        signs = np.ones(len(events))
        # An era is a stretch of time in which no window opens or closes. Its number is how many have done so before.
        eras: Ints = np.zeros(len(events), np.int64)
        availability = events.availability
        if availability and events.times is not None:
            eras = availability.eras(events.times)
            n_windows = len(availability.opens)
            changes = np.argsort(np.concatenate([availability.opens, availability.closes]), kind="stable")
            self._changed_items = availability.items[changes % n_windows]
            self._change_signs = np.where(changes < n_windows, 1.0, -1.0)
            if once_only:
                just_after_windows = np.nextafter(availability.window_ends(items, events.times), np.inf)
                times = np.concatenate([events.times, just_after_windows])
                users = np.tile(users, 2)
                items = np.tile(items, 2)
                eras = np.tile(eras, 2)
                signs = np.concatenate([signs, -signs])
                counted = np.concatenate([counted, np.zeros_like(counted)])
        order = np.lexsort((signs, times, users))
        self._items = items[order]
        self._eras = eras[order]
        self._counted = counted[order]
        self._signs = signs[order]
        self._user_starts = np.searchsorted(users[order], np.arange(events.n_users + 1))

    def batch(self, users: Ints, rng: np.random.Generator) -> Batch:
        """Return the steps of these users, with a sample of the items if the catalogue is large."""
        lengths = self._user_starts[users + 1] - self._user_starts[users]
        rows = np.repeat(np.arange(len(users)), lengths)
        firsts = (np.cumsum(lengths) - lengths)[rows]
        steps = self._user_starts[users][rows] + np.arange(len(rows)) - firsts
        items = self._items[steps]
        sample = self._sampler.draw(items, rng)
        columns = items if self._sampler.takes_all else np.searchsorted(sample.items, items)
        return Batch(rows, steps, firsts, sample, columns)

    def log_probabilities(
        self, batch: Batch, tastes: torch.Tensor, vectors: torch.Tensor, biases: torch.Tensor
    ) -> torch.Tensor:
        """Return the log probability of each of a batch's counted events within its choice set.

        Args:
            batch: The steps of some users.
            tastes: Those users x dimensions.
            vectors: The sample's items x dimensions.
            biases: One for each item of the sample.
        """
        pairs = (batch.rows, batch.columns)
        biases = biases + torch.from_numpy(batch.sample.log_weights)
        # These probabilities are among all items. Dividing by a choice set's total gives those within the set.
        log_chosen, probabilities = _Softmax.apply(tastes, vectors, biases, pairs)  # type: ignore[no-untyped-call]
        log_within_set = self._log_within_sets(batch, log_chosen, probabilities).clamp(max=0)
        return log_within_set[torch.tensor(self._counted[batch.steps])]

    def _log_within_sets(self, batch: Batch, log_chosen: torch.Tensor, probabilities: torch.Tensor) -> torch.Tensor:
        """Return each step's log probability in its choice set, given that among all items and the whole table."""
        set_totals = torch.ones(len(log_chosen), dtype=torch.float64)
        if self._availability:
            # Each opening adds an item and each closing takes one away, so an era's total is a running sum.
            is_sampled = np.isin(self._changed_items, batch.sample.items, kind="table")
            columns = torch.from_numpy(np.searchsorted(batch.sample.items, self._changed_items[is_sampled]))
            changes = probabilities.index_select(1, columns).double() * torch.from_numpy(self._change_signs[is_sampled])
            n_changes = np.cumsum(is_sampled)[self._eras[batch.steps] - 1]
            set_totals = changes.cumsum(dim=1)[batch.rows, n_changes - 1]
        if self._once_only:
            taken = log_chosen.double().exp() * torch.tensor(self._signs[batch.steps])
            taken_before = taken.cumsum(dim=0) - taken
            set_totals = set_totals - (taken_before - taken_before[batch.firsts])
        return log_chosen - set_totals.clamp(min=_LEAST_SET_PROBABILITY).log().float()


class MovingChoiceSets(ChoiceSets):
    """Choice sets in which the items are weighted by their life cycles. Those stand for availability too."""

    def __init__(self, events: Events, counted: Bools, once_only: bool, life_cycles: LifeCycles) -> None:
        periods = life_cycles.periods.of_events(events)
        by_period = np.argsort(periods, kind="stable")
        super().__init__(replace(events[by_period], availability=None), counted[by_period], once_only)
        self._periods = periods[by_period][events[by_period].order_by_user()]
        self._weights = life_cycles.ratios()

    def _log_within_sets(self, batch: Batch, log_chosen: torch.Tensor, probabilities: torch.Tensor) -> torch.Tensor:
        periods = self._periods[batch.steps]
        items = self._items[batch.steps]
        of_sample = torch.from_numpy(self._weights.take(batch.sample.items, axis=1))
        set_totals = (probabilities @ of_sample.T)[batch.rows, periods].double()
        if self._once_only:
            steps = (batch.firsts, periods, items, self._weights)
            set_totals = set_totals - _TakenBefore.apply(log_chosen.double().exp(), steps)  # type: ignore[no-untyped-call]
        log_weights = torch.from_numpy(np.log(self._weights[periods, items]))
        return log_chosen + log_weights - set_totals.clamp(min=_LEAST_SET_PROBABILITY).log().float()


class _TakenBefore(torch.autograd.Function):
    """For each step, this sums the probabilities of its user's earlier items, weighted as in the step's own period."""

    @staticmethod
    def forward(context: Any, *inputs: Any) -> Any:
        probabilities, context.steps = inputs
        return torch.from_numpy(_weighted_earlier(probabilities.detach().numpy(), *context.steps))

    @staticmethod
    def backward(context: Any, *gradients: Any) -> Any:
        return torch.from_numpy(_weighted_later(gradients[0].contiguous().numpy(), *context.steps)), None


@kernel
def _weighted_earlier(values: Floats, firsts: Ints, periods: Ints, items: Ints, weights: Floats) -> Floats:
    """Return, for each step s, the sum of values[e] * weights[periods[s], items[e]] over its user's earlier steps e."""
    sums = np.zeros(len(values))
    for step, period in enumerate(periods):
        goes_on = step > firsts[step] and periods[step - 1] == period
        total = sums[step - 1] if goes_on else 0.0
        for earlier in range(step - 1 if goes_on else firsts[step], step):
            total += values[earlier] * weights[period, items[earlier]]
        sums[step] = total
    return sums


@kernel
def _weighted_later(values: Floats, firsts: Ints, periods: Ints, items: Ints, weights: Floats) -> Floats:
    """Return, for each step e, the sum of values[s] * weights[periods[s], items[e]] over its user's later steps s."""
    sums = np.zeros(len(values))
    total = 0.0  # of the later steps in the same period
    for step in range(len(values) - 1, -1, -1):
        period = periods[step]
        sums[step] += total * weights[period, items[step]]
        total += values[step]
        if step == firsts[step] or periods[step - 1] != period:
            for earlier in range(firsts[step], step):
                sums[earlier] += total * weights[period, items[earlier]]
            total = 0.0
    return sums


class _Softmax(torch.autograd.Function):
    """This computes the users x items table softmax(tastes @ vectors.T + biases), and its gradients.

    `apply(tastes, vectors, biases, (rows, items))` returns the logs of the entries at those rows and items, and the
    table. Both passes work in one table of that size, where torch's own would fill four. The backward pass overwrites
    it, and so can run only once.
    """

    @staticmethod
    def forward(context: Any, *inputs: Any) -> Any:
        tastes, vectors, biases = (tensor.detach().numpy() for tensor in inputs[:3])
        rows, items = inputs[3]
        table = tastes @ vectors.T
        log_chosen = table[rows, items] + biases[items]
        log_chosen -= softmax(table, biases)[rows]
        context.kept = (tastes, vectors, table, rows, items)
        context.set_materialize_grads(False)  # if the table is not used, its gradient is None
        return torch.from_numpy(log_chosen), torch.from_numpy(table)

    @staticmethod
    def backward(context: Any, *gradients: Any) -> Any:
        tastes, vectors, table, rows, items = context.kept
        chosen_gradient = gradients[0].numpy()
        # From here on, the table of probabilities is turned into the gradient of the logits.
        row_factors = -np.bincount(rows, chosen_gradient, len(table)).astype(np.float32)[:, None]
        if gradients[1] is None:
            table *= row_factors
        else:
            table_gradient = gradients[1].numpy()
            row_means = np.einsum("ui,ui->u", table_gradient, table)[:, None]
            table *= table_gradient + (row_factors - row_means)
        np.add.at(table.ravel(), rows * table.shape[1] + items, chosen_gradient)

        taste_gradient = torch.from_numpy(table @ vectors)
        vector_gradient = torch.from_numpy(table.T @ tastes)
        bias_gradient = torch.from_numpy(np.ones(len(table), np.float32) @ table)
        return taste_gradient, vector_gradient, bias_gradient, None
