"""Kernel ridge in a learned metric, solved exactly on the whole table or on each of its cells."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from dualform.kernels.tables import Floats, Indices, Table
from dualform.resources import Workers, check_cancelled, spans
from dualform.solvers.learned import factors
from dualform.solvers.learned.cells import OVERLAP, by_cell, choose_centres
from dualform.solvers.learned.columns import Blocks, rows_of
from dualform.solvers.learned.descent import CONSTANT, Metric
from dualform.solvers.learned.embeddings import Term, kernel_values, points_of, prepare
from dualform.solvers.learned.responses import Responses
from dualform.solvers.learned.tiles import padded, weighted_sums

_MOST_SOLVED = 2200  # A table or a cell with more rows is not solved whole.
_FILL = 0.45  # The share of that which a cell holds on average.
# Cells are so much larger with a wide block, where nearness says less, and with many classes, of
# which a cell holds few rows each.
_LARGER = 2.5
_FEWEST_SOLVED = 256  # Whatever the memory budget.
_STRIP = 128  # Rows whose kernel values are made at a time.
_ROWS_EMBEDDED = 2**14
_LANDMARKS = 128  # A wide block is placed in cells by its kernel values against so many rows.
_CACHED_CELLS = 2**26  # A model keeps its points ready, up to so many coordinates.


class Cell(NamedTuple):
    """Some rows, their coefficients [output, row] in whole panels, and the constant term's sum."""

    rows: Any
    coef: Any
    offset: Floats


