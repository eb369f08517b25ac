"""The visits of one round.

They are served in waves. Wave n holds every agent's n-th visit, so each visit sees what the one before it consumed.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from simrec.audience import BROWSED, Chooser, Consumed, Shown
from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints
from simrec.data import Events, Impressions
from simrec.dynamics import AudienceState
from simrec.policy import Policy
from simrec.ranking import Query, hits
from simrec.simulation.ab_test import ABTestPolicy
from simrec.simulation.context import Replicate
from simrec.simulation.event_times import draw_event_times
from simrec.simulation.off_policy import Estimator


class Consumption(NamedTuple):
    """What the visits of a round led to."""

    events: Events
    """Their users are agent indices."""
    ranks: Ints
    """Each event's rank in its list, or BROWSED."""
    impressions: Impressions | None
    """The lists that were shown, where they are kept."""


class RoundVisits:
    """This serves the visits of one round, a wave at a time.

    Attributes:
        counts: Each agent's number of visits.
        fallback_counts: How many of them have been served by the fallback.
        estimators: By name, the off-policy estimate of each policy whose yield is estimated.
    """

    def __init__(
        self,
        number: int,
        replicate: Replicate,
        audience: AudienceState,
        policy: Policy | ABTestPolicy,
        estimated: Mapping[str, Policy],
        query: Query,
        histories: Events,
    ) -> None:
        """Draw the number of each agent's visits. `query` has a row for each agent, and `histories` their events."""
        context = replicate.context
        self._number = number
        self._context = context
        self._audience = audience
        self._audience_plugin = replicate.audience.plugin
        self._click_model = context.world.click_model()
        self._policy = policy
        self._estimated = estimated
        self._users = query.users
        self._history = query.history
        self._histories = histories
        self._list_noise = context.streams.get("lists", number)
        self._choice_noise = context.streams.get("choices", number)
        self._estimate_noise = {name: context.streams.get("other lists", number) for name in estimated}

        self.counts = replicate.audience.draw_visits(
            number, audience.visit_rates, context.streams.get("visits", number)
        )
        self._chooser = Chooser(
            audience.choice, audience.tastes, self.counts, context.k, self._choice_noise, audience.extra_awareness
        )
        self.fallback_counts = np.zeros_like(self.counts)
        self.estimators = {name: Estimator(int(self.counts.sum()), context.k) for name in estimated}

        self._n_waves_done = 0
        self._visitors: Ints = np.arange(len(query))
        self._hides_consumed = not context.world.allows_repeats
        # These candidates hide what each visitor has consumed. Even with repeats, a click model may ask about that.
        self._unconsumed = query.candidates
        if self._click_model:
            self._unconsumed = replace(query.candidates, hidden=histories.signed_in().pairs())
        self._events = [np.empty((3, 0), np.int64)]  # each entry has the agents, items and ranks of a wave
        self._impressions: list[Impressions] = []

    @property
    def n_waves(self) -> int:
        return int(self.counts.max())

    def serve_wave(self) -> None:
        """Show a list to every agent who has another visit to make, and record what they consume."""
        returns = self.counts[self._visitors] > self._n_waves_done
        agents = self._visitors[returns]
        self._visitors = agents
        self._unconsumed = self._unconsumed[returns]
        candidates = self._unconsumed
        if not self._hides_consumed:
            candidates = replace(candidates, hidden=sparse.csr_array(candidates.hidden.shape, dtype=bool))
        query = Query(self._users[agents], candidates, self._history)

        lists = self._policy.lists(query, self._context.k, self._list_noise)
        self.fallback_counts[agents] += self._policy.falls_back(query)
        consumed = self._chooser.choose(agents, lists, candidates, self._clicks(lists, self._choice_noise))
        self._events.append(np.stack([agents[consumed.visits], consumed.items, consumed.ranks]))
        if self._context.recording.keeps_impressions or self._estimated:
            self._record_impressions(query, lists, consumed)

        consumers = agents[consumed.visits]
        is_signed_in = ~self._histories.is_anonymous(consumers)
        self._chooser.remember(consumers[is_signed_in], consumed.items[is_signed_in])
        if self._hides_consumed or self._click_model:
            self._unconsumed = self._unconsumed.without(consumed.visits[is_signed_in], consumed.items[is_signed_in])
        if self._history:
            now = self._context.clock.time_in(self._number)
            self._history = self._history.followed_by(query.users[consumed.visits], consumed.items, now)
        self._n_waves_done += 1

    def consumption(self) -> Consumption:
        """Return what the waves so far have led to."""
        context = self._context
        agents, items, ranks = np.concatenate(self._events, axis=1)
        events = replace(self._histories, users=agents, items=items)
        times = draw_event_times(events, context.clock, self._number, context.streams.get("times", self._number))
        shown = Impressions.joined(self._impressions, context.k) if context.recording.keeps_impressions else None
        propensities = None
        if shown:
            propensities = np.full(len(events), np.nan, np.float32)
            propensities[ranks != BROWSED] = shown.chances[shown.taken]
        return Consumption(replace(events, times=times, propensities=propensities), ranks, shown)

    def _clicks(self, lists: Ints, rng: np.random.Generator) -> Callable[[Floats], Bools] | None:
        """Return the click model for the present visitors' lists, or None under the logit."""
        click_model = self._click_model
        if click_model is None:
            return None
        attention = self._audience.choice.attention(lists.shape[1])
        was_consumed = hits(lists, self._unconsumed.hidden)
        return lambda attraction: click_model(
            Shown(self._visitors, lists, attraction, attention, was_consumed, self._audience_plugin), rng
        )

    def _n_taken_from(self, lists: Ints, query: Query, rng: np.random.Generator) -> int:
        """Return how many items the present visitors would have taken from other lists. That changes nothing."""
        agents = self._visitors
        audience = self._audience
        awareness = None if audience.extra_awareness is None else audience.extra_awareness[agents]
        once_each = np.ones(len(agents), np.int64)
        chooser = Chooser(audience.choice, self._chooser.tastes[agents], once_each, lists.shape[1], rng, awareness)
        consumed = chooser.choose(np.arange(len(agents)), lists, query.candidates, self._clicks(lists, rng))
        return int((consumed.ranks != BROWSED).sum())

    def _record_impressions(self, query: Query, lists: Ints, consumed: Consumed) -> None:
        from_list = consumed.ranks != BROWSED
        taken = np.zeros(lists.shape, bool)
        taken[consumed.visits[from_list], consumed.ranks[from_list] - 1] = True
        propensities = self._policy.propensities(query, lists).astype(np.float32)
        # A shown item has probability 0 only under a model whose scores change from call to call.
        propensities[(propensities == 0) & (lists != NO_ITEM)] = np.nan
        users = query.users.astype(np.int32)
        shown = Impressions(users, np.full_like(users, self._number), lists, propensities, taken)
        self._impressions.append(shown)

        for name, other in self._estimated.items():
            estimator = self.estimators[name]
            rng = self._estimate_noise[name]
            estimator.add_shown(shown, other.propensities(query, lists))
            other_lists = other.lists(query, lists.shape[1], rng)
            n_taken = self._n_taken_from(other_lists, query, rng)
            estimator.add_wanted(other_lists, self._policy.propensities(query, other_lists), n_taken)
