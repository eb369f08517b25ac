"""Everything that a run found. The report is drawn from this alone."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from simrec.core.intervals import mean_intervals
from simrec.dynamics import WorldSettings
from simrec.metrics import Metric
from simrec.scenario import Scenario, SimulationSettings
from simrec.store.table_spec import Column, TableSpec, result_table
from simrec.store.worlds import BASE_WORLD, WorldRecord

FORMAT_VERSION = 3

_WORLD = Column(
    "world", "name", "`base`, a draw such as `draw-1`, or a changed setting such as `popularity_as_taste=1`."
)
_ARM = Column("arm", "name", "The arm's name in the scenario.")
_BASELINE = Column("baseline", "name", "The first arm, with which the others are compared.")
_POLICY = Column("policy", "name", "The policy's name in the scenario.")
_REPLICATE = Column("replicate", "integer", "The replicate, counted from 1.")
_ROUND = Column("round", "integer", "The round, counted from 1.")
_K = Column("k", "integer", "The length of the lists.")
_USERS = Column(
    "users",
    "user text",
    "`all`, or the cluster `short_head`, `medium_tail` or `long_tail`. The loop also has the segments `new`, `light`, "
    "`heavy` and `COLUMN=VALUE`, and during an A/B test `control` and `treatment`.",
)
_METRIC = Column("metric", "name", "The metric's name.")
_VALUE = Column("value", "number", "The metric's value. It is empty, and never 0, where there is none.")
_DIFFERENCE = Column("difference", "number", "The mean difference from the baseline arm.")
_LOW = Column("low", "number", "The lower end of the 95% confidence interval over the replicates.")
_HIGH = Column("high", "number", "The upper end of that interval.")
_ITEM = Column("item", "user text", "The item's id.", holds_item=True)
_ITEM_CLUSTER = Column("item_cluster", "name", "`blockbuster`, `diverse` or `niche`.")
_OFFLINE = (_POLICY, _REPLICATE, _K, _USERS, _METRIC, _VALUE)


@dataclass(frozen=True, repr=False)
class Results:
    """A run's results. Each table is a data frame, and is stored as the CSV file of the same name.

    The tables of the loop are empty for a scenario without a simulation.

    Attributes:
        scenario: Every setting, with its default or with what was measured from the log.
        dataset: The size of the prepared log, and what was dropped from it.
        manifest: The versions, calibration and notes of the run.
        folder: Where the results are stored, if they are.
    """

    scenario: Scenario
    dataset: dict[str, Any]
    manifest: dict[str, Any]

    offline: pd.DataFrame = result_table("Every metric of every policy's lists, against the test events.", *_OFFLINE)
    offline_tests: pd.DataFrame = result_table(
        "The offline metrics that are means over users, with intervals over those users and paired t-tests.",
        _POLICY,
        Column("baseline", "name", "The policy against which it is tested."),
        _K,
        _METRIC,
        Column("value", "number", "The mean over the users, each of whom counts by their mean over the replicates."),
        Column("low", "number", "The lower end of its 95% confidence interval over the users."),
        _HIGH,
        Column("difference", "number", "The mean difference from the baseline, for the same users."),
        Column("difference_low", "number", "The lower end of its 95% confidence interval."),
        Column("difference_high", "number", "The upper end of that interval."),
        Column("p_value", "number", "That of the two-sided paired t-test."),
        Column("p_corrected", "number", "The same after Holm's correction for all tests of this table."),
    )
    rounds: pd.DataFrame = result_table(
        "Every metric in every round. What is measured once, such as `data_quality`, stands at the last round. A draw "
        "of the forecast may have only the last quarter of the rounds, from which its effects come.",
        _WORLD,
        _ARM,
        _REPLICATE,
        _ROUND,
        _USERS,
        _METRIC,
        _VALUE,
    )
    effects: pd.DataFrame = result_table(
        "Each arm's difference from the baseline arm, averaged over the last quarter of the rounds.",
        _WORLD,
        _ARM,
        _BASELINE,
        _USERS,
        _METRIC,
        _DIFFERENCE,
        _LOW,
        _HIGH,
    )
    forecast: pd.DataFrame = result_table(
        "The range of each effect, over the uncertain assumptions and chance.",
        _ARM,
        _BASELINE,
        _USERS,
        _METRIC,
        Column(
            "median", "number", "The median difference from the baseline arm. An amount's is at the base world's level."
        ),
        Column("low", "number", "The lower end of its 90% range."),
        Column("high", "number", "The upper end of that range."),
        Column(
            "probability_up", "number", "The probability that the difference is above 0. No difference counts half."
        ),
        Column("assumption", "name", "The assumption that explains most of the range."),
        Column("assumption_share", "number", "The share of the variance that it explains."),
        Column("chance_share", "number", "The share that no assumption explains."),
        Column("break_even", "number", "Its value at which the effect is 0, with the others at their medians."),
    )
    assumptions: pd.DataFrame = result_table(
        "The value of each assumption that was drawn or that evidence has settled, in the base world and in each draw.",
        _WORLD,
        Column("setting", "name", "A key of `world`."),
        Column("value", "number", "Its value in that world."),
        Column("weight", "number", "The world's probability among the draws. The base world has 0."),
    )
    trial: pd.DataFrame = result_table(
        "The power of a live A/B test of each arm against the baseline, by its size and length, in the base world.",
        _ARM,
        _METRIC,
        Column("share", "number", "The share of the viewers who get the arm's policy. The others are the control."),
        Column("rounds", "integer", "The length of the test."),
        Column("power", "number", "The probability that a two-sided test at the 5% level finds a difference."),
        Column("viewers", "integer", "How many viewers get the arm's policy at least once."),
        Column(
            "effect", "number", "The change that a roll-out gives in those rounds, as a share of the control's level."
        ),
        Column("detectable", "number", "The smallest such change that the test finds with a power of 80%."),
        Column("bias", "number", "What shared training data add to the measured change. Only one arm has it."),
        Column("bias_low", "number", "The lower end of its 95% confidence interval over the replicates."),
        Column("bias_high", "number", "The upper end of that interval."),
    )
    offline_after: pd.DataFrame = result_table(
        "The offline table again, on the log that each arm left in the base world's first replicate.",
        _WORLD,
        _ARM,
        _POLICY,
        _K,
        _USERS,
        _METRIC,
        _VALUE,
    )
    tuning: pd.DataFrame = result_table(
        "What each fit chose on validation events. The offline study's rows have no world, arm or round.",
        _WORLD,
        _ARM,
        _REPLICATE,
        _ROUND,
        _POLICY,
        _K,
        Column("epoch_kept", "integer", "The epoch that early stopping kept."),
        Column("temperature", "number", "The temperature of a Gumbel ranker."),
        Column(
            "bound_reached",
            "name",
            "`lowest` or `highest`, if the search for a temperature ended at its limit. `budget`, if the "
            "accuracy budget held a balanced ranker's prices down.",
        ),
        Column("price_strength", "number", "The multiple of those prices that was used.", in_every_folder=False),
        Column(
            "target_gap",
            "number",
            "The sum of the gaps between the shares of that ranker's slots and their targets.",
            in_every_folder=False,
        ),
        Column("alpha", "number", "The weight of DPR's adversary.", in_every_folder=False),
    )
    offline_valid: pd.DataFrame = result_table(
        "The main offline metrics on the validation events, for all users. Choose settings from this table.", *_OFFLINE
    )
    groups: pd.DataFrame = result_table(
        "The rates behind RSP and REO. The offline study's rows have no world, arm or round.",
        _WORLD,
        _ARM,
        _REPLICATE,
        _ROUND,
        _POLICY,
        _K,
        Column("group", "user text", "The group of items."),
        Column("listing_rate", "number", "How often an item of the group is in a list that could hold it."),
        Column("true_positive_rate", "number", "How often an item of the group is in the list of a user who wants it."),
    )
    activity: pd.DataFrame = result_table(
        "How many users and items have each number of events in the prepared log.",
        Column("of", "name", "`users` or `items`."),
        Column("events", "integer", "A number of events."),
        Column("count", "integer", "How many have just that number."),
    )
    rankings: pd.DataFrame = result_table(
        "Each policy's first 100 items for one user of each cluster, in the first offline replicate.",
        _POLICY,
        Column("users", "name", "The user's cluster."),
        Column("user", "user text", "The user's id."),
        Column("rank", "integer", "The item's place in the ranking, from 1."),
        _ITEM,
        _ITEM_CLUSTER,
        Column("mostpop_rank", "integer", "Its place in MostPop's ranking for the same user."),
    )
    scores: pd.DataFrame = result_table(
        "Histograms of each model's scores, where the scenario declares groups or has a debiasing model.",
        _POLICY,
        Column("pairs", "name", "`all` pairs outside training, the `test` pairs, or one `user`'s pairs."),
        Column("name", "user text", "The group of items, or the example user."),
        Column("score", "number", "The middle of a bin."),
        Column("density", "number", "The bin's height."),
    )
    catalogue: pd.DataFrame = result_table(
        "The items of the prepared log.",
        _ITEM,
        Column("title", "user text", "Its title, or else its id."),
        _ITEM_CLUSTER,
        Column("events", "integer", "Its number of events."),
    )
    exposure: pd.DataFrame = result_table(
        "How often each logged item is listed in each arm, over the rounds on which effects are measured.",
        _WORLD,
        _ARM,
        _ITEM,
        Column("exposure", "number", "The share of agents whose list holds the item."),
        _DIFFERENCE,
        _LOW,
        _HIGH,
    )
    validation: pd.DataFrame = result_table(
        "The checks of the agents against the log.",
        Column("check", "name", "The check's name."),
        Column("value", "number", "Its value for the agents."),
        Column("baseline", "number", "Its value for a naive baseline, or for churn in the real log."),
        Column(
            "noise",
            "number",
            "The error, or the difference from the baseline, that chance exceeds one time in twenty.",
            in_every_folder=False,
        ),
    )
    verdicts: pd.DataFrame = result_table(
        "Whether each effect survives the assumptions. An effect has a row for each assumption that it depends on.",
        _ARM,
        _USERS,
        _METRIC,
        Column("verdict", "name", "`holds`, `clear`, `depends`, `unclear` or `withheld`."),
        Column("lowest", "number", "The lowest effect over the worlds."),
        Column("highest", "number", "The highest effect over the worlds."),
        Column("assumption", "name", "The key of `world` on which the effect depends."),
        Column("break_even", "number", "The value of that key at which the effect changes its sign."),
    )
    tests: pd.DataFrame = result_table(
        "What each A/B test measured, beside the true effect of a roll-out.",
        _WORLD,
        _ARM,
        _METRIC,
        Column("quantity", "name", "The control's `level`, the `measured` effect, the `true` one, or the `bias`."),
        Column("value", "number", "Its mean over the replicates."),
        _LOW,
        _HIGH,
    )
    estimates: pd.DataFrame = result_table(
        "Off-policy estimates from each arm's last round, in items taken from the list per visit.",
        _WORLD,
        _ARM,
        _REPLICATE,
        Column("policy", "name", "The policy whose yield is estimated."),
        Column("support", "number", "The share of its slots that the arm's own policy can show."),
        Column("ips", "number", "The estimate by inverse propensity scoring."),
        Column("snips", "number", "The self-normalised estimate."),
        Column("truth", "number", "What the policy really yields on the same visits."),
    )
    providers: pd.DataFrame = result_table(
        "Each provider's shares, over the rounds on which effects are measured.",
        _WORLD,
        _ARM,
        _REPLICATE,
        Column("provider", "user text", "The provider's name."),
        Column("catalogue", "number", "Its share of the available items."),
        Column("exposure", "number", "Its share of the list slots."),
        Column("consumption", "number", "Its share of the events."),
    )
    new_items: pd.DataFrame = result_table(
        "Each item that arrived during the run, and how it fared.",
        _WORLD,
        _ARM,
        _REPLICATE,
        _ITEM,
        Column("like", "user text", "The logged item that it is a copy of.", holds_item=True),
        Column("appeal", "number", "Its appeal, as a multiple of the average logged item's."),
        Column("arrived", "integer", "Its first round."),
        Column("last_round", "integer", "Its last round, if it retires."),
        Column("found", "integer", "The first round in which it was consumed as often as the average item."),
        Column("events", "integer", "Its number of events."),
    )
    network: pd.DataFrame = result_table(
        "The links of the co-consumption graph, in the base world's first replicate. Before round 1 it has no arm.",
        _ARM,
        _ITEM,
        Column("other", "user text", "The item that it is linked to.", holds_item=True),
        Column("weight", "number", "The correlation between their audiences."),
        Column("community", "integer", "The community of `item`; 1 is the largest."),
    )
    premieres: pd.DataFrame = result_table(
        "The items that premiere during the run, where the catalogue moves. All arms of a replicate have the same.",
        _WORLD,
        _REPLICATE,
        Column("item", "user text", "Its id in the item table, or an invented one."),
        Column("like", "user text", "The logged premiere that it opens like, and whose fans like it."),
        Column("arrived", "integer", "Its first round."),
    )
    life_cycles: pd.DataFrame = result_table(
        "The life cycles of the items with the highest peaks, in the log and in the baseline arm's first replicate.",
        Column("source", "name", "`log` or `simulation`."),
        _ITEM,
        Column("day", "number", "The middle of a period of the log or of a round, in days after the log's end."),
        Column("share", "number", "The item's share of the events. With `logged_under: none`, of the browsed ones."),
    )

    folder: Path | None = None

    def __repr__(self) -> str:
        sizes = {name: len(getattr(self, name)) for name in TABLES}
        filled = ", ".join(f"{name} ({size:,} rows)" for name, size in sizes.items() if size)
        where = f" in {self.folder}" if self.folder else ""
        return f"<Results{where}: {filled}>"

    def in_world(self, world: str = BASE_WORLD) -> "Results":
        """Return these results without the rows of the other worlds."""
        tables = {name: getattr(self, name) for name, spec in TABLES.items() if "world" in spec.column_names}
        return replace(self, **{name: rows[rows["world"].fillna(world) == world] for name, rows in tables.items()})

    @property
    def worlds(self) -> dict[str, WorldRecord]:
        """The base world and then those of the sensitivity analysis, by name. The forecast's draws are left out."""
        return {name: WorldRecord.from_json(stored) for name, stored in self.manifest["calibration"].items()}

    @cached_property
    def glossary(self) -> dict[str, Metric]:
        """Every metric that this run can have, by name."""
        return self.scenario.glossary_with(self.dataset.get("share_groups", ()))

    @cached_property
    def levels(self) -> pd.Series:
        """The baseline arm's mean over the rounds of the effects, by world, users and metric."""
        simulation = self.simulation
        is_late = (self.rounds["arm"] == simulation.baseline) & (self.rounds["round"] >= simulation.first_effect_round)
        keys = ["world", "users", "metric"]
        return mean_intervals(self.rounds[is_late], keys).set_index(keys)["mean"].sort_index().rename("level")

    @property
    def base_settings(self) -> WorldSettings:
        """The settings of the base world, which are the scenario's after any evidence."""
        return self.scenario.world.model_copy(update=self.worlds[BASE_WORLD].settings)

    @property
    def has_forecast(self) -> bool:
        """Whether the effects have ranges over assumptions that were varied together."""
        return not self.forecast.empty

    @property
    def failed_arms(self) -> dict[str, str]:
        """The arms that failed, each with its cause. They have no rows."""
        return self.manifest.get("failed_arms", {})

    @property
    def arms(self) -> list[str]:
        """The arms that finished."""
        return [arm for arm in self.simulation.arms if arm not in self.failed_arms]

    @property
    def simulation(self) -> SimulationSettings:
        """The scenario's simulation, for a run that is known to have one."""
        assert self.scenario.simulation is not None
        return self.scenario.simulation


TABLES: dict[str, TableSpec] = {each.name: each.metadata["spec"] for each in fields(Results) if "spec" in each.metadata}
"""Every result table, by name."""


def table(name: str, rows: Sequence[dict[str, Any]] | pd.DataFrame) -> pd.DataFrame:
    """Return the rows with the columns and types of the named result table."""
    return TABLES[name].frame(rows)
