"""A study's folder: what it holds, who may write to it, and when it may be carried on.

docs/study-folder.md describes the format.
"""

import hashlib
import json
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from dualform.errors import InputError
from dualform.files import PARTIAL_SUFFIX, atomic_write, write_json
from dualform.study.records import Arrays
from dualform.study.units import Unit

FORMAT = 1
MANIFEST = "study.json"
_DERIVED = (
    "summary.json",
    "report.html",
    "report.pdf",
    "csv/*.csv",
    "tables/*.csv",
    "tables/*.tex",
    "figures/*.svg",
    "figures/*.pdf",
)
_RESULTS = ("rows.npz", "predictions/*.npz", "units/*/*.npz")
_REMEDY = "Give another --out, or --force to replace it."


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def manifest(self) -> dict[str, Any]:
        path = self.path / MANIFEST
        if not path.is_file():
            raise InputError(f"{self.path} holds no study: it has no {MANIFEST}.")
        try:
            manifest = json.loads(path.read_bytes())
            is_newer = manifest["format"] > FORMAT
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged, or is not a study's.") from error
        if is_newer:
            raise InputError(
                f"{self.path} has study format {manifest['format']}, and this release reads up to "
                f"{FORMAT}. Upgrade dualform."
            )
        return dict(manifest)

    def begin(self, manifest: dict[str, Any], force: bool) -> dict[str, Any]:
        """Start this study or carry it on. Return its manifest, with the methods already here."""
        if force:
            self._remove(*_DERIVED, *_RESULTS, MANIFEST, all_are_ours=self._holds_a_result())
        elif (self.path / MANIFEST).exists():
            manifest = self._merged(self.manifest(), manifest)
        elif taken := self._files(*_DERIVED, *_RESULTS):
            raise InputError(f"{taken[0]} exists, and is not part of this study. {_REMEDY}")
        self._remove(f".*{PARTIAL_SUFFIX}", f"*/.*{PARTIAL_SUFFIX}")
        write_json(self.path / MANIFEST, manifest)
        return manifest

    def has_rows(self) -> bool:
        return (self.path / "rows.npz").is_file()

    def save_rows(self, arrays: Arrays) -> None:
        _save(self.path / "rows.npz", arrays)

    def rows(self) -> Arrays:
        return _load(self.path / "rows.npz")

    def has_unit(self, unit: Unit) -> bool:
        return self._unit_path(unit).is_file()

    def save_unit(self, unit: Unit, arrays: Arrays) -> None:
        _save(self._unit_path(unit), arrays, np.savez)

    def unit(self, unit: Unit) -> Arrays:
        return _load(self._unit_path(unit))

    def has_method(self, name: str) -> bool:
        return self._method_path(name).is_file()

    def save_method(self, name: str, arrays: Arrays) -> None:
        _save(self._method_path(name), arrays)
        self.drop_units(name)

    def method(self, name: str) -> Arrays:
        return _load(self._method_path(name))

    def drop_method(self, name: str) -> None:
        self._method_path(name).unlink(missing_ok=True)
        self.drop_units(name)

    def drop_units(self, name: str) -> None:
        units = self.path / "units"
        shutil.rmtree(units / file_name(name), ignore_errors=True)
        if units.is_dir() and not any(units.iterdir()):
            units.rmdir()

    def _merged(self, old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
        with complete(self.path):
            if old["data"]["hash"] != new["data"]["hash"]:
                differs = f"of other data ({old['data']['name']})"
            elif changes := _changes(old["settings"], new["settings"]):
                differs = f"with other settings ({changes})"
            elif old["splits_hash"] != new["splits_hash"]:
                differs = "with other splits (another --group, or another release of NumPy)"
            else:
                differs = ""
            methods = dict(old["methods"])
            for name, entry in new["methods"].items():
                if name in methods and not self._has_work(name):
                    methods[name] = entry
                if methods.setdefault(name, entry)["definition"] != entry["definition"]:
                    differs = differs or f"in which {name} has another grid or other parameters"
            has_work = any(map(self._has_work, old["methods"]))
        if not has_work:  # A first try that failed leaves nothing to protect.
            self._remove("rows.npz")
            return new
        if differs:
            raise InputError(f"{self.path} holds a study {differs}. {_REMEDY}")
        return new | {"methods": methods}

    def _has_work(self, name: str) -> bool:
        return self.has_method(name) or bool(self._files(f"units/{file_name(name)}/*.npz"))

    def _holds_a_result(self) -> bool:
        return bool(self._files(MANIFEST, "summary.json"))

    def _files(self, *patterns: str) -> list[Path]:
        return [path for pattern in patterns for path in sorted(self.path.glob(pattern))]

    def _remove(self, *patterns: str, all_are_ours: bool = True) -> None:
        for path in self._files(*patterns):
            if all_are_ours or path.parent == self.path or path.suffix == ".npz":
                path.unlink()

    def _unit_path(self, unit: Unit) -> Path:
        method, stage, position, run = unit.key
        return self.path / "units" / file_name(method) / f"{stage}-{position}-{run}.npz"

    def _method_path(self, name: str) -> Path:
        return self.path / "predictions" / f"{file_name(name)}.npz"


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be the only writer. The system lifts the lock when a process dies."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file, and a study needs a folder.")
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another process is writing to {path}. Wait for it, or give another --out."
        ) from None
    with lock:
        yield


@contextmanager
def complete(path: Path) -> Iterator[None]:
    """Turn a missing part of what was loaded into a plain message."""
    try:
        yield
    except (KeyError, IndexError, TypeError) as error:
        raise InputError(f"The study in {path} is damaged: {error!r}.") from error


def file_name(method: str) -> str:
    """A name that is safe in any file system, and different for different methods.

    >>> file_name("svm"), file_name("../My SVM")
    ('svm', 'my-svm-be07cb9d')
    """
    stem = "-".join(re.findall(r"[a-z0-9]+", method.lower()))[:40].rstrip("-") or "method"
    return stem if stem == method else f"{stem}-{hashlib.sha256(method.encode()).hexdigest()[:8]}"


def _changes(old: dict[str, Any], new: dict[str, Any]) -> str:
    return ", ".join(
        f"--{name.replace('_', '-')} was {old.get(name)}, not {value}"
        for name, value in new.items()
        if old.get(name) != value
    )


def _save(path: Path, arrays: Arrays, writer: Any = np.savez_compressed) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file:
        writer(file, **arrays)


def _load(path: Path) -> Arrays:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            return dict(archive)
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged. Delete it, and run the study again.") from error
