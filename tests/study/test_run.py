"""The study's numbers, against plain refitting and against their definitions."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_digits, load_iris
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import balanced_accuracy_score, confusion_matrix
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC as OracleSVC

import dualform
from dualform import (
    SVC,
    KernelNeighborsClassifier,
    KernelPerceptron,
    KernelRidgeClassifier,
    run_study,
)
from dualform.errors import DualformWarning
from dualform.gram.store import GramStore
from dualform.kernels import Gaussian, Polynomial
from dualform.selection import execute
from dualform.selection.records import VALIDATION
from dualform.solvers import neighbors, perceptron, ridge, svm
from dualform.splits.runs import TEST

pytestmark = pytest.mark.filterwarnings("ignore::dualform.errors.DualformWarning")

NAMED = "perceptron-poly,perceptron-gaussian,perceptron-ovo,perceptron-averaged,svm,knn,ridge"
OWN = {
    "ovr": (
        KernelPerceptron("poly", gamma=1, random_state=None),
        {"degree": [1, 2, 3], "max_iter": [5, 2]},
    ),
    "ovo": (KernelPerceptron(Polynomial(2), multiclass="ovo"), {"kernel__degree": [1, 3]}),
    "averaged": (KernelPerceptron(average=True), {"gamma": ["scale", 1e-3]}),
    "svm": (SVC(tol=1e-8, class_weight={8: 2}), {"C": [10, 0.5], "gamma": [1e-3, 4e-3]}),
    "ridge": (KernelRidgeClassifier(gamma=2e-3), {"alpha": [0.1, 3]}),
    "knn": (
        KernelNeighborsClassifier(),
        {"n_neighbors": [1, 4], "weights": ["uniform", "distance"]},
    ),
}


def arrays_of(result, name):
    return result._results.methods[name].arrays


def wrapped(estimator, grid, *steps):
    """In a pipeline, a learner is cloned, fitted and asked like any other."""
    return Pipeline([*steps, ("m", estimator)]), {f"m__{name}": v for name, v in grid.items()}


@pytest.fixture
def shortcuts(monkeypatch):
    """The names of the shortcuts that were taken, and "refit" if a clone was fitted."""
    taken = set()

    def watch(owner, name, shortcut, is_taken=lambda *arguments: True):
        original = getattr(owner, name)

        def spy(*arguments):
            taken.update([shortcut] * is_taken(*arguments))
            return original(*arguments)

        monkeypatch.setattr(owner, name, spy)

    watch(execute, "refit", "refit")
    watch(execute, "Batch", "folds together", lambda gram, problems, *_: len(problems) > 1)
    watch(GramStore, "_apply_profile", "one measure for many kernels")
    watch(ridge.Inverse, "without_others", "hold-out identity")
    watch(perceptron, "Training", "degrees together", lambda *given: len(given[-1]) > 1)
    watch(perceptron, "_train", "epochs on the way", lambda _, __, own, *___: len(own) > 1)
    watch(svm, "solve_duals", "path along C", lambda _, __, costs, *___: len(costs) > 1)
    watch(neighbors.Nearest, "vote", "one search", lambda n, c, *_: c.n_neighbors < n.keys.shape[1])
    return taken


ALWAYS = {"epochs on the way", "path along C", "one search"}
HELD = ALWAYS | {"degrees together", "one measure for many kernels"}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            {"scale": "none"},
            HELD | {"folds together", "hold-out identity"},
        ),
        ({"scale": "standard"}, HELD),
        (
            {"scale": "none", "memory": "300kB"},
            ALWAYS | {"folds together"},
        ),
    ],
)
def test_the_fast_route_equals_clone_fit_predict(digits, shortcuts, options, expected):
    options = options | {"runs": 2, "folds": 4, "test_size": 0.1}
    result = run_study(*digits, methods=OWN, **options)
    assert shortcuts == expected
    shortcuts.clear()
    slow = run_study(*digits, methods={name: wrapped(*OWN[name]) for name in OWN}, **options)
    assert shortcuts == {"refit"}
    for name in OWN:
        fast, plain = arrays_of(result, name), arrays_of(slow, name)
        for part in ("final", "held_out", "chosen"):
            assert np.array_equal(fast[part], plain[part]), (name, part)
        np.testing.assert_allclose(fast["margins"], plain["margins"], atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("room", ["all degrees", "two degrees", "no matrix"])
def test_degrees_trained_together_equal_degrees_trained_apart(digits, monkeypatch, n_classes, room):
    X, y = digits[0] / 16, np.unique(digits[1], return_inverse=True)[1] % n_classes
    if room == "two degrees":
        monkeypatch.setattr(perceptron, "_MOST_SCORES", 2 * n_classes * len(y))
    degrees, limits = [15, 1, 2, 3, 6, 8, 13, 16], [40, 1, 6]
    methods = {
        "together": (KernelPerceptron("poly", gamma=0.25, coef0=0.5), {"degree": degrees}),
        # Times 1, the kernel is no polynomial to the solver, so each degree gets its own matrix.
        "apart": (KernelPerceptron(), {"kernel": [1 * Polynomial(d, 0.25, 0.5) for d in degrees]}),
    }
    methods = {
        name: (model, grid | {"max_iter": limits}) for name, (model, grid) in methods.items()
    }
    memory = "200kB" if room == "no matrix" else None
    result = run_study(X, y, methods=methods, runs=1, folds=2, scale="none", memory=memory)
    together, apart = arrays_of(result, "together"), arrays_of(result, "apart")
    assert 0 < apart["fit_converged"].mean() < 1
    for part in ("final", "held_out", "fit_updates", "fit_epochs", "fit_support", "grid_margins"):
        assert np.array_equal(together[part], apart[part]), part


def test_an_overflow_names_its_degree(digits):
    with pytest.raises(ValueError, match=r"degree=2,3,15.*of degree 15 overflow"):
        run_study(digits[0] * 1e12, digits[1], methods={"perceptron-poly": {"degree": [2, 3, 15]}})


def test_fits_do_not_share_a_generator(digits):
    fast = KernelPerceptron(max_iter=1, random_state=np.random.RandomState(1)), {"gamma": [1e-3]}
    result = run_study(*digits, methods={"fast": fast, "slow": wrapped(*fast)}, runs=2)
    assert np.array_equal(*(arrays_of(result, name)["held_out"] for name in ("fast", "slow")))


def test_every_figure_equals_its_definition():
    X, y = load_breast_cancer(return_X_y=True)
    grid = {"gamma": [0.003, 0.03, 0.3]}
    result = run_study(X, y, methods={"svm": grid | {"tol": 1e-6}}, runs=3)
    summary, splits = result.summary["methods"]["svm"], result._results.arrays["splits"]
    train_errors, test_errors, chosen, selected, confusions, balanced = ([] for _ in range(6))
    model = make_pipeline(StandardScaler(), OracleSVC(C=10, tol=1e-6))
    for split in splits:
        train, test = split != TEST, split == TEST
        fitted = [
            clone(model).set_params(svc__gamma=g).fit(X[train], y[train]) for g in grid["gamma"]
        ]
        train_errors.append([100 - 100 * each.score(X[train], y[train]) for each in fitted])
        test_errors.append([100 - 100 * each.score(X[test], y[test]) for each in fitted])
        search = GridSearchCV(
            model,
            {"svc__gamma": grid["gamma"]},
            cv=PredefinedSplit(split[train]),
            scoring=lambda model, X, y: (model.predict(X) == y).sum(),
        ).fit(X[train], y[train])
        predicted = search.predict(X[test])
        chosen.append(search.best_params_["svc__gamma"])
        selected.append(100 * np.mean(predicted != y[test]))
        balanced.append(100 - 100 * balanced_accuracy_score(y[test], predicted))
        confusions.append(
            100 * confusion_matrix(y[test], predicted, normalize="true") * (1 - np.eye(2))
        )

    def spread(values):
        return pytest.approx({"mean": np.mean(values), "std": np.std(values, ddof=1)}, abs=1e-9)

    for cell, train, test in zip(
        summary["grid"], np.transpose(train_errors), np.transpose(test_errors), strict=True
    ):
        assert (cell["train_error"], cell["test_error"]) == (spread(train), spread(test))
    assert [params["gamma"] for params in summary["selected"]["params"]] == chosen
    assert summary["selected"]["test_error"] == spread(selected)
    assert summary["selected"]["balanced_error"] == spread(balanced)
    np.testing.assert_allclose(summary["confusion"]["mean"], np.mean(confusions, axis=0))
    np.testing.assert_allclose(summary["confusion"]["std"], np.std(confusions, axis=0, ddof=1))


@pytest.mark.parametrize("fixed", [False, True])
def test_test_labels_change_no_choice_and_no_prediction(digits, fixed):
    X, y = digits

    def study(labels):
        if fixed:
            return run_study(
                X[:150], labels[:150], test=(X[150:], labels[150:]), methods=NAMED, stratify=True
            )
        return run_study(X, labels, methods=NAMED, runs=1)

    first = study(y)
    tested = first._results.arrays["splits"][0] == TEST
    second = study(np.where(tested, np.roll(y, 1), y))
    for name, method in first.summary["methods"].items():
        for part in ("final", "held_out", "chosen"):
            assert np.array_equal(arrays_of(first, name)[part], arrays_of(second, name)[part])
        changed = second.summary["methods"][name]["selected"]["test_error"]
        assert changed["mean"] > method["selected"]["test_error"]["mean"] + 20
        assert changed["std"] is None


def test_test_features_change_no_fitted_model():
    X, y = (part[:200] for part in load_breast_cancer(return_X_y=True))
    X[::7, 3] = np.nan
    first = run_study(X, y, methods=NAMED, runs=1, impute=True)
    tested = first._results.arrays["splits"][0] == TEST
    second = run_study(np.where(tested[:, None], 3 * X, X), y, methods=NAMED, runs=1, impute=True)
    for name, method in first._results.methods.items():
        other = second._results.methods[name]
        assert method.grid == other.grid
        for part in ("final", "held_out"):
            assert np.array_equal(
                method.arrays[part][..., ~tested], other.arrays[part][..., ~tested]
            )
        assert not np.array_equal(method.arrays["final"], other.arrays["final"])


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_one_seed_gives_one_result_on_any_threads(digits, scale):
    methods = dict.fromkeys(NAMED.split(",")) | {"sgd": SGDClassifier()}
    one, two = (
        run_study(*digits, methods=methods, runs=2, folds=2, scale=scale, n_jobs=n) for n in (1, 2)
    )
    assert one.summary == two.summary


def test_a_method_does_not_depend_on_the_others_but_on_the_seed(digits):
    def poly(methods, seed):
        return run_study(*digits, methods=methods, runs=2, seed=seed).summary["methods"][
            "perceptron-poly"
        ]

    assert (
        poly("perceptron-poly", 0) == poly("svm,perceptron-poly", 0) != poly("perceptron-poly", 1)
    )


def test_the_hardest_rows_are_the_mislabelled_ones_by_their_place_in_the_file():
    X, y = load_digits(n_class=2, return_X_y=True)
    flipped = [11, 100, 201, 250, 333]
    y[flipped] = 1 - y[flipped]
    result = run_study(X, np.array(["zero", "one"])[y], methods="svm,knn", runs=1)
    assert not (result._results.arrays["splits"][0, flipped] == TEST).all()
    for method in result.summary["methods"].values():
        assert sorted(row["row"] for row in method["hardest"]) == flipped
        assert all(row["label"] != row["usual_prediction"] for row in method["hardest"])


def test_a_reduced_study_numbers_rows_as_the_file_does():
    result = run_study("digits", methods="knn", runs=2, per_class=12)
    labels = load_digits().target
    for trained in result._results.arrays["is_trained"]:
        assert np.bincount(result._results.arrays["labels"][trained]).max() == 12
    assert result.summary["data"]["rows"] < 170
    assert all(
        labels[row["row"]] == row["label"] for row in result.summary["methods"]["knn"]["hardest"]
    )


def test_ties_go_to_the_simpler_model_with_a_warning():
    X, y = (
        np.repeat([[0.0], [50]], 50, axis=0) + np.arange(100)[:, None] / 100,
        np.arange(100) // 50,
    )
    with pytest.warns(DualformWarning, match="edge of its grid"):
        result = run_study(X, y, methods={"svm": {"gamma": [1, 0.01, 0.1]}, "knn": None}, runs=2)
    chosen = [method["selected"]["params"] for method in result.summary["methods"].values()]
    assert chosen == [[{"gamma": 0.01}] * 2, [{"n_neighbors": 25}] * 2]


def test_widths_follow_the_scale_of_the_table(digits):
    X, y = digits
    small, large = (run_study(X * s, y, methods="svm", runs=1, scale="none") for s in (1, 1024))
    assert [p["gamma"] / 1024**2 for p in small._results.methods["svm"].grid] == [
        p["gamma"] for p in large._results.methods["svm"].grid
    ]
    method = small._results.methods["svm"]
    pilot = [params["gamma"] for params in method.entry["definition"]["pilot"]]
    assert pilot[2] < method.grid[0]["gamma"] < method.grid[-1]["gamma"] < pilot[3]
    assert method.arrays["pilot_errors"][[0, -1]].min() > method.errors[VALIDATION].min()


def test_the_epoch_curve_passes_through_the_first_runs_choice(digits):
    method = run_study(*digits, methods="perceptron-poly", runs=2)._results.methods[
        "perceptron-poly"
    ]
    curve = dict(zip(method.arrays["epochs"], method.arrays["epochs_errors"], strict=True))
    assert curve[20] == method.errors[VALIDATION, 0].min() < curve[1]


def test_a_class_that_training_never_sees_keeps_its_column(digits):
    X, y = digits
    result = run_study(X[y != 3], y[y != 3], test=(X[y != 9], y[y != 9]), methods=NAMED)
    assert result.summary["data"]["labels"] == [1, 3, 8, 9]
    for method in result.summary["methods"].values():
        one, three, eight, nine = method["confusion"]["mean"]
        assert sum(three) == pytest.approx(100)
        assert one[1] == eight[1] == 0
        assert sum(one) + sum(eight) < 20
        assert nine == [None, None, None, 0]


def test_frames_sparse_tables_and_kernel_matrices_give_the_same_study(digits):
    X, y = digits

    def errors(*data, model=SVC(gamma=1e-3), **options):  # noqa: B008
        method = model, {"C": [1, 10]}
        result = run_study(*data, methods={"m": method}, runs=2, scale="none", **options)
        return result.summary["methods"]["m"]["grid"]

    expected = errors(X, y)
    assert errors(pd.DataFrame(X).add_prefix("p").assign(kind=y), label="kind") == expected
    assert errors(sparse.csr_array(np.pad(X, [(0, 0), (0, 900)])), y) == expected
    assert errors(Gaussian(1e-3)(X), y, model=SVC(kernel="precomputed")) == expected


def test_a_result_is_a_table_a_frame_and_json(digits):
    result = run_study(
        *digits, methods={"<b>$x": SVC(C=np.inf), "knn": {"n_neighbors": [1, 3]}}, runs=2
    )
    assert "&lt;b&gt;$x" in result._repr_html_()
    error = result.summary["methods"]["knn"]["selected"]["test_error"]
    assert f"{error['mean']:.2f} ± {error['std']:.2f}" in repr(result)
    assert result.to_frame().set_index("method").loc["knn", "test_error_mean"] == error["mean"]
    assert [len(result.to_frame(table)) for table in ("grid", "runs")] == [3, 4]
    assert json.loads(json.dumps(result.summary, allow_nan=False)) == result.summary


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": [0, 0, 0, 1, 1, 1, 2], "folds": 2}, "the class '2' has 1 row"),
        ({"y": [4] * 7}, "only one class"),
        ({"y": [0] * 18 + [1] * 2, "folds": 2}, "no row of the class '1'.*stratify=True"),
        ({"runs": 0}, "^runs must"),
        ({"test_size": 20}, "between 0 and 1"),
        ({"test_size": 0.99}, "too few for 5 folds"),
        ({"memory": "4"}, "with a unit"),
        ({"methods": {"knn": {"n_neighbors": [999]}}}, "only 25 training rows"),
        ({"methods": {"svm": {"C": ["big"]}}}, "svm .*C=big"),
        ({"methods": {"mine": StandardScaler()}}, "classifier or regressor"),
        ({"methods": {"mine": (SVC(), {"depth": [1]})}}, "Invalid parameter 'depth'"),
        ({"methods": "ridge", "memory": "1kB"}, "ridge.*needs"),
        (
            {"methods": {"perceptron-poly": {"degree": [300]}}, "scale": "none"},
            "degree=300.*overflow",
        ),
        ({"image_shape": "3x3"}, "9 pixels"),
    ],
)
def test_bad_requests_are_refused_with_their_cause(options, message):
    options = {"y": np.arange(40) % 2, "methods": "knn"} | options
    with pytest.raises(ValueError, match=message):
        run_study(np.arange(len(options["y"]))[:, None] * 0.7, **options)


@pytest.mark.parametrize(("kind", "shape"), [("digits", [8, 8]), ("noise", None), ("series", None)])
def test_only_images_are_taken_for_images(kind, shape):
    X, y = (part[:200] for part in load_digits(return_X_y=True))
    noise = np.random.default_rng(0).normal(size=X.shape)
    X = {"digits": X, "noise": noise, "series": noise.cumsum(axis=1)}[kind]
    assert run_study(X, y, methods="knn", runs=1)._results.data["image_shape"] == shape


def test_usps_agrees_with_the_reference_values(usps_folder):
    methods = {"perceptron-poly": {"degree": [1, 4]}, "svm": {"gamma": [2**-7]}}
    result = run_study("usps", methods=methods, runs=4, folds=2)
    means = result.to_frame("grid")["test_error_mean"]
    assert means.tolist() == [
        pytest.approx(8.68, abs=1.2),
        pytest.approx(2.70, abs=0.5),
        pytest.approx(2.18, abs=0.5),
    ]


def test_a_large_test_set_is_scored_without_its_own_matrix(digits, monkeypatch):
    X, y = digits
    sizes, start = [], GramStore.__init__

    def spy(store, points, *rest):
        start(store, points, *rest)
        sizes.append(len(points) * bool(store.held))

    monkeypatch.setattr(GramStore, "__init__", spy)
    slow = {f"slow {name}": wrapped(*method) for name, method in OWN.items()}
    result = run_study(X[:60], y[:60], test=(X[60:], y[60:]), methods=OWN | slow, scale="none")
    assert max(sizes) == 60
    for name in OWN:
        fast, plain = arrays_of(result, name), arrays_of(result, f"slow {name}")
        assert np.array_equal(fast["held_out"], plain["held_out"])


def test_fractional_labels_keep_their_identity_in_any_estimator(digits):
    X, y = digits
    methods = {"fast": KernelRidgeClassifier(), "slow": make_pipeline(KernelRidgeClassifier())}
    result = run_study(X, y * 1.5, methods=methods, runs=1)
    assert result.summary["methods"]["fast"] == result.summary["methods"]["slow"]


def test_test_rows_that_were_trained_on_are_pointed_out(digits):
    X, y = digits
    with pytest.warns(DualformWarning, match="Of the 60 test rows, 10 also"):
        run_study(X[:150], y[:150], test=(X[140:], y[140:]), methods="knn")


def test_the_polynomial_has_a_constant_on_tables_and_none_on_images():
    table, images = (
        run_study(*data, methods="perceptron-poly", runs=3, per_class=40)
        for data in (load_iris(return_X_y=True), ["digits"])
    )
    definitions = (each._results.methods["perceptron-poly"].entry for each in (table, images))
    assert [each["definition"]["estimator"]["params"]["coef0"] for each in definitions] == [1, 0]
    assert table.to_frame()["test_error_mean"][0] < 9


def test_fixed_parameters_need_no_folds():
    X, y = np.arange(13.0)[:, None] / 3, [0] * 6 + [1] * 6 + [2]
    assert dualform.train(X[5:8], y[5:8], grid={"gamma": 1}).training["params"] == {"gamma": 1}
    assert "labelled '2': too few" in dualform.train(X, y).training["warnings"][-1]
