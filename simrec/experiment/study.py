"""A scenario's whole study, in the order that finds a mistake soonest."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simrec.core.arrays import Ints
from simrec.core.digests import versions
from simrec.core.errors import InputError
from simrec.core.streams import Streams
from simrec.data import Dataset
from simrec.data.clusters import NO_CLUSTER, groups_known_from
from simrec.data.random_exposure import RandomExposure
from simrec.dynamics.networks import co_consumption
from simrec.execution import TaskRunner
from simrec.experiment import evidence, tables
from simrec.experiment.arms import ArmResults, ArmRunner
from simrec.experiment.audience_builders import AudienceBuilder
from simrec.experiment.effects import item_effects, late_differences, paired_effects, tested_effects
from simrec.experiment.feasibility import check_rules, notes_on_models
from simrec.experiment.forecast import WorldPlan, assumption_rows, forecast_of, plan_worlds
from simrec.experiment.life_cycle_tables import life_cycle_rows, premiere_rows
from simrec.experiment.logs import log_tables
from simrec.experiment.offline import Evaluation, OfflineStudy, Row, offline_tasks
from simrec.experiment.paired_tests import paired_tests
from simrec.experiment.preview import Preview
from simrec.experiment.trial import TrialPlanner
from simrec.experiment.validation.checks import validate
from simrec.experiment.worlds import CalibratedWorld, ReplicateStart, Starts
from simrec.metrics import Metric
from simrec.models import ModelSettings
from simrec.scenario import Scenario, SimulationSettings
from simrec.simulation import ReplicateContext
from simrec.simulation.state import RecommenderState
from simrec.store import BASE_WORLD, FORMAT_VERSION, LogTables, Results, verdicts_of
from simrec.store.decision import decide, options
from simrec.store.verdicts import stated_verdicts, with_forecast

Worlds = Mapping[str, CalibratedWorld]
"""The simulated worlds, by name."""


class Findings(NamedTuple):
    """All that a study returns."""

    results: Results
    logs: LogTables
    """The simulated events and impressions. They are large, so each table is made only as it is read."""
    failures: Mapping[str, BaseException]
    """The error of each arm that failed."""


class Study:
    """This runs a scenario: it calibrates the worlds, runs the offline study and the arms, and checks the agents.

    Each step adds to the result tables, to the manifest and to the notes for the user.
    """

    def __init__(
        self, scenario: Scenario, dataset: Dataset, shown: RandomExposure | None, task_runner: TaskRunner
    ) -> None:
        """`shown` is the scenario's log of random exposure, if it has one."""
        self._scenario = scenario
        self._dataset = dataset
        self._shown = shown
        self._task_runner = task_runner
        self._tables = tables.ResultTables()
        self._fits: list[Row] = []  # the tuning table's rows, which still say where tuning was skipped
        self._failures: dict[str, BaseException] = {}
        self._notes = check_rules(scenario, dataset) + notes_on_models(scenario, dataset)
        self._manifest: dict[str, Any] = {
            "program": "simrec",
            "format_version": FORMAT_VERSION,
            "versions": dict(versions()),
            "data_checksum": dataset.checksum,
            "calibration": {},
            "whole_lists": {},
        }

    def run(self, audiences: AudienceBuilder, with_backtest: bool, preview: Preview | None = None) -> Findings:
        """Run the study once, and return what it found.

        Args:
            audiences: The builder of the scenario's audience.
            with_backtest: Whether the checks of the agents include the backtest, which needs a further calibration.
            preview: What shows the first results early. It needs a task runner that saves checkpoints.
        """
        simulation = self._scenario.simulation
        has_log = self._scenario.has_log
        with self._task_runner.checkpoints.unless_refused():
            if preview:
                preview.run_first_audience(self._dataset, self._shown, audiences, self._task_runner)
            plan = self._plan_worlds(audiences) if simulation else None
            offline_lists = self._run_offline() if has_log else {}
        if simulation is None or plan is None:
            return Findings(self._results(), logs=(), failures={})

        worlds = plan.worlds | (plan.draws.worlds if plan.draws else {})
        arm_results = self._run_arms(simulation, worlds, preview)
        if simulation.baseline not in self._failures:
            self._add_effects(simulation, arm_results, plan)
        base = worlds[BASE_WORLD]
        context = base.starts[1].replicate.context
        self._manifest["whole_lists"]["loop"] = evidence.whole_lists_in_loop(context, arm_results)
        if has_log:
            self._run_offline_after(simulation, context, arm_results)
            if simulation.baseline not in self._failures:
                self._validate(base, offline_lists, arm_results, with_backtest)
        return Findings(
            self._with_trial(self._results(), base, arm_results),
            log_tables(arm_results, simulation, worlds),
            self._failures,
        )

    def _plan_worlds(self, audiences: AudienceBuilder) -> WorldPlan:
        plan = plan_worlds(self._scenario, self._dataset, self._shown, audiences, self._task_runner)
        self._notes += plan.notes
        self._manifest["calibration"] = {name: world.record.to_json() for name, world in plan.worlds.items()}
        if plan.draws:
            self._manifest["draws"] = {name: world.record.to_json() for name, world in plan.draws.worlds.items()}
        if plan.record:
            self._manifest["assumptions"] = plan.record
        self._tables.add("assumptions", assumption_rows(plan))
        return plan

    def _run_offline(self) -> dict[str, Ints]:
        """Run the offline study, and return each policy's lists in its first replicate."""
        dataset = self._dataset
        numbers = range(1, self._scenario.offline.replicates + 1)
        studies = {number: OfflineStudy.of(dataset, number) for number in numbers}
        evaluations = self._evaluate("Offline table", studies, identities={number: number for number in numbers})

        rows_by_table = tables.offline_rows(evaluations, key_column="replicate")
        lists = {row["policy"]: row["items"] for row in rows_by_table.pop("lists")}
        self._tables.add("offline_tests", paired_tests(rows_by_table.pop("by_user"), self._scenario.offline_baseline))
        for row in rows_by_table["rankings"]:
            row.update(user=dataset.user_ids[row["user"]], item=dataset.item_ids[row["item"]])
        for name, rows in rows_by_table.items():
            self._tables.add(name, rows)
        self._fits += rows_by_table["tuning"]
        self._tables.add("activity", tables.activity_rows(dataset))
        self._tables.add("catalogue", dataset.catalogue())
        self._manifest["whole_lists"] |= evidence.whole_lists_offline(self._scenario, dataset)
        return lists

    def _run_arms(self, simulation: SimulationSettings, worlds: Worlds, preview: Preview | None) -> ArmResults:
        """Run every arm in every world and replicate, and fill the tables of those that finish."""
        starts = {(name, number): start for name, world in worlds.items() for number, start in world.starts.items()}
        runner = ArmRunner(self._scenario, simulation, starts, self._task_runner)
        arm_results = runner.run(on_progress=preview.update if preview else None)
        self._failures = {arm: runner.failures[arm] for arm in simulation.arms if arm in runner.failures}
        finished_arms = [arm for arm in simulation.arms if arm not in self._failures]
        self._manifest["arms"] = finished_arms
        if self._failures:
            self._manifest["failed_arms"] = {arm: _in_words(error) for arm, error in self._failures.items()}

        if simulation.networks:
            self._add_starting_network(starts[BASE_WORLD, 1])
        self._add_arm_tables(simulation, arm_results, starts)
        self._tables.add("premieres", premiere_rows(starts))
        if simulation.baseline in finished_arms:
            self._tables.add("life_cycles", life_cycle_rows(worlds[BASE_WORLD], arm_results))
        self._tables.add("tests", tested_effects(self._tables["rounds"], simulation, finished_arms))
        return arm_results

    def _add_starting_network(self, start: ReplicateStart) -> None:
        """Add the co-consumption graph before round 1, with which each arm's last graph is compared."""
        graph = co_consumption(start.state.recommender.log)
        for name, columns in graph.tables.items():
            self._tables.add(name, tables.with_item_ids(name, columns, start))
        self._manifest["network_before"] = graph.metrics if graph.tables else {}

    def _add_arm_tables(self, simulation: SimulationSettings, arm_results: ArmResults, starts: Starts) -> None:
        """Add the tables that describe each arm on its own, the dynamics' included."""
        k = self._scenario.served_k
        fits = tables.tuning_rows(arm_results, simulation, k)
        self._fits += fits
        self._tables.add("tuning", fits)
        self._tables.add("rounds", tables.round_rows(arm_results))
        self._tables.add("groups", tables.group_rows(arm_results, simulation, k, self._dataset.groups.names))
        self._tables.add("estimates", tables.estimate_rows(arm_results))
        self._tables.add("providers", tables.provider_rows(arm_results, simulation, starts))
        for name, rows in tables.dynamics_tables(arm_results, starts).items():
            self._tables.add(name, rows)

    def _add_effects(self, simulation: SimulationSettings, arm_results: ArmResults, plan: WorldPlan) -> None:
        """Add the tables that compare the arms with the baseline."""
        differences = late_differences(self._tables["rounds"], simulation.baseline, simulation.first_effect_round)
        effects = paired_effects(differences, simulation.baseline)
        self._tables.add("effects", effects)
        records = {name: world.record for name, world in plan.worlds.items()}
        verdicts = verdicts_of(effects[effects["world"].isin(list(records))], records)
        if plan.draws and not effects.empty:
            forecast = forecast_of(differences, plan, simulation.baseline, Streams(self._scenario.seed).get("forecast"))
            self._tables.add("forecast", forecast)
            verdicts = with_forecast(verdicts, forecast)
        self._tables.add("verdicts", verdicts)
        exposures = tables.late_exposures(arm_results, simulation, self._dataset.item_ids)
        self._tables.add("exposure", item_effects(exposures, simulation.baseline))

    def _run_offline_after(
        self, simulation: SimulationSettings, context: ReplicateContext, arm_results: ArmResults
    ) -> None:
        """Repeat the offline study on the log that each arm left. One round of one arm has nothing to compare."""
        if len(simulation.arms) == simulation.rounds == 1:
            return
        studies = {}
        identities = {}
        for key, result in arm_results.items():
            if recommender := result.final.recommender:
                studies[key.arm] = _study_of_log(self._scenario, recommender, context)
                identities[key.arm] = result.checkpoint_key
        evaluations = self._evaluate("Offline table on each arm's log", studies, identities, skips_failed_models=True)
        rows = tables.offline_rows(evaluations, key_column="arm")["offline"]
        self._tables.add("offline_after", [{"world": BASE_WORLD, **row} for row in rows])
        self._manifest["tested_after"] = {arm: len(np.unique(study.split.test.users)) for arm, study in studies.items()}

    def _validate(
        self, base: CalibratedWorld, offline_lists: Mapping[str, Ints], arm_results: ArmResults, with_backtest: bool
    ) -> None:
        """Check the base world's agents against the log."""
        agreement, notes = validate(base, offline_lists, arm_results, self._task_runner, with_backtest)
        self._tables.add("validation", [{"check": name, **asdict(check)} for name, check in agreement.checks.items()])
        self._manifest["recalls"] = agreement.recalls
        self._manifest["misjudged"] = agreement.misjudged
        self._manifest["checked_users"] = agreement.n_users
        self._notes += notes

    def _evaluate(
        self,
        label: str,
        studies: Mapping[Any, OfflineStudy],
        identities: Mapping[Any, Any],
        skips_failed_models: bool = False,
    ) -> dict[tuple[Any, str], Evaluation]:
        """Evaluate every policy in each offline study, and return the evaluations by the study's key and the policy.

        Args:
            label: The name of this step, for the progress bar and the notes.
            studies: The offline studies, by replicate or by arm.
            identities: Under the same keys, what tells each study's checkpoints from those of the others.
            skips_failed_models: Whether a model that fails in any study is left out with a note, instead of raising.
        """
        scenario = self._scenario
        tasks = {
            (key, model): task
            for key, study in studies.items()
            for model, task in offline_tasks(scenario, study).items()
        }

        def identity_of(task_key: tuple[Any, ModelSettings]) -> list[Any]:
            key, model = task_key
            policies = {name: policy for name, policy in scenario.policies.items() if policy.model == model}
            return [identities[key], policies, scenario.compares_groups]

        failures: dict[tuple[Any, ModelSettings], BaseException] = {}
        evaluations = self._task_runner.run(label, tasks, identity_of, failures if skips_failed_models else None)
        failed_models = {model: failures[key, model] for key, model in tasks if (key, model) in failures}
        self._notes += [f"{label} lacks {model.name}. {_in_words(error)}" for model, error in failed_models.items()]
        return {
            (key, name): evaluations[key, policy.model][name]
            for key in studies
            for name, policy in scenario.policies.items()
            if policy.model not in failed_models
        }

    def _results(self) -> Results:
        """Return all that the steps have added, with only the verdicts that the run's evidence supports."""
        frames = self._tables.frames()
        glossary = self._scenario.glossary_with(self._dataset.share_groups.names)
        manifest = self._manifest | {
            "empty_values": _reasons_for_empty_values(glossary, frames),
            "notes": self._notes + evidence.untuned_notes(self._fits) + evidence.missed_targets(self._fits),
        }
        results = Results(self._scenario, self._dataset.summary(), manifest, **frames)
        return replace(results, verdicts=stated_verdicts(results))

    def _with_trial(self, results: Results, base: CalibratedWorld, arm_results: ArmResults) -> Results:
        """Add the plans for live tests. They come last, as the decision says whose test is simulated."""
        decision = decide(results)
        if decision is None:
            return results
        return replace(
            results, trial=TrialPlanner(base, arm_results, self._task_runner).plan(options(results), decision.arm)
        )


