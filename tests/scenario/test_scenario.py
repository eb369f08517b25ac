from pathlib import Path

import pytest
from pydantic import BaseModel

from simrec import InputError
from simrec.metrics import METRICS
from simrec.models import MODELS
from simrec.rankers import RANKERS
from simrec.scenario import load_scenario
from simrec.scenario.schema import Scenario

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
        (tmp_path / "s.yaml").write_text(text)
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
    assert (scenario.policies["fm"].ranker.name, scenario.policies["fm"].ranker.pool) == ("gumbel", 30)
    assert scenario.simulation.arms["stay"] == {1: "mostpop", 7: "fm"}
    assert (scenario.offline.k, scenario.served_k) == ((1, 5), 5)
    assert (scenario.data.source, scenario.data.items) == (
        str(Path.cwd() / "other.csv"),
        str(Path.cwd() / "t.csv"),
    )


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


def keys_of(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for key, field in annotation.model_fields.items():
            yield key
            yield from keys_of(field.annotation)
    for inner in getattr(annotation, "__args__", ()):
        yield from keys_of(inner)


def test_the_docs_name_every_key_and_metric():
    reference = (ROOT / "docs" / "scenarios.md").read_text("utf-8")
    keys = {key for settings in (Scenario, *MODELS.values(), *RANKERS.values()) for key in keys_of(settings)}
    assert [key for key in keys if f"`{key}`" not in reference and f".{key}`" not in reference] == []
    pages = "".join((ROOT / "docs" / page).read_text("utf-8") for page in ("methods.md", "world.md", "living.md"))
    assert [name for name in METRICS if f"`{name}`" not in pages] == []
