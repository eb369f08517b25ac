"""The prepared log and its clusters, as tables of text."""

from typing import Any

import pandas as pd

from simrec.data import describe_dropped
from simrec.report.tables import CLUSTER_LABELS, ITEM_CLUSTER_LABELS

_MOST_POPULAR = 10


def size(data: dict[str, Any]) -> str:
    events = f"{data['interactions']:,} events" if data["interactions"] else "and no log"
    return f"{data['users']:,} users, {data['items']:,} items, {events}."


def dataset_table(data: dict[str, Any], repeats: bool) -> pd.DataFrame:
    row = {
        "Users": f"{data['users']:,}",
        "Items": f"{data['items']:,}",
        "Events": f"{data['interactions']:,}",
    }
    if split := data.get("split"):  # not in run folders of format 1
        row["Training / validation / test"] = " / ".join(f"{count:,}" for count in split.values())
    if not repeats:
        n_pairs = data["interactions"] - data.get("anonymous_events", 0)
        row["Sparsity"] = f"{1 - n_pairs / (data['users'] * data['items']):.2%}"
    row["Top ten items' share of training"] = f"{data['top10_share']:.2%}"
    return pd.DataFrame([row], index=[""])


def cluster_table(data: dict[str, Any], role: str) -> pd.DataFrame:
    """Return the size and the training events of each cluster, for the role `user` or `item`."""
    labels = list((CLUSTER_LABELS if role == "user" else ITEM_CLUSTER_LABELS).values())
    columns = {f"{role.capitalize()}s": data[f"{role}_clusters"]}
    if events := data.get("training_events"):
        columns["Training events"] = events[f"{role}_clusters"]
    counts = pd.DataFrame(columns, index=labels)
    if role == "user" and users_without_history(data):
        counts.loc["No history"] = 0
        counts.loc["No history", "Users"] = users_without_history(data)
    return counts.apply(lambda column: [f"{n:,} ({n / max(column.sum(), 1):.0%})" for n in column])


def users_without_history(data: dict[str, Any]) -> int:
    """Return the number of users who have no training event, and so belong to no cluster."""
    return data["users"] - sum(data["user_clusters"])


def popular_table(catalogue: pd.DataFrame) -> pd.DataFrame:
    top = catalogue.sort_values("events", ascending=False, kind="stable").head(_MOST_POPULAR).set_index("title")
    columns = {
        "Events": top["events"].map("{:,}".format),
        "Share": (top["events"] / catalogue["events"].sum()).map("{:.1%}".format),
        "Cluster": top["item_cluster"].map(ITEM_CLUSTER_LABELS),
    }
    return pd.DataFrame(columns).rename_axis(None)


def reading_notes(data: dict[str, Any]) -> list[str]:
    """The log's period, what was dropped, and what else the reader should know."""
    said = ["The log runs from {} to {}.".format(*data["period"])] if data.get("period") else []
    if (share := data.get("list_share")) is not None:
        said.append(f"By the log's own column, {share:.1%} of its events came from the recommendation list.")
    if n_anonymous := data.get("anonymous_events"):
        said.append(
            f"{n_anonymous:,} events ({n_anonymous / data['interactions']:.0%}) are anonymous, and are no user's."
        )
    if n_windows := data.get("items_with_windows"):
        said.append(f"{n_windows:,} items are available only for a time.")
    return said + [describe_dropped(reason, count) for reason, count in data["dropped"].items()] + data["notes"]
