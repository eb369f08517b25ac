"""The manual's examples and the shipped scenarios run, and the generated reference is complete and current."""

import re
import shlex
from pathlib import Path

import generate_reference
import numpy as np
import pandas as pd
import pytest
from helpers import two_camps
from ruamel.yaml import YAML
from typer.main import get_command
from typer.testing import CliRunner

import simrec
from simrec.cli import app
from simrec.core.shipped import shipped
from simrec.data.sources.broadcaster_like import broadcaster_like
from simrec.scenario import load_scenario

ROOT = Path(__file__).parents[2]
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
OUTSIDE_THE_MANUAL = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]
EXAMPLE_DATA = {"source": "views.csv"}


def page_name(page):
    return page.relative_to(ROOT).as_posix()


def examples_in(page):
    """Return the language and the code of each example. A block of `text` is a formula or a signature."""
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    return [(language, code) for language, code in blocks if language != "text"]


def fewest_rounds(arms):
    """Return the round of the last switch of any arm, which is the shortest run that the scenario allows."""
    return max(max(switches) for switches in arms.values())


def options_for_a_tiny_run(scenario_file):
    rounds = fewest_rounds(load_scenario(scenario_file).simulation.arms)
    settings = [f"rounds={rounds}", "replicates=1", "sensitivity={}"]
    return ["--jobs=1", *(f"--set=simulation.{setting}" for setting in settings)]


def run_command(line):
    program, *arguments = shlex.split(line, comments=True)
    if program in ("make", "pip"):  # CI itself runs these
        return
    if program == "python":  # a study in analysis/, which takes minutes
        assert (ROOT / arguments[0]).is_file()
        return
    assert program == "simrec"
    if arguments[0] != "scenarios" and any(each.removeprefix("runs/") in shipped() for each in arguments):
        # The shipped scenarios and these commands have tests of their own, so only the options are checked.
        get_command(app).commands[arguments[0]].make_context(arguments[0], arguments[1:])
        return
    if arguments[0] in ("run", "validate"):
        arguments += options_for_a_tiny_run(arguments[1])
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.stderr


def run_scenario_excerpt(code):
    """Complete a part of a scenario, check all of its keys, and run its offline evaluation."""
    excerpt = YAML().load(code)
    scenario = {"policies": {"mostpop": {"model": "mostpop"}}} | excerpt
    scenario["data"] = EXAMPLE_DATA | excerpt.get("data", {})
    load_scenario(scenario)
    if scenario["data"] != EXAMPLE_DATA:  # it describes files or columns that only the reader has
        return
    results = simrec.run(scenario, overrides=["simulation=null"], save=False)
    assert len(results.offline)


def read_table(code):
    Path("example.csv").write_text(code, "utf-8")
    if code.startswith("user,friend"):
        people = pd.read_csv("example.csv").stack()
        log = simrec.example_log()
        log["viewer"] = log["viewer"].replace({f"v{number}": name for number, name in enumerate(people, 1)})
        assert simrec.inspect(log, friends="example.csv").dataset
    elif code.startswith("user"):
        assert simrec.inspect("example.csv").dataset
    else:
        assert simrec.inspect("views.csv", items="example.csv").dataset


def run_example(language, code, namespace):
    """Run an example. One that begins with a file's name in a comment is saved as that file instead."""
    if named := re.match(r"# (\w+\.(py|yaml))\n", code):
        Path(named[1]).write_text(code, "utf-8")
    elif language == "python":
        exec(code, namespace)
    elif language == "sh":
        for line in code.splitlines():
            run_command(line)
    elif language == "yaml":
        run_scenario_excerpt(code)
    else:
        assert language == "csv"
        read_table(code)


@pytest.mark.usefixtures("no_report", "brief_taste_fits", "quick_runs")
@pytest.mark.parametrize("page", [page for page in (ROOT / "README.md", *MANUAL) if examples_in(page)], ids=page_name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("simrec.api.running.cpu_count", lambda: 1)
    monkeypatch.setattr("simrec.api.results.write_report", lambda *_: None)  # as `no_report`, for `simrec report`
    if page.stem != "tutorial":
        simrec.example_log().to_csv("views.csv", index=False)
    namespace = {}
    for language, code in examples_in(page):
        run_example(language, code, namespace)
    if page.stem == "tutorial":
        assert set(simrec.load("runs/compare").effects["arm"]) == {"to-mine", "to-als"}


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*OUTSIDE_THE_MANUAL, *MANUAL], ids=page_name)
def test_links_lead_somewhere_in_the_repository(page):
    """`make docs` checks the links of the site. Here the pages are read as files, as on a code host."""
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            assert anchor in anchors_in(target)


@pytest.mark.parametrize("name", generate_reference.PAGES)
def test_the_generated_reference_is_current(name):
    committed = (generate_reference.FOLDER / name).read_text("utf-8")
    assert committed == generate_reference.PAGES[name](), f"docs/reference/{name} is out of date. Run `make docs`."


def test_every_scenario_key_has_a_description():
    undescribed = [key.path for key in generate_reference.all_keys() if not key.description]
    assert undescribed == [], "Write a docstring below the field of each of these keys."


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    """Return a folder with a small synthetic log, which has all that the shipped scenarios ask of theirs."""
    folder = tmp_path_factory.mktemp("stand-in")
    events = [(user, item) for user, items in enumerate(two_camps()) for item in items]
    log = pd.DataFrame(events, columns=["user", "item"]).assign(rating=5)
    log["timestamp"] = 1_700_000_000 + np.random.default_rng(0).integers(90 * 86_400, size=len(log))
    log.to_csv(folder / "ratings.csv", index=False)
    genres = np.resize(["Sci-Fi", "Horror", "Adventure", "Crime", "Romance", "Children's"], 60)
    pd.DataFrame({"item": range(60), "genres": genres, "group": genres}).to_csv(folder / "movies.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def small_broadcaster():
    """Return a twentieth of the synthetic broadcaster's log, and its item table, for the scenarios that need those."""
    log, items = broadcaster_like()
    viewers = log["viewer"].drop_duplicates().iloc[::20]
    signed_out = log["viewer"].isin(["", "guest"])
    is_kept = np.where(signed_out, log.index % 20 == 0, log["viewer"].isin(viewers))
    return {"data": log[is_kept], "items": items}


def shrink(scenario):
    """Cut a scenario down to one epoch, one replicate, one further world and the fewest rounds."""
    scenario["offline"]["replicates"] = 1
    for policy in scenario["policies"].values():
        model = policy["model"]
        model |= {key: 1 for key in ("epochs", "debias_epochs") if key in model}
    if simulation := scenario["simulation"]:
        first_assumption = list(simulation["sensitivity"].items())[:1]
        simulation["sensitivity"] = {key: values[:1] for key, values in first_assumption}
        simulation["uncertain"] = {}
        simulation["replicates"] = 1
        simulation["rounds"] = fewest_rounds(simulation["arms"])


@pytest.mark.usefixtures("brief_taste_fits", "quick_runs")
@pytest.mark.parametrize("name", shipped())
def test_a_shipped_scenario_runs(name, stand_in, small_broadcaster):
    scenario = load_scenario(name).model_dump()
    shrink(scenario)
    if scenario["data"]["source"] == "broadcaster-like":
        inputs = small_broadcaster
    else:
        scenario["data"] |= {"min_item_events": None, "min_user_events": None}
        inputs = {"data": stand_in}
    results = simrec.run(scenario, **inputs, save=False, jobs=1, progress=False)
    assert list(results.offline["policy"].unique()) == list(scenario["policies"])
    assert results.effects.empty == (scenario["simulation"] is None)
