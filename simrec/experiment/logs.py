"""What the agents consumed and were shown, as Parquet tables under the log's own ids."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from simrec.audience import BROWSED
from simrec.core.arrays import NO_ITEM
from simrec.data import Impressions, invented_ids
from simrec.experiment.arms import ArmResults
from simrec.experiment.worlds import CalibratedWorld
from simrec.simulation import RoundResult
from simrec.store import Parts

_GROUPS = pa.array(["control", "treatment"])


def log_tables(
    outcomes: ArmResults,
    arms: list[str],
    variants: Mapping[str, CalibratedWorld],
    has_tests: bool,
    keeps_impressions: bool,
) -> Parts:
    """An arm and replicate at a time."""
    world_names = {world: f"world{number:02}" if number else world for number, world in enumerate(variants)}
    for (world, arm, replicate), outcome in outcomes.items():
        logged, context = variants[world].data.agents.user_ids, variants[world].starts[replicate].replicate.context
        user_ids = pa.array(logged + invented_ids("new-", outcome.final.n_users - len(logged), logged))
        tables = {"events": _events(outcome.rounds, has_tests)}
        if keeps_impressions:
            tables["impressions"] = _impressions(outcome.rounds, context.k)
        for folder, columns in tables.items():
            length = len(columns["round"])
            where = {"world": pa.repeat(world, length), "arm": pa.repeat(arm, length)}
            ids = {
                "user": user_ids.take(columns["user"]),
                "item": pa.array(context.catalogue.features.item_ids).take(columns["item"]),
            }
            table = pa.table(where | {"replicate": np.full(length, replicate, np.int32)} | columns | ids)
            yield f"{folder}/{world_names[world]}-arm{arms.index(arm) + 1:02}-replicate{replicate:02}", table


def _events(rounds: Sequence[RoundResult], has_tests: bool) -> dict[str, Any]:
    numbers, users, items, ranks = np.concatenate(
        [(np.full_like(r.items, r.number), r.users, r.items, r.ranks) for r in rounds], axis=1
    )
    columns = {"round": numbers, "user": users, "item": items, "rank": pa.array(ranks, mask=ranks == BROWSED)}
    if has_tests:
        groups = np.concatenate([np.full(len(r.items), -1) if r.treated is None else r.treated * 1 for r in rounds])
        columns["group"] = _GROUPS.take(pa.array(groups, mask=groups < 0))
    return columns


def _impressions(rounds: Sequence[RoundResult], k: int) -> dict[str, Any]:
    shown = Impressions.joined([each.impressions for each in rounds if each.impressions], k)
    visits, slots = filled = np.nonzero(shown.lists != NO_ITEM)
    return {
        "round": shown.rounds[visits],
        "visit": visits + 1,
        "user": shown.users[visits],
        "item": shown.lists[filled],
        "rank": slots.astype(np.int32) + 1,
        "probability": pa.array(shown.chances[filled], from_pandas=True),
        "taken": shown.taken[filled],
    }
