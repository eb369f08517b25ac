"""A new result table is one field of `Results`, and folders from before it still open."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import run, small_scenario

import simrec
from simrec.dynamics.boredom import Boredom
from simrec.dynamics.interface import Conclusion
from simrec.store import TABLES, Results
from simrec.store.table_spec import Column, result_table

FORMAT_3 = Path(__file__).parent / "run_format_3"
ARM = Column("arm", "name", "The arm.")
REPLICATE = Column("replicate", "integer", "The replicate.")
FAVOURITE = Column("favourite", "user text", "An item.", holds_item=True)
PLACE = Column("place", "integer", "A number that is no item.")


@dataclass(frozen=True, repr=False)
class LaterResults(Results):
    """`Results` as a later version might declare it."""

    favourites: pd.DataFrame = result_table("Of every replicate.", ARM, REPLICATE, FAVOURITE, PLACE)  # noqa: RUF009
    first_favourites: pd.DataFrame = result_table("Of the first replicate.", ARM, FAVOURITE)  # noqa: RUF009


@pytest.fixture
def later_version(monkeypatch):
    """Make simrec behave as if the two tables were declared in `Results`, and boredom filled them."""
    for field in fields(LaterResults)[-2:]:
        monkeypatch.setitem(TABLES, field.name, field.metadata["spec"])
    monkeypatch.setattr("simrec.store.files.Results", LaterResults)
    monkeypatch.setattr("simrec.experiment.study.Results", LaterResults)
    columns = {"favourite": np.array([2, 0]), "place": np.array([1, 2])}
    conclusion = Conclusion(tables={"favourites": columns, "first_favourites": columns})
    monkeypatch.setattr(Boredom, "conclude", lambda *_: conclusion)


@pytest.fixture
def scenario(small_log, no_report):
    scenario = small_scenario(small_log, policies={"mostpop": {"model": "mostpop"}})
    scenario["world"]["boredom"] = 0.5
    scenario["simulation"] |= {"rounds": 1, "arms": {"stay": "mostpop"}}
    return scenario


@pytest.mark.usefixtures("later_version")
def test_a_dynamics_new_table_reaches_its_file_and_is_then_required(scenario, tmp_path):
    results = run(scenario, out=tmp_path)
    first, _, third = results.catalogue["item"][:3]
    lines = (tmp_path / "favourites.csv").read_text("utf-8").splitlines()
    assert lines[0] == "arm,replicate,favourite,place"
    assert lines[1:] == [f"stay,1,{third},1", f"stay,1,{first},2", f"stay,2,{third},1", f"stay,2,{first},2"]
    loaded = simrec.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.favourites, results.favourites)
    assert loaded.first_favourites.to_numpy().tolist() == [["stay", third], ["stay", first]]

    (tmp_path / "favourites.csv").unlink()
    with pytest.raises(simrec.InputError, match=r"favourites\.csv cannot be read"):
        simrec.load(tmp_path)


def test_a_table_opens_empty_in_a_folder_from_before_it(scenario, tmp_path, request):
    with_checksums = run(scenario, "simulation=null", out=tmp_path).folder
    request.getfixturevalue("later_version")
    for folder in (with_checksums, FORMAT_3):
        results = simrec.load(folder)
        assert not results.offline.empty
        assert results.favourites.empty
        assert list(results.favourites) == ["arm", "replicate", "favourite", "place"]
