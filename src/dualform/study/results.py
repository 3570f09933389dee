"""A finished study. Every figure is derived from the saved predictions. Errors are percentages."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from dualform.errors import InputError
from dualform.kernels.tables import Floats, Indices
from dualform.lazy import cached_property
from dualform.learners.description import Description
from dualform.selection.candidates import Params, edge_warnings
from dualform.selection.judging import Run
from dualform.selection.records import TESTING, Arrays
from dualform.selection.tuning import mean_of_given
from dualform.splits.runs import TEST
from dualform.study.folder import Folder, complete
from dualform.study.outlook import Caution, Outlook
from dualform.study.significance import Comparison, Resampling, compare_all
from dualform.study.winner import guess
from dualform.targets.metrics import BALANCED_ERROR, ERROR, Metric, Tested, precision_and_recall
from dualform.targets.scores import Meaning, Scores
from dualform.targets.target import Classes, Quantity, Target, are_uneven

HARDEST = 5
LEADING_CONFUSIONS = 3


@dataclass(frozen=True, eq=False)
class MethodResults:
    """One method's results. Rows are positions in the study, and classes are positions too.

    Attributes:
        entry: Its part of study.json.
        arrays: Its file in predictions/.
        rows: The study's rows.npz.
        metric: What its candidates were chosen by. A *value* is one of this metric.
    """

    name: str
    entry: dict[str, Any]
    arrays: Arrays
    rows: Arrays
    target: Target
    metric: Metric

    @property
    def labels(self) -> np.ndarray:
        """[row], the true classes or quantities."""
        return self.rows["labels"]

    @property
    def splits(self) -> np.ndarray:
        return self.rows["splits"]

    @cached_property
    def runs(self) -> list[Run]:
        both = zip(self.splits, self.rows["is_trained"], strict=True)
        return [Run(self.target, self.labels, *each) for each in both]

    @property
    def is_baseline(self) -> bool:
        return bool(self.entry.get("baseline"))

    @property
    def title(self) -> str:
        return f"{self.name} (scikit-learn)" if self.is_baseline else self.name

    @property
    def grid(self) -> list[Params]:
        return list(self.entry["definition"]["grid"])

    @cached_property
    def learner(self) -> Description | None:
        """As it described itself when the study ran. An estimator from elsewhere does not."""
        return self.entry["learner"] and Description.from_saved(self.entry["learner"])

    @property
    def chosen(self) -> Indices:
        """[run], the candidate that cross-validation chose."""
        return self.arrays["chosen"]

    @cached_property
    def errors(self) -> Floats:
        """[kind, run, candidate]. The kinds are `TRAINING`, `VALIDATION` and `TESTING`.

        NaN stands for a fit that a quick search did not need, and everywhere for a quantity.
        """
        return self.of_grid(ERROR) if self.target.classes is not None else self.values * np.nan

    @cached_property
    def values(self) -> Floats:
        """The same of the study's metric."""
        if self.metric.needs_scores:
            return self.arrays[self.metric.name].transpose(2, 0, 1)
        return self.errors if self.metric.name == ERROR.name else self.of_grid(self.metric)

    @cached_property
    def selected(self) -> dict[str, Floats]:
        return {metric.name: self.of_chosen(metric) for metric in self.target.metrics}

    def of_chosen(self, metric: Metric) -> Floats:
        """[run], on the test rows, or NaN where it is not defined."""
        if metric.name == self.metric.name:
            return self.selected_values
        tested = self.calibrated if metric.reads == "probabilities" else self._uncalibrated
        return np.array([metric.of(*each) for each in tested])

    @property
    def selected_errors(self) -> Floats:
        return self.at_chosen(self.errors[TESTING])

    @property
    def selected_values(self) -> Floats:
        return self.at_chosen(self.values[TESTING])

    @property
    def rank(self) -> float:
        """Lower is better. It is rounded, so that equal counts tie in any order of the sum."""
        return float(f"{-self.metric.sign * self.selected_values.mean():.10g}")

    def scores(self, run: int) -> Floats | None:
        """[row, column], the chosen candidate's held-out scores, with NaN where none was kept."""
        if (kept := self._kept_scores(run)) is None:
            return None
        scores = np.full((len(self.labels), kept.values.shape[1]), np.nan)
        scores[self.arrays["scored"][run]] = kept.values
        return scores

    def test_scores(self, run: int) -> Scores | None:
        kept = self._kept_scores(run)
        return kept and kept[self.splits[run, self.arrays["scored"][run]] == TEST]

    @cached_property
    def calibrations(self) -> list[Any]:
        """[run], the `Calibration` or `Intervals` of its folds, or None without their scores."""
        kept = map(self._kept_scores, range(len(self.runs)))
        return [
            scores and run.calibration(scores, self.arrays["scored"][number])
            for number, (run, scores) in enumerate(zip(self.runs, kept, strict=True))
        ]

    @property
    def tested(self) -> list[Tested]:
        """[run], the test rows with what the chosen candidate made of them, as the metric needs."""
        return self.calibrated if self.metric.reads == "probabilities" else self._uncalibrated

    @cached_property
    def calibrated(self) -> list[Tested]:
        """The same with probabilities, if there are scores to calibrate on."""
        if self.target.classes is None or not all(self.calibrations):
            return self._uncalibrated
        return [
            own._replace(probabilities=self.calibrations[run].probabilities(self.test_scores(run)))
            for run, own in enumerate(self._uncalibrated)
        ]

    @cached_property
    def _uncalibrated(self) -> list[Tested]:
        tested = []
        for run, rows in enumerate(self.splits == TEST):
            values = None if (scores := self.test_scores(run)) is None else scores.values
            tested.append(Tested(self.labels[rows], self.held_out[run, rows], values))
        return tested

    def _kept_scores(self, run: int) -> Scores | None:
        if "scores" not in self.arrays:
            return None
        scored = self.arrays["scored"]
        values = self.arrays["scores"][np.count_nonzero(scored[:run]) :][: scored[run].sum()]
        return Scores(values, Meaning(self.arrays["meaning"][run]))

    @cached_property
    def precision_and_recall(self) -> tuple[Floats, Floats]:
        """[class], from 0 to 1, over all runs' test rows. NaN if never predicted, or tested."""
        is_test = self.splits == TEST
        truth = np.broadcast_to(self.labels, is_test.shape)[is_test]
        return precision_and_recall(truth, self.held_out[is_test], int(self.labels.max()) + 1)

    @cached_property
    def held_out(self) -> Indices:
        """[run, row], what the chosen candidate predicts for a row that it was not trained on.

        It is −1 or NaN where the run never held the row out: see `is_held_out`.
        """
        held_out = self.at_chosen(self.arrays["held_out"])
        return held_out if self.target.classes is None else held_out.astype(np.intp)

    @cached_property
    def is_held_out(self) -> np.ndarray:
        """[run, row]"""
        return self.target.is_given(self.held_out)

    @property
    def balanced_errors(self) -> Floats:
        return (
            self.selected_errors if self.target.classes is None else self.of_chosen(BALANCED_ERROR)
        )

    @cached_property
    def confusion(self) -> tuple[Floats, Floats]:
        """The mean and standard deviation over runs of [a, b], the share of true a taken for b.

        A run counts for a only if its test set holds a. NaN stands where too few runs do.
        """
        size = int(self.labels.max()) + 1
        mean, squares, runs = np.zeros((size, size)), np.zeros((size, size)), np.zeros((size, 1))
        for truth, predicted, *_ in self.tested:  # Welford's updates, since tables may be large.
            counts = np.bincount(truth * size + predicted, minlength=size**2).reshape(size, size)
            tested = np.unique(truth)
            shares = 100 * counts[tested] / counts[tested].sum(axis=1, keepdims=True)
            runs[tested] += 1
            step = shares - mean[tested]
            mean[tested] += step / runs[tested]
            squares[tested] += step * (shares - mean[tested])
        mean = np.where(runs > 0, mean, np.nan)
        std = np.sqrt(squares / np.where(runs > 1, runs - 1, np.nan))
        np.fill_diagonal(mean, 0)
        np.fill_diagonal(std, 0)
        return mean, std

    @cached_property
    def leading_confusions(self) -> list[tuple[int, int]]:
        """The largest cells of `confusion` that are not empty, as (true, predicted)."""
        mean = np.nan_to_num(self.confusion[0]).round(9)
        cells = np.argsort(-mean, axis=None, kind="stable")[:LEADING_CONFUSIONS]
        return [divmod(int(cell), len(mean)) for cell in cells if mean.flat[cell]]

    @cached_property
    def miss_rates(self) -> Floats:
        """[row], the percentage of its held-out predictions that are wrong, or 0 without any."""
        wrong = (self.held_out != self.labels) & self.is_held_out
        return np.asarray(100 * wrong.sum(axis=0) / np.maximum(1, self.is_held_out.sum(axis=0)))

    @cached_property
    def mean_margins(self) -> Floats:
        return mean_of_given(self.arrays["margins"].astype(np.float64))

    @cached_property
    def hardest(self) -> Indices:
        """The rows missed most often, and among those, by the widest margin.

        One neighbour's vote is all or nothing, so the whole grid's margin settles what is left.
        Of a quantity, they are the rows with the largest residuals.
        """
        keys = [self.arrays["grid_margins"], self.mean_margins]
        keys += [] if self.target.classes is None else [-self.miss_rates]
        return np.lexsort(keys)[: min(HARDEST, self.is_held_out.any(axis=0).sum())]

    def usual_prediction(self, row: int) -> Any:
        """The commonest class, or the mean quantity."""
        given = self.held_out[self.is_held_out[:, row], row]
        return (
            float(given.mean()) if self.target.classes is None else int(np.bincount(given).argmax())
        )

    def at_chosen(self, values: np.ndarray) -> np.ndarray:
        """From [run, candidate, …] to [run, …]."""
        return values[np.arange(len(self.chosen)), self.chosen]

    def per_fit(self, name: str) -> Floats | None:
        """[run, candidate, fit] of "seconds", "support" and the like. The last fit is the final."""
        return self.arrays.get(f"fit_{name}")

    @property
    def warnings(self) -> list[str]:
        if self.entry.get("is_quiet"):
            return self.solver_warnings
        limits = self.entry.get("limits")
        of_grid = edge_warnings(self.name, self.grid, self.chosen.tolist(), limits)
        return of_grid + self.solver_warnings

    @property
    def solver_warnings(self) -> list[str]:
        sentences = []
        converged = self.per_fit("converged")
        advice = self.learner and self.learner.unconverged
        if advice and converged is not None and (converged == 0).any():
            sentences.append(
                f"{self.name} stopped before it converged in {int((converged == 0).sum()):,} of "
                f"{np.isfinite(converged).sum():,} fits. {advice}"
            )
        return sentences

    def of_grid(self, metric: Metric) -> Floats:
        both = zip(self.runs, self.arrays["final"], self.arrays["held_out"], strict=True)
        values = [
            run.values(metric, {"final": final, "held_out": held}) for run, final, held in both
        ]
        return np.stack(values, axis=1)


