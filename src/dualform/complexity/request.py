"""What the user asked for, read and checked."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from numbers import Integral, Real
from typing import Any

from dualform.complexity.learners import Learner, as_learners
from dualform.complexity.problems import Problem, as_problem
from dualform.errors import InputError

DEFAULT_LAST_DIMENSION = 100
MOST_DIMENSIONS = 10_000
LARGEST_DIMENSION = 10**7
SMALLEST_SHARE = Fraction(1, 10**6)
_RANGE = re.compile(r"([0-9]{1,30})(?:-([0-9]{1,30})(?::([0-9]{1,30}))?)?")


@dataclass(frozen=True)
class Request:
    learners: list[Learner]
    dims: list[int]
    problem: Problem
    target: Fraction
    precision: float
    seed: int
    max_examples: int | None
    simulate_up_to: int | None
    time_limit: float


def read_request(
    learners: Any,
    dims: Any,
    *,
    problem: Any,
    target: Any,
    precision: Any,
    seed: Any,
    max_examples: Any,
    simulate_up_to: Any,
    time_limit: Any,
) -> Request:
    problem = as_problem(problem)
    if not isinstance(time_limit, Real) or not float(time_limit) > 0:
        raise InputError(f"The time limit must be a positive number of seconds: {time_limit!r}")
    return Request(
        as_learners(learners),
        read_dims(dims, problem.k or 1),
        problem,
        read_share("target", target),
        float(read_share("precision", precision)),
        _whole("The seed", seed, 0),
        None if max_examples is None else _whole("The limit on examples", max_examples, 1),
        None if simulate_up_to is None else _whole("1-NN's last simulated n", simulate_up_to, 0),
        float(time_limit),
    )


def read_dims(dims: Any, smallest: int = 1) -> list[int]:
    """
    >>> read_dims("50, 1-3, 10..30:10")
    [1, 2, 3, 10, 20, 30, 50]
    """
    if dims is None:
        if smallest > DEFAULT_LAST_DIMENSION:
            raise InputError(f"Name the dimensions: this majority needs {smallest:,} or more.")
        dims = range(smallest, DEFAULT_LAST_DIMENSION + 1)
    elif isinstance(dims, str):
        dims = (n for part in _ranges(dims) for n in part)
    elif not isinstance(dims, Iterable):
        dims = [dims]
    listed = [_whole("A dimension", n, 1) for n in islice(dims, MOST_DIMENSIONS + 1)]
    if not listed:
        raise InputError("Name at least one dimension, such as 10,20,50 or 1-100.")
    if len(listed) > MOST_DIMENSIONS:
        raise InputError(
            f"A run takes at most {MOST_DIMENSIONS:,} dimensions. "
            "Give a range a step, as in 1000-50000:1000."
        )
    if max(listed) > LARGEST_DIMENSION:
        raise InputError(
            f"The largest dimension is {LARGEST_DIMENSION:,}, not {max(listed):,}: "
            "past it, the patterns of a single trial take gigabytes."
        )
    if min(listed) < smallest:
        raise InputError(
            f"A majority of {smallest} needs {smallest} dimensions or more, not {min(listed)}."
        )
    return sorted(set(listed))


def read_share(name: str, value: Any) -> Fraction:
    """A fraction as it was written, so that an error of exactly 1/10 meets a target of 0.1.

    >>> read_share("target", 0.1) == read_share("target", "10 %") == Fraction(1, 10)
    True
    """
    text = str(value).strip().replace(",", ".")
    number = text.removesuffix("%").strip()
    try:
        # Fraction would work out 1e999999999 digit by digit.
        share = Fraction(number if "/" in number else repr(float(number)))
    except (ValueError, ZeroDivisionError):
        share = Fraction(0)
    if text.endswith("%"):
        share /= 100
    if not SMALLEST_SHARE <= share < Fraction(1, 2):
        raise InputError(
            f"The {name} must be at least 0.0001% and below 50%, written as 5% or 0.05, "
            f"not {value!r}."
        )
    return share


def _ranges(text: str) -> list[range]:
    plain = re.sub(r"\s*(?:[-–…]|\.{2,3})\s*", "-", text.strip().strip("[]()"))
    ranges = []
    for part in re.findall(r"[^,;\s]+", plain):
        if re.match("0[0-9]", part):
            raise InputError(f"Write dimensions without thousands separators, as 1000: {text!r}")
        match = _RANGE.fullmatch(part)
        if match:
            first, last, step = int(match[1]), int(match[2] or match[1]), int(match[3] or 1)
        if not match or last < first or step == 0:
            raise InputError(
                f"Cannot read the dimensions {part!r}. Write whole numbers and rising ranges, "
                "such as 10,20,50 or 1-100, or 100-1000:100 for steps of 100."
            )
        ranges.append(range(first, last + 1, step))
    return ranges


def _whole(name: str, value: Any, least: int) -> int:
    whole = isinstance(value, Integral) or (
        isinstance(value, Real) and math.isfinite(value) and value == math.floor(value)
    )
    if not whole or isinstance(value, bool) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)
