"""The visits of one round. Slice n holds every agent's n-th visit, so each visit sees what the last one consumed."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import sparse

from simrec.audience import BROWSED, Consumed, Shown
from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints, kernel
from simrec.data import Availability, Events, Impressions
from simrec.dynamics import AudienceState
from simrec.policy import Policy
from simrec.ranking import Candidates, hits
from simrec.simulation.ab_test import ABTestPolicy
from simrec.simulation.off_policy import Estimator
from simrec.simulation.state import Replicate


class RoundVisits:
    def __init__(
        self,
        number: int,
        world: Replicate,
        audience_state: AudienceState,
        policy: Policy | ABTestPolicy,
        others: Mapping[str, Policy],
        users: Ints,
        histories: Events,
        candidates: Candidates,
    ) -> None:
        """`others` are the policies whose yield is estimated. The last three are by seat."""
        context, streams, self._supplied = world.context, world.context.streams, world.audience.supplied
        self._number, self._context, self._audience_state, self._rule = (
            number,
            context,
            audience_state,
            context.assumptions.rule(),
        )
        self._policy, self._others, self._users, self._histories = policy, others, users, histories
        self._list_noise, self._choice_noise = streams.get("lists", number), streams.get("choices", number)
        self._other_noise = {name: streams.get("other lists", number) for name in others}

        rng = streams.get("visits", number)
        planned = self._supplied.visits(number, rng) if self._supplied else None
        self.visits = (
            rng.poisson(audience_state.visit_rates)
            if planned is None
            else _scaled(planned, audience_state.visit_rates, rng)
        )
        self.estimators = {name: Estimator(int(self.visits.sum()), context.k) for name in others}
        self._visitors: Ints = np.arange(len(users))
        self._hides = not context.assumptions.allows_repeats
        # What the visitors have had is hidden from them, or else only a rule has a use for it.
        self._had = replace(candidates, hidden=histories.signed_in().pairs()) if self._rule else candidates
        self._consumed, self._shown = [np.empty((3, 0), np.int64)], list[Impressions]()

    @property
    def n_slices(self) -> int:
        return int(self.visits.max())

    def serve_slice(self) -> None:
        returning = self.visits[self._visitors] >= len(self._consumed)
        agent_indices = self._visitors = self._visitors[returning]
        candidates = had = self._had = self._had[returning]
        if not self._hides:
            candidates = replace(had, hidden=sparse.csr_array(had.hidden.shape, dtype=bool))
        lists = self._policy.lists(self._users[agent_indices], candidates, self._context.k, self._list_noise)
        visits, items, ranks = self._choose(agent_indices, lists, candidates, self._choice_noise)
        self._consumed.append(np.stack([agent_indices[visits], items, ranks]))
        if self._context.keeps_impressions or self._others:
            self._record(agent_indices, lists, candidates, visits[ranks != BROWSED], ranks[ranks != BROWSED] - 1)
        if self._hides or self._rule:
            known = ~self._histories.is_anonymous(agent_indices[visits])
            self._had = had.without(visits[known], items[known])

    def outcome(self) -> tuple[Events, Ints, Impressions | None]:
        """What was consumed, by seat; each event's rank; and what was shown, where that is kept."""
        agent_indices, items, ranks = np.concatenate(self._consumed, axis=1)
        times = self._event_times(agent_indices, items)
        shown = Impressions.joined(self._shown, self._context.k) if self._context.keeps_impressions else None
        chances = None
        if shown:
            chances = np.full(len(agent_indices), np.nan, np.float32)
            chances[ranks != BROWSED] = shown.chances[shown.taken]
        return replace(self._histories, users=agent_indices, items=items, times=times, chances=chances), ranks, shown

    def _event_times(self, agent_indices: Ints, items: Ints) -> Floats:
        """Draw each event's time within the round and its item's window, in the order of its agent's visits."""
        start, middle, end = (self._context.moment(self._number, progress) for progress in (0.0, 0.5, 1.0))
        earliest = np.full(len(agent_indices), start)
        latest = np.full(len(agent_indices), end)
        if availability := self._histories.availability:
            opens, closes = _windows_at(availability, middle)
            earliest = np.maximum(earliest, opens[items])
            latest = np.minimum(latest, closes[items])
        uniforms = self._context.streams.get("times", self._number).random(len(agent_indices))
        return _rising_times(agent_indices, len(self._users), earliest, latest, uniforms)

    def _choose(self, agent_indices: Ints, lists: Ints, candidates: Candidates, rng: np.random.Generator) -> Consumed:
        audience_state, rule = self._audience_state, self._rule

        def take(attraction: Floats) -> Bools:
            assert rule
            attention, plugin = (
                audience_state.choice.attention(lists.shape[1]),
                self._supplied and self._supplied.plugin,
            )
            return rule(Shown(agent_indices, lists, attraction, attention, hits(lists, self._had.hidden), plugin), rng)

        heard = None if audience_state.heard is None else audience_state.heard[agent_indices]
        return audience_state.choice.choose(
            audience_state.tastes[agent_indices], lists, candidates, rng, heard, rule and take
        )

    def _record(self, agent_indices: Ints, lists: Ints, candidates: Candidates, takers: Ints, slots: Ints) -> None:
        users, taken = self._users[agent_indices].astype(np.int32), np.zeros(lists.shape, bool)
        taken[takers, slots] = True
        chances = self._policy.chances(users, candidates, lists).astype(np.float32)
        chances[(chances == 0) & (lists != NO_ITEM)] = np.nan  # a model whose scores change from call to call
        self._shown.append(shown := Impressions(users, np.full_like(users, self._number), lists, chances, taken))
        for name, other in self._others.items():
            estimate, rng = self.estimators[name], self._other_noise[name]
            estimate.add_shown(shown, other.chances(users, candidates, lists))
            wanted = other.lists(users, candidates, lists.shape[1], rng)
            n_taken = int((self._choose(agent_indices, wanted, candidates, rng).ranks != BROWSED).sum())
            estimate.add_wanted(wanted, self._policy.chances(users, candidates, wanted), n_taken)


