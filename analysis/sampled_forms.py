"""Measure the error of each sample that saves time, against the exact computation.

python analysis/sampled_forms.py tastes         the fit of tastes to samples of a large catalogue
python analysis/sampled_forms.py calibration    calibration on a sample of the agents
"""

import sys
import time
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
from synthetic_worlds import started

from simrec.audience import AudienceSettings, Visits
from simrec.audience.fitted.calibration import expected_shares
from simrec.audience.fitted.proportional_fitting import total_variation
from simrec.data import Dataset, DataSettings, load_dataset
from simrec.execution.executors import on_one_thread
from simrec.experiment.validation.predictions import fit_by_step, predict
from simrec.experiment.validation.steps import N_STEPS, steps_in_time
from simrec.ranking import Candidates


def all_of_movietweetings() -> Dataset:
    return load_dataset(DataSettings(source="movietweetings-100k"))


def tastes() -> None:
    """Both fits know the log's first four fifths, and are judged on the events that follow, among all items."""
    with patch("simrec.experiment.validation.steps._CELLS", 10**9):
        step, *_ = steps_in_time(all_of_movietweetings().events, N_STEPS, False, np.random.default_rng(0))
    for model in ("low_rank", "combined"):
        world = AudienceSettings(tastes=model, time="moving")
        for label in ("exact", "sampled"):
            with ExitStack() as stack:
                if label == "exact":
                    for module in ("item_sample", "combined_fit"):
                        stack.enter_context(
                            patch(f"simrec.audience.fitted.{module}.MOST_ITEMS_WITHOUT_SAMPLING", np.inf)
                        )
                start = time.perf_counter()
                (fitted,) = fit_by_step([step], world, np.random.default_rng(0))
                seconds = time.perf_counter() - start
            found = predict(fitted, step, world, [], 10, np.random.default_rng(0))
            gains = (found.agents.log_likelihoods - found.tasteless.log_likelihoods)[found.is_possible]
            spread = fitted.affinity.of(fitted.draw(np.arange(2000), np.random.default_rng(0))).std()
            print(
                f"{model}, {label}: {seconds:.0f} s; gain {gains.mean():.3f} nats (standard error "
                f"{gains.std() / np.sqrt(len(gains)):.3f}); standard deviation of affinities {spread:.3f}",
                flush=True,
            )


def calibration() -> None:
    """The distance is between the log's shares and those that all agents would browse, if repeats are allowed."""
    dataset = all_of_movietweetings()
    log = dataset.events
    shares = log.item_counts() / len(log)
    for label, least_agents in (("all agents", log.n_users), ("a sample", None)):
        with ExitStack() as stack:
            if least_agents:
                stack.enter_context(patch("simrec.simulation.initialize._LEAST_CALIBRATED", least_agents))
            replicate, state, _ = started(dataset, {"model": "mostpop"}, tastes="combined", repeats=True)
        no_lists = np.full((1, log.n_users, 1), -1)
        visits = Visits(state.agent_tastes, no_lists, Candidates.unconsumed(log[:0]), log.user_counts() / len(log))
        expected, _ = expected_shares(replicate.audience.choice, visits, with_list=False)
        print(f"{label}: total variation {total_variation(expected, shares):.3f}", flush=True)
    by_chance = np.random.default_rng(0).multinomial(len(log), shares) / len(log)
    print(f"a second log from the same shares: {total_variation(by_chance, shares):.3f}")


if __name__ == "__main__":
    on_one_thread({"tastes": tastes, "calibration": calibration}[sys.argv[1]])
