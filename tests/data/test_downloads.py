"""Downloads, against a server on loopback that holds a small synthetic archive."""

import hashlib
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from simrec import InputError
from simrec.data import DataSettings, load_dataset
from simrec.data.sources import downloads

SETTINGS = DataSettings(source="ml-100k", groups={"column": "genres"})


@pytest.fixture
def archive(tmp_path, monkeypatch):
    path = tmp_path / "served" / "ml-100k.zip"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as files:
        files.writestr("ml-100k/u.data", "1\t1\t5\t3\n1\t2\t5\t1\n1\t3\t5\t2\n")
        flags = ["|".join("1" if genre == item else "0" for genre in range(19)) for item in (1, 2, 3)]
        rows = [f"{item}|Café {item}|01-Jan-1995||x|{row}\n" for item, row in enumerate(flags, start=1)]
        files.writestr("ml-100k/u.item", "".join(rows).encode("latin-1"))
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=path.parent))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    source = replace(
        downloads.PUBLIC_DATA["ml-100k"],
        address=f"http://127.0.0.1:{server.server_port}/",
        checksums={path.name: hashlib.sha256(path.read_bytes()).hexdigest()},
    )
    monkeypatch.setitem(downloads.PUBLIC_DATA, "ml-100k", source)
    monkeypatch.setattr(downloads.pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.delenv("SIMREC_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield path
    server.shutdown()
    server.server_close()


def test_a_data_set_is_downloaded_once(archive):
    dataset = load_dataset(SETTINGS)
    assert dataset.events.items.tolist() == [1, 2, 0]
    assert dataset.groups.names == ("Action", "Adventure", "Animation")
    archive.unlink()
    assert load_dataset(SETTINGS).checksum == dataset.checksum


def test_a_failed_download_says_where_to_put_the_file_and_that_works(archive, tmp_path):
    content = archive.read_bytes()
    archive.unlink()
    place = tmp_path / "cache" / "ml-100k" / "ml-100k.zip"
    with pytest.raises(InputError) as failure:
        load_dataset(SETTINGS)
    assert f"save it as {place}" in str(failure.value)
    place.write_bytes(content)
    assert len(load_dataset(SETTINGS).events) == 3


def test_a_changed_file_is_refused(archive):
    archive.write_bytes(archive.read_bytes() + b"more")
    with pytest.raises(InputError, match="checksum"):
        load_dataset(SETTINGS)


def test_own_copies_come_first(archive, tmp_path, monkeypatch):
    zipfile.ZipFile(archive).extractall(tmp_path / "own")
    archive.unlink()
    monkeypatch.setenv("SIMREC_DATA", str(tmp_path / "own"))
    assert len(load_dataset(SETTINGS).events) == 3
