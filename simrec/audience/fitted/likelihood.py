"""The chance of each logged event among the items that were open to it.

Those are the items on offer at its time, less the user's earlier ones where nothing is had twice. Without the first, a
short window would read as low appeal. Without the second, never returning to a favourite would read as weak taste.
"""

from typing import Any, NamedTuple

import numpy as np
import torch

from simrec.core.arrays import Bools, Ints
from simrec.core.exponentials import softmax
from simrec.data import Events

_LEAST_SHARE = 1e-14


class Batch(NamedTuple):
    """Some users' steps, one user after another."""

    rows: Ints
    steps: Ints
    firsts: Ints
    """For each step, the place of its user's first."""


class Choices:
    """Each user's events as steps in order. An item that is had once adds a step when it leaves the offer again."""

    def __init__(self, events: Events, counted: Bools, once_only: bool) -> None:
        """Events that are not `counted` only close their item."""
        self._once_only, self._offer = once_only, events.availability
        users, items, places = events.users, events.items, np.arange(len(events), dtype=float)
        signs = np.ones(len(events))
        eras: Ints = np.zeros(len(events), np.int64)
        if (availability := events.availability) and events.times is not None:
            eras = availability.eras(events.times)
            # Each opening adds an item and each closing takes one away, so an era's sum is a running total.
            order = np.argsort(np.concatenate([availability.opens, availability.closes]), kind="stable")
            self._switched = torch.tensor(availability.items[order % len(availability.opens)])
            self._switches = torch.tensor(np.where(order < len(availability.opens), 1.0, -1.0))
            if once_only:  # in a later window of its own, an item counts as open again
                places = np.concatenate(
                    [events.times, np.nextafter(availability.window_ends(items, events.times), np.inf)]
                )
                users, items, eras = (np.tile(each, 2) for each in (users, items, eras))
                signs, counted = np.concatenate([signs, -signs]), np.concatenate([counted, np.zeros_like(counted)])
        order = np.lexsort((signs, places, users))
        self._items, self._eras, self._counted, self._signs = items[order], eras[order], counted[order], signs[order]
        self._starts = np.searchsorted(users[order], np.arange(events.n_users + 1))

    def of(self, users: Ints) -> Batch:
        lengths = self._starts[users + 1] - self._starts[users]
        rows = np.repeat(np.arange(len(users)), lengths)
        firsts = (np.cumsum(lengths) - lengths)[rows]
        return Batch(rows, self._starts[users][rows] + np.arange(len(rows)) - firsts, firsts)

    def log_chances(
        self, batch: Batch, tastes: torch.Tensor, vectors: torch.Tensor, biases: torch.Tensor
    ) -> torch.Tensor:
        """Of the counted events, from the users' tastes and the items' vectors and biases."""
        pairs = batch.rows, self._items[batch.steps]
        own, probabilities = _Softmax.apply(tastes, vectors, biases, pairs)  # type: ignore[no-untyped-call]
        share = torch.ones(len(own), dtype=torch.float64)
        if self._offer:
            switched = probabilities.index_select(1, self._switched).double() * self._switches
            share = switched.cumsum(dim=1)[batch.rows, self._eras[batch.steps] - 1]
        if self._once_only:
            taken = own.double().exp() * torch.tensor(self._signs[batch.steps])
            before = taken.cumsum(dim=0) - taken
            share = share - (before - before[batch.firsts])
        return (own - share.clamp(min=_LEAST_SHARE).log().float()).clamp(max=0)[
            torch.tensor(self._counted[batch.steps])
        ]


class _Softmax(torch.autograd.Function):
    """Of softmax(tastes @ vectors.T + biases): the log of some (row, item) pairs' entries, and all of it.

    Both passes work in one table of that size, where torch's own would fill four, so the backward pass runs only once.
    """

    @staticmethod
    def forward(context: Any, *given: Any) -> Any:
        (tastes, vectors, biases), (rows, items) = (each.detach().numpy() for each in given[:3]), given[3]
        table = tastes @ vectors.T
        own = table[rows, items] + biases[items]
        own -= softmax(table, biases)[rows]
        context.kept = tastes, vectors, table, rows, items
        context.set_materialize_grads(False)
        return torch.from_numpy(own), torch.from_numpy(table)

    @staticmethod
    def backward(context: Any, *gradients: Any) -> Any:
        tastes, vectors, table, rows, items = context.kept
        of_own, of_all = gradients[0].numpy(), None if gradients[1] is None else gradients[1].numpy()
        factors = -np.bincount(rows, of_own, len(table)).astype(np.float32)[:, None]
        table *= factors if of_all is None else of_all + (factors - np.einsum("ui,ui->u", of_all, table)[:, None])
        np.add.at(table.ravel(), rows * table.shape[1] + items, of_own)
        gradients = table @ vectors, table.T @ tastes, np.ones(len(table), np.float32) @ table
        return *map(torch.from_numpy, gradients), None