def _scaled(visits: Ints, factors: Floats, rng: np.random.Generator) -> Ints:
    """Rounded by chance. A supplied audience's rates are 1 until its satisfaction changes them."""
    return (visits * factors + rng.random(len(visits))).astype(np.int64)


def _windows_at(availability: Availability, moment: float) -> tuple[Floats, Floats]:
    """Return, by item, when the window that holds this moment opens and closes. Without one, both are the moment."""
    is_open = (availability.opens <= moment) & (moment <= availability.closes)
    opens, closes = np.full((2, availability.items[-1] + 1), moment)
    opens[availability.items[is_open]] = availability.opens[is_open]
    closes[availability.items[is_open]] = availability.closes[is_open]
    return opens, closes


@kernel
def _rising_times(agents: Ints, n_agents: int, earliest: Floats, latest: Floats, uniforms: Floats) -> Floats:
    """Return a time between `earliest` and `latest` for each event, such that each agent's times rise with its rows.

    All intervals must share a moment. Where they are equal, an agent's times are sorted uniform draws.
    """
    # An event must also come before the deadlines of its agent's later events.
    deadlines = np.empty(len(agents))
    next_deadline = np.full(n_agents, np.inf)
    events_left = np.zeros(n_agents, np.int32)
    for event in range(len(agents) - 1, -1, -1):
        agent = agents[event]
        next_deadline[agent] = min(next_deadline[agent], latest[event])
        deadlines[event] = next_deadline[agent]
        events_left[agent] += 1

    times = np.empty(len(agents))
    last_time = np.full(n_agents, -np.inf)
    for event, agent in enumerate(agents):
        start = max(last_time[agent], earliest[event])
        # This is distributed as the least of so many uniform draws, so nothing needs sorting.
        progress = 1 - (1 - uniforms[event]) ** (1 / events_left[agent])
        wait = progress * (deadlines[event] - start)
        times[event] = min(max(start + wait, start), deadlines[event])  # whatever the rounding
        last_time[agent] = times[event]
        events_left[agent] -= 1
    return times
