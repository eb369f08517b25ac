"""The balanced ranker, which steers exposure to a target by a price on each item, group or provider.

In the loop, the prices carry over and make up for past error, as in Morik et al., "Controlling Fairness and Bias in
Dynamic Learning-to-Rank".
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from pydantic import field_validator, model_validator
from scipy import sparse

from simrec.core.arrays import Floats, Ints
from simrec.core.errors import InputError, suggestion
from simrec.core.settings import OpenShare, Share, mistake
from simrec.data import Groups, Providers
from simrec.rankers.interface import Ranker, RankerContext, RankerSettings, Tuning
from simrec.rankers.prices import Market, can_be_listed, standardised
from simrec.ranking import Holdout, Query, Scorer, best_columns, candidate_scores

# Each pair is a number of steps and the size of the first.
COLD_START = (60, 0.3)
_WARM_START = (12, 0.07)
_FINE_TUNING = (30, 0.1)
_MOST_SCORES = 60_000_000  # that are held while prices are solved; further rows are sampled
_LEAST_ROWS = 1000
_MOST_DEBT = 0.1  # of a unit's target, so that a long shortfall is not paid back all at once


class BalancedSettings(RankerSettings):
    """The balanced ranker subtracts a price from each item's score, and lists the top k.

    Each user's scores are first divided by their standard deviation.
    Prices are adjusted until the list slots are shared out as a target says, as far as an accuracy budget allows.
    """

    adapts = True

    name: str = "balanced"
    """The name by which a scenario chooses this ranker."""
    balance: Literal["items", "groups", "providers"] = "items"
    """Whose exposure is steered. The groups are those of the first column of `data.groups`, or else the item clusters.
    Providers need `data.providers`."""
    target: Literal["log", "equal"] | dict[str, Share] = "log"
    """With `log`, each gets its share of the training events, which is what the Error of Exposure measures. With
    `equal`, all get the same. A mapping such as `{Culture: 0.2}` gives the shares of some, and leaves the rest free."""
    accuracy_budget: OpenShare = 0.2
    """The share of the hit rate on validation events that the prices may cost, compared with `topk`. Where the target
    would cost more, all prices are lowered in proportion."""

    @field_validator("target", mode="wrap")
    @classmethod
    def _one_message(cls, given: Any, validate: Any) -> Any:
        try:
            return validate(given)
        except ValueError:
            raise mistake(f"should be log, equal, or shares such as {{Culture: 0.2}}; found {given!r}.") from None

    @model_validator(mode="after")
    def _shares_can_be_met(self) -> Self:
        if isinstance(self.target, dict) and self.balance != "groups" and sum(self.target.values()) > 1 + 1e-9:
            raise mistake("the shares add up to more than 1.", "target")
        if not self.target:
            raise mistake("needs at least one share.", "target")
        return self

    def __hash__(self) -> int:
        return hash((self.balance, self.accuracy_budget))  # a mapping cannot be hashed

    @property
    def needs_validation(self) -> bool:
        return True

    def units(self, item_ids: tuple[str, ...], groups: Groups, providers: Providers | None) -> sparse.csr_array:
        """Return items x units, which is 1 where an item belongs to a unit that has a target.

        Raises:
            InputError: If the data lack the providers, or something that the target names.
        """
        if self.balance == "items":
            names, members = item_ids, sparse.eye_array(len(groups.members), format="csr")
        elif self.balance == "groups":
            names, members = groups.names, sparse.csr_array(groups.members, dtype=float)
        elif providers:
            items = np.flatnonzero(providers.of_items >= 0)
            shape = (len(providers.of_items), len(providers.names))
            names, members = (
                providers.names,
                sparse.csr_array((np.ones(len(items)), (items, providers.of_items[items])), shape),
            )
        else:
            raise InputError("balance: providers needs data.providers, the column that names each item's provider.")
        if not isinstance(self.target, dict):
            return members
        for name in self.target:
            if name not in names:
                raise InputError(f"target: '{name}' is not one of the {self.balance}. {suggestion(name, names)}")
        return members[:, [names.index(name) for name in self.target]]

    def build(self) -> "Balanced":
        return Balanced(self)


class Balanced(Ranker):
    """A ranker whose prices are solved for the lists to be served, and are held to the budget on validation events."""

    def __init__(self, settings: BalancedSettings) -> None:
        self.settings = settings

    def receive(self, context: RankerContext) -> None:
        self._rates = context.item_rates
        self._members = self.settings.units(context.item_ids, context.groups, context.providers)
        self._memory = context.memory.setdefault(f"balanced {self.settings.balance} {self.settings.target}", {})
        self._is_warm = "prices" in self._memory
        self._prices = self._memory.get("prices", np.zeros(self._members.shape[1]))
        self._strength = 1.0
        self._affordable: Callable[[Floats], float] | None = None

    def tune(self, scorer: Scorer, validation: Holdout | None, rng: np.random.Generator) -> Tuning:
        if validation and len(validation.query):
            rows = _sample(validation.query)
            market = self._market(scorer, validation.query[rows], validation.k)
            if not self._is_warm:
                self._prices = market.solve(self._prices, *COLD_START)
            if validation.can_tune:
                self._affordable = partial(
                    market.affordable_strength, wanted=validation.wanted[rows], budget=self.settings.accuracy_budget
                )
        return self._keep_budget()

    def adapt(self, scorer: Scorer, query: Query, k: int) -> Tuning:
        if not len(query):
            return {}
        market = self._market(scorer, query[_sample(query)], k)
        debts = self._memory.get("debts", 0.0)
        targets = market.reachable_targets()
        owing = replace(market, targets=np.maximum(targets + debts, 0))
        start = _WARM_START if self._is_warm else _FINE_TUNING if self._prices.any() else COLD_START
        self._prices = owing.solve(self._prices, *start)
        tuning = self._keep_budget()
        shares = market.shares(self._item_prices)
        most = _MOST_DEBT * targets
        self._memory.update(prices=self._prices, debts=np.clip(debts + targets - shares, -most, most))
        return tuning | {"target_gap": market.gap(shares), "misses_target": market.misses(shares)}

    def rank(self, scorer: Scorer, query: Query, k: int, rng: np.random.Generator) -> Ints:
        prices = self._item_prices
        lists = np.empty((len(query), k), np.int32)
        for rows, block in candidate_scores(scorer, query):
            lists[rows] = best_columns(standardised(block) - prices, k).items
        return lists

    def _keep_budget(self) -> Tuning:
        """Lower the prices as far as the budget needs, on the validation events."""
        if self._affordable is None:
            return {"price_strength": self._strength, "untuned_prices": True}
        self._strength = self._affordable(self._members @ self._prices)
        return {"price_strength": self._strength, "bound_reached": "budget" if self._strength < 1 else None}

    @property
    def _item_prices(self) -> Floats:
        return (self._strength * (self._members @ self._prices)).astype(np.float32)

    def _market(self, scorer: Scorer, query: Query, k: int) -> Market:
        scores = np.empty((len(query), query.n_items), np.float32)
        for rows, block in candidate_scores(scorer, query):
            scores[rows] = standardised(block)
        presence = query.candidates.available_shares() * can_be_listed(scores)
        return Market(scores, k, self._members, self._targets(presence))

    def _targets(self, presence: Floats) -> Floats:
        """Return each unit's share. `presence` is each item's share of the rows for which it is available."""
        target = self.settings.target
        is_present = presence @ self._members > 0
        if isinstance(target, dict):
            return np.array(list(target.values())) * is_present
        weights = presence if target == "equal" else self._rates * presence
        shares = weights @ self._members / max(weights.sum(), 1e-30)
        if target == "log" or self.settings.balance == "items":
            return shares
        # Groups may overlap or leave items out, so together they keep the share that their items make up.
        return is_present * shares.sum() / max(is_present.sum(), 1)


def _sample(query: Query) -> Ints:
    """Return evenly spread rows, as many as there is room for."""
    n_rows = min(len(query), max(_LEAST_ROWS, _MOST_SCORES // query.n_items))
    return np.linspace(0, len(query) - 1, n_rows).round().astype(int)
