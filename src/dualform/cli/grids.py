"""The `--grid` flag."""

import math
import re
from collections.abc import Iterable
from typing import Any

from dualform.errors import InputError
from dualform.methods.catalogue import known_name, recipe_of
from dualform.selection.candidates import Axes, as_values

_ALIASES = {"d": "degree", "k": "n_neighbors", "epochs": "max_iter"}


def grids_from_flags(methods: Iterable[str], flags: Iterable[str], task: str) -> dict[str, Axes]:
    """Each method's own axes. An axis with no method goes to all that have its parameter.

    >>> grids_from_flags(["svm", "knn"], ["C=1,10", "knn:k=3"], "classify")
    {'svm': {'C': [1, 10]}, 'knn': {'n_neighbors': [3]}}
    """
    grids: dict[str, Axes] = {method: {} for method in methods}
    tunable = {method: recipe_of(method, task).tunable for method in grids}
    for prefix, typed, values in (axis for flag in flags for axis in parse_axes(flag)):
        meant = list(grids) if prefix is None else [known_name(prefix)]
        if meant[0] not in grids:
            raise InputError(f"--grid names {meant[0]}, which is not among the methods to run.")
        if typed == "c":
            raise InputError("--grid: write C for the SVM's cost, or gamma for a Gaussian's width.")
        name = "C" if typed == "C" else _ALIASES.get(typed.lower(), typed.lower())
        takers = [method for method in meant if name in tunable[method]]
        if not takers:
            offers = "; ".join(
                f"{each} takes {', '.join(tunable[each]) or 'none'}" for each in meant
            )
            raise InputError(f"--grid: there is no parameter {typed!r}. {offers}.")
        for method in takers:
            grids[method].setdefault(name, []).extend(values)
    return grids


def parse_axes(text: str) -> list[tuple[str | None, str, list[Any]]]:
    """Read `[METHOD:]NAME=V,V,…`, one or more. A method stands until the next one.

    >>> parse_axes("svm:C=1, 10; gamma=2^-3")
    [('svm', 'C', [1, 10]), ('svm', 'gamma', [0.125])]
    """
    start, *pieces = re.split(r"(?<![^\s;,])(?:([A-Za-z][\w-]*)\s*:\s*)?([A-Za-z]\w*)\s*=", text)
    if start.strip() or not pieces:
        raise InputError(f"--grid takes NAME=VALUES, as in C=1,10 or svm:gamma=2^-7, not {text!r}.")
    axes, method = [], None
    for prefix, name, values in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        method = prefix or method
        words = re.findall(r"[^\s,;\[\]()]+", values)
        axes.append((method, name, as_values(name, map(_parse_value, words))))
    return axes


def _parse_value(word: str) -> Any:
    word = word.lower().replace("−", "-").replace("**", "^")
    try:
        if re.fullmatch(r"[+-]?\d{1,18}", word):
            return int(word)
        if "^" in word:
            base, power = map(float, word.split("^", 1))
            return math.copysign(math.pow(abs(base), power), base)
        numerator, _, denominator = word.partition("/")
        return float(numerator) / float(denominator or 1)
    except (ValueError, ArithmeticError):
        return None if word == "none" else word
