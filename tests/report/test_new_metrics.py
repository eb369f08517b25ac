"""A metric that is only registered, and that no file of the report names, reaches the page."""

import runpy
from dataclasses import replace

import pandas as pd
import pytest
from helpers import run, small_scenario

import simrec
from simrec.dynamics import ALL_METRICS
from simrec.metrics import METRICS, Metric
from simrec.metrics.metric import NON_NEGATIVE
from simrec.report import gallery, write_report


def new_metric(name, stages, measure, better="higher"):
    return Metric(
        name=name,
        label=f"Label of {name}",
        better=better,
        unit=NON_NEGATIVE,
        meaning=f"Meaning of {name}.",
        empty_when="never",
        stages=stages,
        measure=measure,
        is_main=True,
        figure="trend by cluster",
    )


def mean_item(lists):
    return float(lists.items.mean())


REGISTERED = [
    new_metric("everywhere", ("validation", "test", "round"), mean_item, better="neither"),
    new_metric("offline_only", ("test",), mean_item),
    new_metric("end_only", ("end",), METRICS["data_quality"].measure),
]
OF_A_DYNAMIC = new_metric("of_a_dynamic", ("round",), None)


@pytest.fixture(scope="module")
def results(small_log):
    with pytest.MonkeyPatch.context() as patch:
        for metric in REGISTERED:
            patch.setitem(METRICS, metric.name, metric)
        for metric in (*REGISTERED, OF_A_DYNAMIC):
            patch.setitem(ALL_METRICS, metric.name, metric)
        # These are read from the registry on import, by when a real metric is registered.
        imported_anew = runpy.run_path(gallery.__file__)
        for name in ("TRENDS", "MAIN_TRENDS"):
            patch.setattr(gallery, name, imported_anew[name])
        policies = {"mostpop": {"model": "mostpop"}, "ease": {"model": "ease"}, "random": {"model": "random"}}
        simulation = {"rounds": 2, "replicates": 2, "sensitivity": {}, "arms": {"a": "mostpop", "b": "random"}}
        found = run(small_scenario(small_log, policies=policies, simulation=simulation), "world.drift=0.1")
        # The new dynamic's metric has the values of an existing dynamic's.
        copies = found.rounds[found.rounds["metric"] == "taste_shift"].assign(metric=OF_A_DYNAMIC.name)
        yield replace(found, rounds=pd.concat([found.rounds, copies], ignore_index=True))


@pytest.fixture(scope="module")
def page(results, tmp_path_factory):
    """The page's text. Its figures are blank, as drawing them all is slow."""
    path = write_report(results, tmp_path_factory.mktemp("page"), lambda tasks: dict.fromkeys(tasks, (b"", b"")))
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["everywhere", "end_only", "of_a_dynamic"])
def test_a_simulated_metric_is_drawn_overall_and_by_cluster(results, page, name):
    assert page.count(f'alt="Label of {name} for each arm"') == 2
    for figure in simrec.figures(results, name, f"{name}_by_cluster").values():
        assert all(len(line.get_xdata()) for panel in figure.axes for line in panel.lines)


def test_an_offline_metric_has_no_trend(results, page):
    assert "Label of offline_only for each arm" not in page
    with pytest.raises(simrec.InputError, match="has no figure"):
        simrec.figures(results, "offline_only")


def test_each_has_its_rows(page):
    for metric in (*REGISTERED, OF_A_DYNAMIC):
        assert f'<span title="{metric.meaning}">' in page
