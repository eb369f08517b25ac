"""What an installed simrec holds, and the schema of its scenarios."""

import json
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from simrec.cli import app
from simrec.core.arrays import kernel
from simrec.scenario import load_scenario

ROOT = Path(__file__).parents[2]
SCENARIOS = sorted((ROOT / "scenarios").glob("*.yaml"))


def test_the_wheel_holds_every_module_template_and_scenario(tmp_path):
    for name in ("simrec", "scenarios"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    expected = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=tmp_path, check=True)
    (wheel,) = (tmp_path / "dist").iterdir()
    held = {name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("simrec/")}
    assert held == {name if name.startswith("simrec/") else f"simrec/{name}" for name in expected}


def test_a_shipped_scenario_is_found_by_name_unless_a_file_has_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_scenario("psm_mostpop_to_sr") == load_scenario(ROOT / "scenarios" / "psm_mostpop_to_sr.yaml")
    printed = CliRunner().invoke(app, ["scenarios", "psm_mostpop_to_sr"]).stdout
    Path("psm_mostpop_to_sr.yaml").write_text(printed.replace("seed: 1", "seed: 2"), "utf-8")
    assert load_scenario("psm_mostpop_to_sr.yaml").seed == 2
    assert "Did you mean 'ml1m_loop'" in CliRunner().invoke(app, ["run", "ml1m_lop"]).stderr


def test_the_version_is_the_changelogs_latest():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert CliRunner().invoke(app, ["--version"]).stdout == f"simrec {version}\n"
    assert (ROOT / "CHANGELOG.md").read_text("utf-8").split("\n## ")[1].startswith(version)


def test_a_kernel_runs_where_it_cannot_be_cached():
    assert kernel(eval("lambda x: x + 1"))(1) == 2


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(CliRunner().invoke(app, ["schema"]).stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def as_json(text):
    return json.loads(json.dumps(YAML(typ="safe").load(text)))


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.stem)
def test_the_schema_accepts_scenarios_as_written_and_as_stored(validator, path):
    for document in (as_json(path), load_scenario(path).model_dump(mode="json")):
        assert [error.message for error in validator.iter_errors(document)] == []


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        ("policies: {a: {model: {name: my.Model, size: 3}, ranker: my.Ranker}}", True),
        ("metrics: {tail: {name: my.tail, better: lower}}", True),
        ("simulation: {round: 7d, arms: {a: a}}", True),
        ("simulation: {round: soon, arms: {a: a}}", False),
        ("policies: {a: {model: fn}}", False),
        ("policies: {a: {model: {name: fm, dims: 3}}}", False),
        ("policies: {a: {model: {name: fm, dim: [8, 0]}}}", False),
        ("world: {list_share: 1.5}", False),
        ("offline: {k: 0}", False),
        ("ofline: {}", False),
    ],
)
def test_the_schema_tells_right_from_wrong(validator, text, valid):
    document = {"data": {"source": "psm-like"}, "policies": {"a": {"model": "fm"}}} | as_json(text)
    assert validator.is_valid(document) == valid
