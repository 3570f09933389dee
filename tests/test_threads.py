"""Dualform as a guest among its host's threads, thread limits and forks."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from threadpoolctl import ThreadpoolController, threadpool_limits

from dualform import SVC, KernelNeighborsClassifier, load_data, run_study

pytestmark = pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two cores")
forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
X, y = make_blobs(2500, centers=2, random_state=0)
LIBRARIES = ThreadpoolController()


def limits(api=("blas", "openmp")):
    return {each.num_threads for each in LIBRARIES.lib_controllers if each.user_api in api}


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    found = LIBRARIES.limit(limits=2)
    yield
    found.restore_original_limits()


def seen_by_tasks(look=threading.get_ident, **params):
    """What `look` returns inside the tasks of a prediction."""
    seen = set()

    def kernel(left, right):
        if len(left) > 40:
            seen.add(look())
            time.sleep(0.002)
        return -np.abs(left[:, :1] - right[:, 0])

    model = KernelNeighborsClassifier(kernel=kernel, **params).fit(X[:20], y[:20])
    seen.clear()
    model.predict(X)
    return seen


def is_threaded(**params):
    return seen_by_tasks(**params) != {threading.get_ident()}


@pytest.mark.parametrize("api", [None, "blas", "openmp"])
def test_threadpoolctl_limits_the_default_but_not_n_jobs(api):
    with threadpool_limits(1, api):
        assert not is_threaded()
        assert is_threaded(n_jobs=2) and is_threaded(n_jobs=-1)
    assert is_threaded()


@pytest.mark.parametrize(
    ("value", "threaded"), [("1", False), (" 1,4", False), ("2", True), ("", True), ("0", True)]
)
def test_the_environment_limits_the_default(monkeypatch, value, threaded):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert is_threaded() == threaded


@pytest.mark.parametrize(("n_jobs", "threaded"), [(1, True), (2, False)])
def test_a_joblib_worker_takes_one_thread(n_jobs, threaded):
    search = GridSearchCV(
        DummyClassifier(), {}, cv=2, scoring=lambda *_: is_threaded(), n_jobs=n_jobs
    )
    with joblib.parallel_config("threading"):
        assert search.fit(X, y).best_score_ == threaded


def test_a_joblib_process_takes_its_share(monkeypatch):
    with joblib.parallel_config("sequential", nesting_level=1):  # As inside a worker.
        for share in (1, 2):
            monkeypatch.setenv("OMP_NUM_THREADS", str(share))
            assert is_threaded() == (share > 1)
        monkeypatch.delenv("OMP_NUM_THREADS")
        assert not is_threaded()


def test_reading_a_table_keeps_to_the_limit(tmp_path, monkeypatch):
    (path := tmp_path / "t.csv").write_text("0.5,a\n1.5,b\n" * 10)
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda it: started.append(it) or start(it))
    with threadpool_limits(1):
        load_data(path)
    run_study(path, methods={"dummy": DummyClassifier()}, runs=1, folds=2, n_jobs=1)
    assert not started
    load_data(path)
    assert started


def test_tasks_are_limited_and_the_hosts_setting_survives_its_threads():
    def job(_):
        before = limits("openmp")
        assert seen_by_tasks(lambda: max(limits()), n_jobs=2) == {1}
        return limits("openmp") == before

    with ThreadPoolExecutor(2) as pool:
        assert all(pool.map(job, range(20)))
    assert limits() == {2}


def while_another_thread_is_in(enter, act):
    """Return `act()`. `enter(pause)` calls `pause` at the place where its thread is to be."""
    inside, leave = threading.Event(), threading.Event()

    def pause():
        inside.set()
        leave.wait(0.5)

    with ThreadPoolExecutor(1) as pool:
        entered = pool.submit(enter, pause)
        assert inside.wait(60)
        result = act()
        leave.set()
        entered.result()
    return result


def in_a_task(pause):
    seen_by_tasks(pause, n_jobs=1)


def test_our_own_limit_is_not_taken_for_the_hosts():
    assert while_another_thread_is_in(in_a_task, is_threaded)


def test_a_limit_that_the_host_sets_meanwhile_stays():
    while_another_thread_is_in(in_a_task, lambda: LIBRARIES.limit(limits=3))
    assert limits() == {3}


class Spy(DummyClassifier):
    seen = set()  # noqa: RUF012

    def fit(self, X, y):
        self.seen.add((max(limits()), is_threaded()))
        return super().fit(X, y)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_study_passes_its_limit_on_to_other_libraries(n_jobs):
    Spy.seen.clear()
    run_study(X[:40], y[:40], methods={"spy": Spy()}, runs=1, folds=2, n_jobs=n_jobs)
    [(most, threaded)] = Spy.seen  # On a small table OpenMP, and a BLAS built on it, get fewer.
    assert most <= n_jobs and threaded == (n_jobs > 1)


FORKS_ON_PURPOSE = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


def holds_in_a_fork(check):
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(20)
        try:
            os._exit(0 if check() else 1)
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0


@forks
@FORKS_ON_PURPOSE
def test_a_fork_gets_the_hosts_limits_back():
    def check():
        return limits() == {2} and is_threaded() and limits() == {2}

    assert while_another_thread_is_in(in_a_task, lambda: holds_in_a_fork(check))


@forks
@FORKS_ON_PURPOSE
def test_a_fork_inherits_no_lock_of_a_cached_property(monkeypatch):
    from dualform.kernels import tables

    model, norms = SVC().fit(X[:50], y[:50]), tables.squared_norms
    model.predict(X[:1])

    def enter(pause):
        monkeypatch.setattr(tables, "squared_norms", lambda table: pause() or norms(table))
        model.predict(X[:1])

    def fork():
        monkeypatch.setattr(tables, "squared_norms", norms)
        return holds_in_a_fork(lambda: model.predict(X[:1]) == y[0])

    assert while_another_thread_is_in(enter, fork)


@forks
@FORKS_ON_PURPOSE
def test_a_fork_waits_for_the_compiler():
    from numba import njit
    from numba.core.compiler_lock import global_compiler_lock

    def enter(pause):
        with global_compiler_lock:
            pause()

    njit(lambda: 0)()
    assert while_another_thread_is_in(enter, lambda: holds_in_a_fork(njit(lambda: True)))
