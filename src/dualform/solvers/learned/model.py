"""A fitted learned kernel. Its fields are plain tuples and arrays, since files store them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dualform.kernels.tables import Floats, Table
from dualform.lazy import cached_property
from dualform.resources import Workers, spans
from dualform.solvers.learned.columns import Blocks, Columns
from dualform.solvers.learned.linear import Linear
from dualform.solvers.learned.repeats import Recall
from dualform.solvers.learned.responses import log_probabilities
from dualform.solvers.learned.ridge import Ridge
from dualform.solvers.learned.stacking import as_logits
from dualform.solvers.learned.trees import Trees

_FEW_ROWS = 16  # So few are predicted at once, since starting threads would take longer.
_ROWS_A_TASK, _ROWS_A_CELL = 512, 64
_MOST_HANDED_OVER = 2 / 3  # The linear member's share of the probabilities, far from the rows.
LEAST_SPREAD = 0.3  # Of the mean root of a residual.


class Beyond(NamedTuple):
    """What happens past the training range, where the kernel and the trees stay level.

    Attributes:
        least, most: Each narrow column's range.
        rates: The doubt that each column causes for each range by which it is exceeded.
        slopes: For a quantity, [end, column]: how it goes on past each end.
    """

    least: Floats
    most: Floats
    rates: Floats
    slopes: Floats | None


class _Parts(NamedTuple):
    columns: list[Columns]
    ridges: list[Ridge]
    trees: Trees | None
    linear: Linear | None
    beyond: Beyond | None
    recall: Recall | None
    spread: Trees | None


@dataclass(frozen=True)
class Model:
    """scores = intercept + factors · (the kernel's, the trees' and the linear member's scores)

    A part that the model lacks is None.

    Attributes:
        columns: The fields of each block's `Columns`. Sentences are a last block, read as it is.
        rows: The distinct training rows, in blocks. All the ridges share them.
        ridges: The fields of each `Ridge`. The kernel's scores are `as_logits` of `centre` plus
            their sum, with this `softness`.
        trees, linear, beyond, recall: The fields of the classes of those names.
        spread: For a quantity, the fields of `Trees` that predict the root of the error's size.
        unit: For a quantity, the mean and the scale by which it was standardised.
    """

    columns: list[tuple[Any, ...]]
    intercept: Floats
    factors: Floats
    rows: Blocks
    ridges: list[tuple[Any, ...]]
    centre: Floats
    softness: float = 0.0
    trees: tuple[Any, ...] | None = None
    linear: tuple[Any, ...] | None = None
    beyond: tuple[Any, ...] | None = None
    recall: tuple[Any, ...] | None = None
    spread: tuple[Any, ...] | None = None
    unit: tuple[float, float] | None = None

    def predict(
        self, table: Table, sentences: Any, n_jobs: int | None, with_spread: bool = False
    ) -> Floats:
        """Log probabilities [row, class], or a quantity [row, 1] with its spread beside it."""
        if table.shape[0] <= _FEW_ROWS:
            return self._predict(table, sentences, with_spread)

        def of_part(part: slice) -> Floats:
            own = None if sentences is None else sentences[part]
            return self._predict(table[part], own, with_spread)

        # Each part visits most of the cells, so parts must be long enough to repay that.
        cells = max((len(ridge.cells) for ridge in self._parts.ridges), default=0)
        parts = spans(table.shape[0], max(_ROWS_A_TASK, _ROWS_A_CELL * cells))
        return np.vstack(Workers(n_jobs).map(of_part, parts))

    @cached_property
    def _parts(self) -> _Parts:
        kinds = Trees, Linear, Beyond, Recall, Trees
        fields = self.trees, self.linear, self.beyond, self.recall, self.spread
        return _Parts(
            [Columns(*each) for each in self.columns],
            [Ridge(self.rows, *each) for each in self.ridges],
            *(own and kind(*own) for kind, own in zip(kinds, fields, strict=True)),
        )

    def _predict(self, table: Table, sentences: Any, with_spread: bool) -> Floats:
        columns, ridges, trees, linear, beyond, recall, spread = self._parts
        blocks = [each(table) for each in columns] + ([] if sentences is None else [sentences])
        narrow, scores = blocks[0], np.zeros((table.shape[0], 1)) + self.intercept
        if ridges:
            shares = sum((ridge(blocks) for ridge in ridges), self.centre)
            scores += self.factors[0] * as_logits(shares, self.softness)
        if trees:
            scores += self.factors[1] * trees(narrow)
        if linear:
            scores += self.factors[2] * linear(narrow)
        doubt = np.zeros((len(scores), 1))
        if excess_found := beyond and (excess := columns[0].excess(table, *beyond[:2])) is not None:
            doubt = np.abs(excess) @ beyond.rates[:, None]
        if self.unit is None:
            logs = log_probabilities(scores)
            if not (excess_found or recall):
                return np.asarray(logs)
            values = np.exp(logs)
            if excess_found:
                straight = np.exp(log_probabilities(linear(narrow + excess)))
                values += _MOST_HANDED_OVER * -np.expm1(-doubt) * (straight - values)
            values = recall(blocks, values) if recall else values
            return np.asarray(np.log(np.maximum(values, 1e-300)))
        if excess_found:
            scores[:, 0] += (excess * np.where(excess < 0, *beyond.slopes)).sum(axis=1)
        values = self.unit[0] + self.unit[1] * (recall(blocks, scores) if recall else scores)
        if not with_spread:
            return values
        roots = spread(np.hstack([narrow, scores])) if spread else np.ones(scores.shape)
        return np.hstack([values, np.maximum(roots, LEAST_SPREAD) ** 2 * (1 + doubt)])
