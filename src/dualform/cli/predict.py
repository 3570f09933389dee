"""`dualform predict`"""

import csv
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from dualform.cli import options
from dualform.cli.console import redirect_as_utf8
from dualform.cli.options import flag
from dualform.errors import InputError
from dualform.text import counted, escaped, quoted


@options.with_groups
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `dualform train`.")],
    data: options.Data,
    file: options.File,
    probabilities: Annotated[
        bool,
        flag(None, "Print CSV: the label, then each class's probability.", name="--probabilities"),
    ] = False,
    threshold: Annotated[
        str | None,
        flag("P", "Of two classes, predict the sought one from this probability up, such as 0.3."),
    ] = None,
    keep: Annotated[
        list[str] | None,
        flag("COLUMNS", "Print CSV, with these columns first.", "the model's --id column"),
    ] = None,
    confidences: Annotated[
        bool, flag(None, "Print CSV: the label, then each class's raw score.", name="--confidences")
    ] = False,
    jobs: options.Jobs = None,
) -> None:
    """Print each row's label or quantity, and how good those are if the rows have their own."""
    import numpy as np

    from dualform.data.matching import read_rows
    from dualform.data.reading import Reading
    from dualform.models.storage import load_model
    from dualform.models.table_model import TableModel, set_resources

    if confidences and (probabilities or threshold is not None):
        raise InputError("--confidences does not go with --probabilities or --threshold.")
    loaded, reading = TableModel.of(load_model(model)), Reading(**vars(file), keep=keep)
    if probabilities or threshold is not None:
        loaded._require_probabilities()
    least = None if threshold is None else _parsed_threshold(threshold, loaded)
    set_resources(loaded.estimator, n_jobs=jobs)
    rows = read_rows(data, loaded.schema, reading, file.label)
    options.print_notes(note for note in rows.notes if note not in rows.warnings)
    classes, X, figures = loaded.schema.labels, loaded._input(rows), None
    kept = [[title, *cells] for title, cells in rows.kept]
    if confidences:
        predicted = (figures := loaded._confidences(X)).argmax(axis=1)
    elif probabilities or least is not None:
        predicted = _by_probability(chances := loaded._probabilities(X), least, loaded)
        figures = chances if probabilities else None
    else:
        predicted = loaded._predicted(X)
    redirect_as_utf8()
    if figures is not None or kept:
        _print_csv(kept, classes, predicted, figures)
    else:
        lines = [f"{escaped(text)}\n" for text in classes]
        sys.stdout.write("".join(map(lines.__getitem__, predicted.tolist())))
    sys.stdout.flush()
    if probabilities and not kept:
        options.print_notes(["The rows are in the file's order. --keep COLUMN names them."])
    if rows.has_label is not None and (total := int(rows.has_label.sum())):
        wrong = int(np.sum((loaded.classes_[predicted] != rows.y)[rows.has_label]))
        share = f"{wrong:,} of {counted(total, 'row')}"
        options.print_notes([f"Error rate: {wrong / total:.2%} ({share})."])
    options.print_notes(f"Warning: {sentence}" for sentence in rows.warnings)


def _parsed_threshold(text: str, model: Any) -> float:
    if len(model.classes_) != 2:
        raise InputError(
            f"--threshold needs two classes, but this model has {len(model.classes_):,}."
        )
    try:
        number = text.strip().replace(",", ".")
        value = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        raise InputError(f"--threshold is a probability, such as 0.3 or 30%, not {quoted(text)}.")
    return value


def _by_probability(probabilities: Any, least: float | None, model: Any) -> Any:
    if least is None:
        return probabilities.argmax(axis=1)
    positive = int((model.training or {}).get("positive") != 0)
    label = quoted(model.schema.labels[positive])
    options.print_notes([f"A row is {label} if the probability of that is at least {least:g}."])
    return ((probabilities[:, positive] >= least) == positive).astype(int)


def _print_csv(kept: list[list[str]], classes: list[str], predicted: Any, figures: Any) -> None:
    from dualform.files import spreadsheet_cell

    def cells(texts: list[str]) -> list[str]:
        return [spreadsheet_cell(escaped(text)) for text in texts]

    names, is_taken = cells(classes), any(column[0].lower() == "label" for column in kept)
    labels = ["prediction" if is_taken else "label", *map(names.__getitem__, predicted)]
    lines = zip(*map(cells, kept), labels, strict=True)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    if figures is None:
        writer.writerows(lines)
    else:
        writer.writerow([*next(lines), *names])
        writer.writerows([*line, *row.tolist()] for line, row in zip(lines, figures, strict=True))
