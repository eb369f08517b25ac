"""The prepared log and its clusters, as tables of text."""

import pandas as pd

from simrec.report.tables import CLUSTER_LABELS, ITEM_CLUSTER_LABELS
from simrec.store import Results


def dataset_table(results: Results) -> pd.DataFrame:
    data = results.dataset
    row = {
        "Users": f"{data['users']:,}",
        "Items": f"{data['items']:,}",
        "Events": f"{data['interactions']:,}",
    }
    if split := data.get("split"):  # not in run folders of format 1
        row["Training / validation / test"] = " / ".join(f"{count:,}" for count in split.values())
        row["Sparsity"] = f"{1 - sum(split.values()) / (data['users'] * data['items']):.2%}"
    row["Top ten items' share of training"] = f"{data['top10_share']:.2%}"
    return pd.DataFrame([row], index=[""])


def cluster_table(results: Results, role: str) -> pd.DataFrame:
    """For the role `user` or `item`."""
    data, labels = results.dataset, (CLUSTER_LABELS if role == "user" else ITEM_CLUSTER_LABELS).values()
    columns = {f"{role.capitalize()}s": data[f"{role}_clusters"]}
    if events := data.get("training_events"):
        columns["Training events"] = events[f"{role}_clusters"]
    text = {name: [f"{n:,} ({n / sum(counts):.0%})" for n in counts] for name, counts in columns.items()}
    return pd.DataFrame(text, index=list(labels))
