"""The named data sets. Every download here is from a server on loopback."""

import gzip
import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from dualform import load_data
from dualform.data import named
from dualform.errors import InputError

ROWS = [f"{digit}.0000" + f" 0.{digit}5" * 256 + " \n" for digit in (6, 5, 4)]
FILES = {
    "one/zipcombo.dat": "".join(ROWS).encode(),
    "two/zip.train.gz": gzip.compress("".join(ROWS[:2]).encode()),
    "two/zip.test.gz": gzip.compress(ROWS[2].encode()),
}


@pytest.fixture
def mirrors(tmp_path, monkeypatch):
    """Two mirrors of a three-row USPS. The server knows the `folder` that it serves."""
    served = tmp_path / "served"
    handler = partial(SimpleHTTPRequestHandler, directory=served)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        addresses = {}
        for name, content in FILES.items():
            (path := served / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            address = f"http://127.0.0.1:{server.server_port}/{path.parent.name}/"
            addresses.setdefault(address, {})[path.name] = hashlib.sha256(content).hexdigest()
        monkeypatch.setattr(named, "_USPS_MIRRORS", addresses)
        monkeypatch.setattr(named, "_cache_folder", lambda: tmp_path / "cache")
        monkeypatch.delenv("DUALFORM_DATA", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        server.folder = served
        yield server
        server.shutdown()
        thread.join()


def stop(server):
    server.shutdown()
    server.server_close()


def assert_loads():
    X, y = load_data("usps")
    assert y.tolist() == [6, 5, 4] and X.shape == (3, 256) and X[2, 255] == 0.45


def test_it_is_downloaded_once(mirrors):
    assert_loads()
    stop(mirrors)
    assert_loads()


def test_a_wrong_checksum_falls_to_the_second_mirror(mirrors, tmp_path):
    (mirrors.folder / "one/zipcombo.dat").write_text("<html>Moved</html>")
    assert_loads()
    assert {path.name for path in (tmp_path / "cache").iterdir()} == {"zip.train.gz", "zip.test.gz"}


def test_offline_the_message_says_which_file_to_put_where(mirrors, tmp_path):
    stop(mirrors)
    with pytest.raises(InputError, match="could not be downloaded") as refusal:
        load_data("usps")
    assert "Put zipcombo.dat" in str(refusal.value)
    assert str(tmp_path / "cache") in str(refusal.value)
    (tmp_path / "cache/zipcombo.dat").write_bytes(FILES["one/zipcombo.dat"])
    assert_loads()


def test_the_users_folder_is_checked_and_never_written(mirrors, tmp_path, monkeypatch):
    (own := tmp_path / "own").mkdir()
    monkeypatch.setenv("DUALFORM_DATA", str(own))
    with pytest.raises(InputError, match="DUALFORM_DATA does not hold"):
        load_data("usps")
    assert not list(own.iterdir())
    (own / "zipcombo.dat").write_text(ROWS[0])
    with pytest.raises(InputError, match="damaged or changed"):
        load_data("usps")


def test_the_real_digits_and_their_standard_split(usps_folder):
    whole, train, test = map(load_data, ("usps", "usps-train", "usps-test"))
    assert (train.X.shape, test.X.shape) == ((7291, 256), (2007, 256))
    np.testing.assert_array_equal(whole.X, np.r_[train.X, test.X])
    np.testing.assert_array_equal(whole.y, load_data(usps_folder / "zipcombo.dat").y)
    assert whole.image_shape == (16, 16) and "AT&T" in whole.credit
