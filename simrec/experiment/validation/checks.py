"""All checks of the agents against the log."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from simrec.audience import NoAudienceError, fit_tastes
from simrec.core.arrays import Ints
from simrec.core.streams import Streams
from simrec.execution import TaskRunner
from simrec.experiment.arms import ArmKey, ArmResults
from simrec.experiment.offline import OfflineStudy, OfflineTrial
from simrec.experiment.validation.agreement import Agreement, Checks, held_out_agreement
from simrec.experiment.validation.backtest import backtest
from simrec.experiment.validation.goodness_of_fit import as_logged, goodness_of_fit
from simrec.experiment.worlds import CalibratedWorld
from simrec.scenario import Scenario
from simrec.simulation import ReplicateContext
from simrec.store import BASE_WORLD


def validate(
    base: CalibratedWorld,
    offline_lists: Mapping[str, Ints],
    arm_results: ArmResults,
    task_runner: TaskRunner,
    with_backtest: bool,
) -> tuple[Agreement, list[str]]:
    """Check the agents against the log, and return the checks with any notes for the user.

    Args:
        base: The base world.
        offline_lists: Each policy's lists in the offline study, which was made on the whole log.
        arm_results: The finished arms, of which the baseline must be one.
        task_runner: For the fits that the checks need.
        with_backtest: Whether to include the backtest.
    """
    agreement = _check_held_out_events(base, offline_lists, task_runner)
    checks = agreement.checks | _check_first_round(base, arm_results)
    notes = []
    if with_backtest:
        try:
            backtest_checks = _backtest(base, task_runner)
        except NoAudienceError as error:
            notes.append(f"There is no backtest. On the earlier part of the log: {error}")
        else:
            checks |= backtest_checks
            if not backtest_checks:
                notes.append("There is no backtest, as the log has no earlier and later times.")
    return replace(agreement, checks=checks), notes


def _check_held_out_events(base: CalibratedWorld, lists: Mapping[str, Ints], task_runner: TaskRunner) -> Agreement:
    """Check the agents' predictions of the offline study's test events."""
    dataset = base.data.distinct
    if dataset.origins is not None:  # the agents are a sample of the users who got lists
        is_sampled = np.isin(base.data.whole.split.listed_users, dataset.origins)
        lists = {policy: items[is_sampled] for policy, items in lists.items()}
    task = partial(_fit_and_compare, base.scenario, OfflineStudy.of(dataset, 1), lists)
    return task_runner.run("Validation", {0: task}, lambda _: base.scenario.policies)[0]


def _fit_and_compare(scenario: Scenario, study: OfflineStudy, lists: Mapping[str, Ints]) -> Agreement:
    """Fit tastes to what the policies knew, which is the training events, and compare them with the test events."""
    split = study.split
    rng = Streams(scenario.seed).get("validation")
    tastes = fit_tastes(split.train, scenario.world, rng)
    candidates = OfflineTrial(scenario, study).test_query.candidates
    k = scenario.offline.main_k
    return held_out_agreement(tastes, split.train, split.test, split.listed_users, candidates, lists, k, rng)


def _check_first_round(base: CalibratedWorld, arm_results: ArmResults) -> Checks:
    """Check that the baseline arm's first round, in all replicates together, resembles the log."""
    scenario = base.scenario
    assert scenario.simulation is not None
    dataset = base.data.agents
    keys = [ArmKey(BASE_WORLD, scenario.simulation.baseline, number) for number in base.starts]
    first_rounds = [arm_results[key].rounds[0] for key in keys]
    simulated = as_logged(first_rounds, dataset.events, with_list=scenario.world.logged_under is not None)
    context = ReplicateContext.of(scenario, dataset, 1)
    available = context.clock.available(context.continued(dataset.events), 1).astype(float)
    rng = Streams(scenario.seed).get("resemblance")
    return goodness_of_fit(simulated, dataset, available, scenario.world.allows_repeats, rng)


def _backtest(base: CalibratedWorld, task_runner: TaskRunner) -> Checks:
    scenario = base.scenario
    assert scenario.simulation is not None
    return backtest(scenario, scenario.simulation, base.data.distinct, base.record.list_share, task_runner)
