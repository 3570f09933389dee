"""The options that several commands share. This file imports nothing heavy."""

import functools
import inspect
import shlex
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, fields, is_dataclass
from typing import Annotated, Any

import typer

from dualform.cli.console import say

# The Python arguments whose flags have another name.
_FLAGS = {"n_jobs": "jobs", "groups": "group", "cache_size": "memory"}


def as_flag(argument: str, value: Any) -> str:
    """How a message spells a Python argument on the command line.

    >>> as_flag("test_size", None), as_flag("scale", "standard"), as_flag("header", False)
    ('--test-size', '--scale standard', '--no-header')
    """
    name = _FLAGS.get(argument, argument).replace("_", "-")
    if value is None or isinstance(value, bool):
        return f"--no-{name}" if value is False else f"--{name}"
    return f"--{name} {shlex.quote(str(value))}"


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each field of every argument whose type is a dataclass."""
    own = inspect.signature(command).parameters.values()
    groups = {each.name: each.annotation for each in own if is_dataclass(each.annotation)}
    flags = [
        flag.replace(kind=flag.KEYWORD_ONLY)
        for each in own
        for flag in (
            inspect.signature(each.annotation).parameters.values()
            if each.name in groups
            else [each]
        )
    ]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        jobs = given.get("jobs")
        gathered = {
            name: group(**{each.name: given.pop(each.name) for each in fields(group)})  # type: ignore[operator]
            for name, group in groups.items()
        }
        with _threads(jobs):
            command(**given, **gathered)

    run.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    run.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return run


def _threads(jobs: int | None) -> AbstractContextManager[None]:
    """`--jobs` holds for all of a command, from the reading of its table to its report."""
    from dualform.resources import Workers, limited_to

    return nullcontext() if jobs is None else limited_to(Workers(jobs).count)


def flag(metavar: str | None, help: str, default: str | bool = True, name: str = "") -> Any:
    """`default` is how the help words it. A switch needs its `name`, or it gets a --no- twin."""
    return typer.Option(*[name] * bool(name), metavar=metavar, help=help, show_default=default)


def _reading(name: str, metavar: str | None, help: str) -> Any:
    return typer.Option(
        name, help=help, metavar=metavar, show_default=False, rich_help_panel="Reading the file"
    )


Data = Annotated[
    str,
    typer.Argument(metavar="DATA", help="A file, or a name: digits, usps, usps-train, usps-test."),
]
Folds = Annotated[int, flag(None, "Folds of the cross-validation.")]
Seed = Annotated[int, flag(None, "Fixes every random choice.")]
Force = Annotated[bool, flag(None, "Replace an existing output.", name="--force")]
Jobs = Annotated[int | None, flag("N", "Threads.", "all cores, or OMP_NUM_THREADS", "--jobs")]
METRICS = "What to choose by: error, balanced-error, auc, f1 or log-loss; rmse, mae or r2."
Scheduler = Annotated[str | None, flag("ADDRESS", "Run on this Dask scheduler's workers.")]


@dataclass(frozen=True)
class File:
    """How to read any file. The fields are `Reading`'s."""

    label: Annotated[
        str | None,
        _reading("--label", "COLUMN", "The labels' column: its name, or its position from 1."),
    ] = None
    header: Annotated[
        bool | None,
        _reading("--header/--no-header", None, "Whether the first row names the columns."),
    ] = None
    skip: Annotated[int | None, _reading("--skip", "N", "Lines to pass over above the table.")] = (
        None
    )
    separator: Annotated[
        str | None, _reading("--separator", "MARK", "One character, or tab, or space.")
    ] = None
    decimal: Annotated[
        str | None, _reading("--decimal", "MARK", "The decimal mark: point or comma.")
    ] = None
    encoding: Annotated[
        str | None,
        _reading("--encoding", "NAME", "For text that is not UTF-8, such as cp1252 or utf-16."),
    ] = None
    sheet: Annotated[str | None, _reading("--sheet", "NAME", "The sheet of a workbook.")] = None


@dataclass(frozen=True)
class Table(File):
    """How to read a table to learn from."""

    id: Annotated[
        str | None, _reading("--id", "COLUMN", "A column that names the rows, and is no feature.")
    ] = None
    group: Annotated[
        str | None,
        _reading("--group", "COLUMN", "Its rows stay on one side of every split. Or none."),
    ] = None
    time: Annotated[
        str | None, _reading("--time", "COLUMN", "Train on the past, and test on what follows.")
    ] = None
    task: Annotated[
        str | None, _reading("--task", "TASK", "classify, or regress to predict a quantity.")
    ] = None
    kind: Annotated[
        list[str] | None,
        _reading(
            "--kind",
            "COLUMN=KIND",
            "number, category, date, day-first, month-first, duration or sentences.",
        ),
    ] = None
    drop: Annotated[
        list[str] | None, _reading("--drop", "COLUMNS", "Columns to leave out, such as name,date.")
    ] = None
    text: Annotated[
        list[str] | None,
        _reading("--text", "COLUMNS", "Columns that hold categories, even if they are numbers."),
    ] = None


@dataclass(frozen=True)
class Fitting:
    """What `train` and the studies share."""

    metric: Annotated[str | None, flag("NAME", METRICS, "error, or rmse", "--metric")] = None
    grid: Annotated[
        list[str] | None,
        flag(
            "NAME=VALUES",
            "Your own values, such as C=1,10,100 or svm:gamma=2^-7. Repeat it for more.",
        ),
    ] = None
    folds: Folds = 5
    seed: Seed = 0
    scale: Annotated[
        str,
        flag("MODE", "auto, none or standard. auto standardises unless the rows are images."),
    ] = "auto"
    impute: Annotated[
        bool, flag(None, "Fill gaps from the training rows, or else refuse them.")
    ] = True
    image_shape: Annotated[str | None, flag("HxW", "The rows are grey images.", "if square")] = None
    jobs: Jobs = None
    memory: Annotated[
        str | None,
        flag(
            "SIZE",
            "Memory for kernel values, scores and machines, such as 4GB.",
            "half of what is free",
        ),
    ] = None
    force: Force = False
    scheduler: Scheduler = None

    def arguments(self, data: str, table: Table) -> dict[str, Any]:
        """As the Python function that this command calls takes them."""
        given = {"data": data, "y": None, "groups": None, "reading": vars(table)}
        return vars(self) | given | {"n_jobs": self.jobs, "progress": True}


def print_notes(notes: Iterable[str]) -> None:
    """Print to standard error as plain text, since notes quote the user's own cells."""
    for note in notes:
        say(note, err=True)
