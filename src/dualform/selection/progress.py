"""The plan, the expected wait and the progress of a job, on standard error."""

import threading
import time
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from dualform.resources.activity import every, latest
from dualform.selection.records import GRID, Advance, Unit
from dualform.text import counted, escaped, joined

LONG_WAIT = 600  # Seconds, past which quicker choices are named.
_SECONDS_TO_TIME = 2
_SECONDS_TO_FIRST_LINE, _SECONDS_BETWEEN_LINES = 5.0, 15.0  # In a log, where no bar can be redrawn.
_SECONDS_BETWEEN_DRAWS = 0.25
_SECONDS_OF_A_LONG_FIT = 3
_TRUST = 0.1  # The first estimate counts for as much as this share of the job, once that is done.
_UNITS_OF_TIME = ("day", 86_400), ("hour", 3_600), ("minute", 60), ("second", 1)


def announce(sentence: str) -> None:
    _console().print(escaped(sentence))


def wait_text(seconds: Mapping[Unit, float], quicker: Sequence[str]) -> str:
    """`quicker` are the choices that would shorten this job."""
    by_method: Counter[str] = Counter()
    for unit, own in seconds.items():
        by_method[unit.team.method] += own  # type: ignore[assignment]
    total, [(slowest, most)] = by_method.total(), by_method.most_common(1)
    text = f"Estimated time: about {duration_text(total)}, from timing the fits on samples."
    if total > LONG_WAIT and len(by_method) > 1:
        text += f" The slowest method is {slowest}, with about {duration_text(most)}."
    if total > LONG_WAIT and quicker:
        text += f" For a quicker answer, stop with Ctrl-C and give {joined(quicker, 'or')}."
    return text


def duration_text(seconds: float) -> str:
    """
    >>> duration_text(0.2), duration_text(100), duration_text(754), duration_text(200_000)
    ('1 second', '100 seconds', '13 minutes', '2 days')
    """
    name, size = next((each for each in _UNITS_OF_TIME if seconds >= 2 * each[1]), ("second", 1))
    return counted(max(1, round(float(f"{seconds / size:.2g}"))), name)


class Forecast:
    """The time that is left, with each fit weighed by its cost.

    A team costs what its finished fits took. Until one has finished, it costs what it was expected
    to, corrected by the pace so far. Times count from the job's start.
    """

    def __init__(self, units: Sequence[Unit], expected: Mapping[Unit, float] | None) -> None:
        self._is_timed = expected is not None
        self._fits: Counter[Hashable] = Counter()
        self._costs: dict[Hashable, float] = {}
        for unit in units:
            self._fits[key := _key(unit)] += unit.size
            self._costs[key] = self._costs.get(key, 0) + (expected[unit] if expected else unit.size)
        self._done: Counter[Hashable] = Counter()
        self._taken: dict[Hashable, float] = {}
        self.total, self.done, self.last = self._fits.total(), 0, 0.0

    def record(self, unit: Unit, fits: int, seconds: float, now: float) -> None:
        self._done[key := _key(unit)] += fits
        self._taken[key] = self._taken.get(key, 0.0) + seconds
        self._fits[key] = max(self._fits[key], self._done[key])  # A search may climb further.
        self.total, self.done, self.last = self._fits.total(), self.done + fits, now

    def left(self, now: float) -> float | None:
        """None if it cannot be told yet, or the fits in hand have outlasted all that was left."""
        if not self._is_timed and (not self.done or now < _SECONDS_TO_TIME):
            return None
        shares = {key: done / self._fits[key] for key, done in self._done.items()}
        trust = _TRUST * sum(self._costs.values()) * self._is_timed
        expected = sum(share * self._costs.get(key, 0) for key, share in shares.items())
        pace = (self.last + trust) / (expected + trust)
        left = pace * sum(cost for key, cost in self._costs.items() if key not in shares)
        if taken := sum(self._taken.values()):
            # Fits overlap, so their own seconds are scaled to the clock's.
            begun = sum(self._taken[key] * (1 / share - 1) for key, share in shares.items())
            left += begun * self.last / taken
        left -= now - self.last
        return left if left >= 0 else None


def _key(unit: Unit) -> Hashable:
    """Only the teams of a whole grid are known before any candidate has been chosen."""
    return unit.team.method, unit.team.positions if unit.stage == GRID else unit.stage


@contextmanager
def progress_of(
    units: Sequence[Unit], expected: Mapping[Unit, float] | None, shown: bool
) -> Iterator[Advance]:
    """Yield a function for any thread to call. The display goes on during a long fit, too."""
    if not shown:
        yield lambda unit, fits, seconds: None
        return
    console, forecast, lock = _console(), Forecast(units, expected), threading.Lock()
    is_live, started = console.is_terminal or console.is_jupyter, time.monotonic()
    bar = Progress(
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("fits"),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        disable=not is_live,
    )
    task, pace = bar.add_task("", total=forecast.total), _LongFit()
    # A log gets its first line early, unless it has had an estimate already.
    due = [_SECONDS_BETWEEN_LINES if expected else _SECONDS_TO_FIRST_LINE]

    def advance(unit: Unit, fits: int, seconds: float) -> None:
        with lock:
            forecast.record(unit, fits, seconds, time.monotonic() - started)

    def show() -> None:
        with lock:
            now = time.monotonic() - started
            done, left, last = forecast.done, forecast.left(now), forecast.last
        activity = latest(started + last) if now - last >= _SECONDS_OF_A_LONG_FIT else None
        if activity and activity.share and done + 1 == forecast.total:
            left = pace.left(activity.share, now) or left
        text = "time left unknown" if left is None else f"about {_clock(left)} left"
        text += f" ({activity.text})" if activity else ""
        bar.update(task, completed=done, total=forecast.total, description=text)
        if not is_live and now >= due[0]:
            due[0] = now + _SECONDS_BETWEEN_LINES
            console.print(f"{done:,} of {counted(forecast.total, 'fit')} in {_clock(now)}, {text}")

    with bar if is_live else nullcontext(), every(_SECONDS_BETWEEN_DRAWS, show):
        yield advance


class _LongFit:
    """The time left of a fit that knows its share, from its pace since it was first seen."""

    _first: tuple[float, float] | None = None

    def left(self, share: float, now: float) -> float | None:
        first, then = self._first = self._first or (share, now)
        is_known = share > first and now - then >= _SECONDS_TO_TIME
        return (1 - share) * (now - then) / (share - first) if is_known else None


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def _console() -> Console:
    return Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
