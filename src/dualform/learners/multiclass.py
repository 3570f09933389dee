"""Binary machines, and how their scores become one confidence for each class.

Two classes need one machine, which is positive for the second class. One-vs-rest has a machine
for each class. One-vs-one has a machine for each pair (a, b) with a < b, in the order (0, 1),
(0, 2), …, (1, 2), …, which is positive for a.
"""

import numpy as np

from dualform.compiled import compiled
from dualform.errors import InputError
from dualform.kernels.tables import Floats, Indices


def check_scheme(multiclass: object) -> None:
    if not isinstance(multiclass, str) or multiclass not in ("ovr", "ovo"):
        raise InputError(f"multiclass must be 'ovr' or 'ovo', not {multiclass!r}.")


def is_pairwise(multiclass: str, n_classes: int) -> bool:
    return multiclass == "ovo" and n_classes > 2


def machine_table(multiclass: str, n_classes: int) -> tuple[Indices, Floats]:
    """The machines that a row trains, and its sign in each, as two arrays [class, slot].

    In one-vs-one the slot is the opposing class, and a class's own slot has the sign 0.
    """
    if n_classes == 2:
        return np.zeros((2, 1), np.intp), np.array([[-1.0], [1.0]])
    classes = np.arange(n_classes)
    if multiclass == "ovr":
        return np.tile(classes, (n_classes, 1)), 2 * np.eye(n_classes) - 1
    machines = np.zeros((n_classes, n_classes), np.intp)
    first, second = np.triu_indices(n_classes, 1)
    machines[first, second] = machines[second, first] = np.arange(len(first))
    return machines, np.sign(classes[None, :] - classes[:, None]).astype(np.float64)


def against_the_rest(scores: Floats) -> Floats:
    """Confidences [row, class] from one-vs-rest or two-class scores [machine, row]."""
    return np.column_stack([-scores[0], scores[0]]) if len(scores) == 1 else scores.T


@compiled
def count_votes(scores: Floats, n_classes: int) -> Floats:
    """Each class's votes and summed scores, [2, class, row], from pair scores [machine, row].

    A score of exactly 0 votes for the first class of its pair.
    """
    # One array: Numba turns a Ctrl-C into a SystemError while it returns a tuple of them.
    both = np.zeros((2, n_classes, scores.shape[1]))
    votes, sums = both[0], both[1]
    machine = 0
    for first in range(n_classes):
        for second in range(first + 1, n_classes):
            for row in range(scores.shape[1]):
                score = scores[machine, row]
                votes[first, row] += score >= 0
                votes[second, row] += score < 0
                sums[first, row] += score
                sums[second, row] -= score
            machine += 1
    return both
