"""Runs a study's units, or the cells of a `LocalClassifier`, on Dask workers."""

import asyncio
import logging
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from dualform.errors import InputError
from dualform.learners.local import Finish, MakeCell, cell_bytes, fit_cells
from dualform.resources import Resources, Workers, default_budget, spans
from dualform.selection.design import Design
from dualform.selection.execute import grouped
from dualform.selection.records import Advance, Arrays, Unit
from dualform.selection.runner import LocalRunner, Machines
from dualform.text import counted, option

try:
    import distributed
except ImportError as error:
    raise InputError(
        "A scheduler needs Dask. Install dualform with its extra [cluster]."
    ) from error

_CONNECT_SECONDS = 4
_FIRST_WORKER_SECONDS = 30
_PARCELS_PER_WORKER, _CELLS_PER_THREAD = 4, 4
_KERNEL_PARAMS = ("kernel", "gamma", "degree", "coef0")
_AGAIN = "Run the same command again: a study carries on from what is saved."
_LOST = f"The scheduler was lost. {_AGAIN}"


class Cluster:
    """The table is sent when the first unit needs it. Cells travel with their own rows alone."""

    def __init__(self, client: Any, design: Design, budget: int | None) -> None:
        self._client, self._design, self._budget = client, design, budget
        self._site: Any = None

    def run(
        self, units: Sequence[Unit], finish: Callable[[Unit, Arrays], None], advance: Advance
    ) -> None:
        if units and self._site is None:
            # A task makes it, so that the scheduler can make it again if a worker dies.
            self._site = self._submit(_Site, self._design, self._budget)

        def take(parcel: _Parcel, results: list[Arrays]) -> None:
            for unit, arrays in zip(parcel.items, results, strict=True):
                finish(unit, arrays)
                advance(unit, unit.size, float(np.nansum(arrays["fit_seconds"])))

        parcels = map(_Parcel, self._parcels(units))
        self._share_out(parcels, take, _Site.work, self._site)

    def fit_cells(self, make: MakeCell, cells: int, finish: Finish) -> None:
        """Only the cells in the workers' hands, and one more parcel, hold copies of their rows."""
        threads = self._threads()
        even = -(-cells // (_PARCELS_PER_WORKER * max(1, len(threads))))
        size = min(even, _CELLS_PER_THREAD * max(threads.values(), default=1))

        def parcel_of(part: slice) -> _Parcel:
            return _Parcel([(number, make(number)) for number in range(part.start, part.stop)])

        def take(parcel: _Parcel, results: list[Any]) -> None:
            for (number, _), result in zip(parcel.items, results, strict=True):
                finish(number, result)

        self._share_out(map(parcel_of, spans(cells, size)), take, _fit_cells, self._budget)

    def _share_out(
        self, parcels: Iterator["_Parcel"], take: Callable[..., None], *task: Any
    ) -> None:
        """Run `task`, a function and its first arguments, on each parcel, and `take` its result."""
        running: dict[Any, tuple[str | None, _Parcel]] = {}
        arrivals, ready = distributed.as_completed(loop=self._client.loop), next(parcels, None)

        def hand_out() -> None:
            """A worker takes one parcel at a time, however many threads it has.

            Dask would count each thread as room for another, and fill the table's worker first.
            """
            nonlocal ready
            busy = {worker for worker, _ in running.values()}
            for worker in self._threads() or [None]:  # With none left, any that joins.
                if ready and worker not in busy:
                    place = {"workers": [worker], "allow_other_workers": True} if worker else {}
                    running[future := self._submit(*task, ready, **place)] = worker, ready
                    arrivals.add(future)
                    ready = next(parcels, None)

        try:
            hand_out()
            for future in arrivals:
                results, (_, parcel) = future.result(), running.pop(future)
                future.release()
                try:
                    hand_out()  # First, so that no worker waits for the disk.
                finally:
                    take(parcel, results)
        except distributed.KilledWorker as error:
            raise InputError(
                "Workers died again and again on one part of the job, perhaps for want of "
                f"memory. Lower {option('memory')}. {_AGAIN}"
            ) from error
        except distributed.CancelledError as error:
            raise InputError(_LOST) from error
        finally:
            for future in running:
                future.release()

    def _submit(self, *task: Any, **place: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(*task, pure=False, **place)

    def release(self) -> None:
        if self._site is not None:
            self._site.release()
            self._site = None

    def machines(self) -> Machines:
        threads = list(self._threads().values()) or [1]
        each = Resources(Workers(sum(threads) // len(threads)), self._budget or default_budget())
        return Machines(len(threads), each)

    def describe(self, units: Sequence[Unit]) -> str:
        threads = self._threads()
        return f"{counted(len(threads), 'worker')} with {counted(sum(threads.values()), 'thread')}"

    def _threads(self) -> dict[str, int]:
        """Of each worker, by its address."""
        if self._client.status != "running":
            raise InputError(_LOST)
        try:
            return self._client.nthreads()
        except OSError as error:
            raise InputError(_LOST) from error

    def _parcels(self, units: Sequence[Unit]) -> list[list[Unit]]:
        """Units that share a Gram matrix travel together, in enough pieces to fill the workers."""

        def matrix_of(unit: Unit) -> Any:
            kernel = repr([getattr(unit.team.estimators[0], name, None) for name in _KERNEL_PARAMS])
            return kernel if self._design.shares_one_matrix else unit.run

        groups = grouped(sorted(units, key=lambda unit: unit.run), matrix_of)
        wanted = _PARCELS_PER_WORKER * max(1, len(self._threads()))
        size = max(1, -(-len(units) // wanted))
        return [group[part] for group in groups.values() for part in spans(len(group), size)]


@contextmanager
def connected(scheduler: Any, design: Design, budget: int | None) -> Iterator[Cluster]:
    with ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, distributed.Client):
            # Dask logs a lost connection with its traceback, and the study says it in one line.
            log = logging.getLogger("distributed.client")
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)
            client = stack.enter_context(_connect(scheduler))
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"No worker joined the scheduler within {_FIRST_WORKER_SECONDS} s. "
                "Start one with `dask worker ADDRESS`."
            ) from error
        _require_one_version(client)
        cluster = Cluster(client, design, budget)
        stack.callback(cluster.release)
        yield cluster


def _require_one_version(client: Any) -> None:
    """Dask's messages change between its releases, and one that is not understood cuts the line."""
    found = client.get_versions(check=False)
    others = [("The scheduler", found["scheduler"])]
    others += [(f"The worker at {address}", each) for address, each in found["workers"].items()]
    ours = found["client"]["packages"]["distributed"]
    for who, versions in others:
        if (theirs := versions.get("packages", {}).get("distributed", ours)) != ours:
            raise InputError(
                f"{who} has Dask {theirs}, and this machine has {ours}. Install one version "
                f"everywhere: here, `pip install distributed=={theirs}` would match it."
            )
    for address, theirs in client.run(version, "dualform", on_error="return").items():
        if theirs != _release() and not isinstance(theirs, OSError):  # That worker has just died.
            has = f"Dualform {theirs}" if isinstance(theirs, str) else "no Dualform"
            raise InputError(
                f"The worker at {address} has {has}, and this machine has {_release()}. Install "
                "one release everywhere."
            )


def _connect(address: Any) -> Any:
    # Given no address, Dask would start a cluster of its own.
    if not isinstance(address, str) or not address.strip():
        raise InputError(
            f"{option('scheduler')} is an address such as tcp://host:8786, not {address!r}."
        )
    try:
        # A client waits for ever at an open port that is no scheduler's, such as the dashboard's.
        with ThreadPoolExecutor(1) as pool:  # A notebook's own thread already runs a loop.
            pool.submit(asyncio.run, _greet(address.strip())).result()
        return distributed.Client(address.strip(), timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give "
            f"the address that it prints, such as tcp://host:8786. ({str(error) or 'timed out'})"
        ) from error


async def _greet(address: str) -> None:
    arguments = distributed.Security().get_connection_args("client")
    async with distributed.rpc(address, connection_args=arguments) as scheduler:
        await asyncio.wait_for(scheduler.identity(), _CONNECT_SECONDS)


class _Parcel:
    """Dask searches lists and data classes for its own objects, and leaves this one alone."""

    def __init__(self, items: list[Any]) -> None:
        self.items, self.release = items, _release()


class _Site:
    """A study on one worker. A copy sent to another worker leaves the Gram matrices behind."""

    def __init__(self, design: Design, budget: int | None) -> None:
        self._arguments = design, budget
        self._runner: LocalRunner | None = None
        self._turn = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Site, self._arguments

    def work(self, parcel: _Parcel) -> list[Arrays]:
        """One parcel at a time, on all of the worker's threads, so that it holds one matrix."""
        design, budget = self._arguments
        results: dict[Unit, Arrays] = {}
        with self._turn:
            self._runner = self._runner or LocalRunner(design, _resources_for(parcel, budget))
            self._runner.run(parcel.items, results.__setitem__, lambda *done: None)
        return [results[unit] for unit in parcel.items]


def _fit_cells(budget: int | None, parcel: _Parcel) -> list[Any]:
    cells = [cell for _, cell in parcel.items]
    rows = max((len(cell.y) for cell in cells if cell), default=0)
    threads, results = (
        _resources_for(parcel, budget).at_once(len(cells), cell_bytes(rows)),
        [*cells],
    )
    fit_cells(cells.__getitem__, len(cells), results.__setitem__, threads)
    return results


def _resources_for(parcel: _Parcel, budget: int | None) -> Resources:
    """This worker's. It may have joined after the releases were compared."""
    if _release() != parcel.release:
        raise InputError(f"A worker has Dualform {_release()}, not {parcel.release}.")
    worker: Any = distributed.get_worker()
    if budget is None:  # Dask pauses a worker at 80% of its limit.
        budget = min(default_budget(), (worker.memory_manager.memory_limit or 2**62) // 2)
    return Resources(Workers(worker.state.nthreads), budget)


@cache
def _release() -> str:
    return version("dualform")
