"""Compiled loops check no bounds and hear no signal, so Python has to do both for them."""

import os
import pkgutil
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from reference.batches import RESOURCES
from scipy import sparse

from dualform import (
    SVC,
    SVR,
    InputError,
    KernelNeighborsClassifier,
    KernelPerceptron,
    KernelRidge,
    KernelRidgeClassifier,
    OneClassSVM,
)
from dualform.gram.matrix import HeldGram
from dualform.solvers.batch import Batch, Problem

X, y = np.random.default_rng(0).integers(9, size=(60, 5)).astype(float), np.arange(60) % 4
expansions = pytest.mark.parametrize(
    "learner", [SVC, SVR, OneClassSVM, KernelPerceptron, KernelRidge, KernelRidgeClassifier]
)


@expansions
@pytest.mark.parametrize("kernel", ["rbf", "linear", "sigmoid"])
@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
def test_support_vectors_of_another_type_give_the_same_answer(learner, kernel):
    model = learner(kernel=kernel, gamma=1e-4).fit(X, y)
    expected, vectors = model._confidences_for(X), model.support_vectors_
    for convert in (np.float32, np.int8, np.asfortranarray, sparse.csc_array, np.ndarray.tolist):
        model.support_vectors_ = convert(vectors)
        np.testing.assert_allclose(model._confidences_for(X), expected)


@expansions
@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("support_vectors_", lambda value: value[:, :2].copy()),
        ("support_vectors_", lambda value: np.hstack([value, value])),
        ("support_vectors_", lambda value: value[:3]),
        ("support_vectors_", np.ravel),
        ("support_", lambda value: value[:3]),
    ],
)
def test_an_attribute_of_another_shape_is_refused(learner, name, change):
    model = learner().fit(X, y)
    setattr(model, name, change(getattr(model, name)))
    with pytest.raises(InputError, match="do not agree"):
        model.predict(X)


@pytest.mark.parametrize("learner", [SVC, KernelPerceptron, KernelNeighborsClassifier])
def test_other_classes_or_another_width_are_refused(learner):
    model = learner().fit(X, y)
    model.classes_ = np.arange(3 if learner is KernelNeighborsClassifier else 40)
    with pytest.raises(InputError, match="do not agree"):
        model.predict(X)
    model.fit(X, y).n_features_in_ = 2
    with pytest.raises(InputError, match="do not agree"):
        model.predict(X[:, :2].copy())


def test_a_stream_does_not_go_on_from_a_spoilt_model():
    model = KernelPerceptron().fit(X, y)
    model.support_vectors_ = model.support_vectors_[:2]
    with pytest.raises(InputError, match="do not agree"):
        model.partial_fit(X, y)


def test_a_sparse_table_with_impossible_indices_is_refused():
    table = sparse.csr_array(sparse.eye_array(60, 900))
    table.indices[5] = 10**6
    with pytest.raises(ValueError, match="must be <"):
        SVC().fit(table, y)


@pytest.mark.parametrize("row", [-1, 3])
def test_a_batch_refuses_rows_outside_its_matrix(row):
    problem = Problem(np.arange(3), np.arange(3), 3, np.array([row]))
    with pytest.raises(IndexError):
        Batch(HeldGram(np.eye(3)), [problem], [], RESOURCES, print)


def test_without_numbas_compiler_the_error_names_the_variable():
    variables = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    command = [sys.executable, "-c", "import dualform.kernels"]
    ended = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert ended.stderr.endswith("cannot run uncompiled. Unset NUMBA_DISABLE_JIT.\n")
    assert "numba" not in ended.stderr


@pytest.mark.parametrize(
    ("model", "slow_part"),
    [
        (KernelRidge(0.01, kernel="sigmoid", gamma=1, n_jobs=2), "solvers.ridge_batch.Tridiagonal"),
        (KernelRidge(kernel=np.dot, n_jobs=2), "learners.kernel_ridge.pairwise_kernels"),
    ],
    ids=["least squares", "a function of two rows"],
)
def test_ctrl_c_ends_kernel_ridge(model, slow_part, interrupt_within):
    table = np.random.default_rng(0).normal(size=(4000, 5))
    spent = interrupt_within(f"dualform.{slow_part}")
    with pytest.raises(KeyboardInterrupt):
        model.fit(table, table[:, 0])
    assert spent() < 2


@pytest.fixture
def interrupt_within(monkeypatch):
    """Send Ctrl-C soon after a function is first called. Count processor seconds from then."""

    def arm(name):
        real, times, once = pkgutil.resolve_name(name), [], threading.Lock()

        def spy(*arguments, **options):
            if once.acquire(blocking=False):
                times.append(time.process_time())
                main = threading.main_thread().ident
                threading.Timer(0.05, signal.pthread_kill, (main, signal.SIGINT)).start()
            return real(*arguments, **options)

        monkeypatch.setattr(name, spy)
        return lambda: time.process_time() - times[0]

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield arm
    signal.signal(signal.SIGINT, previous)
