"""Writing the report that suits a folder of results."""

import json
import threading
from contextlib import suppress
from importlib import import_module
from os import PathLike
from pathlib import Path

from dualform.errors import InputError
from dualform.study.folder import MANIFEST, locked
from dualform.study.results import Results
from dualform.study.summary import StudyResult, default_folder

_PREPARATION = "dualform-report"


def write_report(folder: str | PathLike[str] | StudyResult, *, force: bool = False) -> list[Path]:
    """Write report.html and report.pdf from saved results, without training or the data.

    Parameters
    ----------
    folder : path or StudyResult
        The `out` of a study, or of the complexity lab. Figures are also saved in its figures/, and
        tables in its tables/. A result that has no folder yet is first saved in study-DATA or
        compare-DATA.
    force : bool, default=False
        Replace files of the same names that no report wrote, or that were edited since.

    Returns
    -------
    list of pathlib.Path
        The paths of the HTML and the PDF.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from dualform import compare
    >>> with TemporaryDirectory() as folder:
    ...     result = compare("digits", methods="knn", per_class=10, runs=1, out=folder)
    ...     [path.name for path in write_report(result)]
    ['report.html', 'report.pdf']
    """
    if isinstance(folder, StudyResult):
        folder = folder.folder or _save(folder, force)
    if folder is None:
        raise InputError("This study was not saved in an out folder. Give its result instead.")
    path = Path(folder).expanduser()
    if not path.is_dir():
        cause = "is a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}. Give the folder that a study was saved in.")
    if _holds_complexity(path):
        from dualform.report.complexity import write_report as write_complexity_report

        with locked(path):
            return write_complexity_report(path, force)
    if not (path / MANIFEST).is_file():
        raise InputError(f"{path} holds no results: it has no {MANIFEST}.")
    from dualform.report.study.writer import write_study_report

    with locked(path):
        return write_study_report(path, Results.load(path), force)


def prepare_report() -> None:
    """Start on a report's slow imports in the background, so that they overlap with the fits."""

    def load() -> None:
        with suppress(Exception):  # Writing the report meets the same error, and explains it.
            import_module("dualform.report.document.figures")
            import_module("dualform.report.document.typesetting")

    threading.Thread(target=load, name=_PREPARATION).start()


def write_fresh_report(result: StudyResult, force: bool) -> list[Path]:
    """For a study that has just been saved, whose tests and calibrations need not be made again."""
    for thread in threading.enumerate():
        if thread.name == _PREPARATION:  # Two threads in one circle of imports can break it.
            thread.join()
    from dualform.report.study.writer import write_study_report

    assert result.folder
    with locked(result.folder):
        return write_study_report(result.folder, result._results, force)


def _save(result: StudyResult, force: bool) -> Path:
    command = "compare" if result._results.is_brief else "study"
    return result.save(default_folder(result.summary["data"]["name"], command), force)


def _holds_complexity(path: Path) -> bool:
    """A study's report does not read summary.json, so there it may be missing or damaged."""
    try:
        return "learners" in json.loads((path / "summary.json").read_bytes())
    except FileNotFoundError:
        return False
    except (ValueError, TypeError) as error:
        if (path / MANIFEST).is_file():
            return False
        raise InputError(f"{path / 'summary.json'} is damaged.") from error
