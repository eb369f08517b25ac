"""Imports at the start of a process, with the garbage collector paused."""

import gc
import sys

import pytest

from simrec.core.imports import import_for_good


@pytest.fixture
def freezes(monkeypatch, tmp_path):
    """The calls of `gc.freeze`, which does nothing here. Modules in `tmp_path` can be imported."""
    calls = []
    monkeypatch.setattr(gc, "freeze", lambda: calls.append("freeze"))
    monkeypatch.syspath_prepend(tmp_path)
    return calls


def test_only_the_first_import_pauses_the_collector_and_freezes(freezes, tmp_path):
    (tmp_path / "watching.py").write_text("import gc\nwas_collecting = gc.isenabled()\n", encoding="utf-8")
    import_for_good("watching")
    import_for_good("watching")
    assert not sys.modules.pop("watching").was_collecting
    assert freezes == ["freeze"]
    assert gc.isenabled()


def test_a_failed_import_leaves_the_collector_running(freezes):
    with pytest.raises(ModuleNotFoundError):
        import_for_good("no_such_module")
    assert freezes == []
    assert gc.isenabled()
