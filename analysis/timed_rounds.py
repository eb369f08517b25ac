"""One side of `against_release.py rounds`, which runs under either version of simrec.

Its arguments are the number of rounds, and keys of `world` as JSON.
"""

import copy
import json
import sys
import time

import torch
from synthetic_worlds import started
from threadpoolctl import threadpool_limits

from simrec.data import load_dataset
from simrec.policy import PolicySettings
from simrec.scenario import load_scenario
from simrec.simulation import advance

VOLUMES = {"movietweetings_validation": 0.03762, "ml1m_validation": 0.03344}
"""Those of each log's default round, which is a week or four weeks."""
POLICIES = {
    "a weekly list": {"model": {"name": "mostpop", "window": "7d"}},
    "FM": {"model": "fm"},
    "FM-SR": {"model": "fm-pr", "ranker": "gumbel"},
}

torch.set_num_threads(1)
threadpool_limits(1)
world = json.loads(sys.argv[2])
for scenario, volume in VOLUMES.items():
    dataset = load_dataset(load_scenario(f"scenarios/{scenario}.yaml").data)
    replicate, first_state, _ = started(dataset, {"model": "mostpop"}, volume=volume, **world)
    for name, policy in POLICIES.items():
        state = copy.deepcopy(first_state)
        print(f"{scenario}, {name}", flush=True)
        for number in range(1, int(sys.argv[1]) + 1):
            input()
            start = time.perf_counter()
            advance(state, replicate, {1: PolicySettings.model_validate(policy)}, until=number)
            print(time.perf_counter() - start, flush=True)
