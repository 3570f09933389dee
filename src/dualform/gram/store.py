"""The Gram matrices of many kernels on one table, one after another in the same memory."""

import numpy as np

from dualform.gram.matrix import Gram, HeldGram, matrix_bytes
from dualform.gram.sources import NARROW
from dualform.gram.tiles import symmetric_matrix
from dualform.kernels.base import Kernel, ProfileKernel, require_finite
from dualform.kernels.formulas import Decaying
from dualform.kernels.measures import Measure
from dualform.kernels.tables import Floats, Rows
from dualform.resources import Resources, spans

_CELLS_IN_CACHE = 2**15
_CELLS_PER_TASK = 2**21
_WORTH_SHARING = 600  # Features times folds. From here on, whole float64 matrices repay their cost.


class GramStore:
    """Holds two matrices, one or none: as many as the budget allows.

    With two, the dot products or distances are made once and each kernel is a pass over them.
    With one, each kernel is made from the table. With none, solvers make values on demand.
    `reserved` bytes are left for the solvers, whose resources are `spare`.
    """

    def __init__(self, points: Rows, resources: Resources, reserved: int = 0) -> None:
        self.points, self._workers = points, resources.workers
        self.held = matrices_held(len(points), resources.budget, reserved)
        self.spare = resources.less(self.held * matrix_bytes(len(points)))
        self._buffers = [np.empty((len(points), len(points))) for _ in range(self.held)]
        self._kernel: Kernel | None = None
        self._measure: Measure | None = None

    def gram(self, kernel: Kernel, keep_measure: bool = True) -> Gram:
        """The kernel's matrix, valid until the next call. Keep its measure if others need it."""
        if not self.held:
            return Gram(kernel, self.points)
        if kernel != self._kernel:
            self._kernel = None
            self._fill(kernel, keep_measure)
            self._kernel = kernel
        return HeldGram(self._buffers[0], kernel, self.points)

    def _fill(self, kernel: Kernel, keep_measure: bool) -> None:
        if self.held == 2 and isinstance(kernel, ProfileKernel):
            measure = type(kernel)._measure
            if measure is self._measure or keep_measure:
                self._apply_profile(kernel, self._measured(measure), self._buffers[0])
                return
        symmetric_matrix(kernel._fill_checked, self.points, self._workers, self._buffers[0])

    def _measured(self, measure: Measure) -> Floats:
        def fill(left: Rows, right: Rows, out: Floats) -> None:
            with np.errstate(over="ignore", invalid="ignore"):  # The profile's check reports it.
                measure(left, right, out)

        if measure is not self._measure:
            self._measure = None
            symmetric_matrix(fill, self.points, self._workers, self._buffers[1])
            self._measure = measure
        return self._buffers[1]

    def _apply_profile(self, kernel: ProfileKernel, measured: Floats, out: Floats) -> None:
        def apply(share: slice) -> None:
            source, target = measured.reshape(-1)[share], out.reshape(-1)[share]
            with np.errstate(over="ignore", invalid="ignore"):
                for part in spans(len(source), _CELLS_IN_CACHE):
                    kernel._profile(source[part], target[part])
                    if not isinstance(kernel, Decaying):  # Whose values lie between 0 and 1.
                        require_finite(target[part])

        self._workers.map(apply, spans(out.size, _CELLS_PER_TASK))


def is_quicker_made(gram: Gram, folds: int) -> bool:
    """Whether a compiled solver does better to make its own rows for so many folds."""
    features = gram.points.table.size / len(gram)  # Of a sparse table, the stored ones.
    return gram.is_compiled and (features <= NARROW or features * folds < _WORTH_SHARING)


def measure_of(kernel: Kernel) -> Measure | None:
    return type(kernel)._measure if isinstance(kernel, ProfileKernel) else None


def matrices_held(rows: int, budget: int, reserved: int = 0) -> int:
    return min(2, max(0, budget - reserved) // matrix_bytes(rows))
