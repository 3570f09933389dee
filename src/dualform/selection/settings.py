"""What a user can say about how rows are split, prepared and judged."""

from dataclasses import dataclass
from numbers import Real

from dualform.errors import InputError
from dualform.learners.base import require_flag, require_whole
from dualform.text import option

MAX_RUNS, MAX_FOLDS = 10_000, 1_000


@dataclass(frozen=True)
class Settings:
    """`run_study` documents these.

    `test_size` is None when no test rows are drawn: they are given, or there are none. `metric` is
    None when it is to suit the training rows.
    """

    runs: int = 20
    folds: int = 5
    test_size: float | None = 0.2
    seed: int = 0
    per_class: int | None = None
    stratify: bool = False
    scale: str = "auto"
    impute: bool = True
    metric: str | None = None

    def __post_init__(self) -> None:
        require_whole(option("runs"), self.runs)
        require_whole(option("folds"), self.folds, 2)
        require_whole(option("seed"), self.seed, 0)
        require_flag(option("stratify"), self.stratify)
        require_flag(option("impute"), self.impute)
        if self.per_class is not None:
            require_whole(option("per_class"), self.per_class)
            if self.per_class < self.folds:
                raise InputError(
                    f"{option('per_class')} must be at least the number of folds, {self.folds}."
                )
        if self.runs > MAX_RUNS or self.folds > MAX_FOLDS:
            raise InputError(f"The limits are {MAX_RUNS:,} runs and {MAX_FOLDS:,} folds.")
        share = self.test_size
        if share is not None and not (isinstance(share, Real) and 0 < share < 1):
            raise InputError(
                f"{option('test_size')} is a share between 0 and 1, such as 0.2, not {share!r}."
            )
        object.__setattr__(self, "scale", str(self.scale).lower())
        if self.scale not in ("auto", "none", "standard"):
            raise InputError(
                f"{option('scale')} must be auto, none or standard, not {self.scale!r}."
            )
