"""Sparse tables in the compiled loops, against the same tables made dense."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference.family import assert_optimal_tube
from reference.svm import assert_optimal
from scipy import sparse

from dualform import SVC, SVR
from dualform.gram.feeding import Feeder
from dualform.kernels import Gaussian, Linear, Polynomial

KERNELS = [Linear(), Polynomial(2, 0.5, 1), Gaussian(0.3)]


def texts(seed, rows, width=600):
    """Some features are common and most are rare. Some rows are empty, and some are equal."""
    random = np.random.default_rng(seed)
    lengths = random.integers(9, size=rows)
    places = (
        np.repeat(np.arange(rows), lengths),
        (width ** random.random(lengths.sum())).astype(int),
    )
    X = sparse.csr_array((random.normal(0.3, 0.3, lengths.sum()), places), (rows, width))
    X = X[random.integers(rows, size=rows)]
    return X, X @ random.normal(size=width) + random.normal(0, 0.2, rows)


@settings(max_examples=25)
@given(
    st.integers(0, 2**32 - 1),
    st.sampled_from([6, 150, 700]),
    st.sampled_from(KERNELS),
    st.sampled_from([1e-3, 1e-7]),
    st.sampled_from([None, 0.01]),
)
def test_fits_are_optimal_and_predict_as_on_dense_rows(seed, rows, kernel, tol, cache_size):
    (X, y), (queries, _) = texts(seed, rows), texts(seed + 1, 300)
    options = {"kernel": kernel, "tol": tol, "cache_size": cache_size}
    K, labels = kernel(X.toarray()), np.argsort(np.argsort(y)) * 3 // rows
    assert_optimal(SVC(**options).fit(X, labels), K, labels, 1, 1.3 * tol)
    model = SVR(**options).fit(X, y)
    assert_optimal_tube(model, K, y, np.ones(rows), 0.1, 1.3 * tol)
    sums = kernel(queries.toarray(), X[model.support_].toarray()) @ model.dual_coef_[0]
    np.testing.assert_allclose(model.predict(queries), sums + model.intercept_, atol=1e-10)


def test_a_large_fit_is_not_fed_and_no_bit_depends_on_its_resources(monkeypatch):
    monkeypatch.delattr(Feeder, "feed")
    X, y = texts(0, 4500)
    one, other = (SVR(gamma=0.3, cache_size=m, n_jobs=n).fit(X, y) for m, n in [(None, 2), (1, 1)])
    assert np.array_equal(one.dual_coef_, other.dual_coef_)
    assert_optimal_tube(one, Gaussian(0.3)(X), y, np.ones(4500), 0.1, 1.3e-3)


@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_a_distant_origin_and_a_huge_width_change_nothing(offset):
    X, y = texts(0, 200)
    wide = sparse.hstack([X, np.full((200, 1), offset), sparse.csr_array((200, 2**22))], "csr")
    model = SVC(gamma=0.3, tol=1e-8)
    expected = model.fit(X.toarray(), y > 0).decision_function(X.toarray())
    np.testing.assert_allclose(model.fit(wide, y > 0).decision_function(wide), expected, atol=1e-6)
