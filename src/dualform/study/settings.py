"""The protocol of a study: everything but the data and the methods that its numbers depend on."""

from dataclasses import dataclass
from numbers import Real

from dualform.data.preparation import SCALES
from dualform.errors import InputError
from dualform.learners.base import require_flag, require_whole

MAX_RUNS = 10_000
MAX_FOLDS = 1_000


@dataclass(frozen=True)
class Settings:
    """`test_size` is None when no test rows are drawn: they are given, or there are none."""

    runs: int = 20
    folds: int = 5
    test_size: float | None = 0.2
    seed: int = 0
    per_class: int | None = None
    stratify: bool = False
    scale: str = "auto"
    impute: bool = False

    def __post_init__(self) -> None:
        require_whole("--runs", self.runs)
        require_whole("--folds", self.folds, 2)
        require_whole("--seed", self.seed, 0)
        require_flag("--stratify", self.stratify)
        require_flag("--impute", self.impute)
        if self.per_class is not None:
            require_whole("--per-class", self.per_class)
        if self.runs > MAX_RUNS or self.folds > MAX_FOLDS:
            raise InputError(f"The limits are {MAX_RUNS:,} runs and {MAX_FOLDS:,} folds.")
        share = self.test_size
        if share is not None and not (isinstance(share, Real) and 0 < share < 1):
            raise InputError(f"--test-size is a share between 0 and 1, such as 0.2, not {share!r}.")
        object.__setattr__(self, "scale", str(self.scale).lower())
        if self.scale not in SCALES:
            raise InputError(f"--scale must be auto, none or standard, not {self.scale!r}.")
