"""Settings reach the reader as they were typed."""

import pytest
from exports import EVENTS, events, with_label
from typer.testing import CliRunner

import simrec
from simrec import InputError
from simrec.cli import app
from simrec.data import load_dataset
from simrec.scenario import load_scenario


@pytest.mark.parametrize("typed", ["000000", "1.10", "1e5", "0x1F", "1_000", "+7", "true", "2024-01-01", "NULL"])
def test_an_id_in_a_scenario_is_the_text_that_was_typed(tmp_path, typed):
    text = """
        data: {source: x, anonymous: [ID], where: {kind: [ID]}, min_rating: 1e0}
        policies:
          007: {model: mostpop, rules: &rules {blocked: [ID]}}
          other: {model: mostpop, rules: {<<: *rules, pinned: {1: 0001}}}
        simulation: {arms: {stay: 007}}
    """
    (tmp_path / "s.yaml").write_text(text.replace("ID", typed), encoding="utf-8")
    scenario = load_scenario(tmp_path / "s.yaml", overrides=[f"data.list_values=[{typed}]"])
    data = scenario.data
    rules = scenario.policies["other"].rules
    assert data.anonymous == data.where["kind"] == data.list_values == rules.blocked == (typed,)
    assert (rules.pinned, scenario.simulation.starting_policy, data.min_rating) == ({1: "0001"}, "007", 1)


def test_init_keeps_the_settings_that_read_the_log(tmp_path):
    (tmp_path / "log.csv").write_text(with_label("kind", "007", "7").split("\n", 1)[1], encoding="utf-8")
    settings = ["--set", "data.columns={user: 1, item: 2, time: 3}", "--set", "data.where={4: [007]}"]
    result = CliRunner().invoke(app, ["init", str(tmp_path / "log.csv"), "-o", str(tmp_path / "s.yaml"), *settings])
    assert result.exit_code == 0
    assert events(load_dataset(load_scenario(tmp_path / "s.yaml").data)) == EVENTS


@pytest.mark.parametrize("part", ["offline", "simulation"])
def test_replicates_have_a_limit(part):
    scenario = {"data": {"source": "x"}, "policies": {"p": {"model": "mostpop"}}, "simulation": {"arms": {"a": "p"}}}
    with pytest.raises(InputError, match=rf"{part}\.replicates: the limit is 1,000"):
        simrec.run(scenario, overrides=[f"{part}.replicates=100000"])
