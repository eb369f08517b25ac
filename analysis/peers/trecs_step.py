"""The T-RECS side of analysis/benchmark.py, run by the Python of T-RECS's own environment.

It loads the log once. For each line of standard input, a number of ALS sweeps, it makes a step and prints its seconds.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from trecs.models import ImplicitMF

warnings.simplefilter("ignore")
users, items = np.load(sys.argv[1])
system = ImplicitMF(
    num_users=int(users.max()) + 1, num_items=int(items.max()) + 1, num_latent_factors=int(sys.argv[2]), seed=1
)
system.all_interactions = pd.DataFrame({"user": users, "item": items})
for line in sys.stdin:
    system.model_params["iterations"] = int(line)
    start = time.perf_counter()
    system.run(1, train_between_steps=True, repeated_items=False, reset_interactions=False)
    print(time.perf_counter() - start, flush=True)
