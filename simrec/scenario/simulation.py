"""The `simulation` section of a scenario."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, field_validator, model_validator

from simrec.core.settings import Count, Duration, OpenShare, Settings, Several, keys_at_fault, mistake, seconds_in
from simrec.dynamics import WorldSettings
from simrec.policy import PolicySettings
from simrec.scenario.goal import Goal
from simrec.scenario.sweeps import family_of
from simrec.scenario.uncertain import Ranges

_SPARE_DRAWS = 4
LEAST_SUPPORT = 0.95
"""A policy's consumption is estimated from a log only if that log could have shown this share of its slots."""


def _plain_name(name: str) -> str:
    """Check a name, which goes into CSV files, where a leading = + - or @ would make it a formula."""
    if not re.fullmatch(r"[^\W_].{0,59}", family_of(name)):
        raise mistake("a name starts with a letter or a digit, and has at most 60 characters.")
    return name


def _as_switches(given: Any) -> Any:
    return given if isinstance(given, Mapping) else {1: given}


Name = Annotated[str, AfterValidator(_plain_name)]
Switches = Annotated[dict[Annotated[int, Field(ge=1)], str], BeforeValidator(_as_switches)]
"""An arm's switches give the name of a policy, or of an A/B test, by the round from which it serves."""


class TrainingSettings(Settings):
    """These keys say how models are retrained between rounds."""

    epochs: Count = 2
    """In each round, a model continues training for this many epochs."""
    refit_every: Count | None = None
    """A model is fitted afresh after this many rounds. By default it never is."""
    window: Count | None = None
    """Models train on the events of this many rounds, and by default on the whole log. The starting log counts as
    1 / `world.volume` rounds."""
    validation_users: Count = 3000
    """The last events of this many agents are held out to choose `temperature: auto`. At most half of all agents are
    used. With fewer than 30, the temperature is not tuned."""

    def window_start(self, round_number: int) -> float:
        """Return the earliest round whose events are trained on before this one."""
        return round_number - (self.window or float("inf"))


class ABTest(Settings):
    """An A/B test divides an arm's agents between two policies.

    It is judged against two roll-outs, which are the same arm with everyone on the control, and with everyone on the
    treatment. Those that the scenario lacks are added as arms.
    """

    control: str
    """The control group gets this policy."""
    treatment: str
    """The treatment group gets this policy."""
    share: OpenShare = 0.5
    """This share of the agents, or of the clusters, gets the treatment. A newcomer is in the group of the agent whom it
    replaces."""
    logs: Literal["shared", "separate"] = "shared"
    """With `shared`, both policies train on everyone's events. With `separate`, each trains on all from before the
    test, and from then on only on its own group's."""
    catalogue: Literal["shared", "separate"] = "shared"
    """With `separate`, the items are divided too, in the same shares, and a group's lists hold only its own."""
    assign: Literal["agents", "clusters"] = "agents"
    """With `agents`, each agent is assigned to a group alone. With `clusters`, whole taste clusters are, which a real
    service could only approximate."""


class ABTestPlan(Settings):
    """This joins an A/B test to the settings of the policies that it names. It is not a key of a scenario."""

    test: ABTest
    """This is the test as the scenario gives it."""
    policies: tuple[PolicySettings, PolicySettings]
    """These are the control and the treatment."""

    @property
    def layout(self) -> tuple[int, ...]:
        """The rows of the page, which both policies have."""
        return self.policies[0].layout


Plan = PolicySettings | ABTestPlan
"""A plan is what serves an arm's lists in a round."""


