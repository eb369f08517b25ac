"""The `simulation` part of a scenario."""

import re
from collections.abc import Mapping
from itertools import count
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, field_validator, model_validator

from simrec.core.settings import Count, Duration, OpenShare, Settings, Several, Share, mistake
from simrec.dynamics import WorldSettings
from simrec.policy import PolicySettings
from simrec.scenario.sweeps import family_of

LEAST_SUPPORT = 0.95
"""The share of a policy's slots that a log must be able to show, for that policy's yield to be estimated from it."""


def _plain_name(name: str) -> str:
    """Names go into CSV files, where a leading = + - or @ would be a formula."""
    if not re.fullmatch(r"[^\W_].{0,59}", family_of(name)):
        raise mistake("a name starts with a letter or a digit, and has at most 60 characters.")
    return name


def _as_switches(given: Any) -> Any:
    return given if isinstance(given, Mapping) else {1: given}


Name = Annotated[str, AfterValidator(_plain_name)]
Switches = Annotated[dict[Annotated[int, Field(ge=1)], str], BeforeValidator(_as_switches)]
"""From which round on which policy serves."""


class TrainingSettings(Settings):
    epochs: Count = 2
    refit_every: Count | None = None
    window: Count | None = None
    validation_users: Count = 3000

    def window_start(self, round_number: int) -> float:
        """The earliest round whose events are trained on."""
        return round_number - (self.window or float("inf"))


class Goal(Settings):
    lowest: str | None = None
    highest: str | None = None
    max_loss: dict[str, Share] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _one_aim(self) -> Self:
        if (self.lowest is None) == (self.highest is None):
            raise mistake("a goal has either lowest or highest, with the name of a metric.")
        return self

    @property
    def metric(self) -> str:
        return self.lowest or self.highest or ""


class ABTest(Settings):
    control: str
    treatment: str
    share: OpenShare = 0.5
    logs: Literal["shared", "separate"] = "shared"
    catalogue: Literal["shared", "separate"] = "shared"
    assign: Literal["agents", "clusters"] = "agents"


class ABTestPlan(Settings):
    """A test with its two policies themselves."""

    test: ABTest
    policies: tuple[PolicySettings, PolicySettings]


Plan = PolicySettings | ABTestPlan
"""What serves an arm in a round."""


class SimulationSettings(Settings):
    rounds: Count = 24
    round: Duration | None = None
    replicates: Count = 4
    k: Count | None = None
    arms: dict[Name, Switches] = Field(min_length=1)
    tests: dict[Name, ABTest] = Field(default_factory=dict)
    training: TrainingSettings = TrainingSettings()
    impressions: Annotated[bool, Field(strict=True)] = False
    estimate: Several[str] = ()
    networks: Annotated[bool, Field(strict=True)] = False
    sensitivity: dict[str, Several[Any]] = Field(default_factory=lambda: {"popularity_as_taste": (0.25, 1.0)})
    goal: Goal | None = None

    @field_validator("sensitivity")
    @classmethod
    def _values_of_the_world(cls, worlds: dict[str, tuple[Any, ...]]) -> dict[str, tuple[Any, ...]]:
        if "audience" in worlds:
            raise mistake("cannot be varied; give each audience a scenario of its own.", "audience")
        try:
            return {
                key: tuple(dict.fromkeys(getattr(WorldSettings.model_validate({key: value}), key) for value in values))
                for key, values in worlds.items()
            }
        except ValidationError as error:
            fault = error.errors()[0]
            key = (*fault["loc"], *fault.get("ctx", {}).get("below", ()))[0]
            raise mistake(fault["msg"].removeprefix("Input "), key) from None

    @model_validator(mode="after")
    def _switches_fall_in_the_run(self) -> Self:
        for arm, switches in self.arms.items():
            if 1 not in switches:
                raise mistake("an arm needs a policy for round 1.", "arms", arm)
            if max(switches) > self.rounds:
                raise mistake(
                    f"switches in round {max(switches)}, but simulation.rounds is {self.rounds}.", "arms", arm
                )
        return self

    @model_validator(mode="after")
    def _tests_have_their_roll_outs(self) -> Self:
        """A test is judged against arms that give everyone its control, and its treatment. Missing ones are added."""
        for arm in list(self.arms):
            if len({name for name in self.arms[arm].values() if name in self.tests}) > 1:
                raise mistake("an arm runs at most one test.", "arms", arm)
            for policy, switches in self._roll_outs(arm):
                if self._arm_with(switches) is None:
                    names = (f"all-{policy[:50]}" + f"-{number}" * (number > 1) for number in count(1))
                    self.arms[next(name for name in names if name not in self.arms)] = switches
        return self

    def test_in(self, arm: str) -> str | None:
        return next((name for name in self.arms[arm].values() if name in self.tests), None)

    def roll_outs_of(self, arm: str) -> list[str]:
        """The arms in which everyone gets its test's control, and its treatment."""
        return [self._arm_with(switches) or "" for _, switches in self._roll_outs(arm)]

    def test_rounds(self, arm: str) -> list[int]:
        """The last quarter of the rounds of its test, on which that is read."""
        rounds = [n for n in range(1, self.rounds + 1) if self.policy_in(arm, n) in self.tests]
        return rounds[len(rounds) * 3 // 4 :]

    def _roll_outs(self, arm: str) -> list[tuple[str, dict[int, str]]]:
        name = self.test_in(arm)
        return [
            (policy, {start: policy if each == name else each for start, each in self.arms[arm].items()})
            for policy in ((self.tests[name].control, self.tests[name].treatment) if name else ())
        ]

    def _arm_with(self, switches: Mapping[int, str]) -> str | None:
        def is_same(other: Mapping[int, str]) -> bool:
            return all(_in_round(other, number) == _in_round(switches, number) for number in (*other, *switches))

        return next((arm for arm, other in self.arms.items() if is_same(other)), None)

    @property
    def baseline(self) -> str:
        return next(iter(self.arms))

    @property
    def round_in_words(self) -> str:
        """Such as `7 days`."""
        if self.round is None:
            return "one retraining period"
        number, unit = self.round[:-1], {"h": "hour", "d": "day", "w": "week"}[self.round[-1]]
        return f"{number} {unit}{'s' * (number != '1')}"

    @property
    def starting_policy(self) -> str:
        name = self.arms[self.baseline][1]
        return self.tests[name].control if name in self.tests else name

    @property
    def first_effect_round(self) -> int:
        """Effects are averaged over the last quarter of the rounds."""
        return self.rounds * 3 // 4 + 1

    def policy_in(self, arm: str, round_number: int) -> str:
        """Or test."""
        return _in_round(self.arms[arm], round_number)


def _in_round(switches: Mapping[int, str], number: int) -> str:
    return switches[max(start for start in switches if start <= number)]
