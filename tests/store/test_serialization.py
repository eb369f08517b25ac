"""Reading a checkpoint runs no code that the file names."""

import json
from importlib import import_module

import numpy as np
import pyarrow as pa
import pytest

from simrec.models.adapters.plugin import PluginModel
from simrec.store import serialization

FOREIGN_CLASS = ("subprocess", "Popen")
PLUGIN_ADAPTER = (PluginModel.__module__, PluginModel.__name__)
FOREIGN_CLASS_IN_OWN_MODULE = ("simrec.experiment.arms", "partial")


@pytest.mark.parametrize(("module", "name"), [FOREIGN_CLASS, PLUGIN_ADAPTER, FOREIGN_CLASS_IN_OWN_MODULE])
def test_a_checkpoint_can_name_no_class_that_runs_other_code(module, name, tmp_path):
    assert isinstance(getattr(import_module(module), name), type)
    file = tmp_path / "checkpoint"
    tree = np.frombuffer(json.dumps(["object", module, name, ["dict"]]).encode(), np.uint8)
    with pa.CompressedOutputStream(str(file), "zstd") as stream:
        for array in (np.array([1, serialization._checksum([tree])]), tree):
            np.lib.format.write_array(stream, array)
    with file.open("rb") as stream, pytest.raises(serialization.UnpackableError):
        serialization.unpack(stream, {})
