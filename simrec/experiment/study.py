"""A scenario's whole study, in the order that finds a mistake soonest."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simrec.core.digests import versions
from simrec.core.errors import InputError
from simrec.data import Dataset
from simrec.data.clusters import NO_CLUSTER
from simrec.dynamics.networks import co_consumption
from simrec.execution.tasks import TaskRunner
from simrec.experiment import evidence, tables
from simrec.experiment.arms import ArmResults, ArmRunner
from simrec.experiment.audience_builders import AudienceBuilder
from simrec.experiment.effects import item_effects, paired_effects, tested_effects
from simrec.experiment.feasibility import check_rules
from simrec.experiment.logs import log_tables
from simrec.experiment.offline import Evaluation, OfflineStudy, Row, offline_tasks
from simrec.experiment.validation.checks import validate
from simrec.experiment.worlds import CalibratedWorld, Starts, WorldBuilder
from simrec.scenario import Scenario, SimulationSettings
from simrec.simulation import ReplicateContext
from simrec.store import BASE_WORLD, FORMAT_VERSION, TABLES, Parts, Results, table, verdicts_of
from simrec.store.verdicts import stated_verdicts


class Findings(NamedTuple):
    results: Results
    parts: Parts
    failures: Mapping[str, BaseException]
    """By arm."""


class Study:
    def __init__(self, scenario: Scenario, dataset: Dataset, task_runner: TaskRunner) -> None:
        self._scenario, self._dataset, self._task_runner = scenario, dataset, task_runner
        self._tables: dict[str, list[Row] | pd.DataFrame] = {}
        self._notes = check_rules(scenario, dataset)
        self._manifest: dict[str, Any] = {
            "program": "simrec",
            "format_version": FORMAT_VERSION,
            "versions": dict(versions()),
            "data_checksum": dataset.checksum,
            "calibration": {},
            "whole_lists": {},
        }

    def run(self, audiences: AudienceBuilder, with_backtest: bool) -> Findings:
        scenario, simulation, is_logged = self._scenario, self._scenario.simulation, self._scenario.has_log
        with self._task_runner.saved.unless_refused():
            variants = self._worlds(simulation, audiences) if simulation else {}
            lists = self._offline() if is_logged else {}
        outcomes, failures = self._arms(simulation, variants) if simulation else ({}, {})
        if simulation:
            context = variants[BASE_WORLD].starts[1].replicate.context
            self._manifest["whole_lists"]["loop"] = evidence.whole_lists_in_loop(context, outcomes)
            if is_logged:
                self._offline_after(simulation, context, outcomes)
        if simulation and is_logged and simulation.baseline not in failures:
            self._validate(variants[BASE_WORLD], lists, outcomes, with_backtest)

        self._notes += evidence.untuned_notes(list(self._tables.get("tuning", ())))
        frames = {name: table(name, self._tables.get(name, [])) for name in TABLES}
        self._manifest["empty_values"] = {
            metric: scenario.glossary[metric].empty_when
            for frame in (frames[name] for name in ("offline", "offline_after", "rounds"))
            for metric in frame.loc[frame["value"].isna(), "metric"]
        }
        results = Results(scenario, self._dataset.summary(), self._manifest | {"notes": self._notes}, **frames)
        results = replace(results, verdicts=stated_verdicts(results))
        parts = (
            log_tables(outcomes, list(simulation.arms), variants, bool(simulation.tests), simulation.impressions)
            if simulation
            else ()
        )
        return Findings(results, parts, failures)

    def _worlds(self, simulation: SimulationSettings, audiences: AudienceBuilder) -> dict[str, CalibratedWorld]:
        builder = WorldBuilder(self._scenario, simulation, audiences, self._task_runner)
        variants = builder.build_all(self._dataset)
        self._notes += builder.notes
        for name, each in variants.items():
            self._manifest["calibration"][name] = each.record.to_json()
        return variants

    def _offline(self) -> dict[str, Any]:
        """Returns each policy's lists in the first replicate."""
        dataset, replicates = self._dataset, range(1, self._scenario.offline.replicates + 1)
        studies = {number: OfflineStudy.of(dataset, number) for number in replicates}
        rows = tables.offline_rows(self._evaluate("Offline table", studies, {n: n for n in replicates}), "replicate")
        for row in rows["rankings"]:
            row.update(user=dataset.user_ids[row["user"]], item=dataset.item_ids[row["item"]])
        lists = {row["policy"]: row["items"] for row in rows.pop("lists")}
        self._tables |= {**rows, "activity": tables.activity_rows(dataset), "catalogue": dataset.catalogue()}
        self._manifest["whole_lists"] |= evidence.whole_lists_offline(self._scenario, dataset)
        return lists

    def _arms(
        self, simulation: SimulationSettings, variants: Mapping[str, CalibratedWorld]
    ) -> tuple[ArmResults, dict[str, BaseException]]:
        scenario, dataset, k = self._scenario, self._dataset, self._scenario.served_k
        starts = {(name, n): start for name, variant in variants.items() for n, start in variant.starts.items()}
        runner = ArmRunner(scenario, simulation, starts, self._task_runner)
        outcomes = runner.run()
        failures = {arm: runner.failures[arm] for arm in simulation.arms if arm in runner.failures}
        self._manifest["arms"] = [arm for arm in simulation.arms if arm not in failures]
        if failures:
            self._manifest["failed_arms"] = {arm: in_words(error) for arm, error in failures.items()}
        rounds = self._tables["rounds"] = table("rounds", tables.round_rows(outcomes))
        self._tables["tuning"] = [*self._tables.get("tuning", ()), *tables.tuning_rows(outcomes, simulation, k)]
        group_rows = tables.group_rows(outcomes, simulation, k, dataset.groups.names)
        self._tables["groups"] = [*self._tables.get("groups", ()), *group_rows]
        self._tables |= {
            "tests": tested_effects(rounds, simulation, self._manifest["arms"]),
            "estimates": tables.estimate_rows(outcomes),
            "providers": tables.provider_rows(outcomes, simulation, starts),
            "new_items": tables.final_table("new_items", outcomes, starts),
        }
        if simulation.networks:
            self._networks(outcomes, starts)
        if simulation.baseline not in failures:
            effects = paired_effects(rounds, simulation.baseline, simulation.first_effect_round)
            exposures = tables.late_exposures(outcomes, simulation, dataset.item_ids)
            self._tables |= {
                "effects": effects,
                "verdicts": verdicts_of(effects, {name: world.record for name, world in variants.items()}),
                "exposure": item_effects(exposures, simulation.baseline),
            }
        return outcomes, failures

    def _networks(self, outcomes: ArmResults, starts: Starts) -> None:
        """Of the base world's first replicate, before the first round and after each arm's last."""
        start, drawn = (
            starts[BASE_WORLD, 1],
            {key: each for key, each in outcomes.items() if key[::2] == (BASE_WORLD, 1)},
        )
        before = co_consumption(start.state.recommender.log)
        links = before.tables.get("network", {})
        after = tables.final_table("network", drawn, starts)
        self._tables["network"] = pd.concat([tables.with_item_ids(links, start), after], ignore_index=True)
        self._manifest["network_before"] = before.metrics if links else {}

    def _offline_after(self, simulation: SimulationSettings, context: ReplicateContext, outcomes: ArmResults) -> None:
        if len(simulation.arms) == simulation.rounds == 1:
            return
        logs, checkpoint_keys = {}, {}
        for (_, arm, _), outcome in outcomes.items():
            if recommender := outcome.final.recommender:
                split = self._scenario.split(recommender.log)
                features = context.catalogue.features.of_users(recommender.agent_of_user)
                has_history = split.train.user_counts() > 0
                clusters = np.where(has_history, context.agents.clusters[recommender.agent_of_user], NO_CLUSTER)
                logs[arm] = OfflineStudy(split, context.catalogue.groups, features, clusters, 1, True)
                checkpoint_keys[arm] = outcome.checkpoint_key
        after = tables.offline_rows(self._evaluate("Offline table on each arm's log", logs, checkpoint_keys, {}), "arm")
        self._tables["offline_after"] = [{"world": BASE_WORLD, **row} for row in after["offline"]]
        self._manifest["tested_after"] = {arm: len(np.unique(study.split.test.users)) for arm, study in logs.items()}

    def _validate(
        self, base: CalibratedWorld, lists: Mapping[str, Any], outcomes: ArmResults, with_backtest: bool
    ) -> None:
        agreement, notes = validate(base, self._dataset, lists, outcomes, self._task_runner, with_backtest)
        self._tables["validation"] = [{"check": n, "value": v, "baseline": b} for n, (v, b) in agreement.checks.items()]
        self._manifest["recalls"] = agreement.recalls
        self._manifest["checked_users"] = agreement.n_users
        self._notes += notes

    def _evaluate(
        self,
        label: str,
        studies: Mapping[Any, OfflineStudy],
        decided_by: Mapping[Any, Any],
        failures: dict[Any, BaseException] | None = None,
    ) -> dict[tuple[Any, str], Evaluation]:
        """Every policy in each study. With `failures`, a model that fails anywhere is left out, with a note."""
        scenario, policies = self._scenario, self._scenario.policies
        tasks = {
            (key, model): task for key, each in studies.items() for model, task in offline_tasks(scenario, each).items()
        }

        def of_task(task: tuple[Any, Any]) -> Any:
            own = {name: policy for name, policy in policies.items() if policy.model == task[1]}
            return [decided_by[task[0]], own, scenario.compares_groups]

        done = self._task_runner.run(label, tasks, of_task, failures)
        failed = {model: failures[key, model] for key, model in tasks if failures and (key, model) in failures}
        self._notes += [f"{label} lacks {model.name}. {in_words(error)}" for model, error in failed.items()]
        sound = {name: policy.model for name, policy in policies.items() if policy.model not in failed}
        return {(key, name): done[key, model][name] for key in studies for name, model in sound.items()}


def in_words(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
