"""A run folder that a released simrec wrote opens whole.

`run_format_3/` is a run on a synthetic log by commit ef5fe33, without its report and checkpoints. It must never change.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import simrec

FORMAT_3 = Path(__file__).parent / "run_format_3"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT_3, tmp_path / "run")


def test_every_table_opens_as_it_was_stored():
    results = simrec.load(FORMAT_3)
    files = sorted(FORMAT_3.glob("*.csv"))
    assert len(files) == 19
    for file in files:
        stored = pd.read_csv(file).dropna(axis=1, how="all")
        assert len(stored)
        opened = getattr(results, file.stem)[stored.columns]
        pd.testing.assert_frame_equal(opened.astype(stored.dtypes), stored, rtol=1e-12)
    assert results.dataset == json.loads((FORMAT_3 / "dataset.json").read_bytes())
    assert results.manifest == json.loads((FORMAT_3 / "manifest.json").read_bytes())
    assert results.scenario.world.new_items == 0.1


@pytest.mark.usefixtures("few_figures")
def test_its_report_is_drawn_again_in_todays_words(folder):
    page = simrec.redraw(folder).read_text(encoding="utf-8")
    assert "no assumption was varied" in page
    assert (folder / "figures" / "network.png").exists()


def test_a_cut_in_it_is_found_without_checksums(folder):
    lines = (folder / "effects.csv").read_bytes().splitlines(keepends=True)
    (folder / "effects.csv").write_bytes(b"".join(lines[:-1]))
    with pytest.raises(simrec.InputError, match=r"effects\.csv was cut short"):
        simrec.load(folder)


def test_a_format_that_was_never_released_is_refused(folder):
    manifest = json.loads((folder / "manifest.json").read_bytes()) | {"format_version": 2}
    (folder / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")
    with pytest.raises(simrec.InputError, match=r"Run its scenario\.yaml again"):
        simrec.load(folder)
