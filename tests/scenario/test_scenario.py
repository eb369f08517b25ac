"""Reading a scenario, pointing out its mistakes, and its JSON Schema."""

import os
import sys
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from simrec import InputError
from simrec.scenario import load_scenario
from simrec.scenario.json_schema import json_schema

ROOT = Path(__file__).parents[2]
TEXT = """\
data: {source: logs/views.csv}
policies:
  mostpop: {model: mostpop}
  fm:
    model: {name: fm, learning_rate: 1e-3}
    ranker: gumbel
offline: {k: 10}
world:
  list_share: 0.2
simulation:
  rounds: 8
  arms:
    stay: mostpop
    switch: {1: mostpop, 5: fm}
  sensitivity: {}
"""


@pytest.fixture
def load(tmp_path):
    def load(text=TEXT, **options):
        (tmp_path / "s.yaml").write_text(text, encoding="utf-8")
        return load_scenario(tmp_path / "s.yaml", **options)

    return load


def test_a_scenario_is_read(load, tmp_path):
    scenario = load()
    assert scenario.data.source == str(tmp_path / "logs" / "views.csv")
    assert scenario.policies["fm"].model.learning_rate == 0.001
    assert [scenario.simulation.policy_in("switch", number) for number in (1, 4, 5, 8)] == ["mostpop"] * 2 + ["fm"] * 2
    assert scenario.simulation.first_effect_round == 7


def test_overrides_reach_into_short_forms_and_paths_follow_the_working_folder(load):
    overrides = [
        "policies.fm.ranker.pool=30",
        "simulation.arms.stay.7=fm",
        "offline.k=[5, 1]",
        "data.items=t.csv",
    ]
    scenario = load(data={"source": "other.csv"}, overrides=overrides)
    assert scenario.policies["fm"].ranker.name == "gumbel"
    assert scenario.policies["fm"].ranker.pool == 30
    assert scenario.simulation.arms["stay"] == {1: "mostpop", 7: "fm"}
    assert scenario.offline.k == (1, 5)
    assert scenario.served_k == 5
    assert scenario.data.source == str(Path.cwd() / "other.csv")
    assert scenario.data.items == str(Path.cwd() / "t.csv")


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("rounds", "ronds", "line 11: simulation.ronds: unknown key. Did you mean 'rounds'"),
        ("learning_rate", "learn_rate", "line 5: policies.fm.model.learn_rate: .*'learning_rate'"),
        ("name: fm", "name: fmpr", "line 5: .*unknown model 'fmpr'. Did you mean 'fm-pr'"),
        ("switch:", "stay:", 'line 14: found duplicate key "stay"'),
        ("5: fm", "5: fn", "line 14: simulation.arms.switch: unknown policy 'fn'"),
        ("5: fm", "9: fm", "line 14: .*round 9, but simulation.rounds is 8"),
        ("1: mostpop", "2: mostpop", "needs a policy for round 1"),
        ("0.2", "1.2", "line 9: world.list_share: should be less than 1, or 'auto'; found 1.2"),
        ("k: 10", "k: 0", "line 7: offline.k.* greater than or equal to 1"),
        ("k: 10", "k: 101", "line 6: .*pool is smaller"),
        ("list_share: 0.2", "logged_under: fm", "line 9: world.logged_under: .*'mostpop'"),
        ("sensitivity: {}", "sensitivity: {volum: [1]}", "line 15: .*Did you mean 'volume'"),
        ("sensitivity: {}", "sensitivity: {list_share: [2]}", "line 15: .*list_share: should be less than 1"),
        ("sensitivity: {}", "goal: {lowest: hr}", "line 15: .*not measured in the loop"),
        ("data: {source: logs/views.csv}", "", "data: is required"),
        ("stay:", "'=1+1':", "a name starts with a letter"),
        ("{k: 10}", "{k: 10", r"line \d+: expected"),
    ],
)
def test_a_mistake_is_pointed_out(load, right, wrong, message):
    with pytest.raises(InputError, match=message):
        load(TEXT.replace(right, wrong))


def test_a_mistake_in_an_override_is_not_blamed_on_the_file(load):
    with pytest.raises(InputError, match=r"^--set: world\.list_share"):
        load(overrides=["world.list_share=7"])


@pytest.mark.parametrize("path", sorted((ROOT / "scenarios").glob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_scenarios_are_valid_and_survive_being_stored(path):
    scenario = load_scenario(path)
    assert load_scenario(scenario.model_dump()) == scenario


@pytest.fixture
def ascii_locale(monkeypatch):
    """Let file names be encoded as under LC_ALL=C. Python fixes the real encoding when it starts."""
    monkeypatch.setattr(sys, "getfilesystemencoding", lambda: "ascii")
    monkeypatch.setattr(os, "fsencode", lambda path: os.fspath(path).encode("ascii", "surrogateescape"))


def test_a_path_that_the_locale_cannot_encode_is_explained(load, ascii_locale):
    text = TEXT.replace("views.csv", "données.csv")
    message = r"^data\.source: the path .*données\.csv has characters .* PYTHONUTF8=1"
    with pytest.raises(InputError, match=message):
        load(text)
    as_an_argument = "données.csv".encode().decode("ascii", "surrogateescape")
    with pytest.raises(InputError, match=message):
        load(data={"source": as_an_argument})
    assert load(text, data={"source": "other.csv"}).data.source.endswith("other.csv")


def test_a_file_name_that_is_not_utf8_is_explained(load, monkeypatch):
    monkeypatch.setattr(sys, "getfilesystemencoding", lambda: "utf-8")
    with pytest.raises(InputError, match=r"^data\.items: the path .*caf\\xe9\.csv is not valid UTF-8"):
        load(data={"items": "caf\udce9.csv"})


@pytest.fixture(scope="module")
def validator():
    return Draft202012Validator(json_schema())


def is_accepted(document):
    try:
        load_scenario(document).check_limits()
    except InputError:
        return False
    return True


@pytest.mark.parametrize(
    ("sections", "valid"),
    [
        ({"data": {"source": "psm-like", "where": {"finished": True}}}, True),
        ({"data": {"source": "psm-like", "where": {"finished": [False, None, 1, "yes"]}}}, True),
        ({"data": {"source": "psm-like", "where": {"finished": []}}}, False),
        ({"offline": {"replicates": 1000}}, True),
        ({"offline": {"replicates": 1001}}, False),
        ({"simulation": {"replicates": 1000, "arms": {"stay": "mostpop"}}}, True),
        ({"simulation": {"replicates": 1001, "arms": {"stay": "mostpop"}}}, False),
    ],
)
def test_the_json_schema_accepts_what_a_run_accepts(validator, sections, valid):
    document = {"data": {"source": "psm-like"}, "policies": {"mostpop": {"model": "mostpop"}}} | sections
    assert validator.is_valid(document) == valid
    assert is_accepted(document) == valid


def test_the_json_schema_accepts_booleans_that_a_file_holds_as_text(validator, load):
    assert load(overrides=["data.list_values=[true, 1]"]).data.list_values == ("true", "1")
    data = {"source": "psm-like", "list_values": [True, 1]}
    assert validator.is_valid({"data": data, "policies": {"mostpop": {"model": "mostpop"}}})
