import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, sparse
from sklearn import svm
from sklearn.datasets import load_digits
from sklearn.feature_selection import RFE
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from dualform import (
    SVC,
    GradientFeatures,
    KernelNeighborsClassifier,
    KernelPerceptron,
    KernelRidgeClassifier,
    VirtualSupportVectors,
)
from dualform.errors import InputError
from dualform.invariance import gradients, pixels, virtual
from dualform.invariance.distortions import MOST_COPIES, distortions_of, with_copies

DIGITS, LABELS = load_digits(return_X_y=True)
X, Y = DIGITS[:120], LABELS[:120]


def copies_by_scipy(image, shift, rotation, thickness):
    ground = np.median([*image[0], *image[-1], *image[1:-1, 0], *image[1:-1, -1]])
    linear = {"order": 1, "mode": "grid-constant", "cval": ground}
    moves = (-shift, 0), (shift, 0), (0, -shift), (0, shift)
    diamond = np.abs(np.indices((2 * thickness + 1,) * 2) - thickness).sum(axis=0) <= thickness
    return [
        *(ndimage.shift(image, move, **linear) for move in moves),
        *(ndimage.rotate(image, turn, reshape=False, **linear) for turn in (-rotation, rotation)),
        *(
            (image + extreme(image, footprint=diamond, mode="constant", cval=ground)) / 2
            for extreme in (ndimage.maximum_filter, ndimage.minimum_filter)
        ),
    ]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.tuples(st.integers(2, 12), st.integers(2, 12)),
    st.tuples(st.floats(0.1, 3), st.floats(1, 180), st.integers(1, 3)),
)
def test_copies_are_scipys(shape, sizes):
    image = np.random.default_rng(shape).normal(50, 9, shape)
    table = image.reshape(1, -1)
    found = with_copies(table, table, shape, distortions_of(shape, *sizes))
    assert len(found) == 1 + MOST_COPIES
    np.testing.assert_allclose(found.reshape(-1, *shape), [image, *copies_by_scipy(image, *sizes)])


def test_it_retrains_on_all_rows_and_the_copies_of_the_support_vectors(monkeypatch):
    monkeypatch.setattr(pixels, "_PIXELS_AT_ONCE", 7 * 64)
    support = np.sort(svm.SVC(tol=1e-9).fit(X, Y).support_)
    copies = [copies_by_scipy(image, 1, 10, 1) for image in X[support].reshape(-1, 8, 8)]
    expected = svm.SVC(tol=1e-9).fit(
        np.vstack([X, np.reshape(copies, (-1, 64))]), np.r_[Y, Y[support].repeat(8)]
    )
    for table in X, sparse.csc_matrix(X):
        model = VirtualSupportVectors(SVC(tol=1e-9)).fit(table, Y)
        assert model.support_.tolist() == support.tolist() and len(support) < len(X)
        found = model.decision_function(DIGITS[-50:])
        np.testing.assert_allclose(found, expected.decision_function(DIGITS[-50:]), atol=1e-5)


@pytest.mark.parametrize(
    "learner, copies_all",
    [
        (SVC(C=10), False),
        (svm.SVC(C=10), False),
        (KernelPerceptron(average=True), False),
        (KernelRidgeClassifier(alpha=0.1), True),
        (KernelNeighborsClassifier(1), True),
    ],
)
def test_every_learner_comes_to_read_shifted_digits(learner, copies_all):
    moved = np.roll(DIGITS[-300:].reshape(-1, 8, 8), 1, axis=2).reshape(-1, 64)
    names = np.array(list("jihgfedcba"))
    model = VirtualSupportVectors(make_pipeline("passthrough", learner)).fit(X, names[Y])
    assert (len(model.support_) == len(X)) == copies_all
    before = learner.fit(X, names[Y]).score(moved, names[LABELS[-300:]])
    assert model.score(moved, names[LABELS[-300:]]) > before + 0.15
    assert hasattr(model, "predict_proba") == hasattr(learner, "predict_proba")


def test_a_mask_of_columns_is_not_taken_for_support_vectors():
    model = VirtualSupportVectors(RFE(RidgeClassifier(), step=32)).fit(X, Y)
    assert model.support_.tolist() == list(range(len(X)))


@pytest.mark.parametrize(
    "params, copies",
    [({"shift": 0}, 4), ({"rotation": 0}, 6), ({"shift": 0, "rotation": 0, "thickness": 0}, 0)],
)
def test_a_size_of_zero_leaves_its_copies_out(params, copies):
    model = VirtualSupportVectors(SVC(), **params).fit(X, Y)
    assert model.estimator_.shape_fit_[0] == len(X) + copies * len(model.support_)
    assert bool(len(model.support_)) == bool(copies)


def test_default_sizes_grow_with_the_image():
    large = np.kron(X[:20].reshape(-1, 8, 8), np.ones((4, 7))).reshape(20, -1)
    default, stated = (
        VirtualSupportVectors(SVC(), (32, 56), **sizes).fit(large, Y[:20]).decision_function(large)
        for sizes in ({}, {"shift": 2, "thickness": 2})
    )
    np.testing.assert_array_equal(default, stated)


def test_a_search_reaches_both_parts():
    model = VirtualSupportVectors(make_pipeline(GradientFeatures(), SVC()))
    grid = {"estimator__gradientfeatures__cells": [1, 4], "rotation": [10, 90]}
    search = GridSearchCV(model, grid, cv=2, refit=False).fit(X, Y)
    assert len(set(search.cv_results_["mean_test_score"])) == 4
    assert search.best_params_ == {"estimator__gradientfeatures__cells": 4, "rotation": 10}


@pytest.mark.parametrize(
    "params, message",
    [
        ({"estimator": SVC}, "must be a scikit-learn classifier"),
        ({"estimator": GradientFeatures()}, "must be a scikit-learn classifier"),
        ({"estimator": SVC(kernel="precomputed")}, "cannot be precomputed"),
        ({"image_shape": (8, 9)}, "72 pixels"),
        *(({"shift": bad}, "shift must be from 0 to 8") for bad in (-1, 9, np.nan, "1", True)),
        ({"rotation": None}, "rotation must be from 0 to 180"),
        ({"thickness": 0.5}, "thickness must be a whole number"),
        ({"thickness": 10**9}, "thickness must be from 0 to 8"),
    ],
)
def test_bad_parameters_are_named(params, message):
    with pytest.raises(InputError, match=message):
        VirtualSupportVectors(**{"estimator": SVC()} | params).fit(X, Y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator", [GradientFeatures(cells=2), VirtualSupportVectors(SVC(n_jobs=1), shift=0)], ids=str
)
def test_estimator_checks(estimator, monkeypatch):
    for module in gradients, virtual:  # The checks' tables have all widths: see them as one line.
        monkeypatch.setattr(module, "checked_shape", lambda shape, columns: (1, columns))
    check_estimator(estimator)
