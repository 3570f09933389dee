"""What every learner must do."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits, make_circles
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from dualform import SVC, KernelNeighborsClassifier, KernelPerceptron, KernelRidgeClassifier
from dualform.kernels import Gaussian, Polynomial

LEARNERS = [KernelPerceptron, SVC, KernelRidgeClassifier, KernelNeighborsClassifier]
X, y = (part[:150] for part in load_digits(return_X_y=True))
every_learner = pytest.mark.parametrize("learner", LEARNERS)


def expected_failures(estimator):
    if estimator.kernel != "precomputed":
        return {}
    if isinstance(estimator, KernelRidgeClassifier):
        reason = "the check's matrix is not positive semi-definite, and ridge refuses it"
        return {"check_positive_only_tag_during_fit": reason, "check_estimators_dtypes": reason}
    if isinstance(estimator, KernelNeighborsClassifier):
        return {"check_decision_proba_consistency": "the check passes features, not a matrix"}
    return {}


@parametrize_with_checks(
    [
        KernelPerceptron(),
        KernelPerceptron(multiclass="ovo", average=True),
        KernelPerceptron(kernel="precomputed", average=True),
        KernelRidgeClassifier(),
        KernelRidgeClassifier(kernel="precomputed"),
        KernelNeighborsClassifier(),
        KernelNeighborsClassifier(kernel="precomputed"),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def read_only(table):
    table = table.copy()
    table.flags.writeable = False
    return table


@every_learner
@pytest.mark.parametrize(
    "convert",
    [
        read_only,
        np.asfortranarray,
        lambda table: np.repeat(table, 2, axis=1)[:, ::2],
        lambda table: table.astype(">f8"),
        lambda table: table.astype(np.uint8),
        lambda table: table.astype(np.float32),
        sparse.csc_matrix,
        pd.DataFrame,
    ],
)
def test_the_form_of_the_input_does_not_matter(learner, convert):
    given = convert(X)
    scores = learner().fit(given, y).decision_function(given)
    assert np.array_equal(scores, learner().fit(X, y).decision_function(X))
    assert np.array_equal(given.toarray() if sparse.issparse(given) else given, X)


@every_learner
def test_a_table_that_stays_sparse_gives_the_dense_model(learner):
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((150, 2000))], "csr")
    model = learner(gamma=1e-3)
    expected = clone(model).fit(X[:100], y[:100]).decision_function(X)
    np.testing.assert_allclose(
        model.fit(wide[:100], y[:100]).decision_function(wide), expected, atol=1e-9
    )


@every_learner
def test_names_objects_callables_and_matrices_agree(learner):
    kernel = Polynomial(2, 1, 1)
    expected = learner(kernel="poly", degree=2, gamma=1, coef0=1).fit(X[:100], y[:100])
    expected = expected.decision_function(X[100:])
    for same in (kernel, lambda P, Q: (P @ Q.T + 1) ** 2):
        scores = learner(kernel=same).fit(X[:100], y[:100]).decision_function(X[100:])
        np.testing.assert_allclose(scores, expected, atol=1e-9)
    model = learner(kernel="precomputed").fit(kernel(X[:100]), y[:100])
    np.testing.assert_allclose(
        model.decision_function(kernel(X[100:], X[:100])), expected, atol=1e-9
    )


@every_learner
def test_a_callable_gets_floats(learner):
    seen = []

    def dot(P, Q):
        seen.append(P @ Q.T)
        return seen[-1]

    model = learner(kernel=dot)
    model.set_params(**({"n_neighbors": 1} if learner is KernelNeighborsClassifier else {}))
    model.fit(np.array([[0], [16], [200]], np.uint8), [0, 1, 1])
    assert any(256 in matrix for matrix in seen)


@every_learner
def test_threads_change_nothing(learner):
    table, labels = load_digits(return_X_y=True)
    one, two = (learner(n_jobs=n).fit(table[:700], labels[:700]) for n in (1, 2))
    assert np.array_equal(one.decision_function(table), two.decision_function(table))


@every_learner
def test_word_labels_in_a_pipeline_survive_pickling(learner):
    words = np.array(["NA", "é", "b"])[y % 3]
    model = make_pipeline(StandardScaler(), learner()).fit(X, words)
    predicted = pickle.loads(pickle.dumps(model)).predict(X)
    assert np.array_equal(predicted, model.classes_[model.decision_function(X).argmax(axis=1)])
    assert np.mean(predicted == words) > 0.85


@pytest.mark.parametrize("learner", [KernelPerceptron, SVC, KernelRidgeClassifier])
def test_a_search_over_a_kernel_parameter_tries_each_value(learner):
    table, labels = make_circles(120, factor=0.3, noise=0.05, random_state=0)
    model = learner(kernel=Polynomial(1, coef0=1))
    search = GridSearchCV(model, {"kernel__degree": [1, 2]}, cv=3).fit(table, labels)
    linear, quadratic = search.cv_results_["mean_test_score"]
    assert linear < 0.75 < 0.95 < quadratic
    assert search.best_estimator_.kernel == Polynomial(2, coef0=1)
    assert model.kernel.degree == 1


@every_learner
def test_overflow_is_an_error_and_never_a_class(learner):
    table, labels = np.array([[-20.0], [-15], [-10], [10], [15], [20]]), [0, 0, 0, 1, 1, 1]
    with pytest.raises(ValueError, match="Scale the features"):
        learner(kernel="poly", gamma=1, degree=121).fit(table, labels)
    model = learner(kernel="poly", gamma=0.01, degree=3).fit(table, labels)
    with pytest.raises(ValueError, match="Scale the features"):
        model.predict([[1e200]])
    with pytest.raises(ValueError, match="NaN"):
        model.predict([[np.nan]])


@every_learner
def test_distant_origin_changes_nothing(learner):
    table, labels = np.arange(12.0)[:, None], np.arange(12) // 4
    near, far = (learner(kernel=Gaussian(1)).fit(table + s, labels) for s in (0, 1.7e9))
    np.testing.assert_allclose(
        far.decision_function(table + 1.7e9), near.decision_function(table), atol=1e-9
    )
