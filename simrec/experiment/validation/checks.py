"""All checks of the agents against the log."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from simrec.audience import NoAudienceError
from simrec.core.arrays import Ints
from simrec.core.streams import Streams
from simrec.execution import TaskRunner
from simrec.experiment.arms import ArmResults
from simrec.experiment.offline import OfflineStudy, OfflineTrial
from simrec.experiment.validation.agreement import Agreement, against_recent_popularity, agreement_of
from simrec.experiment.validation.backtest import backtest
from simrec.experiment.validation.goodness_of_fit import first_round_checks
from simrec.experiment.validation.predictions import fit_by_step, predict
from simrec.experiment.validation.probes import PREFIX, probe_lists, probes_for, retrained_lists
from simrec.experiment.validation.steps import N_STEPS, Step, step_of_split, steps_in_time
from simrec.experiment.worlds import CalibratedWorld
from simrec.simulation import ReplicateContext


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
        with_backtest: Whether to include the backtest, and to retrain even the policies that serve no arm.
    """
    scenario = base.scenario
    dataset = base.data.distinct
    rng = Streams(scenario.seed).get("validation events")
    steps = steps_in_time(dataset.events, N_STEPS, scenario.world.allows_repeats, rng) if dataset.period.dated else []
    if steps:
        retrained = list(scenario.policies) if with_backtest else _served_policies(base, arm_results)
        agreement = _check_held_out_events(base, steps, {}, retrained, task_runner)
    else:
        step = step_of_split(dataset, OfflineTrial(scenario, OfflineStudy.of(dataset, 1)).test_query, rng)
        # The agents may be a sample of the users who got lists.
        users = step.query.users if dataset.origins is None else dataset.origins[step.query.users]
        rows = np.searchsorted(base.data.whole.split.listed_users, users)
        lists = {policy: [items[rows]] for policy, items in offline_lists.items()}
        agreement = _check_held_out_events(base, [step], lists, [], task_runner)

    checks = agreement.checks | first_round_checks(base, arm_results)
    notes = []
    if with_backtest:
        try:
            backtest_checks = backtest(base, task_runner)
        except NoAudienceError as error:
            notes.append(f"There is no backtest. On the earlier part of the log: {error}")
        else:
            checks |= backtest_checks
            if not backtest_checks:
                notes.append("There is no backtest, as the log has no earlier and later times.")
    return replace(agreement, checks=checks), notes


def _served_policies(base: CalibratedWorld, arm_results: ArmResults) -> list[str]:
    """Return the names of the policies that serve in some finished arm."""
    simulation = base.scenario.simulation
    assert simulation is not None
    plans = {name for key in arm_results for name in simulation.arms[key.arm].values()}
    served = {policy for name in plans for policy in simulation.policies_of(name)}
    return [name for name in base.scenario.policies if name in served]


def _check_held_out_events(
    base: CalibratedWorld,
    steps: Sequence[Step],
    given_lists: Mapping[str, Sequence[Ints]],
    retrained: Sequence[str],
    task_runner: TaskRunner,
) -> Agreement:
    """Compare what the agents predict with the held-out events, for the probes and for the scenario's policies.

    Args:
        base: The base world.
        steps: The held-out events.
        given_lists: By policy, the lists in each step that have been made already.
        retrained: The policies whose lists have yet to be made, by training them before each step.
        task_runner: For the fits and the predictions.
    """
    scenario = base.scenario
    dataset = base.data.distinct
    streams = Streams(scenario.seed)
    k = scenario.offline.main_k
    probes = probes_for(dataset)
    context = ReplicateContext.of(scenario, dataset, 1)

    def identity(key: Any) -> list[Any]:
        return [key, scenario.policies, list(retrained)]

    tasks: dict[Any, Callable[[], Any]] = {
        "tastes": partial(fit_by_step, steps, scenario.world, streams.get("validation"))
    }
    for name in retrained:
        tasks["policy", name] = partial(retrained_lists, scenario.policies[name], steps, context, k)
    for number, step in enumerate(steps):
        tasks["probes", number] = partial(probe_lists, probes, step, dataset.groups, k, streams.get("probes", number))
    fits = task_runner.run("Validation", tasks, identity)

    lists = {**given_lists, **{name: fits["policy", name] for name in retrained}}
    own_settings = [scenario.policies[name] for name in lists]
    for name in fits["probes", 0]:
        if probes.get(name) not in own_settings:
            lists[PREFIX + name] = [fits["probes", number][name] for number in range(len(steps))]

    predicting = {
        number: partial(
            predict,
            tastes=fits["tastes"][number],
            step=step,
            world=scenario.world,
            lists=[by_step[number] for by_step in lists.values()],
            k=k,
            rng=streams.get("predictions", number),
        )
        for number, step in enumerate(steps)
    }
    by_step = task_runner.run("Predictions", predicting, identity)
    predictions = [by_step[number] for number in range(len(steps))]
    agreement = agreement_of(steps, predictions, lists, streams.get("validation noise"))
    if given_lists:  # the events are then not those of a later time
        return agreement
    return replace(
        agreement, checks=agreement.checks | {"backtest_loglik": against_recent_popularity(steps, predictions)}
    )
