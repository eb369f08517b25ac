"""The SARDINE side of analysis/benchmark.py, run by the Python of SARDINE's own environment.

For each line of standard input, a number of visits, it simulates those and prints their seconds. The environment has
1,000 items and lists of ten. It runs without gymnasium's wrappers, and its lists are drawn before the clock starts.
"""

import sys
import time

import gymnasium
import numpy as np
import sardine  # noqa: F401 (this registers the environments)

environment = gymnasium.make("sardine/SlateTopK-Bored-v0").unwrapped
environment.reset(seed=1)
for line in sys.stdin:
    slates = np.random.default_rng(0).integers(environment.num_items, size=(int(line), environment.slate_size))
    start = time.perf_counter()
    for slate in slates:
        _, _, has_ended, _, _ = environment.step(slate)
        if has_ended:
            environment.reset()
    print(time.perf_counter() - start, flush=True)
