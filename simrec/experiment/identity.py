"""When two runs are the same, and when one only adds to the other. Where their files lie makes no difference."""

from typing import Any

from simrec.core.digests import digest, versions
from simrec.data import FILE_KEYS, Dataset
from simrec.scenario import Scenario


def basis_of(scenario: Scenario, dataset: Dataset) -> dict[str, Any]:
    """The prepared data, and every setting but those to which a later run may add."""
    left_out = {
        "data": set(FILE_KEYS),
        "offline": {"replicates"},
        "simulation": {"arms", "replicates", "sensitivity", "goal", "tests"},
    }
    basis = {key: value for key, value in scenario if key not in ("policies", "plugin_folder")}
    for part, keys in left_out.items():
        basis[part] = {key: value for key, value in basis[part] or () if key not in keys}
    parts = {
        "dynamics": sorted(scenario.dynamics),
        "impressions": scenario.keeps_impressions,
        "estimated": scenario.estimated,
    }
    return basis | parts | {"checksum": dataset.checksum}


def contents_of(scenario: Scenario, dataset: Dataset, basis: dict[str, Any], with_backtest: bool) -> list[str]:
    """All results of a run are among those of any run that has all of its contents."""
    contents: list[Any] = [(versions()["simrec"], basis, with_backtest), *scenario.policies.items()]
    contents += [("offline", number) for number in range(scenario.offline.replicates)]
    if simulation := scenario.simulation:
        contents += [("baseline", simulation.baseline), *(("arm", *arm) for arm in simulation.arms.items())]
        contents += simulation.tests.items()
        contents += [("replicate", number) for number in range(simulation.replicates)]
        contents += [("world", key, value) for key, values in simulation.sensitivity.items() for value in values]
        contents += [("repeats", dataset.load_report.repeat_share)] * ("repeats" in simulation.sensitivity)
        contents += [simulation.goal] if simulation.goal else []
    return [digest(each) for each in contents]
