"""A fitted learned kernel. Its fields are plain tuples and arrays, since files store them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dualform.kernels.tables import Floats, Table
from dualform.lazy import cached_property
from dualform.resources import Workers, spans
from dualform.solvers.learned.columns import Blocks, Columns
from dualform.solvers.learned.kernel_member import Link
from dualform.solvers.learned.linear import Linear
from dualform.solvers.learned.quantities import Unit, as_spread
from dualform.solvers.learned.repeats import Recall
from dualform.solvers.learned.responses import log_probabilities
from dualform.solvers.learned.ridge import Ridge
from dualform.solvers.learned.trees import Trees

_FEW_ROWS = 16  # So few are predicted at once, since starting threads would take longer.
_ROWS_A_TASK, _ROWS_A_CELL = 512, 64
_MOST_HANDED_OVER = 2 / 3  # The linear member's share of the probabilities, far from the rows.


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
    link: Any
    trees: Any
    linear: Any
    beyond: Any
    recall: Any
    spread: Any
    unit: Any


@dataclass(frozen=True)
class Model:
    """scores = intercept + factors · (the trees', the linear member's and the kernel's scores)

    A part that the model lacks is None. Without a narrow block it has only the kernel.

    Attributes:
        columns: The fields of each block's `Columns`. Sentences are a last block, read as it is.
        rows: The distinct training rows, in blocks. All the ridges share them.
        ridges: What each `Ridge` stores.
        link, trees, linear, beyond, recall, unit: The fields of the classes of those names.
        spread: For a quantity, the fields of `Trees` that predict the root of the error's size.
    """

    columns: list[tuple[Any, ...]]
    intercept: Floats
    factors: Any = None
    rows: Any = None
    ridges: Any = None
    link: Any = None
    trees: Any = None
    linear: Any = None
    beyond: Any = None
    recall: Any = None
    spread: Any = None
    unit: Any = None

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
        kinds = Link, Trees, Linear, Beyond, Recall, Trees, Unit
        fields = (getattr(self, name) for name in _Parts._fields[2:])
        return _Parts(
            [Columns(*each) for each in self.columns],
            [Ridge(self.rows, *each) for each in self.ridges or ()],
            *(own and kind(*own) for kind, own in zip(kinds, fields, strict=True)),
        )

    def _predict(self, table: Table, sentences: Any, with_spread: bool) -> Floats:
        parts = self._parts
        blocks = [each(table) for each in parts.columns]
        blocks += [] if sentences is None else [sentences]
        members = [parts.trees(blocks[0]), parts.linear(blocks[0])] if parts.trees else []
        if parts.ridges:
            members += parts.link(sum(ridge(blocks) for ridge in parts.ridges))
        scores = np.zeros((table.shape[0], 1)) + self.intercept
        for number, member in enumerate(members):
            scores += self.factors[number] * member
        excess = parts.beyond and parts.columns[0].excess(table, *parts.beyond[:2])
        doubt = 0 if excess is None else np.abs(excess) @ parts.beyond.rates[:, None]
        if not parts.unit:
            return self._log_probabilities(blocks, scores, excess, doubt)
        values = parts.recall(blocks, scores) if parts.recall else scores
        if excess is not None:
            slopes = np.where(excess < 0, *parts.beyond.slopes)
            values = values + (excess * slopes).sum(axis=1, keepdims=True)
        values = parts.unit.restored(values)
        if not with_spread:
            return np.asarray(values)
        roots = parts.spread(np.hstack([blocks[0], scores])) if parts.spread else 1 + 0 * scores
        return np.hstack([values, as_spread(roots) * (1 + doubt)])

    def _log_probabilities(
        self, blocks: Blocks, scores: Floats, excess: Floats | None, doubt: Any
    ) -> Floats:
        """Past the training range, the linear member is mixed in. It alone sees how far past a row
        is, and where it disagrees with the others the answer becomes unsure."""
        parts, logs = self._parts, log_probabilities(scores)
        if excess is None and not parts.recall:
            return np.asarray(logs)
        shares = np.exp(logs)
        if excess is not None:
            straight = np.exp(log_probabilities(parts.linear(blocks[0] + excess)))
            shares += _MOST_HANDED_OVER * -np.expm1(-doubt) * (straight - shares)
        shares = parts.recall(blocks, shares) if parts.recall else shares
        return np.asarray(np.log(np.maximum(shares, 1e-300)))