class Ridge:
    """f(x) = Σᵢ coefᵢ · k(x, rowᵢ), over the rows of x's cells. Without centres there is one."""

    def __init__(
        self, rows: Blocks, terms: Iterable[Any], centres: Floats | None, cells: Iterable[Any]
    ) -> None:
        self.terms, self.centres = [Term(*term) for term in terms], centres
        # A file's arrays are read-only, for which the loops would be compiled again.
        self.cells = [Cell(own, np.array(coef), offset) for own, coef, offset in cells]
        self._rows, self._dtype = rows, rows[0].dtype
        self._ready: dict[int, list[Any]] = {}
        self._room = _CACHED_CELLS

    def stored(self) -> tuple[Any, ...]:
        """The arguments after `rows`, as plain tuples."""
        return [*map(tuple, self.terms)], self.centres, [*map(tuple, self.cells)]

    def __call__(self, queries: Blocks) -> Floats:
        points = points_of(self.terms, queries)
        if self.centres is None:
            return self.sums(self.cells[0], self._prepared(0), points)
        coordinates = self.coordinates(points)
        out = np.zeros((queries[0].shape[0], len(self.cells[0].offset)))
        for cell, rows, shares in by_cell(coordinates, self.centres):
            own = self.sums(self.cells[cell], self._prepared(cell), rows_of(points, rows))
            out[rows] += shares[:, None] * own
        return out

    def sums(self, cell: Cell, prepared: list[Any], points: list[Table]) -> Floats:
        if (count := points[0].shape[0]) > _STRIP or not count:
            strips = (rows_of(points, part) for part in spans(count, _STRIP))
            none = np.empty((0, len(cell.offset)))
            return np.vstack([none, *(self.sums(cell, prepared, strip) for strip in strips)])
        check_cancelled()
        values = kernel_values(self.terms, points, prepared, len(cell.rows), self._dtype)
        return np.asarray(weighted_sums(values, cell.coef) + cell.offset)

    def coordinates(self, points: list[Table]) -> Floats:
        """Where the points lie among the centres."""
        parts = []
        for term, own in zip(self.terms, points, strict=True):
            if term.knots is None:
                step = -(-self._rows[0].shape[0] // _LANDMARKS)
                marks = term.points(rows_of(self._rows, slice(None, None, step)))
                count, prepared = marks.shape[0], term.prepared(marks)
                own = kernel_values([term], [own], [prepared], count, np.float32)[:, :count]
                own = (own - own.mean(axis=1, keepdims=True)) / term.amplitude
            parts.append(term.amplitude**0.5 * own)
        return np.concatenate(parts, axis=1)

    def _prepared(self, number: int) -> list[Any]:
        """Two threads may both prepare a cell, which does no harm."""
        if (prepared := self._ready.get(number)) is None:
            points = points_of(self.terms, rows_of(self._rows, self.cells[number].rows))
            prepared = prepare(self.terms, points, self._dtype)
            if self._room > 0:
                self._room -= sum(own.size for own in points)
                self._ready[number] = prepared
        return prepared


def solve_bytes(rows: int) -> int:
    """What solving a table or its largest cell takes, unless the budget is smaller."""
    return 5 * padded(min(rows, int(_LARGER * _MOST_SOLVED))) ** 2


def fit_ridge(
    blocks: Blocks,
    metric: Metric,
    responses: Responses,
    folds: list[Any],
    are_independent: bool,
    most_bytes: int,
    workers: Workers,
    random: np.random.Generator,
) -> tuple[Ridge, Floats]:
    """The fit on all rows, and held-out scores for the rows that `folds` hold out (0 for others).

    Independent rows are left out one at a time. Otherwise each fold is solved by itself.
    """
    (size, outputs), terms = responses.targets.shape, metric.terms
    largest = _MOST_SOLVED * (_LARGER if len(blocks) > 1 or outputs > 2 else 1)
    most = int(np.clip(np.sqrt(most_bytes / 5), _FEWEST_SOLVED, largest))
    ridge, empty = Ridge(blocks, terms, None, []), np.zeros(0, np.intp)
    members = {0: (np.arange(size), np.ones(size))}
    if size > most:
        parts = [rows_of(blocks, part) for part in spans(size, _ROWS_EMBEDDED)]
        coordinates = np.vstack(
            workers.map(
                lambda part: ridge.coordinates(points_of(terms, part)).astype(np.float32), parts
            )
        )
        count = -(-OVERLAP * size // int(most * _FILL))
        ridge.centres = choose_centres(coordinates, count, random)
        members = {cell: (empty, np.zeros(0)) for cell in range(count)}
        members |= {
            cell: (rows, shares) for cell, rows, shares in by_cell(coordinates, ridge.centres)
        }
        del coordinates, parts
    is_training, is_held_out = np.zeros((2, len(folds), size), bool)
    for k, (training, held_out) in enumerate(folds):
        is_training[k, training] = is_held_out[k, held_out] = True
    is_judged = np.asarray(is_held_out.any(axis=0))

    def fit_cell(number: int) -> tuple[Cell, Floats]:
        rows, shares = members[number]
        points, scores = points_of(terms, rows_of(blocks, rows)), np.zeros((len(rows), outputs))
        is_kept = np.zeros(len(rows), bool)
        is_kept[np.argsort(-shares, kind="stable")[:most]] = True

        def solve(own: Indices, left_out: int, queries: Indices) -> Cell:
            some = rows_of(points, own)
            prepared = prepare(terms, some)
            coef, diagonal = _solve(metric, some, prepared, responses.take(rows[own]), left_out)
            last = slice(len(own) - left_out, None)
            scores[own[last]] = responses.targets[rows[own[last]]] - coef[last] / diagonal[:, None]
            whole = np.zeros((outputs, padded(len(own))), np.float32)
            whole[:, : len(own)] = coef.T
            cell = Cell(
                rows[own].astype(np.int32), whole, CONSTANT * whole.sum(axis=1, dtype=float)
            )
            scores[queries] = ridge.sums(cell, prepared, rows_of(points, queries))
            return cell

        if not are_independent:
            for training, held_out in zip(is_training[:, rows], is_held_out[:, rows], strict=True):
                if held_out.any():
                    solve(np.flatnonzero(training & is_kept), 0, np.flatnonzero(held_out))
            return solve(np.flatnonzero(is_kept), 0, empty), scores
        judged = is_judged[rows]
        last = np.flatnonzero(is_kept & judged)
        order = np.r_[np.flatnonzero(is_kept & ~judged), last]
        return solve(order, len(last), np.flatnonzero(judged & ~is_kept)), scores

    held_out_scores = np.zeros(responses.targets.shape)
    fitted = workers.map(fit_cell, members)
    for (rows, shares), (cell, scores) in zip(members.values(), fitted, strict=True):
        ridge.cells.append(cell)
        held_out_scores[rows] += shares[:, None] * scores
    return ridge, held_out_scores


def _solve(
    metric: Metric, points: list[Table], prepared: list[Any], responses: Responses, left_out: int
) -> tuple[Any, Any]:
    """a = GY for G = (K + diag(penalties))⁻¹, and the last `left_out` cells of diag(G).

    Row i's score in the fit without it is Yᵢ − aᵢ/Gᵢᵢ.
    """
    size, penalties = len(responses.weights), metric.penalties(responses.weights)
    if not size:
        return responses.targets, np.ones(0)
    matrix = np.empty((size, padded(size)), np.float32)
    for extra in 0, 0.01, 1:  # Rounding can, rarely, leave the matrix short of positive definite.
        for part in spans(size, _STRIP):
            check_cancelled()
            matrix[part, : padded(part.stop)] = CONSTANT
            for term, own, others in zip(metric.terms, points, prepared, strict=True):
                term.add_values(own[part], others, matrix[part], part.stop)
        matrix[np.diag_indices(size)] += penalties + extra * matrix[0, 0]
        if factors.factorise(matrix):
            break
    coef = factors.solve(matrix, responses.targets)
    return coef, factors.last_of_inverse_diagonal(matrix, left_out) if left_out else np.ones(0)
