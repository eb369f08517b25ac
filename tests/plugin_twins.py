"""Plug-ins that do what a built-in model, ranker and metric do, and a scenario that sets them side by side."""

import textwrap

from helpers import small_scenario
from ruamel.yaml import YAML

TWINS = """
    import numpy as np

    class Popular:
        personal = False

        def __init__(self, signs):
            self.sign = np.prod(signs)

        def fit(self, training):
            self.counts = self.sign * np.log1p(training.matrix.sum(axis=0))
            training.events.items[:] = 0

        def score(self, users):
            return np.broadcast_to(self.counts, (len(users), len(self.counts)))

    class Best:
        def rank(self, scores, users, k, rng):
            return np.argsort(-scores, kind="stable")[:, :k]

    def covered(lists, scale):
        return scale * len(set(lists.items.ravel()) - {-1}) / len(lists.item_ids)
"""


def twins_scenario(folder, log, code=TWINS):
    folder.mkdir(exist_ok=True)
    (folder / "twins.py").write_text(textwrap.dedent(code), encoding="utf-8")
    twin = {"model": {"name": "twins.Popular", "signs": [[-1, -1]]}, "ranker": "twins.Best"}
    scenario = small_scenario(
        log,
        policies={"twin": twin, "mostpop": {"model": "mostpop"}},
        metrics={"covered": {"name": "twins.covered", "scale": -1, "better": "lower"}},
        simulation={
            "rounds": 3,
            "replicates": 2,
            "arms": {"stay": "mostpop", "own": {1: "mostpop", 2: "twin"}},
            "sensitivity": {},
        },
    )
    YAML().dump(scenario, folder / "s.yaml")
    return folder / "s.yaml"
