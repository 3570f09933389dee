"""`dualform predict`"""

from pathlib import Path
from typing import Annotated

import typer

from dualform.cli import options
from dualform.cli.options import flag
from dualform.errors import InputError
from dualform.text import quoted


@options.with_groups
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `dualform train`.")],
    data: Annotated[str, typer.Argument(metavar="DATA", help="A file, or - for standard input.")],
    file: options.File,
    probabilities: Annotated[
        bool,
        flag(None, "Print CSV: the label, then each class's probability.", name="--probabilities"),
    ] = False,
    threshold: Annotated[
        str | None,
        flag("P", "Of two classes, predict the sought one from this probability up, such as 0.3."),
    ] = None,
    interval: Annotated[
        str | None,
        flag("SHARE", "Print CSV: the quantity, then an interval that holds this share, as 0.9."),
    ] = None,
    explain: Annotated[
        int | None, flag("N", "Print CSV, with the N columns that did most to each answer.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        flag("COLUMNS", "Print CSV, with these columns first.", "the model's --id column"),
    ] = None,
    confidences: Annotated[
        bool, flag(None, "Print CSV: the label, then each class's raw score.", name="--confidences")
    ] = False,
    drop: Annotated[
        list[str] | None, flag("COLUMNS", "Features to do without, as if their cells were empty.")
    ] = None,
    kind: Annotated[
        list[str] | None,
        flag("COLUMN=KIND", "day-first or month-first, if this file's dates are the other way."),
    ] = None,
    jobs: options.Jobs = None,
) -> None:
    """Print each row's label or quantity, and how good those are if the rows have their own."""
    from dualform.cli.prediction_output import Printer
    from dualform.data.matching import read_chunks
    from dualform.data.reading import Reading
    from dualform.models.storage import load_model
    from dualform.models.table_model import TableModel, set_resources

    if confidences and (probabilities or threshold is not None):
        raise InputError("--confidences does not go with --probabilities or --threshold.")
    if explain is not None and explain < 1:
        raise InputError(f"--explain is a number of columns, 1 or more, not {explain}.")
    loaded = TableModel.of(load_model(model))
    set_resources(loaded.estimator, n_jobs=jobs)
    printer = Printer(
        loaded,
        probabilities,
        confidences,
        _share(threshold, "--threshold is a probability, such as 0.3 or 30%"),
        _share(interval, "--interval is a share of the rows, such as 0.9 or 90%"),
        explain or 0,
    )
    reading = Reading(**vars(file), keep=keep, drop=drop, kind=kind)
    for rows in read_chunks(data, loaded.schema, reading, file.label):
        printer.print(rows)
    printer.finish()


def _share(text: str | None, rule: str) -> float | None:
    if text is None:
        return None
    try:
        number = text.strip().replace(",", ".")
        value = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        raise InputError(f"{rule}, not {quoted(text)}.")
    return value
