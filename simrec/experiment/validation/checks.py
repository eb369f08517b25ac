"""All checks of the agents against the log."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from simrec.audience import NoAudienceError, fit_tastes
from simrec.core.arrays import Ints
from simrec.core.streams import Streams
from simrec.data import Dataset
from simrec.execution.tasks import TaskRunner
from simrec.experiment.arms import ArmResults
from simrec.experiment.offline import OfflineStudy, OfflineTrial
from simrec.experiment.validation.agreement import Agreement, held_out_agreement
from simrec.experiment.validation.backtest import backtest
from simrec.experiment.validation.goodness_of_fit import as_logged, goodness_of_fit
from simrec.experiment.worlds import CalibratedWorld
from simrec.scenario import Scenario
from simrec.simulation import ReplicateContext
from simrec.store import BASE_WORLD


def validate(
    base: CalibratedWorld,
    whole: Dataset,
    lists: Mapping[str, Ints],
    outcomes: ArmResults,
    task_runner: TaskRunner,
    in_full: bool,
) -> tuple[Agreement, list[str]]:
    """`lists` are the offline study's, on the `whole` log. Also returns notes. Only `in_full` is there a backtest."""
    scenario, dataset, fitted_to, notes = base.scenario, base.data.agents, base.data.distinct, []
    assert scenario.simulation is not None
    if fitted_to.origins is not None:
        lists = {name: each[np.isin(whole.split.listed_users, fitted_to.origins)] for name, each in lists.items()}
    task = partial(_on_held_out_events, scenario, OfflineStudy.of(fitted_to, 1), lists)
    agreement = task_runner.run("Validation", {0: task}, lambda _: scenario.policies)[0]
    first_rounds = [outcomes[BASE_WORLD, scenario.simulation.baseline, number].rounds[0] for number in base.starts]
    simulated = as_logged(first_rounds, dataset.events, with_list=scenario.world.logged_under is not None)
    context = ReplicateContext.of(scenario, dataset, 1)
    available = context.clock.available(context.continued(dataset.events), 1).astype(float)
    once_only, rng = not scenario.world.allows_repeats, Streams(scenario.seed).get("resemblance")
    checks = agreement.checks | goodness_of_fit(simulated, dataset, available, once_only, rng)
    if in_full:
        try:
            checks |= backtest(scenario, scenario.simulation, fitted_to, base.record.list_share, task_runner)
        except NoAudienceError as error:
            notes.append(f"There is no backtest. On the earlier part of the log: {error}")
        if not notes and "backtest_item_shares" not in checks:
            notes.append("There is no backtest, as the log has no earlier and later times.")
    return replace(agreement, checks=checks), notes


def _on_held_out_events(scenario: Scenario, study: OfflineStudy, lists: Mapping[str, Ints]) -> Agreement:
    """With tastes that know what the policies knew: the training events."""
    split, rng = study.split, Streams(scenario.seed).get("validation")
    tastes, candidates = (
        fit_tastes(split.train, scenario.world, rng),
        OfflineTrial(scenario, study).test_query.candidates,
    )
    k = scenario.offline.main_k
    return held_out_agreement(tastes, split.train, split.test, split.listed_users, candidates, lists, k, rng)
