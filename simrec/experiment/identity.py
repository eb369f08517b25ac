"""When two runs are the same, and when one only adds to the other. Where their files lie makes no difference.

A run's *basis* is what all of its results depend on. Its *contents* are the things of which a later run may add more.
"""

from typing import Any

from simrec.core.digests import digest, versions
from simrec.data import FILE_KEYS, Dataset
from simrec.data.random_exposure import RandomExposure
from simrec.scenario import Scenario

_SECTIONS_OUTSIDE_BASIS = ("policies", "plugin_folder", "evidence", "tune")
_KEYS_OUTSIDE_BASIS = {
    "data": set(FILE_KEYS),
    "offline": {"replicates", "baseline"},
    "simulation": {"arms", "replicates", "uncertain", "draws", "sensitivity", "goal", "tests"},
}


def basis_of(scenario: Scenario, dataset: Dataset) -> dict[str, Any]:
    """Return the checksum of the prepared data, and every setting but those to which a later run may add."""
    basis = {section: settings for section, settings in scenario if section not in _SECTIONS_OUTSIDE_BASIS}
    for section, left_out in _KEYS_OUTSIDE_BASIS.items():
        settings = basis[section] or ()
        basis[section] = {key: value for key, value in settings if key not in left_out}
    # The first four follow from settings that were left out, but they change what every arm records.
    return basis | {
        "dynamics": sorted(scenario.dynamics),
        "impressions": scenario.keeps_impressions,
        "estimated": scenario.estimated,
        "pages": [scenario.n_rows, scenario.served_k],
        "checksum": dataset.checksum,
    }


def contents_of(
    scenario: Scenario, dataset: Dataset, basis: dict[str, Any], shown: RandomExposure | None, with_backtest: bool
) -> list[str]:
    """Return a digest for the basis, and for each policy, arm, test, replicate and world of a run.

    All results of a run are among those of any run that has all of its contents.
    """
    evidence = (shown.checksum if shown else None, scenario.evidence.ab_tests)
    contents: list[Any] = [(versions()["simrec"], basis, evidence, with_backtest)]
    contents += scenario.policies.items()
    contents += [("offline", number) for number in range(scenario.offline.replicates)]
    if simulation := scenario.simulation:
        contents.append(("baseline", simulation.baseline))
        contents += [("arm", name, switches) for name, switches in simulation.arms.items()]
        contents += simulation.tests.items()
        contents += [("replicate", number) for number in range(simulation.replicates)]
        contents += [("world", key, value) for key, values in simulation.sensitivity.items() for value in values]
        if simulation.uncertain:
            # With past tests, the number of draws decides which worlds are drawn.
            design = (simulation.uncertain, simulation.draws if scenario.evidence.ab_tests else None)
            contents += [("draw", design, number) for number in range(simulation.draws)]
        if "repeats" in simulation.sensitivity:  # that world reads events which the prepared data may lack
            contents.append(("repeats", dataset.load_report.repeat_share))
        if simulation.goal:
            contents.append(simulation.goal)
    return [digest(each) for each in contents]
