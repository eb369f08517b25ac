"""Planning a live A/B test of an arm against the baseline: its power by size and length, and its bias.

The test begins where the arm first differs from the baseline. Each metric is a ratio of two sums over the viewers, such
as plays over visits. Its standard error comes from the delta method, with the viewer as the unit.
"""

import copy
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from simrec.core.arrays import Bools, Floats, Ints
from simrec.core.intervals import mean_intervals
from simrec.execution import TaskRunner
from simrec.experiment.arms import ArmKey, ArmResult, ArmResults
from simrec.experiment.schedules import Schedule, schedules_of
from simrec.experiment.worlds import CalibratedWorld, ReplicateStart
from simrec.metrics import PLAY_SHARE
from simrec.policy import PolicySettings
from simrec.scenario import ABTest, ABTestPlan, Plan
from simrec.simulation import RoundResult, advance
from simrec.store import BASE_WORLD, table
from simrec.store.trial import WANTED_POWER, planned_test

_SHARES = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)
_LEAST_VIEWERS = 100  # with fewer, the measured difference is not nearly normal
_CRITICAL = ndtri(0.975)


class Sums(NamedTuple):
    """Each user's part of a metric's numerator, and of its denominator."""

    above: Floats
    below: Floats

    def ratio(self, users: Bools | slice = slice(None)) -> float:
        return float(self.above[users].sum() / self.below[users].sum()) if self.below[users].any() else np.nan

    def errors(self) -> Floats:
        """Return each user's part of the ratio's error. The sum of their squares is its variance."""
        return (self.above - self.ratio() * self.below) / max(self.below.sum(), 1)


def sums_so_far(rounds: Sequence[RoundResult], n_users: int, group: Bools | None) -> Iterator[Sums]:
    """Yield the sums after each round: of plays over visits, or with a `group` of items, of its plays over all."""
    above = below = np.zeros(n_users)
    for each in rounds:
        plays = np.bincount(each.users, minlength=n_users)
        if group is None:
            above, below = above + plays, below + np.bincount(each.visitors, each.visits, n_users)
        else:
            above, below = above + np.bincount(each.users, group[each.items], n_users), below + plays
        yield Sums(above, below)


