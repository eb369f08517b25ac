"""Check the stated power of a planned live test, by running that test many times.

python analysis/live_test_power.py

The plan comes from an ordinary run with four replicates. Each simulated test then has an audience of its own, and is
analysed from its events and visits alone, as a service would: plays per visit, with the viewer as the unit.
"""

from functools import partial

import numpy as np
from loky import cpu_count

import simrec
from simrec.core.plugins import loaded
from simrec.execution import TaskRunner, executor_for
from simrec.experiment.audience_builders import FittedAudienceBuilder
from simrec.experiment.schedules import schedules_of
from simrec.experiment.trial import run_test, switches_of_test
from simrec.experiment.worlds import WorldBuilder
from simrec.scenario import load_scenario, with_measurements
from simrec.store.trial import planned_test

N_TESTS = 200
ARMS = ("random", "ease")
SCENARIO = {
    "data": {"source": "movietweetings-100k", "top_items": 200, "min_user_events": 3},
    "policies": {
        "weekly": {"model": {"name": "mostpop", "window": "7d"}},
        **{name: {"model": name} for name in ARMS},
    },
    "world": {"affinity_as_taste": 0.3},
    "simulation": {"rounds": 8, "arms": {name: name for name in ("weekly", *ARMS)}, "uncertain": {}},
}


def detects(start, switches, length: int) -> bool:
    """Return whether one simulated test finds a difference at the 5% level."""
    rounds, agent_of_user, is_treated = run_test(start, switches, length)
    n_users = len(agent_of_user)
    plays = sum(np.bincount(each.users, minlength=n_users) for each in rounds)
    visits = sum(np.bincount(each.visitors, each.visits, n_users) for each in rounds)
    rates, variances = [], []
    for group in (is_treated[agent_of_user], ~is_treated[agent_of_user]):
        own_plays, own_visits = plays[group & (visits > 0)], visits[group & (visits > 0)]
        rates.append(own_plays.sum() / own_visits.sum())
        variances.append(np.var(own_plays - rates[-1] * own_visits, ddof=1) / len(own_plays) / own_visits.mean() ** 2)
    return bool(abs(rates[0] - rates[1]) > 1.96 * np.sqrt(sum(variances)))


def main() -> None:
    trial = simrec.run(SCENARIO, save=False, progress=False).trial

    scenario = load_scenario(SCENARIO, overrides=["seed=2", f"simulation.replicates={N_TESTS}"])
    audiences = FittedAudienceBuilder(fits_once=True)
    dataset = audiences.load(scenario, scenario.world.repeats)
    scenario = with_measurements(scenario, dataset)
    with loaded({}, []) as code, executor_for(cpu_count(), None, code) as executor:
        runner = TaskRunner(executor, progress=False)
        starts = WorldBuilder(scenario, scenario.simulation, audiences, runner).build(scenario.world, dataset).starts
        schedules = schedules_of(scenario, scenario.simulation)
        for name in ARMS:
            row = planned_test(trial, name)
            switches = switches_of_test(schedules["weekly"], schedules[name], 1, row["share"])
            tasks = {number: partial(detects, start, switches, int(row["rounds"])) for number, start in starts.items()}
            found = np.mean(list(runner.run("", tasks, str).values()))
            print(
                f"{name}: {row['share']:.0%} of the viewers for {row['rounds']} round(s), for an effect of "
                f"{row['effect']:+.1%}. Stated power {row['power']:.2f}; detected in {found:.3f} of {N_TESTS} tests."
            )


if __name__ == "__main__":
    main()
