"""The cache of compiled kernels, on a disk that fails."""

import runpy

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from simrec.core.arrays import kernel


@pytest.fixture
def scaling_by(tmp_path, monkeypatch):
    """Return a function that edits a kernel's source to scale by a factor, and compiles it as a new process would."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))

    def scaling_by(factor):
        path = tmp_path / "scaling.py"
        source = f"def scaled(x):\n    return {factor} * x\n"
        if not path.exists() or path.read_text("utf-8") != source:  # older numbas go by the time of the last write
            path.write_text(source, encoding="utf-8")
        return kernel(runpy.run_path(str(path), run_name="__main__")["scaled"])

    return scaling_by


def test_a_full_disk_neither_stops_a_kernel_nor_leaves_a_stale_one(scaling_by):
    def full(*_):
        raise OSError(28, "No space left on device")

    assert scaling_by(2)(1) == 2
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(IndexDataCacheFile, "_save_data", full)  # the small index still fits
        assert scaling_by(30)(1) == 30
    assert scaling_by(30)(1) == 30

    cached = scaling_by(30)
    assert cached(1) == 30
    assert cached.stats.cache_hits


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_file_left_empty_by_a_power_cut_is_written_again(scaling_by, tmp_path, suffix):
    scaling_by(2)(1)
    next(tmp_path.rglob(f"*.{suffix}")).write_bytes(b"")
    assert scaling_by(2)(1) == 2

    cached = scaling_by(2)
    assert cached(1) == 2
    assert cached.stats.cache_hits
