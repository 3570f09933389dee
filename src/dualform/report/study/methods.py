"""A method as the report sees it: its results, and what its saved parameters mean."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from dualform.lazy import cached_property
from dualform.learners.description import Description, Parameter
from dualform.report.document import Spread
from dualform.report.study import wording
from dualform.selection.candidates import Params
from dualform.selection.records import VALIDATION
from dualform.selection.tuning import mean_of_given
from dualform.study.folder import file_name
from dualform.study.results import MethodResults
from dualform.targets.metrics import Metric
from dualform.text import joined

_NO_EFFECT = {"class_weight": None, "max_iter": -1}
KERNEL_TITLES = {
    "linear": "linear",
    "poly": "polynomial",
    "rbf": "Gaussian",
    "laplacian": "Laplace",
    "sigmoid": "sigmoid",
    "precomputed": "precomputed",
}
KERNEL_PARAMETERS = {
    "poly": {
        "degree": Parameter("d", "degree"),
        "gamma": Parameter("γ", "scale"),
        "coef0": Parameter("c₀", "offset"),
    },
    "sigmoid": {"gamma": Parameter("γ", "scale"), "coef0": Parameter("c₀", "offset")},
    "rbf": {"gamma": Parameter("γ", "width parameter")},
    "laplacian": {"gamma": Parameter("γ", "width parameter")},
}
SCHEME_TITLES = {"ovr": "one-vs-rest", "ovo": "one-vs-one"}


@dataclass(frozen=True, eq=False)
class ReportedMethod:
    results: MethodResults

    @property
    def name(self) -> str:
        return self.results.name

    @property
    def slug(self) -> str:
        return file_name(self.name)

    @property
    def definition(self) -> dict[str, Any]:
        return dict(self.results.entry["definition"])

    @property
    def learner(self) -> Description | None:
        return self.results.learner

    @property
    def algorithm(self) -> str | None:
        """The key of its learner's definition."""
        return self.learner.key if self.learner else None

    @property
    def metric(self) -> Metric:
        return self.results.metric

    @property
    def by_run(self) -> np.ndarray:
        """[run], the metric on the test rows, of the candidate that cross-validation chose."""
        return self.results.selected_values

    @property
    def rank(self) -> float:
        return self.results.rank

    @property
    def mean_text(self) -> str:
        return self.metric.text(self.by_run.mean())

    @property
    def spread_text(self) -> str:
        return wording.measured(self.by_run, self.metric)

    def spread(self, bold: bool = False) -> Spread:
        return wording.spread(self.by_run, self.metric.digits, bold)

    @cached_property
    def validation(self) -> np.ndarray:
        """[candidate], the mean over the runs that tried it, rounded so that equal counts tie."""
        return np.asarray(mean_of_given(self.results.values[VALIDATION]).round(9))

    @cached_property
    def candidates(self) -> list[Params]:
        """Every parameter of each candidate."""
        estimator = self.definition["estimator"]
        own = _of_all_parts(estimator) if "tuned_part" in self.definition else estimator["params"]
        return [own | cell for cell in self.results.grid]

    @cached_property
    def axes(self) -> dict[str, list[Any]]:
        """The parameters that cross-validation had a choice of, with their values."""
        names = dict.fromkeys(name for cell in self.results.grid for name in cell)
        return {name: values for name in names if len(values := self.values(name)) > 1}

    @cached_property
    def kernels(self) -> list[Any]:
        return [kernel for kernel in self.values("kernel") if kernel] if self.learner else []

    @property
    def named_kernels(self) -> list[str]:
        return [kernel for kernel in KERNEL_TITLES if kernel in self.kernels]

    @property
    def is_averaged(self) -> bool:
        return self.values("average") == [True]

    @property
    def schemes(self) -> list[str]:
        if self.learner is None:
            return []
        return [scheme for scheme in (self.learner.scheme, *self.values("multiclass")) if scheme]

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """Those that its definition uses."""
        known: dict[str, Parameter] = {}
        for kernel in self.named_kernels:
            known |= KERNEL_PARAMETERS.get(kernel, {})
        if self.learner and not self.kernels and "gamma" in self.candidates[0]:
            known |= KERNEL_PARAMETERS["rbf"]  # A learner with a width and no choice of kernel.
        return known | (self.learner.parameters if self.learner else {})

    @cached_property
    def fixed(self) -> Params:
        """The parameters of its definition that have one value throughout."""
        first = self.candidates[0]
        names = self.parameters if self.learner else first
        if self.results.is_baseline:
            names = self.results.grid[0]
        nested = [name for name in self.results.grid[0] if "__" in name]
        return {
            name: first[name]
            for name in (*names, *nested)
            if name in first
            and name not in (*self.axes, *self.self_tuned)
            and not (self.learner and _NO_EFFECT.get(name, ...) == first[name])
        }

    @property
    def self_tuned(self) -> list[str]:
        """The parameters that each fit chooses for itself."""
        return [
            name for name in self.candidates[0] if self.learner and self.values(name) == ["tuned"]
        ]

    def values(self, name: str) -> list[Any]:
        return distinct(params.get(name) for params in self.candidates)

    def symbol(self, name: str) -> str:
        return self.parameters[name].symbol if name in self.parameters else name

    def heading(self, name: str) -> str:
        """For an axis or a column, such as "Degree d"."""
        if name not in self.parameters:
            return name
        parameter = self.parameters[name]
        words = f"{parameter.meaning} {parameter.symbol}".strip()
        return words[0].upper() + words[1:]

    def text(self, name: str, value: Any) -> str:
        if name in self.binary_axes and wording.is_power_of_two(value):
            return wording.power_of_two(value)
        return wording.value_text(value)

    def assignments(self, params: Params, names: Iterable[str]) -> str:
        pairs = (f"{self.symbol(n)}\xa0=\xa0{self.text(n, params.get(n))}" for n in names)
        return ", ".join(pairs)

    def choice(self, candidate: int) -> str:
        return self.assignments(self.candidates[candidate], self.axes)

    @cached_property
    def times_chosen(self) -> np.ndarray:
        return np.bincount(self.results.chosen, minlength=len(self.candidates))

    def final_fits(self, count: str) -> np.ndarray | None:
        """[run], what the learner counted in the chosen candidate's final fit."""
        values = self.results.per_fit(count)
        return None if values is None else self.results.at_chosen(values)[:, -1]

    @cached_property
    def fit_seconds(self) -> float:
        """The median, over every run and fold, of the fit that holds the chosen candidate.

        A study divides a fit's time among the candidates that it serves. This adds it up again.
        """
        served = self.learner.one_fit_serves if self.learner else ()
        own = [name for name in self.axes if name not in served]
        keys = np.array([self.assignments(params, own) for params in self.candidates])
        seconds = self.results.arrays["fit_seconds"]
        runs = zip(seconds, self.results.chosen, strict=True)
        fits = np.array([run[keys == keys[chosen]].sum(axis=0) for run, chosen in runs])
        return float(np.median(fits[fits > 0]))  # A fold that was skipped took no time.

    @property
    def timed_together(self) -> list[str]:
        """Such as "d = 2 and 3". Candidates that train side by side have no time of their own."""
        served, phrases = self.learner.one_fit_serves if self.learner else (), []
        for name in [name for name in self.axes if name not in served]:
            teams = (
                {repr(self.candidates[i].get(name)) for i in t} for t in self.results.entry["teams"]
            )
            shared = {value for team in teams if len(team) > 1 for value in team}
            if values := [self.text(name, v) for v in self.axes[name] if repr(v) in shared]:
                phrases.append(f"{self.symbol(name)}\xa0=\xa0{joined(values)}")
        return phrases

    @cached_property
    def binary_axes(self) -> set[str]:
        """Those whose values read best as powers of two."""
        return {
            name
            for name, values in self.axes.items()
            if name.endswith("gamma") and all(map(wording.is_power_of_two, values))
        }


def _of_all_parts(saved: Any) -> Params:
    """The parameters of a saved estimator and of every estimator inside it, without their paths."""
    own = saved.get("params", {}) if isinstance(saved, dict) else {}
    for inner in saved if isinstance(saved, list) else list(own.values()):
        own = own | _of_all_parts(inner)
    return own


def distinct(values: Iterable[Any]) -> list[Any]:
    """In their first order. Saved values may be lists or mappings, which have no hash."""
    return list({repr(value): value for value in values}.values())
