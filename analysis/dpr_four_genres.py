"""Show why DPR-REO leaves much of BPR's bias on four genres of MovieLens 1M.

python analysis/dpr_four_genres.py

For each genre, it prints the mean score of the training events and of the validation events.
"""

import numpy as np
import pandas as pd
from tune_debiasing import BUILT_IN

from simrec.core.arrays import Floats
from simrec.data import Events, Groups
from simrec.experiment import audience_builder
from simrec.experiment.offline import OfflineStudy, OfflineTrial
from simrec.models.factor.bpr import BPR
from simrec.scenario import load_scenario

MODELS = {
    "bpr": "bpr",
    "alpha 4": "dpr-reo",
    "alpha 16": {"name": "dpr-reo", "alpha": 16},
    "alpha auto": {"name": "dpr-reo", "alpha": "auto"},
}


def mean_scores(model: BPR, events: Events, groups: Groups) -> Floats:
    """Return the mean score of the events of each group."""
    scores = np.einsum("ed,ed->e", model.users.weights[events.users], model.items.weights[events.items])
    members = groups.members[events.items]
    return scores @ members / members.sum(axis=0)


def main() -> None:
    policies = {name: {"model": model} for name, model in MODELS.items()}
    offline = {"k": 15, "split": "random", "exclude": ["train"]}
    scenario = load_scenario({"data": BUILT_IN["ml-1m, 4"], "policies": policies, "offline": offline})
    dataset = audience_builder(scenario).load(scenario, repeats=False)
    trial = OfflineTrial(scenario, OfflineStudy.of(dataset, replicate=1))
    groups = dataset.groups
    counts = dataset.split.train.item_counts() @ groups.members
    rows = {"training events per film": counts / groups.members.sum(axis=0)}
    for name, policy in scenario.policies.items():
        model = policy.model.build()
        model.fit(trial.training("offline training", scenario.offline.main_k))
        values = {row["metric"]: row["value"] for row in trial.evaluate(name, model)["offline_valid"]}
        print(f"{name}: f1 {values['f1']:.3f} and reo {values['reo']:.3f} on validation events")
        rows[f"{name}, training"] = mean_scores(model, dataset.split.train, groups)
        rows[f"{name}, validation"] = mean_scores(model, dataset.split.valid, groups)
    print(pd.DataFrame(rows, index=groups.names).T.round(2).to_string())


if __name__ == "__main__":
    main()
