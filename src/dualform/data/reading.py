"""The settings that say how a file is read. `load_data` documents them."""

from collections.abc import Iterable
from dataclasses import dataclass

from dualform.data.table import Column
from dualform.errors import InputError

_DECIMALS = {None: None, ".": ".", "point": ".", ",": ",", "comma": ","}


@dataclass(frozen=True)
class Reading:
    label: Column | None = None
    group: Column | None = None
    drop: Column | Iterable[Column] | None = None
    text: Column | Iterable[Column] | None = None
    header: bool | None = None
    skip: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in _DECIMALS:
            raise InputError(f"--decimal is point or comma, not {self.decimal!r}.")
        if self.skip is not None and self.skip < 0:
            raise InputError(f"--skip is a number of lines, 0 or more, not {self.skip}.")

    @property
    def decimal_mark(self) -> str | None:
        return _DECIMALS[self.decimal]
