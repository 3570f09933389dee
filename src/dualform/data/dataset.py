"""A labelled table, as every reader returns it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features and labels in file order. It unpacks as `X, y = load_data(...)`.

    Attributes:
        X: One float64 row per example, dense or CSR. A missing cell is NaN, and a cell of a text
            column is the position of its text in `categories`.
        y: One label per row: integers, other numbers or strings.
        name: The data set's name, or the file's without its folder.
        feature_names: The header's names, or None without a header.
        label_name: The column that the labels came from, in words.
        categories: For each text column, by position, its distinct texts.
        image_shape: (height, width) when the rows are known to be grey images.
        notes: What the reader decided or noticed that the user should see, a sentence each.
        credit: Who collected and labelled a named data set.
        groups: One value per row, when rows that share it must stay on one side of a split.
    """

    X: Any
    y: NDArray[Any]
    name: str = "data"
    feature_names: tuple[str, ...] | None = None
    label_name: str | None = None
    categories: dict[int, tuple[str, ...]] = field(default_factory=dict)
    image_shape: tuple[int, int] | None = None
    notes: tuple[str, ...] = ()
    credit: str | None = None
    groups: NDArray[Any] | None = None

    def __iter__(self) -> Iterator[Any]:
        return iter((self.X, self.y))