def _study_of_log(scenario: Scenario, recommender: RecommenderState, context: ReplicateContext) -> OfflineStudy:
    """Return the offline study on an arm's final log, in which each user has their agent's features and cluster."""
    split = scenario.split(recommender.log)
    features = context.catalogue.features.of_users(recommender.agent_of_user)
    has_history = split.train.user_counts() > 0
    clusters = np.where(has_history, context.agents.clusters[recommender.agent_of_user], NO_CLUSTER)
    study = OfflineStudy(
        split, context.catalogue.groups, features, clusters, 1, test_only=True, providers=context.catalogue.providers
    )
    if scenario.offline.split != "time" or context.catalogue.shares_by_round is None:
        return study
    groups = context.catalogue.in_round(context.n_rounds).groups
    return replace(study, groups=groups, training_groups=groups_known_from(split.train[-len(split.test) :], groups))


def _reasons_for_empty_values(glossary: Mapping[str, Metric], frames: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    """Return, for each metric that lacks a value somewhere, the words that say when it has none."""
    reasons = {}
    for name in ("offline", "offline_after", "rounds"):
        rows = frames[name]
        for metric in rows.loc[rows["value"].isna(), "metric"].unique():
            reasons[metric] = glossary[metric].empty_when
    return reasons


def _in_words(error: BaseException) -> str:
    """Return an error's message, after its type unless it was written for the user."""
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
