"""Result files come back as they were written, and one that was cut short is refused by name."""

import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from helpers import result_files, run, small_scenario
from typer.testing import CliRunner

import simrec
from simrec.cli import app
from simrec.store import files

BEYOND_THE_SCENARIO = "rankings.csv"
"""Without checksums, nothing says how long its last list is."""


@pytest.fixture(scope="module")
def results(small_log, tmp_path_factory):
    scenario = small_scenario(small_log, policies={"mostpop": {"model": "mostpop"}, "random": {"model": "random"}})
    scenario["simulation"] |= {"rounds": 2, "replicates": 1, "arms": {"stay": "mostpop", "switch": "random"}}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("simrec.api.running.write_report", lambda *_: None)
        return run(scenario, out=tmp_path_factory.mktemp("whole"))


@pytest.fixture(params=["checksums", "no checksums"])
def folder(request, results, tmp_path):
    folder = shutil.copytree(results.folder, tmp_path / "run")
    if request.param == "no checksums":
        (folder / "manifest.json").write_text(json.dumps(results.manifest, indent=2) + "\n", encoding="utf-8")
    return folder


def test_every_file_that_is_cut_short_is_named(folder):
    has_checksums = b"checksums" in (folder / "manifest.json").read_bytes()
    for file in folder.glob("[a-z]*.*"):
        if not has_checksums and file.suffix == ".csv" and file.stem not in files.FORMAT_3_TABLES:
            continue  # a real folder without checksums has no other tables
        whole = file.read_bytes()
        cuts = [b"", whole[:-2]]
        if has_checksums or file.name != BEYOND_THE_SCENARIO:
            cuts.append(whole[: whole.rfind(b"\n", 0, -1) + 1])
        for cut in cuts:
            file.write_bytes(cut)
            with pytest.raises(simrec.InputError, match=f"{file.name} was cut short"):
                simrec.load(folder)
        file.write_bytes(whole)


def test_every_table_of_format_3_that_is_missing_is_named(folder):
    assert len(files.FORMAT_3_TABLES) == 19
    for name in files.FORMAT_3_TABLES:
        file = folder / f"{name}.csv"
        moved = file.rename(folder / "moved")
        with pytest.raises(simrec.InputError, match=f"{file.name} cannot be read"):
            simrec.load(folder)
        moved.rename(file)


def test_a_cut_leaves_the_old_report_and_figures(folder):
    (folder / "figures").mkdir()
    (folder / "figures" / "eoe.png").write_bytes(b"good")
    (folder / "report.html").write_bytes(b"good")
    rounds = (folder / "rounds.csv").read_bytes()
    (folder / "rounds.csv").write_bytes(rounds[: rounds.index(b"base,switch,1,2,")])
    before = result_files(folder)
    done = CliRunner().invoke(app, ["report", str(folder)])
    assert done.exit_code == 2
    assert done.stdout == ""
    assert done.stderr.count("\n") == 1
    assert str(folder / "rounds.csv") in done.stderr
    assert result_files(folder) == before


def test_a_folder_opens_with_the_line_ends_of_windows(folder, results):
    for file in folder.glob("[a-z]*.*"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    loaded = simrec.load(folder)
    assert loaded.scenario == results.scenario
    pd.testing.assert_frame_equal(loaded.rounds, results.rounds)


@pytest.mark.parametrize(
    "titles",
    [
        ["one\rtwo", "\r", "end\r", "a\r\nb", "a\n\nb", '"', " ", "NA", None, "'=1", "番組\u2028\x1a"],
        ["a\0b", "a\rb", "\n", None],
    ],
)
def test_any_title_comes_back_as_it_was(results, titles, tmp_path):
    catalogue = results.catalogue[: len(titles)].assign(title=pd.array(titles, dtype="str"))
    files.write_results(replace(results, catalogue=catalogue), (), tmp_path)
    pd.testing.assert_frame_equal(simrec.load(tmp_path).catalogue, catalogue)
