"""The `dualform` command. Commands import their libraries only when they run."""

import atexit
import gc
import logging
import os
import signal
import sys
import warnings
from contextlib import suppress
from typing import Annotated, Any

import typer

import dualform
from dualform.cli import (
    compile,
    complexity,
    explain,
    export,
    methods,
    options,
    predict,
    report,
    study,
    train,
)
from dualform.cli.console import forgiving_streams, harmless, say
from dualform.text import spelling_options

app = typer.Typer(
    help="Fast kernel classifiers, sound comparisons and exact worked examples.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(study.compare)
app.command()(study.study)
app.command()(report.report)
app.command()(train.train)
app.command()(predict.predict)
app.command()(export.export)
app.command()(methods.methods)
app.command()(complexity.complexity)
app.command("compile")(compile.compile_loops)
app.add_typer(explain.app, name="explain")


def _print_version(asked: bool) -> None:
    if asked:
        say(f"dualform {dualform.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    context.with_resource(spelling_options(options.as_flag))
    # A script may take any text on standard error for a fault, unless the command shows progress.
    if context.invoked_subcommand in ("compare", "study") or (sys.stderr and sys.stderr.isatty()):
        (log := logging.getLogger("dualform")).handlers = [_Notes()]
        log.setLevel(logging.INFO)


def main() -> None:
    signal.signal(signal.SIGINT, _stop_at_once)
    # Imports make many objects and little garbage, and at the exit nothing needs collecting.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    warnings.formatwarning = _plain_warning
    with forgiving_streams():
        try:
            app(prog_name="dualform")
        except (ValueError, OSError, MemoryError) as error:
            if os.environ.get("DUALFORM_DEBUG"):
                raise
            sys.exit(f"Error: {harmless(_cause(error))}")


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error) or "out of memory."


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), err=True)  # To the stream of the moment: a progress bar swaps it.


def _plain_warning(message: Warning | str, *_: Any, **__: Any) -> str:
    return f"Warning: {harmless(str(message))}\n"


def _stop_at_once(*_: Any) -> None:
    """Leave without waiting for threads, which may be deep in a compilation or a factorisation.

    Every file is written atomically, so there is nothing to tidy but the hidden cursor.
    """
    show_cursor = b"\x1b[?25h" if os.isatty(2) else b""
    with suppress(OSError):
        os.write(2, show_cursor + b"\nInterrupted.\n")
    os._exit(128 + signal.SIGINT)
