"""A compilation cache that is damaged or cannot be written costs time, never a result."""

import runpy
import sys
import types

import pytest

SOURCE = """
from dualform.compiled import compiled

@compiled
def shifted(x):
    return x + 0x1122334455
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Return the function as a new process would have it."""
    (path := tmp_path / "loops.py").write_text(SOURCE)
    module = types.ModuleType("loops")
    module.__file__ = str(path)
    monkeypatch.setitem(sys.modules, "loops", module)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("dualform.compiled.unsaved", [])
    return lambda: runpy.run_path(str(path), run_name="loops")["shifted"]


def another_constant(body):
    changed = body.replace(bytes.fromhex("5544332211"), bytes.fromhex("5644332211"))
    assert changed != body
    return changed


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [
        ("nbi", lambda body: b""),
        ("nbi", lambda body: body.replace(b"shifted-", b"\0hifted/")),
        ("nbc", lambda body: body[: len(body) // 2]),
        ("nbc", another_constant),
    ],
)
def test_a_damaged_cache_is_made_again(start, tmp_path, suffix, damage):
    start()(1)
    [path] = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    for hits in (0, 1):
        shifted = start()
        assert (shifted(1), len(shifted.stats.cache_hits)) == (0x1122334456, hits)


def test_the_code_for_other_types_is_not_run(start, tmp_path):
    start()(1), start()(0.5)
    first, second = sorted(tmp_path.rglob("*.nbc"))
    first.replace(second)
    assert start()(0.5) == 0x1122334455 + 0.5


def test_a_cache_that_cannot_be_written(start, tmp_path):
    resource, shifted = pytest.importorskip("resource"), start()
    found = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2048, found[1]))
    try:
        result = shifted(1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, found)
    assert result == 0x1122334456
    assert not list(tmp_path.rglob("*.nbc*"))


def test_saved_code_is_read_from_a_folder_that_cannot_be_written(start, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    start()(1)
    monkeypatch.setattr("tempfile.TemporaryFile", refuse)  # Numba's test of a folder.
    shifted = start()
    assert (shifted(1), len(shifted.stats.cache_hits)) == (0x1122334456, 1)
