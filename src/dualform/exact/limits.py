"""The sizes past which exact work is refused. docs/reference/explain.md states them."""

from dualform.errors import InputError

POINTS = 60
DIMENSIONS = 100
DEGREE = 30  # Of a whole kernel, and of a Gaussian's series.
KERNEL_PARTS = 64
KERNEL_WIDTHS = 16  # Different exponentials in one multiplied-out kernel.
FEATURES = 2_000
NUMERIC_FEATURES = 100_000
PRIMAL_FEATURES = 100
EPOCHS = 1_000
UPDATES = 2_000
INPUT_DIGITS = 40
RADICAND = 10**6
ROOTS = 3  # Independent ones: √2, √3 and √6 count as two.
POINTS_BY_ROOTS = (POINTS, POINTS, 30, 15)  # For the SVM. Each root makes a product 4 times dearer.
RESULT_DIGITS = 2_000  # Time grows with its square, and Python prints no more than 4,300.
FILE_BYTES = 2**20


def require(count: int, limit: int, what: str, remedy: str = "") -> None:
    if count > limit:
        amount = f"{count:,}" if count < 10**15 else "over 10^15"
        raise InputError(f"Too many {what}: {amount}, and the limit is {limit:,}. {remedy}".strip())


def whole_number(name: str, value: object, lowest: int, highest: int) -> int:
    if not hasattr(value, "__index__") or not lowest <= value.__index__() <= highest:
        raise InputError(f"{name} must be a whole number from {lowest} to {highest:,}.")
    return int(value.__index__())