class SimulationSettings(Settings):
    """These keys set up the feedback loop, in which policies are retrained on what their own lists led to."""

    rounds: Count = 24
    """The loop runs for this many rounds. A round is the period from one retraining to the next."""
    round: Duration | None = None
    """This is the length of a round, such as `12h`, `7d` or `2w`. It labels the plots, and replaces `world.volume` by
    the share of the log that was gathered in such a time. Where time moves and `world.volume` is not given, the default
    is one period of the log's life cycles, or else a time in which the log grows by about a tenth."""
    replicates: Count = 4
    """Every arm runs on this many independent audiences. Confidence intervals need at least two, and two are too few
    for most effects. The limit is 1,000."""
    k: Count | None = None
    """Agents get lists of this length. By default it is that of the longest page, or else the main length of
    `offline.k`."""
    arms: dict[Name, Switches] = Field(min_length=1)
    """These are the courses of action to compare, by name. Each is the name of a policy, or a mapping such as
    `{1: mostpop, 5: fm-sr}`, which switches policy in round 5. The first arm is the baseline. An arm's name starts with
    a letter or a digit."""
    tests: dict[Name, ABTest] = Field(default_factory=dict)
    """These are A/B tests, by name. An arm names a test where it would name a policy, and runs at most one."""
    training: TrainingSettings = TrainingSettings()
    """This section says how models are retrained between rounds."""
    impressions: Annotated[bool, Field(strict=True)] = False
    """If this is true, every list that is shown is stored, with each item's probability of being shown."""
    estimate: Several[str] = ()
    """The consumption that these policies would give is estimated from each arm's log, by IPS and SNIPS."""
    networks: Annotated[bool, Field(strict=True)] = False
    """If this is true, the homogenisation and the fragmentation of the audience are measured."""
    uncertain: Ranges = Field(default_factory=dict)
    """These keys of `world` are varied together for the forecast, each from a lowest to a highest value. Half of the
    draws lie on each side of the base world's value. The default is `popularity_as_taste: [0, 1]`,
    `affinity_as_taste: [0.05, 2]`, `position_discount: [0.5, 3]`, and half to one and a half times a guessed
    `list_share`. If the log shows only faint tastes, `affinity_as_taste` goes up to 4. For these four, `auto` gives
    that range. The default leaves out any key that `world` sets, and is empty if `sensitivity` is given. With `{}`
    there is no forecast."""
    draws: Count = 12
    """The forecast has this many worlds, with one replicate each. It needs four more than there are uncertain keys. The
    limit is 1,000."""
    sensitivity: dict[str, Several[Any]] = Field(default_factory=dict)
    """These are further values for keys of `world`, for studying one key at a time. Each value makes a world in which
    all replicates of the arms run again."""
    goal: Goal | None = None
    """With a goal, the report names the arm that meets it best."""

    @field_validator("sensitivity")
    @classmethod
    def _values_of_the_world(cls, given: dict[str, tuple[Any, ...]]) -> dict[str, tuple[Any, ...]]:
        """Validate each value as `world` would, and drop any that is repeated."""
        if "audience" in given:
            raise mistake("cannot be varied; give each audience a scenario of its own.", "audience")
        validated = {}
        for key, values in given.items():
            try:
                worlds = [WorldSettings.model_validate({key: value}) for value in values]
            except ValidationError as error:
                first = error.errors()[0]
                raise mistake(first["msg"].removeprefix("Input "), keys_at_fault(first)[0]) from None
            validated[key] = tuple(dict.fromkeys(getattr(world, key) for world in worlds))
        return validated

    @model_validator(mode="after")
    def _has_enough_draws(self) -> Self:
        least = len(self.uncertain) + _SPARE_DRAWS
        if self.uncertain and self.draws < least:
            raise mistake(f"needs to be at least {least}, which is four more than the uncertain keys.", "draws")
        return self

    @model_validator(mode="after")
    def _switches_fall_in_the_run(self) -> Self:
        for arm, switches in self.arms.items():
            if 1 not in switches:
                raise mistake("an arm needs a policy for round 1.", "arms", arm)
            last = max(switches)
            if last > self.rounds:
                raise mistake(f"switches in round {last}, but simulation.rounds is {self.rounds}.", "arms", arm)
        return self

    @model_validator(mode="after")
    def _add_missing_roll_outs(self) -> Self:
        for arm in list(self.arms):
            tests = {name for name in self.arms[arm].values() if name in self.tests}
            if len(tests) > 1:
                raise mistake("an arm runs at most one test.", "arms", arm)
            for policy, switches in self._roll_outs(arm):
                if self._arm_with(switches) is None:
                    self.arms[self._unused_arm_name(f"all-{policy[:50]}")] = switches
        return self

    @property
    def baseline(self) -> str:
        """The name of the first arm, against which effects are measured."""
        return next(iter(self.arms))

    @property
    def starting_policy(self) -> str:
        """The name of the baseline's policy in round 1, or of its control if it starts with a test."""
        return self.policies_of(self.arms[self.baseline][1])[0]

    @property
    def n_runs(self) -> int:
        """The number of times that each arm runs, in all worlds and replicates."""
        n_worlds = 1 + sum(map(len, self.sensitivity.values()))
        return n_worlds * self.replicates + (self.draws if self.uncertain else 0)

    @property
    def round_in_words(self) -> str:
        """The length of a round for a reader, such as `7 days`."""
        return duration_in_words(self.round) if self.round else "one retraining period"

    def length_in_words(self, n_rounds: int | None = None) -> str:
        """Return the length of some rounds for a reader, such as `3 weeks`. By default they are those of the run."""
        n_rounds = n_rounds or self.rounds
        if not self.round:
            return "1 retraining period" if n_rounds == 1 else f"{n_rounds} retraining periods"
        seconds = n_rounds * seconds_in(self.round)
        unit = next(unit for unit in "wdh" if seconds % seconds_in(f"1{unit}") == 0)
        return duration_in_words(f"{seconds // seconds_in(f'1{unit}')}{unit}")

    @property
    def first_effect_round(self) -> int:
        """The first round of the run's last quarter, over which effects are averaged."""
        return self.rounds * 3 // 4 + 1

    def policy_in(self, arm: str, round_number: int) -> str:
        """Return the name of the policy, or of the test, that serves an arm in a round."""
        return _in_round(self.arms[arm], round_number)

    def policies_of(self, name: str) -> tuple[str, ...]:
        """Return the names of a test's control and treatment, or a policy's own name alone."""
        test = self.tests.get(name)
        return (name,) if test is None else (test.control, test.treatment)

    def policies_compared(self, arm: str) -> set[frozenset[str]]:
        """Return the pairs of different policies that serve an arm and the baseline in some round of the effects."""
        pairs = {
            frozenset((own, other))
            for number in range(self.first_effect_round, self.rounds + 1)
            for own in self.policies_of(self.policy_in(arm, number))
            for other in self.policies_of(self.policy_in(self.baseline, number))
        }
        return {pair for pair in pairs if len(pair) == 2}

    def test_in(self, arm: str) -> str | None:
        """Return the name of the test that an arm runs, or None."""
        return next((name for name in self.arms[arm].values() if name in self.tests), None)

    def test_rounds(self, arm: str) -> list[int]:
        """Return the last quarter of the rounds of an arm's test, over which its result is averaged."""
        rounds = [number for number in range(1, self.rounds + 1) if self.policy_in(arm, number) in self.tests]
        return rounds[len(rounds) * 3 // 4 :]

    def roll_outs_of(self, arm: str) -> list[str]:
        """Return the names of the arms in which everyone gets the control of this arm's test, and its treatment."""
        return [self._arm_with(switches) or "" for _, switches in self._roll_outs(arm)]

    def _roll_outs(self, arm: str) -> list[tuple[str, dict[int, str]]]:
        """Return each policy of an arm's test, with the arm's switches if that policy takes the test's place."""
        test = self.test_in(arm)
        if test is None:
            return []
        roll_outs = []
        for policy in self.policies_of(test):
            switches = {start: policy if name == test else name for start, name in self.arms[arm].items()}
            roll_outs.append((policy, switches))
        return roll_outs

    def _arm_with(self, switches: Mapping[int, str]) -> str | None:
        """Return the name of the first arm that serves the same policies in every round, or None."""
        for arm, other in self.arms.items():
            if all(_in_round(other, number) == _in_round(switches, number) for number in (*other, *switches)):
                return arm
        return None

    def _unused_arm_name(self, stem: str) -> str:
        name = stem
        number = 1
        while name in self.arms:
            number += 1
            name = f"{stem}-{number}"
        return name


def duration_in_words(duration: str) -> str:
    """Return a length of time for a reader, such as `7 days` for `7d`."""
    number = duration[:-1]
    unit = {"h": "hour", "d": "day", "w": "week"}[duration[-1]]
    return f"1 {unit}" if number == "1" else f"{number} {unit}s"


def _in_round(switches: Mapping[int, str], number: int) -> str:
    latest_switch = max(start for start in switches if start <= number)
    return switches[latest_switch]
