"""Every example in the docs, and every shipped scenario."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import two_camps
from ruamel.yaml import YAML
from typer.testing import CliRunner

import simrec
from simrec.cli import app
from simrec.core.shipped import shipped
from simrec.scenario import load_scenario

pytestmark = pytest.mark.usefixtures("few_figures")

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SETTING_UP = ("make ", "pip install ")  # CI itself does these


def run_example(language, code, namespace):
    if named := re.match(r"# (\w+\.(py|yaml))\n", code):
        Path(named[1]).write_text(code)
    elif language == "python":
        exec(code, namespace)
    elif language == "sh":
        for line in (line for line in code.splitlines() if not line.startswith(SETTING_UP)):
            program, *arguments = shlex.split(line, comments=True)
            arguments += ["--set", "simulation.sensitivity={}"] * (arguments[0] == "run")  # a third of the time
            done = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert (program, done.exit_code) == ("simrec", 0), done.stderr
    elif language == "yaml":
        scenario = {"data": {"source": "views.csv"}, "policies": {"mostpop": {"model": "mostpop"}}} | YAML().load(code)
        assert len(simrec.run(scenario, overrides=["simulation=null"], save=False).offline)
    else:
        assert language == "csv"
        Path("example.csv").write_text(code)
        as_log = code.startswith("user")
        assert simrec.inspect("example.csv" if as_log else "views.csv", items=None if as_log else "example.csv").dataset


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```" in page.read_text("utf-8")], ids=lambda page: page.stem
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("simrec.api.running.cpu_count", lambda: 1)
    if page.stem != "tutorial":
        simrec.example_log().to_csv("views.csv", index=False)
    namespace = {}
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL):
        run_example(language, code, namespace)
    if page.stem == "tutorial":
        assert set(simrec.load("runs/compare").effects["arm"]) == {"to-mine", "to-als"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    """A small synthetic log, with all that the shipped scenarios ask of theirs."""
    folder, genres = (
        tmp_path_factory.mktemp("stand-in"),
        ["Sci-Fi", "Horror", "Adventure", "Crime", "Romance", "Children's"],
    )
    histories = [(user, item) for user, items in enumerate(two_camps()) for item in items]
    log = pd.DataFrame(histories, columns=["user", "item"]).assign(rating=5)
    log.to_csv(folder / "ratings.csv", index=False)
    labels = np.resize(genres, 60)
    pd.DataFrame({"item": range(60), "genres": labels, "group": labels}).to_csv(folder / "movies.csv", index=False)
    return folder


@pytest.mark.parametrize("name", shipped())
def test_a_shipped_scenario_runs(name, stand_in):
    scenario = load_scenario(name).model_dump()
    is_own = scenario["data"]["source"] == "broadcaster-like"
    scenario["data"] |= {"min_item_events": None} | (
        {"min_user_events": 25, "anonymous": ()} if is_own else {"min_user_events": None}
    )
    scenario["offline"]["replicates"] = 1
    for model in (policy["model"] for policy in scenario["policies"].values()):
        model |= {key: 1 for key in ("epochs", "debias_epochs") if key in model}
    if simulation := scenario["simulation"]:
        simulation["sensitivity"] = {key: values[:1] for key, values in list(simulation["sensitivity"].items())[:1]}
        simulation |= {"replicates": 1, "rounds": max(max(switches) for switches in simulation["arms"].values())}
    results = simrec.run(
        scenario,
        data=None if is_own else stand_in,
        save=False,
        jobs=1,
        progress=False,
    )
    assert list(results.offline["policy"].unique()) == list(scenario["policies"])
    assert results.effects.empty == (simulation is None)
