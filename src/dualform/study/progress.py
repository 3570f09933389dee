"""The plan and the progress of a study, on standard error."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

_SECONDS_TO_TIME = 2
_SECONDS_BETWEEN_LINES = 15  # In a log, where no bar can be redrawn.


@contextmanager
def progress_of(plan: str, total: int, shown: bool) -> Iterator[Callable[[int], None]]:
    """Yield a function that any thread may call with the fits that it has just done."""
    if not shown:
        yield lambda fits: None
        return
    console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
    console.print(plan)
    is_live = console.is_terminal or console.is_jupyter
    bar = Progress(
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("fits"),
        TimeElapsedColumn(),
        TextColumn("{task.description}"),
        console=console,
        transient=True,
        disable=not is_live,
    )
    task, lock = bar.add_task("", total=total), threading.Lock()
    started = last_line = time.monotonic()
    done = untimed = 0

    def advance(fits: int) -> None:
        nonlocal done, untimed, started, last_line
        with lock:
            done, now = done + fits, time.monotonic()
            if not untimed:  # The first fit may have waited for the compiler.
                untimed, started = done, now
            left = "timing them"
            if now - started >= _SECONDS_TO_TIME:
                # From the mean pace so far: the pace of one kernel says little about the next.
                seconds = (now - started) * (total - done) / (done - untimed)
                left = f"about {timedelta(seconds=round(seconds))} left"
            bar.update(task, completed=done, description=left)
            if not is_live and now - last_line >= _SECONDS_BETWEEN_LINES:
                console.print(f"{done:,} of {total:,} fits, {left}")
                last_line = now

    if is_live:
        with bar:
            yield advance
    else:
        yield advance