@dataclass(frozen=True, eq=False)
class Results:
    """A folder's finished methods.

    Attributes:
        manifest: study.json.
        arrays: rows.npz.
    """

    manifest: dict[str, Any]
    arrays: Arrays
    methods: dict[str, MethodResults]

    @classmethod
    def load(cls, path: Path) -> Self:
        folder = Folder(path)
        manifest = folder.manifest()
        with complete(path):
            finished = [name for name in manifest["methods"] if folder.has_method(name)]
            if not finished:
                raise InputError(f"The study in {path} is unfinished. Run its command again.")
            rows, data = folder.rows(), manifest["data"]
            target: Target = Quantity(data["scale"])
            if data["task"] == Classes.task:
                target = Classes.of(np.array(data["labels"]), rows["labels"][rows["is_trained"][0]])
                target = replace(target, positive=data.setdefault("positive", target.positive))
            metric, entries = target.metric(manifest["settings"]["metric"]), manifest["methods"]
            methods = {
                name: MethodResults(name, entries[name], folder.method(name), rows, target, metric)
                for name in finished
            }
            for method in methods.values():
                expected = len(rows["splits"]), len(method.grid), data["rows"]
                if method.arrays["final"].shape != expected:
                    raise InputError(f"The files in {path} are not of one study.")
            return cls(manifest, rows, methods)

    @property
    def settings(self) -> dict[str, Any]:
        return self.manifest["settings"]

    @property
    def data(self) -> dict[str, Any]:
        return self.manifest["data"]

    @property
    def target(self) -> Target:
        return next(iter(self.methods.values())).target

    @property
    def metric(self) -> Metric:
        return self.target.metric(self.settings["metric"])

    @property
    def split(self) -> dict[str, Any]:
        """Its `kind`, the `column` that it follows, and the `reasons` for it in sentences."""
        return self.manifest["split"]

    @cached_property
    def ranked(self) -> list[MethodResults]:
        """The methods, the best first."""
        return sorted(self.methods.values(), key=lambda method: method.rank)

    @property
    def is_resampled(self) -> bool:
        return self.resampling.overlap is not None

    @cached_property
    def resampling(self) -> Resampling:
        is_test = self.arrays["splits"] == TEST
        has_units = self.manifest["format"] > 2 and not self.data["test_rows"]
        kind = self.split["kind"] if has_units else "random"
        overlaps = len(is_test) > 1 and kind != "forward" and not self.data["test_rows"]
        overlap = is_test.sum() / (~is_test).sum() if overlaps else None
        return Resampling([self.arrays["units"][rows] for rows in is_test], kind, overlap)

    @cached_property
    def repeats(self) -> dict[str, str]:
        """The methods that are an earlier one under another name, each with that one's name.

        With two classes, one-vs-rest and one-vs-one are such a pair.
        """
        ignored = {"multiclass": None} if self.data["classes"] == 2 else {}
        originals: dict[str, MethodResults] = {}
        repeats = {}
        for name, method in self.methods.items():
            estimator = method.entry["definition"]["estimator"]
            candidates = [estimator["params"] | cell | ignored for cell in method.grid]
            first = originals.setdefault(repr((estimator["class"], candidates)), method)
            keys = ("final", "held_out", "chosen", "margins")
            if first is not method and all(
                np.array_equal(first.arrays[key], method.arrays[key], equal_nan=True)
                for key in keys
            ):
                repeats[name] = first.name
        return repeats

    @cached_property
    def comparisons(self) -> list[Comparison]:
        tested = {method.name: method.tested for method in self.ranked}
        return compare_all(tested, self.metric, self.resampling, self.repeats)

    @property
    def outlook(self) -> Outlook:
        """What to expect of the best method on new rows, with the cautions about that."""
        is_current = self.manifest.get("looked_at") == self._outlook.method
        cautions = self.manifest["cautions"] if is_current else ()
        return replace(self._outlook, cautions=tuple(Caution(**each) for each in cautions))

    @cached_property
    def _outlook(self) -> Outlook:
        tested = {each.name: each.tested for each in self.ranked if each.name not in self.repeats}
        labels, is_test = self.arrays["labels"], self.arrays["splits"] == TEST
        guesses = [guess(self.metric, labels[~rows], labels[rows]) for rows in is_test]
        return Outlook.of(tested, guesses, self.metric, self.resampling, self.split["column"])

    def comparison(self, first: str, second: str) -> Comparison:
        names = {first, second}
        return next(pair for pair in self.comparisons if {pair.better, pair.worse} == names)

    @property
    def is_brief(self) -> bool:
        """Whether `compare` was the last to write it."""
        return "brief" in self.manifest

    @property
    def id_name(self) -> str | None:
        """What the rows' ids are called, or None if rows are counted from 0."""
        return (self.data.get("id_name") or "id") if "ids" in self.arrays else None

    def row_name(self, row: int) -> str:
        return str(self.arrays.get("ids", self.arrays["row_numbers"])[row])

    @property
    def class_sizes(self) -> Indices:
        return np.bincount(self.arrays["labels"])

    @property
    def is_skewed(self) -> bool:
        return self.target.classes is not None and are_uneven(self.class_sizes)

    @property
    def warnings(self) -> list[str]:
        sentences = [sentence for method in self.methods.values() for sentence in method.warnings]
        if seen := self.data["test_rows_seen_in_training"]:
            sentences.append(
                f"Of the {self.data['test_rows']:,} test rows, {seen:,} also stand among the "
                "training rows, so the test error may be too low."
            )
        if self.data["groups"] and self.data["test_rows"]:
            sentences.append("The groups shape only the folds: the test set was taken as given.")
        return sentences + self.data["warnings"]


def mean_and_std(values: Any) -> tuple[float, float | None]:
    """The sample standard deviation, which one run does not have."""
    return float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else None
