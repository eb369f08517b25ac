"""The fixture with which tests save files and read them back."""

import pytest

from simrec.data import DataSettings, load_dataset


@pytest.fixture
def read(tmp_path):
    def read(files, source=None, **settings):
        files = files if isinstance(files, dict) else {"log.csv": files}
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        if "items" in settings:
            settings["items"] = str(tmp_path / settings["items"])
        path = tmp_path / (next(iter(files)) if source is None else source)
        return load_dataset(DataSettings(source=str(path), **settings))

    return read
