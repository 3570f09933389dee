"""A metric's values in one run, from the predictions that its fits left."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dualform.kernels.tables import Floats
from dualform.selection.design import Design
from dualform.selection.records import TESTING, TRAINING, VALIDATION, Arrays
from dualform.splits.runs import TEST
from dualform.targets.metrics import Metric, Tested
from dualform.targets.scores import Meaning, Scores
from dualform.targets.target import Target


class Run(NamedTuple):
    """One run's rows: their answers, their marks, and which of them its final fit trained on."""

    target: Target
    answers: NDArray[Any]
    marks: NDArray[Any]
    is_trained: NDArray[np.bool_]

    @classmethod
    def of(cls, design: Design, run: int) -> "Run":
        is_trained = np.zeros(len(design), bool)
        is_trained[design.splits.training(run, design.splits.final)] = True
        return cls(design.target, design.answers, design.splits.marks[run], is_trained)

    def values(
        self,
        metric: Metric,
        arrays: Arrays,
        kinds: tuple[int, ...] = (TRAINING, VALIDATION, TESTING),
    ) -> Floats:
        """[kind, candidate], with NaN for what was not fitted. Validation reads no test row."""
        if metric.name in arrays:
            return arrays[metric.name].T[list(kinds)]
        candidates = range(len(arrays["held_out"]))
        return np.array([self._of_candidate(metric, arrays, k, kinds) for k in candidates]).T

    def _of_candidate(
        self, metric: Metric, arrays: Arrays, candidate: int, kinds: tuple[int, ...]
    ) -> list[float]:
        values, calibration = [], None
        if metric.reads == "probabilities":
            scores = Scores(arrays["scores"][candidate], Meaning(arrays["meaning"][candidate]))
            calibration = self.calibration(scores, np.ones(len(self.marks), bool))
        for kind in kinds:
            predicted = arrays["final" if kind == TRAINING else "held_out"][candidate]
            rows = (
                self.is_trained if kind == TRAINING else (self.marks == TEST) == (kind == TESTING)
            )
            rows = rows & self.target.is_given(predicted)
            tested = Tested(self.answers[rows], predicted[rows])
            if metric.needs_scores and rows.any():
                own = arrays["final_scores" if kind == TRAINING else "scores"][candidate][rows]
                chances = calibration and calibration.probabilities(
                    Scores(own, calibration.meaning)
                )
                tested = tested._replace(scores=own, probabilities=chances)
            values.append(metric.of(*tested))
        return values

    def calibration(self, scores: Scores, scored: NDArray[np.bool_]) -> Any:
        """Fitted on those `scored` rows that were held out of a fold, or None if there are none."""
        is_usable = (self.marks[scored] != TEST) & ~np.isnan(scores.values[:, 0])
        if not is_usable.any():
            return None
        return self.target.calibrate(scores[is_usable], self.answers[scored][is_usable])
