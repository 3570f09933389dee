import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import datasets
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from dualform import load_data
from dualform.data.dataset import Dataset
from dualform.data.preparation import Preparation, refuse_missing
from dualform.errors import InputError


def assert_left_alone(X):
    random = np.random.default_rng(0)
    for size in [8, 20, 100, len(X)] * 5:
        rows = X[random.permutation(len(X))[:size]]
        preparation = Preparation().fit(rows)
        assert preparation.changes_nothing_
        assert preparation.transform(rows) is rows


def test_auto_leaves_digits_alone():
    assert_left_alone(load_data("digits").X)


def test_auto_leaves_usps_alone(usps_folder):
    assert_left_alone(load_data("usps-test").X)


@pytest.mark.parametrize("name", ["breast_cancer", "wine", "iris"])
def test_auto_standardises_measurements(name):
    X = getattr(datasets, f"load_{name}")().data
    preparation = Preparation().fit(X[::2])
    assert not preparation.changes_nothing_
    expected = StandardScaler().fit(X[::2]).transform(X[1::2])
    np.testing.assert_allclose(preparation.transform(X[1::2]), expected, atol=1e-12)
    assert "standardised" in preparation.describe()[0]
    assert Preparation("none").fit(X).changes_nothing_


def test_one_narrow_column_is_enough_to_standardise():
    X = np.random.default_rng(0).random((50, 10)) * ([1000] * 9 + [1])
    assert not Preparation().fit(X).changes_nothing_


@given(seed=st.integers(0, 1000), rows=st.integers(2, 12), as_sparse=st.booleans())
def test_filling_and_scaling_agree_with_scikit_learn(seed, rows, as_sparse):
    random = np.random.default_rng(seed)
    X = random.choice([0, 0, 1, -2.5, 40, np.nan], size=(rows + 5, 4))
    oracle = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True),
        StandardScaler(with_mean=not as_sparse),
    )
    expected = oracle.fit(X[:rows]).transform(X)
    table = sparse.csr_array(X) if as_sparse else X
    actual = Preparation("standard", impute=True).fit(table[:rows]).transform(table)
    assert sparse.issparse(actual) == as_sparse
    np.testing.assert_allclose(actual.toarray() if as_sparse else actual, expected, atol=1e-12)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units_standardise(unit):
    assert Preparation("standard").fit_transform([[unit], [3 * unit]]).tolist() == [[-1], [1]]


def test_only_the_training_rows_categories_get_columns():
    preparation = Preparation("none", True, (0,)).fit([[2, 7], [0, 8], [np.nan, 9]])
    prepared = preparation.transform([[0, 1], [1, 2], [2, 3], [np.nan, np.nan]])
    assert prepared.tolist() == [[1, 1, 0], [2, 0, 0], [3, 0, 1], [8, 0, 0]]


def test_many_categories_are_sparse():
    prepared = Preparation(text_columns=(0,)).fit_transform(np.arange(5000.0)[:, None])
    assert (prepared != sparse.eye_array(5000)).nnz == 0


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_missing_cells_are_named(form):
    X = form(np.array([[0, 0], [1, np.nan], [np.nan, 2]]))
    dataset = Dataset(X, np.arange(3), "a.csv", ("age", "pay"), lines=np.array([2, 4, 5]))
    with pytest.raises(InputError, match=r"a\.csv, line 4, column 'pay'.*1 more cell.*--impute"):
        refuse_missing(dataset)


@pytest.mark.filterwarnings("ignore")
def test_is_a_scikit_learn_transformer():
    check_estimator(Preparation("standard"))
