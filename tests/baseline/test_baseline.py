"""Results do not change unnoticed. If a change is meant to alter them, renew the stored ones with `make baseline`."""

import json

import baseline_runs
import pytest


def stored(name):
    return json.loads((baseline_runs.STORED / f"{name}.json").read_bytes())


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("baseline")
    baseline_runs.write_inputs(folder)
    return folder


@pytest.mark.parametrize("name", baseline_runs.NAMES)
def test_a_run_gives_its_stored_results(name, inputs, capfd):
    """New metrics and tables may join the stored ones."""
    expected = stored(name)
    found = baseline_runs.summarise(baseline_runs.run(name, inputs).folder)
    assert "cannot save the state" not in capfd.readouterr().err
    assert set(expected) <= set(found)
    if stored("platform") == baseline_runs.platform():
        changed = {key: (each, found[key]) for key, each in expected.items() if found[key] != pytest.approx(each)}
    else:
        # Sums are rounded otherwise here, and that changes what agents choose. Only the levels can be compared.
        levels = {key: each[1] for key, each in expected.items() if key in baseline_runs.STEADY_LEVELS}
        changed = {
            key: (each, found[key][1]) for key, each in levels.items() if found[key][1] != pytest.approx(each, rel=0.2)
        }
    assert changed == {}
