"""What the agents consumed and were shown, as Parquet tables under the log's own ids."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from simrec.audience import BROWSED, AudienceSettings
from simrec.core.arrays import NO_ITEM, Ints
from simrec.data import Impressions, invented_ids
from simrec.experiment.arms import ArmKey, ArmResult, ArmResults
from simrec.experiment.worlds import CalibratedWorld
from simrec.scenario import SimulationSettings
from simrec.simulation import RoundResult
from simrec.store import BASE_WORLD, LogTables

_TEST_GROUPS = pa.array(["control", "treatment"])
_NO_TEST_GROUP = -1


def log_tables(
    arm_results: ArmResults, simulation: SimulationSettings, worlds: Mapping[str, CalibratedWorld]
) -> LogTables:
    """Yield the events of each world, arm and replicate, and their impressions if the scenario keeps them."""
    for key, result in arm_results.items():
        world = worlds[key.world]
        context = world.starts[key.replicate].replicate.context
        logged_users = world.data.agents.user_ids
        newcomers = invented_ids("new-", len(result.final.agent_of_user) - len(logged_users), logged_users)
        user_ids = pa.array(logged_users + newcomers)
        origin_ids = pa.array(world.data.whole.user_ids).take(context.agents.users)
        item_ids = pa.array(context.catalogue.features.item_ids)

        columns_by_folder = {"events": _events(result, origin_ids, has_tests=bool(simulation.tests))}
        if simulation.impressions:
            columns_by_folder["impressions"] = _impressions(result.rounds, context.k)
        file_name = _file_name(key, list(worlds), list(simulation.arms))
        for folder, columns in columns_by_folder.items():
            yield f"{folder}/{file_name}", _table(key, columns, user_ids, item_ids)


def as_logged(result: RoundResult, world: AudienceSettings) -> Ints:
    """Return a round's users and items, as two rows. If no list shaped the log, only browsed events count."""
    return np.stack([result.users, result.items])[:, (result.ranks == BROWSED) | (world.logged_under is not None)]


def _file_name(key: ArmKey, worlds: Sequence[str], arms: Sequence[str]) -> str:
    """Return a name such as `world01-arm02-replicate03`. The user's own names might not be valid in a path."""
    world = BASE_WORLD if key.world == BASE_WORLD else f"world{worlds.index(key.world):02}"
    return f"{world}-arm{arms.index(key.arm) + 1:02}-replicate{key.replicate:02}"


def _table(key: ArmKey, columns: dict[str, Any], user_ids: pa.Array, item_ids: pa.Array) -> pa.Table:
    """Return the columns after those of the key, with ids in place of the indices of users and items."""
    n_rows = len(columns["round"])
    key_columns = {
        "world": pa.repeat(key.world, n_rows),
        "arm": pa.repeat(key.arm, n_rows),
        "replicate": np.full(n_rows, key.replicate, np.int32),
    }
    ids = {"user": user_ids.take(columns["user"]), "item": item_ids.take(columns["item"])}
    return pa.table(key_columns | columns | ids)


def _events(result: ArmResult, origin_ids: pa.Array, has_tests: bool) -> dict[str, Any]:
    """Return the columns of the events. `origin_ids` has the logged user on whom each agent is modelled."""
    rounds = result.rounds
    by_round = [(np.full_like(each.items, each.number), each.users, each.items, each.ranks) for each in rounds]
    numbers, users, items, ranks = np.concatenate(by_round, axis=1)
    columns = {"round": numbers, "user": users, "item": items, "rank": pa.array(ranks, mask=ranks == BROWSED)}
    joined_in = result.final.joined_in[users]
    columns["like"] = origin_ids.take(result.final.agent_of_user[users])
    columns["joined"] = pa.array(joined_in, mask=joined_in == 0)
    if has_tests:
        groups = np.concatenate([_test_groups(each) for each in rounds])
        columns["group"] = _TEST_GROUPS.take(pa.array(groups, mask=groups == _NO_TEST_GROUP))
    return columns


def _test_groups(result: RoundResult) -> Ints:
    """Return each event's index in `_TEST_GROUPS`, or `_NO_TEST_GROUP` in a round without an A/B test."""
    if result.treated is None:
        return np.full(len(result.items), _NO_TEST_GROUP)
    return result.treated.astype(int)


def _impressions(rounds: Sequence[RoundResult], k: int) -> dict[str, Any]:
    """Return the columns of the impressions, with a row for each filled slot of each list that was shown."""
    shown = Impressions.joined([each.impressions for each in rounds if each.impressions], k)
    visits, slots = np.nonzero(shown.lists != NO_ITEM)
    return {
        "round": shown.rounds[visits],
        "visit": visits + 1,
        "user": shown.users[visits],
        "item": shown.lists[visits, slots],
        "rank": slots.astype(np.int32) + 1,
        "probability": pa.array(shown.chances[visits, slots], from_pandas=True),
        "taken": shown.taken[visits, slots],
    }
