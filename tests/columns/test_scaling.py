from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, sparse
from sklearn import datasets
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dualform import load_data
from dualform.columns.encoder import TableEncoder


def assert_left_alone(X):
    random = np.random.default_rng(0)
    for size in [8, 20, 100, len(X)] * 3:
        rows = X[random.permutation(len(X))[:size]]
        encoder = TableEncoder(impute=False).fit(rows)
        assert encoder.is_image_ and encoder.changes_nothing_ and not encoder.scales_
        assert encoder.transform(rows) is rows
    assert np.array_equal(TableEncoder().fit_transform(X), X)


def test_digits_are_left_alone():
    assert_left_alone(datasets.load_digits().data)


def test_any_two_digits_are_images_and_missing_pixels_get_no_marks():
    X, y = datasets.load_digits(return_X_y=True)
    assert all(
        TableEncoder().fit(X[np.isin(y, two)]).is_image_ for two in combinations(range(10), 2)
    )
    X[5, 20] = np.nan
    for encoder in TableEncoder(), TableEncoder("none", mark_gaps=False):
        assert encoder.fit_transform(X).shape == X.shape


def test_usps_is_left_alone(usps_folder):
    assert_left_alone(load_data("usps-test").X)


@pytest.mark.parametrize("shape", [(28, 28), (12, 20), (16, 16, 3)])
def test_blurred_pictures_of_any_shape_are_left_alone(shape):
    noise = np.random.default_rng(0).normal(size=(200, *shape))
    pictures = ndimage.gaussian_filter(noise, (0, 1.5, 1.5, 1)[: noise.ndim], mode="wrap")
    assert_left_alone(np.round(255 * (8 * pictures).clip(0, 1)).reshape(200, -1))


@pytest.mark.parametrize("shared", [0, 0.5, 0.95])
def test_a_wide_table_is_no_image(shared):
    random = np.random.default_rng(0)
    amounts = 1000 * (shared * random.random((300, 1)) + (1 - shared) * random.random((300, 20)))
    rates = random.normal(0.5, 0.05, (300, 40))
    for X in np.c_[amounts, rates], np.c_[rates, amounts], np.c_[amounts, amounts, amounts]:
        assert TableEncoder().fit(X).scales_


def test_weighted_words_are_left_alone():
    X = sparse.random_array((30, 200), density=0.05, format="csr", random_state=0)
    assert TableEncoder(impute=False).fit(X).changes_nothing_
    assert TableEncoder().fit(5 * X).scales_


@pytest.mark.parametrize("name", ["breast_cancer", "wine", "iris"])
def test_measurements_are_standardised(name):
    X = getattr(datasets, f"load_{name}")().data
    encoder = TableEncoder().fit(X[::2])
    expected = StandardScaler().fit(X[::2]).transform(X[1::2])
    np.testing.assert_allclose(encoder.transform(X[1::2]), expected, atol=1e-12)
    assert "standardised" in encoder.describe()[0]
    assert TableEncoder("none", impute=False).fit(X).changes_nothing_


@given(seed=st.integers(0, 1000), rows=st.integers(2, 12), as_sparse=st.booleans())
def test_filling_and_scaling_agree_with_scikit_learn(seed, rows, as_sparse):
    X = np.random.default_rng(seed).choice([0, 0, 1, -2.5, 40, np.nan], size=(rows + 5, 4))
    oracle = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True),
        StandardScaler(with_mean=not as_sparse),
    )
    is_gap = np.isnan(X)
    expected = np.c_[oracle.fit(X[:rows]).transform(X), is_gap[:, is_gap[:rows].any(axis=0)]]
    table = sparse.csr_array(X) if as_sparse else X
    actual = TableEncoder("standard").fit(table[:rows]).transform(table)
    assert sparse.issparse(actual) == as_sparse
    np.testing.assert_allclose(actual.toarray() if as_sparse else actual, expected, atol=1e-12)


@pytest.mark.parametrize("pair", [(1e-200, 3e-200), (1e200, 3e200), (1.7e12, 1.7e12 + 1)])
def test_extreme_units_standardise(pair):
    assert TableEncoder().fit_transform(np.c_[list(pair)]).tolist() == [[-1], [1]]


@pytest.mark.parametrize("size", [0.3, -0.3, 3e-9, 3e20])
def test_rounding_noise_is_not_scaled_up(size):
    X = np.c_[[size, np.nextafter(size, 0)] * 10]
    assert np.ptp(TableEncoder().fit_transform(X)) == np.ptp(X)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [30, 5000])
@pytest.mark.parametrize("markers", [[-3.4e38], [1e308, -1e308], [-9999] * 3])
def test_wild_cells_do_not_flatten_a_column(rows, markers):
    random = np.random.default_rng(0)
    X = np.c_[random.normal(size=rows), np.arange(rows) % 3, np.ones(rows)]
    clean = TableEncoder().fit(X)
    X[1 : 1 + len(markers), 0], X[1, 1] = markers, markers[0]
    encoded = TableEncoder().fit_transform(X)
    assert (encoded[4:, :2].std(axis=0) > 0.4).all()
    assert abs(encoded).max() < 12
    assert abs(clean.transform(X)).max() < 1e4
