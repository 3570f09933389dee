"""The exact solver of the hard-margin dual, by principal pivoting.

With the labelled Gram matrix Q, the optimum is the solution of the KKT conditions

    s = Qα − t·y − 1,   ⟨y, α⟩ = 0,   α ≥ 0,   s ≥ 0,   αᵢsᵢ = 0.

A tableau expresses one of each pair (αᵢ, sᵢ) through the others, which are 0: αᵢ for the
points of the working set, sᵢ for the rest. The multiplier of the point with the lowest s < 0
grows while the working set stays on the margin. Either its s reaches 0 and it joins the set, or
a member's α reaches 0 first and that member leaves. If neither ever happens, the dual is
unbounded, and the direction of growth proves that the classes cannot be separated.

The dual objective rises with each point that joins, so no working set comes twice. Pivots are
never 0, so the set stays affinely independent: duplicates and surplus points on the margin need
no special case. The tableau holds whole numbers over one shared denominator, and each division
is exact (Bareiss elimination), which avoids a greatest common divisor for every entry.
"""

from dataclasses import dataclass

import numpy as np

from dualform.exact.expansion import Matrix
from dualform.exact.surds import Exact, common_denominator, divide, whole


@dataclass(frozen=True)
class Solution:
    """The optimum or, if not `separable`, a direction with α ≥ 0 and Σ αᵢyᵢφ(xᵢ) = 0."""

    separable: bool
    alpha: list[Exact]
    t: Exact
    moves: list[tuple[int, bool]]  # A point, and whether it joined or left the working set.


class _Tableau:
    """Row i's variable is (Σⱼ cells[i, j]·(column j's variable) + cells[i, −1])/denominator."""

    def __init__(self, cells: Matrix) -> None:
        self.cells = cells
        self.denominator: Exact = 1

    def exchange(self, row: int, column: int) -> None:
        """Solve the row's equation for the column's variable, and substitute it everywhere."""
        old, pivot = self.cells, self.cells[row, column]
        new = (old * pivot - np.outer(old[:, column], old[row])) // self.denominator
        new[row], new[:, column], new[row, column] = -old[row], old[:, column], self.denominator
        self.cells, self.denominator = (new, pivot) if pivot > 0 else (-new, -pivot)

    def value(self, row: int, column: int = -1) -> Exact:
        return divide(self.cells[row, column], self.denominator)


def solve_dual(gram: Matrix, labels: list[int], threshold: bool = True) -> Solution:
    """`gram` is positive semidefinite. Without `threshold`, t = 0 and ⟨y, α⟩ is free."""
    n = len(labels)
    y = np.array(labels, dtype=object)
    scaled, scale = whole_matrix(gram)
    cells = np.zeros((n + 1, n + 2), dtype=object)
    cells[:n, :n], cells[:n, -1] = scaled * np.outer(y, y), -1
    cells[:n, n] = cells[n, :n] = -y
    tableau, moves = _Tableau(cells), []
    if threshold:
        # The first point fixes t, and the equality fixes its multiplier. Then put them in place.
        tableau.exchange(0, n)
        tableau.exchange(n, 0)
        tableau.cells[[0, n]] = tableau.cells[[n, 0]]
        tableau.cells[:, [0, n]] = tableau.cells[:, [n, 0]]
        moves.append((0, True))
    members = {point for point, _ in moves}

    while violators := [i for i in range(n) if i not in members and tableau.cells[i, -1] < 0]:
        entering = min(violators, key=lambda i: tableau.cells[i, -1])
        while entering not in members:
            blocking = _first_to_reach_zero(tableau.cells, entering, sorted(members))
            if blocking is None:
                ray = [tableau.value(i, entering) if i in members else 0 for i in range(n)]
                ray[entering] = 1
                return Solution(False, ray, 0, moves)
            tableau.exchange(blocking, blocking)
            members ^= {blocking}
            moves.append((blocking, blocking == entering))
    alpha = [scale * tableau.value(i) if i in members else 0 for i in range(n)]
    return Solution(True, alpha, tableau.value(n) if threshold else 0, moves)


def whole_matrix(matrix: Matrix) -> tuple[Matrix, int]:
    """The matrix times its common denominator, and that denominator."""
    scale = common_denominator(matrix.flat)
    return np.frompyfunc(lambda value: whole(value, scale), 1, 1)(matrix), scale


def _first_to_reach_zero(cells: Matrix, entering: int, members: list[int]) -> int | None:
    """The row that limits the growth of the entering multiplier. A tie lets that point join."""
    candidates = [(entering, -cells[entering, -1], cells[entering, entering])]
    candidates += [(i, cells[i, -1], -cells[i, entering]) for i in members]
    first, first_distance, first_speed = None, 1, 0
    for row, distance, speed in candidates:
        if speed > 0 and distance * first_speed < first_distance * speed:
            first, first_distance, first_speed = row, distance, speed
    return first
