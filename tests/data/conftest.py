"""The fixtures with which tests save files and read them back."""

import duckdb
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


@pytest.fixture(scope="session")
def database():
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        yield connection


@pytest.fixture(autouse=True)
def shared_database(database, monkeypatch):
    """Give each read its own connection to one database, since starting DuckDB is a third of a small file's time."""
    monkeypatch.setattr(duckdb, "connect", lambda **_: database.cursor())
