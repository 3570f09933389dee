"""What to expect of a method on new rows, and the sentences that say so."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any, Literal, Self

import numpy as np

from dualform.study.significance import Resampling
from dualform.study.winner import beats_guessing, best_figure
from dualform.targets.metrics import Metric, Tested
from dualform.text import joined, option, quoted


@dataclass(frozen=True)
class Caution:
    """A second test, in which the method did clearly worse. Only the user knows which is right.

    Attributes:
        kind: "leak" for a test without the column, "drift" for one on the latest rows by it, and
            "entity" for one on values of it that were not trained on.
    """

    kind: Literal["leak", "drift", "entity"]
    column: str
    score: float


@dataclass(frozen=True)
class Outlook:
    """The best of several methods or candidates.

    Attributes:
        score, interval: Its figure, corrected for the choice, and that figure's 95% interval.
        tested_score: Its figure as it was measured.
        guessing: The figure of ignoring the features.
        beats_guessing: Whether that difference is too large for chance.
        choices: How many it is the best of.
        split, column: The kind of the split, and the column that it follows.
        are_settings: Whether the choices were settings of one method, and not methods.
    """

    method: str
    metric: Metric
    score: float
    interval: tuple[float, float]
    tested_score: float
    guessing: float
    beats_guessing: bool
    choices: int
    split: str
    column: str | None
    variance: float
    cautions: tuple[Caution, ...] = ()
    are_settings: bool = False

    @classmethod
    def of(
        cls,
        tested: Mapping[str, Sequence[Tested]],
        guesses: Sequence[Tested],
        metric: Metric,
        resampling: Resampling,
        column: str | None,
    ) -> Self:
        """The best comes first in `tested`."""

        def mean(runs: Sequence[Tested]) -> float:
            values = [value for run in runs if not np.isnan(value := metric.of(*run))]
            return float(np.mean(values)) if values else np.nan

        best, figure = next(iter(tested)), best_figure(tested, metric, resampling)
        is_better = beats_guessing(tested, guesses, metric, resampling)
        figures = figure.value, figure.interval, mean(tested[best]), mean(guesses), is_better
        return cls(best, metric, *figures, len(tested), resampling.kind, column, figure.variance)

    def saved(self) -> dict[str, Any]:
        """For JSON, which has no infinity."""
        score, guessing, *interval = (
            float(value) if np.isfinite(value) else None
            for value in (self.score, self.guessing, *self.interval)
        )
        return {
            "method": self.method,
            "score": score,
            "interval": interval,
            "guessing": guessing,
            "beats_guessing": self.beats_guessing,
        }

    def saved_cautions(self) -> list[dict[str, Any]]:
        return list(map(asdict, self.cautions))

    def sentences(self) -> list[str]:
        """All that the user must know, the worst first."""
        return [*self.alarms(), *self.expectation()]

    def paragraphs(self) -> list[list[str]]:
        return [own for own in (self.alarms(), self.expectation()) if own]

    def alarms(self) -> list[str]:
        if np.isnan(self.score):
            return []
        if not self.beats_guessing:
            who = (
                "No method clearly beats"
                if self.choices > 1 and not self.are_settings
                else f"{self.method} does not clearly beat"
            )
            return [f"{who} guessing. {self._guess()}"]
        tests = groupby(self.cautions, lambda caution: (caution.kind, caution.score))
        return [text for test, own in tests for text in self._both(*test, [c.column for c in own])]

    def expectation(self) -> list[str]:
        if np.isnan(self.score):
            return []
        metric, rows = self.metric, "new rows"
        if self.split == "forward":
            rows = "the rows that follow"
        elif self.split == "grouped" and self.column:
            rows = f"rows with a new {quoted(self.column)}"
        if self.cautions:
            rows = "rows for which the first figure holds"
        ends = " to ".join(map(self._text, self.interval))
        interval = f" (95% interval {ends})" if np.isfinite(self.interval).all() else ""
        said = [f"On {rows}, expect {self._named(self.score)} from {self.method}{interval}."]
        if self._text(self.score) != self._text(self.tested_score):
            noun = "settings" if self.are_settings else "methods"
            said.append(f"That allows for its luck in being the best of {self.choices} {noun}.")
        if metric.reads in ("predicted", "probabilities") and self.beats_guessing:
            said.append(self._guess())  # Such a figure says nothing by itself.
        return said

    def _both(self, kind: str, score: float, columns: list[str]) -> list[str]:
        column, name = joined(map(quoted, columns)), ",".join(columns)
        which, it, it_is = (
            ("each of which", "them", "they are") if columns[1:] else ("which", "it", "it is")
        )
        usual, other, advice = {
            "leak": (
                f"with {column}, {which} nearly gives the answer alone",
                f"without {it}",
                f"The first figure holds only if {it_is} known before the answer is. If not, "
                f"the second holds: give {option('drop', name)}.",
            ),
            "drift": (
                "on rows from the period that it was trained on",
                f"on the latest rows by {column}",
                "The first figure holds for filling in that period, and the second for the rows "
                f"that follow. To predict those, give {option('time', name)}.",
            ),
            "entity": (
                f"on rows with a known {column}",
                "on rows with a new one",
                f"The first figure holds only if the same values of {column} come again. If not, "
                f"the second holds: give {option('group', name)}.",
            ),
        }[kind]
        first, second = self._named(self.score), self._text(score)
        return [f"{self.method} has {first} {usual}, but {second} {other}.", advice]

    def _guess(self) -> str:
        how = {
            "auc": "Ranking the rows at random",
            "f1": "Naming classes at random"
            if self.metric.positive is None
            else "Flagging every row",
            "log-loss": "Always giving the classes’ shares",
            "rmse": "Always predicting the mean",
            "r2": "Always predicting the mean",
            "mae": "Always predicting the median",
        }.get(self.metric.name, "Always naming the commonest class")
        return f"{how} has {self._named(self.guessing)}."

    def _named(self, value: float) -> str:
        title = self.metric.title
        article = "a" if title.startswith(("balanced", "log")) else "an"
        return f"{article} {title} of {self._text(value)}"

    def _text(self, value: float) -> str:
        return self.metric.text(round(value, self.metric.digits) + 0.0).replace("-", "−")
