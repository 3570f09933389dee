"""A study's folder: what it holds, who may write to it, and when it may be carried on.

docs/reference/formats.md describes the format.
"""

import hashlib
import json
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from dualform.errors import InputError
from dualform.files import PARTIAL_PATTERN, atomic_write, write_json
from dualform.ownership import claim, remove_report, report_files
from dualform.selection.records import Arrays, Unit
from dualform.study import upgrades
from dualform.text import option

FORMAT = 3
MANIFEST = "study.json"
# What a study writes: for itself, from its finished methods, and for each of those.
_FIRST_FILES = ("rows.npz", MANIFEST)
_SUMMARY_FILES = (
    "summary.json",
    *(f"csv/{table}.csv" for table in ("grid", "selected", "hardest", "timings")),
)
_METHOD_FILES = ("csv/confusion-{}.csv", "csv/predictions-{}.csv", "predictions/{}.npz")
_UNIT_FILE = re.compile(r"[a-z]+-\d+-\d+-[0-9a-f]{8}\.npz")
_SUBFOLDERS = ("", "csv/", "predictions/", "units/*/", "figures/", "tables/")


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
            manifest = manifest if is_newer else upgrades.manifest(manifest)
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
        earlier = self._earlier_methods()
        own = [] if earlier is None else self._own_files(earlier)
        wanted = self._files_of(manifest["methods"], finished=manifest["methods"])
        foreign = sorted({*wanted} - {*own})
        if not force and (self.path / MANIFEST).exists():
            manifest = self._merged(self.manifest(), manifest)
        elif not force:  # The report comes later, but a refusal is more use now.
            reported = report_files(self.path)
            foreign += [self.path / n for n in ("report.html", "report.pdf") if n not in reported]
        claim(foreign, force)
        if force:
            remove_report(self.path)
            self._remove(foreign + own)
        self._remove(self._files(*(f"{part}{PARTIAL_PATTERN}" for part in _SUBFOLDERS)))
        write_json(self.path / MANIFEST, manifest)
        return manifest

    def mark_failed(self, name: str) -> None:
        """This definition cannot finish, so another may take its place."""
        manifest = self.manifest()
        manifest["methods"][name]["failed"] = True
        self.save_manifest(manifest)

    def save_manifest(self, manifest: dict[str, Any]) -> None:
        write_json(self.path / MANIFEST, manifest)

    def save_rows(self, arrays: Arrays) -> None:
        _save(self.path / "rows.npz", arrays)

    def rows(self) -> Arrays:
        return upgrades.rows(_load(self.path / "rows.npz"))

    def has_unit(self, unit: Unit) -> bool:
        return self._unit_path(unit).is_file()

    def save_unit(self, unit: Unit, arrays: Arrays) -> None:
        _save(self._unit_path(unit), arrays, np.savez)

    def unit(self, unit: Unit) -> Arrays:
        arrays = _load(self._unit_path(unit))
        return arrays if "meaning" in arrays else upgrades.unit(arrays, self.rows(), unit.run)

    def has_method(self, name: str) -> bool:
        return self._method_path(name).is_file()

    def save_method(self, name: str, arrays: Arrays) -> None:
        remove_report(self.path)  # A report without this method would mislead.
        _save(self._method_path(name), arrays)
        self.drop_units(name)

    def method(self, name: str) -> Arrays:
        return upgrades.method(_load(self._method_path(name)))

    def drop_units(self, name: str) -> None:
        self._remove(self._units(name))
        for emptied in (self.path / "units" / file_name(name), self.path / "units"):
            with suppress(OSError):
                emptied.rmdir()

    def _merged(self, old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
        with complete(self.path):
            has_other_splits = old["splits_hash"] != new["splits_hash"]
            kept = {name: entry for name, entry in old["methods"].items() if self._has_work(name)}
            if not kept:  # A first try that got nowhere leaves nothing to protect.
                self._remove(self._files("rows.npz"))
                return new
            changed = [
                name
                for name, entry in new["methods"].items()
                if name in kept and kept[name]["definition"] != entry["definition"]
            ]
            sound = [
                name for name in changed if self.has_method(name) or "failed" not in kept[name]
            ]
            if old["data"]["hash"] != new["data"]["hash"]:
                differs = f"of other data ({old['data']['name']})"
            elif changes := _changes(old["settings"], new["settings"]):
                differs = f"with other settings ({changes})"
            elif has_other_splits:
                differs = (
                    "with other splits (other groups, or another release of Dualform or NumPy)"
                )
            elif old["format"] < FORMAT and not upgrades.is_encoded_alike(old["data"], new["data"]):
                differs = "whose columns an earlier release turned into numbers in another way"
            else:
                differs = (
                    f"in which {sound[0]} has another grid or other parameters" if sound else ""
                )
        if differs:
            raise InputError(f"{self.path} holds a study {differs}. {_remedy()}")
        for name in changed:
            self.drop_units(name)
        finished = {name: entry for name, entry in kept.items() if self.has_method(name)}
        second_look = {key: old[key] for key in ("looked_at", "cautions") if key in old}
        return new | second_look | {"methods": old["methods"] | new["methods"] | finished}

    def _has_work(self, name: str) -> bool:
        return self.has_method(name) or bool(self._units(name))

    def _earlier_methods(self) -> list[str] | None:
        """None if no study vouches for the files here."""
        with suppress(InputError, KeyError, TypeError):
            if "splits_hash" in (manifest := self.manifest()):
                return list(manifest["methods"])
        return None

    def _own_files(self, methods: Collection[str]) -> list[Path]:
        return self._files_of(methods, finished=list(filter(self.has_method, methods)))

    def _files_of(self, methods: Collection[str], finished: Collection[str]) -> list[Path]:
        """By exact name, since the user may keep other files in the same folders.

        Each comes before the file that vouches for it, so a removal in this order can be cut short.
        """
        names = [
            *(_SUMMARY_FILES if finished else ()),
            *(form.format(file_name(method)) for method in finished for form in _METHOD_FILES),
            *_FIRST_FILES,
        ]
        units = [path for method in methods for path in self._units(method)]
        return units + [self.path / name for name in names]

    def _units(self, method: str) -> list[Path]:
        paths = self._files(f"units/{file_name(method)}/*.npz")
        return [path for path in paths if _UNIT_FILE.fullmatch(path.name)]

    def _files(self, *patterns: str) -> list[Path]:
        return [path for pattern in patterns for path in sorted(self.path.glob(pattern))]

    def _remove(self, paths: list[Path]) -> None:
        for path in paths:
            path.unlink(missing_ok=True)

    def _unit_path(self, unit: Unit) -> Path:
        """A release that teams the candidates otherwise must not take this file for its own."""
        team = unit.team.positions
        name = f"{unit.stage}-{team[0]}-{unit.run}-{zlib.crc32(repr(team).encode()):08x}.npz"
        return self.path / "units" / file_name(unit.team.method) / name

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
            f"Another process is writing to {path}. Wait for it, or give another {option('out')}."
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


def _remedy() -> str:
    return f"Give another {option('out')}, or {option('force', True)} to replace it."


def _changes(old: dict[str, Any], new: dict[str, Any]) -> str:
    return ", ".join(
        f"{option(name)} was {old.get(name)}, not {value}"
        for name, value in new.items()
        if old.get(name) != value and name != "impute"  # It only says whether gaps are refused.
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
