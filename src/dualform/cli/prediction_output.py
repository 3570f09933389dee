"""What `dualform predict` prints, for one piece of a file at a time."""

import csv
import io
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from dualform.cli.console import redirect_as_utf8
from dualform.cli.options import print_notes
from dualform.data.matching import Rows
from dualform.errors import InputError
from dualform.files import spreadsheet_cell
from dualform.models.table_model import TableModel
from dualform.text import counted, escaped, joined, quoted

Column: TypeAlias = tuple[str, Sequence[Any]]  # A title, and cells that are ready to print.

_MOST_BASELINES = 4  # That a note lists.


@dataclass
class Printer:
    """It takes the command's flags, and refuses at once those that the model cannot serve."""

    model: TableModel
    probabilities: bool
    confidences: bool
    threshold: float | None
    coverage: float | None
    reasons: int
    _has_begun: bool = field(default=False, init=False)
    _last_notes: list[str] = field(default_factory=list, init=False)
    _labelled: int = field(default=0, init=False)
    _loss: float = field(default=0.0, init=False)  # Mistakes, or squared errors.
    _covered: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        model, self._labels = self.model, self.model.schema.labels
        if self.confidences and not self._labels:
            raise InputError("--confidences is for classes, but this model predicts a quantity.")
        if self.threshold is not None and len(self._labels) > 2:
            count = len(self._labels)
            raise InputError(f"--threshold needs two classes, but this model has {count:,}.")
        if self.probabilities or self.threshold is not None:
            model._require_probabilities()
        if self.coverage is not None:
            model._require_intervals()
        if self.reasons:
            model._require_typical_rows()

    def print(self, rows: Rows) -> None:
        print_notes(note for note in rows.notes if note not in rows.warnings)
        predicted, figures = self._answers(rows)
        kept = [(title, _as_text(cells)) for title, cells in rows.kept]
        reasons = self._reasons(rows, predicted) if self.reasons else []
        if not self._has_begun:
            redirect_as_utf8()
            if self.probabilities and not kept:
                self._last_notes.append(
                    "The rows are in the file's order. --keep COLUMN names them."
                )
        if kept or figures or reasons:
            taken = {title.lower() for title, _ in kept}
            titles = ["label"] * bool(self._labels) + ["prediction", "predicted"]
            title = next((each for each in titles if each not in taken), titles[-1])
            answers = [(title, self._spelt(predicted, _as_text(self._labels))), *figures]
            # The ends of an interval are always the last columns.
            self._write(kept + (answers + reasons if self.coverage is None else reasons + answers))
        else:
            lines = self._spelt(predicted, list(map(escaped, self._labels)))
            sys.stdout.write("\n".join(lines) + "\n")
        sys.stdout.flush()
        self._has_begun = True
        self._last_notes += [f"Warning: {sentence}" for sentence in rows.warnings]

    def finish(self) -> None:
        if total := self._labelled:
            rows, mean = counted(total, "row"), self._loss / total
            if self._labels:
                print_notes([f"Error rate: {mean:.2%} ({int(self._loss):,} of {rows})."])
            else:
                print_notes([f"RMSE: {float(f'{mean**0.5:.4g}'):,.10g} ({rows})."])
            if self.coverage is not None:
                print_notes([f"The intervals hold {self._covered / total:.1%} of those rows."])
        print_notes(self._last_notes)

    def _answers(self, rows: Rows) -> tuple[Any, list[Column]]:
        """Classes by position or quantities, and the columns of figures that follow them."""
        model, titles, figures = self.model, self._labels, None
        if self.coverage is not None:
            found = model._in_parts(rows, lambda X: model._intervals(X, self.coverage))  # type: ignore[arg-type]
            predicted, titles, figures = found[:, 0], ["lower", "upper"], found[:, 1:]
        elif self.confidences:
            predicted = (figures := model._in_parts(rows, model._confidences)).argmax(axis=1)
        elif self.probabilities or self.threshold is not None:
            predicted = self._by_probability(chances := model._in_parts(rows, model._probabilities))
            figures = chances if self.probabilities else None
        elif (predicted := model._in_parts(rows, model._predicted)).ndim > 1:
            raise InputError("This model predicts several quantities. Call it from Python.")
        self._tally(rows, predicted, figures)
        if figures is None:
            return predicted, []
        columns = (own.tolist() if self._labels else _numbers(own) for own in figures.T)
        return predicted, list(zip(titles, columns, strict=True))

    def _by_probability(self, chances: Any) -> Any:
        if self.threshold is None:
            return chances.argmax(axis=1)
        positive = int((self.model.training or {}).get("positive") != 0)
        if not self._has_begun:
            rule = f"if the probability of that is at least {self.threshold:g}"
            print_notes([f"A row is {quoted(self._labels[positive])} {rule}."])
        return ((chances[:, positive] >= self.threshold) == positive).astype(int)

    def _tally(self, rows: Rows, predicted: Any, figures: Any) -> None:
        if rows.y is None or rows.has_label is None:
            return
        truth, predicted = rows.y[rows.has_label], predicted[rows.has_label]
        self._labelled += len(truth)
        losses = self.model.classes_[predicted] != truth if self._labels else predicted - truth
        self._loss += float(np.square(losses, dtype=float).sum())
        if self.coverage is not None:
            lower, upper = figures[rows.has_label].T
            self._covered += int(np.count_nonzero((lower <= truth) & (truth <= upper)))

    def _reasons(self, rows: Rows, predicted: Any) -> list[Column]:
        """For each rank a column's name, its cell and its contribution. One of 0 is no reason."""
        contributions, baselines = self.model._reasons(rows, predicted)
        if not self._has_begun:
            self._last_notes.append(self._baseline_note(baselines))
        schema, columns = self.model.schema, list[Column]()
        ranked = np.argsort(-abs(contributions), axis=1, kind="stable")[:, : self.reasons]
        used = np.unique(ranked).tolist()
        names = {j: _as_text([schema.name_of(int(schema.features[j]))])[0] for j in used}
        cells = {j: rows.cells(j) for j in used}
        for rank, features in enumerate(ranked.T.tolist(), 1):
            sizes = contributions[np.arange(len(features)), features].tolist()
            found = [
                (names[j], _as_text([cells[j][row]])[0], f"{size:.6g}") if size else ("", "", "")
                for row, (j, size) in enumerate(zip(features, sizes, strict=True))
            ]
            titles = (f"{word} {rank}" for word in ("reason", "cell", "contribution"))
            columns += zip(titles, zip(*found, strict=True), strict=True)
        return columns

    def _baseline_note(self, baselines: Any) -> str:
        start = "The contributions of all a row's columns add up to its"
        if not self._labels:
            return f"{start} prediction less {baselines[0]:,.6g}, which is typical rows' mean."
        pairs = zip(self._labels, baselines, strict=True)
        listed = joined(f"{baseline:.4g} for {quoted(label)}" for label, baseline in pairs)
        figures = f": {listed}" if len(baselines) <= _MOST_BASELINES else ""
        return f"{start} label's raw score less typical rows' mean score{figures}."

    def _spelt(self, predicted: Any, labels: list[str]) -> list[str]:
        return list(map(labels.__getitem__, predicted.tolist())) if labels else _numbers(predicted)

    def _write(self, columns: list[Column]) -> None:
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        if not self._has_begun:
            writer.writerow(_as_text(title for title, _ in columns))
        writer.writerows(zip(*(cells for _, cells in columns), strict=True))
        sys.stdout.write(text.getvalue())  # At once, since the stream flushes after each write.


def _as_text(texts: Iterable[str]) -> list[str]:
    """Users' texts, as cells that a terminal and a spreadsheet only show."""
    return [spreadsheet_cell(escaped(text)) for text in texts]


def _numbers(values: Any) -> list[str]:
    return [f"{value:.10g}" for value in values.tolist()]
