"""The model file: a zip archive of one JSON document and its arrays."""

import json
import os
import zipfile
import zlib
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sklearn.base import is_classifier, is_outlier_detector, is_regressor
from sklearn.utils.validation import check_is_fitted

from dualform.data.dataset import Dataset
from dualform.data.limits import check_memory
from dualform.errors import InputError
from dualform.files import atomic_write
from dualform.models.encoding import UnknownPartError, decode, encode
from dualform.models.members import Members, read_member
from dualform.models.soundness import require_sound
from dualform.models.table_model import TableModel
from dualform.models.upgrades import FORMAT_1
from dualform.text import option, quoted

FORMAT = 2
_DOCUMENT = "model.json"
_SIGNATURE = "dualform model"
# What zipfile, json, NumPy and the constructors raise on content that is not as it was written.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
)


def save_model(
    model: Any, path: str | os.PathLike[str], *, data: Dataset | None = None, force: bool = False
) -> None:
    """Write a fitted estimator to a file that holds no code. A crash leaves no half file.

    Parameters
    ----------
    model : estimator
        One of Dualform's, a `Pipeline` that ends in one, or what `load_model` returned.
    path : str or path
        The file to write.
    data : Dataset, default=None
        What `load_data` returned for the training rows. Its columns are saved too, so that the
        model reads other files and explains its answers, as one from `train` does.
    force : bool, default=False
        Whether to replace an existing file.

    Raises
    ------
    InputError
        The file exists, or the model is not fitted or has a part that cannot be saved.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from dualform import SVC
    >>> with TemporaryDirectory() as folder:
    ...     save_model(SVC().fit([[0], [1]], ["no", "yes"]), f"{folder}/tiny.model")
    """
    if isinstance(model, str | os.PathLike):
        raise InputError("The model comes first: save_model(model, path).")
    path = checked_destination(path, force)
    encode(model, Members())  # A part that cannot be saved is named before it is asked anything.
    _require_fitted_model(model)
    if data is not None:
        model = TableModel.of(model, data)
    arrays = Members()
    document = {
        "content": _SIGNATURE,
        "format": FORMAT,
        "dualform": version("dualform"),
        "model": encode(model, arrays),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        arrays.write(archive)
        # A bare ZipInfo has a fixed date, so one model always gives the same bytes.
        text = json.dumps(document, indent=1)
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), text, zipfile.ZIP_DEFLATED)


def checked_destination(path: str | os.PathLike[str], force: bool) -> Path:
    """Where a model may be written. An empty file holds nothing to lose."""
    target = Path(path).expanduser()
    if target.exists() and not target.is_file():
        what = "a folder" if target.is_dir() else "not a regular file"
        raise InputError(f"{target} is {what}. Give the name of a file for the model.")
    if target.exists() and target.stat().st_size and not force:
        remedy = option("force", True)
        raise InputError(f"{target} exists. Choose another name, or give {remedy} to replace it.")
    target = target.resolve()  # A link stays a link.
    folder = next(parent for parent in target.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path} cannot be written: {folder} is not a folder open to writing.")
    return target


def load_model(path: str | os.PathLike[str]) -> Any:
    """Read what `save_model` or `dualform train` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path
        The model file. Loading it runs no code from it.

    Returns
    -------
    estimator
        As it was saved. One from `train`, or that was saved with its columns, is a `TableModel`.

    Raises
    ------
    InputError
        The file is no model, is damaged, or needs a newer release.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from dualform import SVC
    >>> with TemporaryDirectory() as folder:
    ...     save_model(SVC().fit([[0], [1]], ["no", "yes"]), f"{folder}/tiny.model")
    ...     load_model(f"{folder}/tiny.model").predict([[0.9]]).tolist()
    ['yes']
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no model file {path}.")
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            raise _no_model(path)
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive, path)
        except _Refusal:
            raise
        except _DAMAGE as error:
            raise InputError(
                f"{path} is damaged or incomplete ({str(error)[:100] or type(error).__name__}). "
                "Copy it again, or train the model again."
            ) from error


class _Refusal(InputError):
    """A sound file that this release cannot use, as against a damaged one."""


def _read(archive: zipfile.ZipFile, path: Path) -> Any:
    if _DOCUMENT not in archive.namelist():
        raise _no_model(path)
    try:
        check_memory(path.name, 2 * sum(member.file_size for member in archive.infolist()))
    except InputError as error:
        raise _Refusal(str(error)) from None
    document = json.loads(archive.read(_DOCUMENT))
    if not isinstance(document, dict) or document.get("content") != _SIGNATURE:
        raise _no_model(path)
    advice = f"It was written by Dualform {quoted(str(document.get('dualform')))}: upgrade to that."
    if document["format"] > FORMAT:
        raise _Refusal(
            f"{path} is in model format {document['format']}, which is newer than this release "
            f"reads ({FORMAT}). {advice}"
        )
    if document["format"] not in range(1, FORMAT + 1):
        raise ValueError("its format has no known number")

    array_at = partial(read_member, archive)
    try:
        model = decode(document["model"], array_at, FORMAT_1 if document["format"] == 1 else {})
    except UnknownPartError as part:
        raise _Refusal(
            f"{path} holds {quoted(str(part))}, which only a newer release knows. {advice}"
        ) from None
    _require_fitted_model(model)
    require_sound(model)
    return model


def _require_fitted_model(model: Any) -> None:
    kinds = is_classifier, is_regressor, is_outlier_detector
    if not hasattr(model, "__sklearn_tags__") or not any(is_kind(model) for is_kind in kinds):
        raise InputError(
            "A model is a classifier, a regressor or a novelty detector, which this "
            f"{type(model).__name__} is not."
        )
    check_is_fitted(model, msg="The model is not fitted. Call fit before saving it.")


def _no_model(path: Path) -> InputError:
    return _Refusal(
        f"{path} is not a Dualform model. `dualform train` and `save_model` write them."
    )
