"""Why a hard row is hard, as far as its neighbours and the other methods can tell."""

from collections import Counter
from dataclasses import dataclass
from enum import Enum

import numpy as np

from dualform.report.study.context import Study
from dualform.report.study.methods import ReportedMethod

FAR = 95  # A row is remote if its nearest neighbour is further than for this share of typical rows.


class Case(Enum):
    """The values are the tables' words."""

    SUSPECT = "label in doubt"
    REMOTE = "far from all"
    SURROUNDED = "among others"
    BETWEEN = "between classes"
    SHARED = "hard for several"
    ALONE = "this method alone"
    UNEXPLAINED = "unexplained"
    CLOSE_CALL = "close call"


@dataclass(frozen=True)
class HardRow:
    """Classes and rows are positions.

    Attributes:
        neighbours: The nearest rows. A kernel matrix has none.
        votes: How many of them each class has, the commonest first.
        remoteness: The percentage of typical rows that have a nearer neighbour, if it was saved.
        others: The usual prediction of each other method.
        missed_by: How many of those miss it in most runs.
    """

    position: int
    label: int
    predicted: int
    runs_missed: int
    neighbours: np.ndarray
    votes: dict[int, int]
    remoteness: float | None
    others: list[int]
    missed_by: int

    @property
    def case(self) -> Case:
        """The first that fits."""
        own, verdicts = self.votes.get(self.label, 0), {self.predicted, *self.others, *self.votes}
        if not self.runs_missed:
            return Case.CLOSE_CALL
        is_unanimous = verdicts == {self.predicted} - {self.label}
        if (self.others or self.votes) and is_unanimous and self.missed_by == len(self.others):
            return Case.SUSPECT
        if (self.remoteness or 0) >= FAR:
            return Case.REMOTE
        if self.votes and not own:
            return Case.SURROUNDED
        # One stray neighbour does not explain a mistake that no other method makes.
        if len(self.neighbours) - own > (not self.missed_by):
            return Case.BETWEEN
        if not self.others:
            return Case.UNEXPLAINED
        return Case.SHARED if self.missed_by else Case.ALONE


def hard_rows(study: Study, method: ReportedMethod) -> list[HardRow]:
    results, typical = method.results, study.results.arrays.get("typical_distances")
    others = [other.results for other in study.methods if other is not method]
    neighbours = results.arrays.get("hardest_neighbours", np.empty((len(results.hardest), 0), int))
    distances = None if typical is None else results.arrays.get("hardest_distances")
    return [
        HardRow(
            position=int(row),
            label=int(study.labels[row]),
            predicted=results.usual_prediction(row),
            runs_missed=round(results.miss_rates[row] * results.is_held_out[:, row].sum() / 100),
            neighbours=neighbours[place],
            votes=dict(Counter(study.labels[neighbours[place]].tolist()).most_common()),
            remoteness=None if distances is None else 100 * (typical < distances[place]).mean(),
            others=[m.usual_prediction(row) for m in others if m.is_held_out[:, row].any()],
            missed_by=sum(bool(other.miss_rates[row] > 50) for other in others),
        )
        for place, row in enumerate(results.hardest)
    ]


def outvoted_rows(study: Study) -> np.ndarray | None:
    """For each typical row, whether most of its neighbours carry another label."""
    arrays = study.results.arrays
    if "typical_rows" not in arrays:
        return None
    own = study.labels[arrays["typical_rows"], None]
    return np.asarray((study.labels[arrays["typical_neighbours"]] != own).mean(axis=1) > 0.5)
