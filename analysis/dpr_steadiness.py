"""Measure how far DPR-REO's coverage moves between rounds, with and without each of the things that steady it.

python analysis/dpr_steadiness.py

Only the arm `to-dpr-reo` of psm_mostpop_to_sr.yaml is run, in one replicate of each seed and world.
"""

import argparse
import copy
import math
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from simrec.execution import Executor, TaskRunner
from simrec.experiment import audience_builder
from simrec.experiment.worlds import ReplicateStart, WorldBuilder
from simrec.models import Training
from simrec.models.factor.bpr import BPR
from simrec.models.fair.dpr import DPR, LOOP_ADVERSARY_STEPS, LOOP_RATE_SHARE, DPRREOSettings
from simrec.policy import PolicySettings
from simrec.scenario import Scenario, load_scenario
from simrec.simulation import advance

SCENARIO = Path(__file__).parent.parent / "scenarios" / "psm_mostpop_to_sr.yaml"
LAST_ROUNDS = 12


class VariantSettings(DPRREOSettings):
    """DPR-REO that keeps its last weights in each round. By default it continues as it trains in a first fit."""

    steps: int = 1
    has_level_rates: bool = False

    def build(self) -> "Variant":
        return Variant(self)


class Variant(DPR):
    settings: VariantSettings

    def update(self, training: Training, epochs: int) -> None:
        self.adversary_steps = self.settings.steps
        if self.settings.has_level_rates:
            self.schedule_rates(LOOP_RATE_SHARE, math.inf)
        else:
            self.schedule_rates(1.0, epochs)
        BPR.update(self, training, epochs)


class FallingRatesSettings(DPRREOSettings):
    """DPR-REO whose learning rates fall to 0 over the epochs of each round, and that is otherwise the same."""

    def build(self) -> "FallingRates":
        return FallingRates(self)


class FallingRates(DPR):
    def run_epochs(self, training: Training, n_epochs: int) -> Iterator[int]:
        self.schedule_rates(1.0, n_epochs)
        return super().run_epochs(training, n_epochs)


MODELS = {
    "as in a first fit": VariantSettings(),
    "the same, with alpha 0": VariantSettings(alpha=0),
    "more steps": VariantSettings(steps=LOOP_ADVERSARY_STEPS),
    "level rates": VariantSettings(has_level_rates=True),
    "more steps, level rates": VariantSettings(steps=LOOP_ADVERSARY_STEPS, has_level_rates=True),
    "more steps, mean weights": FallingRatesSettings(),
    "dpr-reo": DPRREOSettings(),
}


def calibrated(scenario: Scenario) -> ReplicateStart:
    audiences = audience_builder(scenario)
    builder = WorldBuilder(scenario, scenario.simulation, audiences, TaskRunner(Executor(), progress=False))
    return builder.build(scenario.world, audiences.load(scenario, scenario.world.repeats)).starts[1]


def measure_arm(scenario: Scenario, start: ReplicateStart, model: DPRREOSettings) -> dict[str, float]:
    """Return the largest move of coverage into one of the last rounds, and the means of some metrics over them."""
    policies = scenario.policies | {"dpr-reo": PolicySettings(model=model)}
    switches = {first: policies[name] for first, name in scenario.simulation.arms["to-dpr-reo"].items()}
    results = advance(copy.deepcopy(start.state), start.replicate, switches, scenario.simulation.rounds)
    rounds = pd.DataFrame([result.measurements["all"] for result in results])
    moves = np.abs(np.diff(rounds["agg_div"]))[-LAST_ROUNDS:]
    means = rounds[["agg_div", "reo", "eoe_taste", "consumption"]].tail(LAST_ROUNDS).mean()
    return {"largest move": moves.max(), **means}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--affinities", type=float, nargs="+", default=[0.3, 1], help="world.affinity_as_taste")
    options = parser.parse_args()
    rows = []
    for affinity, seed in product(options.affinities, options.seeds):
        overrides = [f"seed={seed}", f"world.affinity_as_taste={affinity}", "simulation.replicates=1"]
        scenario = load_scenario(SCENARIO, overrides=overrides)
        start = calibrated(scenario)
        for name, model in MODELS.items():
            rows.append({"training": name, "affinity": affinity, "seed": seed} | measure_arm(scenario, start, model))
    table = pd.DataFrame(rows).set_index(["training", "affinity", "seed"])
    print(table["largest move"].unstack(["affinity", "seed"]).loc[list(MODELS)].round(3).to_string(), end="\n\n")
    print(table.groupby("training", sort=False).mean().round(3).to_string())


if __name__ == "__main__":
    main()
