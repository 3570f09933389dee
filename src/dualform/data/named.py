"""The data sets that are known by name."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from dualform.data.cells import Matrix, Texts
from dualform.data.table import Table
from dualform.errors import InputError

_USPS_ROWS = {"usps": slice(None), "usps-train": slice(7291), "usps-test": slice(7291, None)}
NAMES = ("digits", *_USPS_ROWS)

# Each mirror has the same rows in the same order: its address, and its files with their SHA-256.
_USPS_MIRRORS = {
    "http://www0.cs.ucl.ac.uk/staff/M.Herbster/SL/misc/": {
        "zipcombo.dat": "202b6790e7b15fc5c0edfeebfcc2e5d11df6bfa76a08c515f511f0c6d5a2b1af",
    },
    "https://hastie.su.domains/ElemStatLearn/datasets/": {
        "zip.train.gz": "66ebf231ab51f2cf6ac1a892d0f98ccffee1079d7a5db638c1f11f366046ca16",
        "zip.test.gz": "8dacc3c6e136af6c3488de9e5113a7daf140c8c2f1f0b61c54ee02f03f1a962f",
    },
}
_USPS_CREDIT = (
    "Digits scanned from envelopes by the U.S. Postal Service, prepared and labelled by the "
    "neural network group at AT&T Research (Le Cun et al., 1990)."
)
_DIGITS_CREDIT = (
    "Optical Recognition of Handwritten Digits, by E. Alpaydin (1998), from the UCI repository, "
    "as bundled with scikit-learn."
)


def read_named(name: str, read_file: Callable[[Path], Table]) -> Table:
    if name == "digits":
        from sklearn.datasets import load_digits

        X, y = load_digits(return_X_y=True)
        shape, credit = (8, 8), _DIGITS_CREDIT
    else:
        parts = [read_file(path).cells.numbers(np.arange(257)) for path in _usps_files()]
        rows = np.concatenate(parts)[_USPS_ROWS[name]]
        X, y = rows[:, 1:], rows[:, 0]
        shape, credit = (16, 16), _USPS_CREDIT
    labels = Texts.of_values(y)
    return Table(
        name, Matrix(X), labels=labels, label_name="digit", image_shape=shape, credit=credit
    )


def _usps_files() -> list[Path]:
    """A folder that the user names is only read. Downloads go to the cache folder."""
    own_folder = os.environ.get("DUALFORM_DATA")
    folder = Path(own_folder).expanduser() if own_folder else _cache_folder()
    for files in _USPS_MIRRORS.values():
        if all((folder / name).is_file() for name in files):
            return [_verified(folder / name, checksum) for name, checksum in files.items()]
    if own_folder:
        raise InputError(f"DUALFORM_DATA does not hold the USPS digits. {_remedy(folder)}")
    return _download(folder)


def _cache_folder() -> Path:
    import pooch

    return Path(pooch.os_cache("dualform"))


def _verified(path: Path, checksum: str) -> Path:
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != checksum:
            raise InputError(
                f"{path} is damaged or changed: its checksum is not the published file's. "
                "Delete it and get it again, or give its path to use it as it is."
            )
    return path


def _download(folder: Path) -> list[Path]:
    import pooch

    failures = []
    for address, files in _USPS_MIRRORS.items():
        mirror = pooch.create(folder, address, registry=files)
        try:
            return [Path(mirror.fetch(name)) for name in files]
        except OSError as error:
            failures.append(type(error).__name__)
        except ValueError:
            failures.append("wrong checksum")
    raise InputError(
        f"The USPS digits could not be downloaded ({', '.join(failures)}). {_remedy(folder)} "
        "Or set DUALFORM_DATA to a folder that holds it."
    )


def _remedy(folder: Path) -> str:
    address, files = next(iter(_USPS_MIRRORS.items()))
    name = next(iter(files))
    return f"Put {name}, from {address}{name}, in {folder}."
