"""What every section of the report starts from."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dualform.lazy import cached_property
from dualform.report.study.methods import ReportedMethod
from dualform.report.study.wording import fixed, quoted
from dualform.splits.runs import TEST
from dualform.study.results import Results
from dualform.study.significance import Comparison, name_of_test
from dualform.targets.metrics import Metric


@dataclass(frozen=True, eq=False)
class Study:
    results: Results

    @cached_property
    def methods(self) -> list[ReportedMethod]:
        """Without those that only repeat another."""
        methods, repeats = self.results.methods, self.results.repeats
        return [ReportedMethod(methods[name]) for name in methods if name not in repeats]

    @cached_property
    def ranked(self) -> list[ReportedMethod]:
        return sorted(self.methods, key=lambda method: method.rank)

    @property
    def subject(self) -> ReportedMethod | None:
        """The polynomial perceptron, of which the default study's other methods are variations."""
        polynomial = (m for m in self.using("perceptron") if m.kernels == ["poly"])
        return min(polynomial, key=lambda m: (m.schemes != ["ovr"], m.is_averaged), default=None)

    @property
    def featured(self) -> list[ReportedMethod]:
        """Those whose mistakes the main text follows."""
        return list(dict.fromkeys([self.ranked[0], self.subject or self.ranked[0]]))

    @property
    def others(self) -> list[ReportedMethod]:
        return [method for method in self.ranked if method not in self.featured]

    @property
    def metric(self) -> Metric:
        return self.results.metric

    @property
    def positive(self) -> str | None:
        """Of two classes, the one that is sought, in quotes."""
        return None if self.metric.positive is None else quoted(self.classes[self.metric.positive])

    @property
    def metric_words(self) -> dict[str, Any]:
        """For the Typst sources."""
        words = {key: getattr(self.metric, key) for key in ("name", "title", "unit", "best")}
        test = name_of_test(self.metric, self.results.resampling)
        return words | {"test": test, "positive": self.positive}

    @property
    def labels(self) -> np.ndarray:
        return self.results.arrays["labels"]

    @property
    def classes(self) -> list[str]:
        return list(self.results.data["label_texts"])

    @cached_property
    def is_test(self) -> np.ndarray:
        return np.asarray(self.results.arrays["splits"] == TEST)

    @property
    def test_labels(self) -> np.ndarray:
        """Of one run after another, so a row that several runs test is there several times."""
        return self.labels[self.is_test.nonzero()[1]]

    @property
    def runs(self) -> int:
        return len(self.is_test)

    @property
    def training_rows(self) -> np.ndarray:
        return np.asarray(self.results.arrays["is_trained"].sum(axis=1))

    @property
    def has_fixed_test(self) -> bool:
        return bool(self.results.data["test_rows"])

    @property
    def is_resampled(self) -> bool:
        return self.results.is_resampled

    @property
    def comparisons(self) -> list[Comparison]:
        repeats = self.results.repeats.keys()
        return [
            pair for pair in self.results.comparisons if not repeats & {pair.better, pair.worse}
        ]

    def comparison(self, first: ReportedMethod, second: ReportedMethod) -> Comparison:
        return self.results.comparison(first.name, second.name)

    def leads(self, better: ReportedMethod, worse: ReportedMethod) -> np.ndarray:
        """[run], rounded so that equal counts tie."""
        return np.asarray((self.metric.sign * (better.by_run - worse.by_run)).round(11))

    def quantity(self, value: float) -> str:
        """A value of the label, to the digits of the default metric."""
        return fixed(value, self.results.target.metric().digits).text

    def using(self, algorithm: str) -> list[ReportedMethod]:
        return [method for method in self.methods if method.algorithm == algorithm]
