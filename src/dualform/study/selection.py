"""From finished units to a method's saved arrays, and the choice that cross-validation makes."""

from collections.abc import Callable, Sequence

import numpy as np

from dualform.kernels.tables import Indices
from dualform.study.design import Design
from dualform.study.records import Arrays
from dualform.study.splits import TEST
from dualform.study.units import Unit


def cross_validation_mistakes(held_out: np.ndarray, labels: Indices, split: np.ndarray) -> Indices:
    """Over all the folds of one run, for each candidate. No test row is looked at."""
    training = split != TEST
    return np.asarray((held_out[:, training] != labels[training]).sum(axis=1))


def choose(mistakes: Indices, simplest_first: Sequence[int]) -> int:
    """Mistakes are whole numbers, so a tie is exact. It goes to the simpler candidate."""
    return min(simplest_first, key=lambda candidate: mistakes[candidate])


def joined(units: Sequence[Unit], load: Callable[[Unit], Arrays]) -> Arrays:
    """The arrays of one run's units, with every candidate in its place."""
    candidates = sum(len(unit.positions) for unit in units)
    arrays: Arrays = {}
    for unit in units:
        for name, part in load(unit).items():
            if name not in arrays:
                blank = np.nan if part.dtype.kind == "f" else 0
                arrays[name] = np.full((candidates, *part.shape[1:]), blank, part.dtype)
            arrays[name][list(unit.positions)] = part
    return arrays


def grid_arrays(
    design: Design,
    units: Sequence[Unit],
    load: Callable[[Unit], Arrays],
    simplest_first: Sequence[int],
) -> Arrays:
    """Arrays [run, candidate, …], but margins only as the chosen candidate's and as a mean."""
    by_run: dict[int, list[Unit]] = {}
    for unit in units:
        by_run.setdefault(unit.run, []).append(unit)
    runs = []
    for run, own in sorted(by_run.items()):
        arrays = joined(own, load)
        mistakes = cross_validation_mistakes(arrays["held_out"], design.labels, design.splits[run])
        chosen = choose(mistakes, simplest_first)
        margins = arrays["margins"]
        arrays |= {"margins": margins[chosen].copy(), "grid_margins": margins.mean(axis=0)}
        runs.append(arrays | {"chosen": np.array(chosen)})
    arrays = {name: np.stack([arrays[name] for arrays in runs]) for name in runs[0]}
    return arrays | {"grid_margins": arrays["grid_margins"].mean(axis=0)}
