"""`dualform report`: write a report again from saved results."""

import os
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from dualform.cli.console import say
from dualform.errors import InputError


def report(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder of a study or of the complexity lab.")
    ],
    force: Annotated[
        bool, typer.Option("--force", help="Replace your own or edited files of the same names.")
    ] = False,
) -> None:
    """Write report.html and report.pdf from saved results, without training."""
    write_or_explain(folder, force, plain=(InputError,))


def write_or_explain(
    folder: Path, force: bool = False, plain: tuple[type[Exception], ...] = (), result: Any = None
) -> None:
    """A failure, unless it is of a `plain` kind, is explained with the way to try again.

    `result` is the study that was just saved in the folder, if it is at hand.
    """
    try:
        from dualform.report.dispatch import write_fresh_report, write_report

        paths = write_fresh_report(result, force) if result else write_report(folder, force=force)
    except plain:
        raise
    except Exception as error:
        if os.environ.get("DUALFORM_DEBUG"):
            raise
        say(
            f"Error: the report could not be written: {str(error) or type(error).__name__}\n"
            f"The results are safe. To try again: dualform report {shlex.quote(str(folder))}",
            err=True,
        )
        raise typer.Exit(1) from error
    say(f"Report: {' and '.join(map(str, paths))}")
