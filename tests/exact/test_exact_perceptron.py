import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sympy import sqrt

from dualform import KernelPerceptron
from dualform.errors import InputError
from dualform.exact import FeatureMap, perceptron_trace
from dualform.kernels import Gaussian, Laplace, Linear, Polynomial

XOR = [[1, 1], [1, -1], [-1, 1], [-1, -1]], [-1, 1, 1, -1]


def prose(trace):
    return " ".join(str(trace).split())


def plain_updates(gram, y, epochs):
    alpha, updates = np.zeros(len(y)), []
    for epoch in range(1, epochs + 1):
        for i in range(len(y)):
            if y[i] * (gram[i] @ (alpha * y)) <= 0:
                alpha[i] += 1
                updates.append((epoch, i))
    return updates


def test_xor_cycles_under_the_linear_kernel():
    trace = perceptron_trace(*XOR)
    assert (trace.converged, trace.cycles, trace.w) == (False, True, [0, 0])
    assert "never converges" in prose(trace)
    assert "not separable with this kernel, even with a threshold" in prose(trace)


def test_xor_converges_under_the_quadratic_kernel():
    trace = perceptron_trace(*XOR, Polynomial(2, coef0=1))
    assert (trace.converged, trace.alpha, trace.epochs) == (True, [1, 1, 1, 1], 2)
    assert trace.w == trace.updates[-1].w == [0, 0, 0, 0, 0, -4 * sqrt(2)]
    assert [update.score for update in trace.updates] == [0, -1, 0, 1]
    assert "The two forms agree" in prose(trace)


@given(st.integers(0, 10**6), st.sampled_from([Linear(), Polynomial(2, 2, 1), Polynomial(3)]))
def test_agrees_with_a_plain_loop_and_with_the_primal_form(seed, kernel):
    random = np.random.default_rng(seed)
    X, y = random.integers(-3, 4, (6, 2)), random.choice([-1, 1], 6)
    assume(len(set(y)) == 2)
    trace = perceptron_trace(X, y, kernel, max_iter=6)
    expected = plain_updates(kernel(X), y, trace.epochs)
    assert [(update.epoch, update.point) for update in trace.updates] == expected
    assert trace.converged == (expected[-1][0] < trace.epochs)
    features = FeatureMap(kernel).fit_transform(X)
    for update in trace.updates:
        w = np.array(update.w, dtype=float)
        np.testing.assert_allclose(w, (update.alpha * y) @ features, atol=1e-9)
    if trace.cycles:
        assert plain_updates(kernel(X), y, 100)[-1][0] == 100
    assert "The two forms agree" in prose(trace)


@pytest.mark.parametrize("kernel", [Gaussian(0.3), Laplace(0.5) + Linear(), Polynomial(3, 1, 1)])
def test_agrees_with_the_numeric_perceptron(kernel):
    random = np.random.default_rng(1)
    X, y = random.uniform(-2, 2, (10, 2)).round(2), np.array([1, -1] * 5)
    trace = perceptron_trace(X, y, kernel, max_iter=5)
    numeric = KernelPerceptron(kernel=kernel, shuffle=False, max_iter=5).fit(X, y)
    np.testing.assert_allclose(numeric.decision_function(X), kernel(X) @ (trace.alpha * y))


def test_signs_that_floats_cannot_tell():
    # The last point scores exp(−10⁶) − exp(−4·10⁶) > 0, which underflows to 0.
    assert perceptron_trace([0, 3000, 1000], [1, -1, 1], Gaussian(1)).alpha == [1, 1, 0]
    # Midway between the two, it scores exactly 0.
    trace = perceptron_trace([0, 2, 1], [1, -1, 1], Gaussian(1))
    assert (trace.updates[2].point, trace.updates[2].score, trace.w) == (2, 0, None)
    assert "infinitely many" in prose(trace)


def test_a_run_that_stops_early_says_whether_more_epochs_would_help():
    slow = [[10, 1], [10, 2]], [1, -1]
    assert "Given enough epochs it converges" in prose(perceptron_trace(*slow, max_iter=2))
    finished = perceptron_trace(*slow, max_iter=1000)
    assert finished.converged
    assert "left out" in prose(finished) and "left out" not in finished.text(full=True)
    assert "not by a boundary through the origin" in prose(perceptron_trace([1, 2], [1, -1]))


def test_a_trace_past_the_limits_of_the_svm_only_loses_its_outlook():
    trace = perceptron_trace(["√2", "√3", "√5", 1] * 4, [1, -1] * 8, max_iter=1)
    assert prose(trace).endswith("updates.")


@pytest.mark.parametrize("epochs", [0, 1001, 2.5])
def test_epochs_are_bounded(epochs):
    with pytest.raises(InputError, match="number of epochs"):
        perceptron_trace(*XOR, max_iter=epochs)