class TrialPlanner:
    """This fills the table `trial`, from the base world's arms."""

    def __init__(self, base: CalibratedWorld, arm_results: ArmResults, task_runner: TaskRunner) -> None:
        simulation = base.scenario.simulation
        assert simulation is not None
        self._starts = base.starts
        self._arm_results = arm_results
        self._task_runner = task_runner
        self._baseline = simulation.baseline
        self._schedules = schedules_of(base.scenario, simulation)
        of_goal = simulation.goal.metrics if simulation.goal else []
        self._metrics = ["consumption", *(name for name in of_goal if name.startswith(PLAY_SHARE))]

    def plan(self, arms: Sequence[str], chosen_arm: str) -> pd.DataFrame:
        """Return the table for these arms. Only the chosen one's test is simulated, which gives its bias."""
        testable = [arm for arm in arms if self._first_round(arm)]
        rows = [row for arm in testable for metric in self._metrics for row in self._expectations(arm, metric)]
        if not rows:
            return table("trial", [])
        tests = _with_power(pd.DataFrame(rows).assign(shift=0.0))
        planned = planned_test(tests, chosen_arm)
        layouts = {self._schedules[arm].plans[-1].layout for arm in (self._baseline, chosen_arm)}
        if planned is None or len(layouts) > 1:  # one simulated round cannot have two layouts
            return table("trial", tests)
        tests = tests.merge(
            self._biases(chosen_arm, planned["share"], int(planned["rounds"])), "left", ["arm", "metric"]
        )
        # A bias that may be chance would only add noise to the power.
        shift = tests["bias"].where(tests["bias_low"] * tests["bias_high"] > 0, 0.0)
        return table("trial", _with_power(tests.assign(shift=shift)))

    def _first_round(self, arm: str) -> int | None:
        """Return the round in which the arm's test begins, or None unless one policy then meets one other for good."""
        pairs = list(zip(self._schedules[self._baseline].plans, self._schedules[arm].plans, strict=True))
        first = next((index for index, (control, treatment) in enumerate(pairs) if control != treatment), None)
        if (
            first is None
            or len(set(pairs[first:])) > 1
            or not all(isinstance(each, PolicySettings) for each in pairs[-1])
        ):
            return None
        return first + 1

    def _expectations(self, arm: str, metric: str) -> Iterator[dict[str, float | str]]:
        """Yield each test's `effect`, its standard `error`, and the `spread` of the effect between replicates."""
        by_replicate = np.array([list(self._moments(arm, metric, number)) for number in self._starts])
        for length, moments in enumerate(by_replicate.transpose(1, 2, 0), start=1):
            level, difference, of_control, of_treatment, of_pairs, n_viewers = moments.mean(axis=1)
            if not level > 0:
                continue
            # What chance explains of the replicates' differences is in the standard error already.
            spread = np.sqrt(max(moments[1].var(ddof=1) - of_pairs, 0)) if len(self._starts) > 1 else 0.0
            for share in _SHARES:
                if share * n_viewers >= _LEAST_VIEWERS:
                    error = np.sqrt(of_treatment / share + of_control / (1 - share))
                    size = {"share": share, "rounds": length, "viewers": round(share * n_viewers)}
                    relative = {"effect": difference / level, "error": error / level, "spread": spread / level}
                    yield {"arm": arm, "metric": metric, **size, **relative}

    def _moments(self, arm: str, metric: str, replicate: int) -> Iterator[tuple[float, ...]]:
        """Yield, for each length, the level, the roll-out's difference, three variances and the number of viewers."""
        for control, treatment in zip(*self._roll_outs(arm, metric, replicate), strict=True):
            errors = (control.errors(), treatment.errors(), treatment.errors() - control.errors())
            difference = treatment.ratio() - control.ratio()
            yield (
                control.ratio(),
                difference,
                *(each @ each for each in errors),
                float(np.count_nonzero(treatment.below)),
            )

    def _roll_outs(self, arm: str, metric: str, replicate: int) -> list[Iterator[Sums]]:
        """Return the sums of the baseline and of the arm, for each length of the test."""
        results = self._results(arm, replicate)
        n_users = max(len(each.final.agent_of_user) for each in results)
        first = self._first_round(arm) or 1
        return [sums_so_far(each.rounds[first - 1 :], n_users, self._group(metric, replicate)) for each in results]

    def _results(self, arm: str, replicate: int) -> list[ArmResult]:
        return [self._arm_results[ArmKey(BASE_WORLD, each, replicate)] for each in (self._baseline, arm)]

    def _group(self, metric: str, replicate: int) -> Bools | None:
        groups = self._starts[replicate].replicate.context.catalogue.share_groups
        return None if metric == "consumption" else groups.members[:, groups.names.index(metric[len(PLAY_SHARE) :])]

    def _biases(self, arm: str, share: float, length: int) -> pd.DataFrame:
        """Simulate the test in each replicate, and compare each of its groups with the same agents in a roll-out."""
        first = self._first_round(arm) or 1
        switches = switches_of_test(self._schedules[self._baseline], self._schedules[arm], first, share)
        tasks = {number: partial(run_test, start, switches, length) for number, start in self._starts.items()}
        tests = self._task_runner.run(
            "Live test", tasks, lambda key: [self._starts[key].checkpoint_key, switches, length]
        )
        rows = []
        for number, (rounds, agent_of_user, is_treated) in tests.items():
            for metric in self._metrics:
                *_, tested = sums_so_far(rounds, len(agent_of_user), self._group(metric, number))
                measured = tested.ratio(is_treated[agent_of_user]) - tested.ratio(~is_treated[agent_of_user])
                control, treatment = (
                    self._ratio_in_roll_out(result, members, first, length, self._group(metric, number))
                    for result, members in zip(self._results(arm, number), (~is_treated, is_treated), strict=True)
                )
                bias = (measured - (treatment - control)) / (control or np.nan)
                rows.append({"arm": arm, "metric": metric, "replicate": number, "value": bias})
        biases = mean_intervals(pd.DataFrame(rows), ["arm", "metric"])
        return biases.rename(columns={"mean": "bias", "low": "bias_low", "high": "bias_high"})

    @staticmethod
    def _ratio_in_roll_out(result: ArmResult, agents: Bools, first: int, length: int, group: Bools | None) -> float:
        *_, sums = sums_so_far(result.rounds[first - 1 :][:length], len(result.final.agent_of_user), group)
        return sums.ratio(agents[result.final.agent_of_user])


def switches_of_test(baseline: Schedule, arm: Schedule, first: int, share: float) -> dict[int, Plan]:
    """Return the switches of a run that follows the baseline, and from round `first` tests the arm's policy."""
    test = ABTest(control="control", treatment="treatment", share=float(share))
    plan = ABTestPlan.model_validate({"test": test, "policies": (baseline.plans[-1], arm.plans[-1])})
    return {**baseline.switches_within(first - 1), first: plan}


def run_test(start: ReplicateStart, switches: Mapping[int, Plan], length: int) -> tuple[list[RoundResult], Ints, Bools]:
    """Run the test that is the last switch. Return its rounds, each user's agent, and which agents are treated."""
    state = copy.deepcopy(start.state)
    rounds = advance(state, start.replicate, switches, max(switches) + length - 1, measured_from=np.inf)
    assert state.recommender.assignment is not None
    return rounds[-length:], state.recommender.agent_of_user, state.recommender.assignment.treated_agents


def _with_power(tests: pd.DataFrame) -> pd.DataFrame:
    """Add the `power` and the `detectable` change, for tests that measure their `effect` plus a `shift`."""
    measured = (tests["effect"] + tests["shift"]).abs()
    threshold = _CRITICAL * tests["error"]
    deviation = np.hypot(tests["error"], tests["spread"])
    power = ndtr((measured - threshold) / deviation) + ndtr((-measured - threshold) / deviation)
    return tests.assign(power=power, detectable=(_CRITICAL + ndtri(WANTED_POWER)) * tests["error"])
