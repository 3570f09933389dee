"""Each conclusion must follow the saved results, so these tests change them and read it again."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits, make_blobs
from sklearn.linear_model import RidgeClassifier

from dualform import SVC, run_study
from dualform.errors import DualformWarning
from dualform.report.document import Document
from dualform.report.study import choices, contrasts, costs, findings, hardest, protocol
from dualform.report.study.algorithms import algorithms
from dualform.report.study.cases import Case, HardRow, hard_rows
from dualform.report.study.conclusion import conclusion
from dualform.report.study.confusion import leading_confusions
from dualform.report.study.context import Study
from dualform.report.study.untuned import epoch_evidence
from dualform.report.study.widths import pilot_evidence

REST, PAIRS, GAUSSIAN = "perceptron-poly", "perceptron-ovo", "perceptron-gaussian"


def study_of(*data, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DualformWarning)
        return Study(run_study(*data, **options)._results)


@pytest.fixture(scope="module")
def study():
    return study_of("digits", methods=[REST, PAIRS, GAUSSIAN], runs=6, folds=2, per_class=30)


def changed(study, by_method, **data):
    methods = {
        name: replace(method, arrays=method.arrays | by_method.get(name, {}))
        for name, method in study.results.methods.items()
    }
    manifest = study.results.manifest | {"data": study.results.data | data}
    return Study(replace(study.results, methods=methods, manifest=manifest))


def predicting(study, predictions):
    whole = np.broadcast_to(predictions[..., None, :], (study.runs, 7, len(study.labels)))
    return {"final": whole, "held_out": whole}


def with_errors(study, shares):
    noise = np.random.default_rng(0).random(study.is_test.shape)
    arrays = {
        name: predicting(study, (study.labels + (noise < share)) % 10)
        for name, share in zip((REST, PAIRS, GAUSSIAN), shares, strict=True)
    }
    return changed(study, arrays)


def method(study, name):
    return next(method for method in study.methods if method.name == name)


def text(sentences):
    return " ".join(sentences).replace("\xa0", " ")


@pytest.mark.parametrize(
    ("shares", "first", "second", "third"),
    [((0.02, 0.4, 0.8), REST, PAIRS, GAUSSIAN), ((0.8, 0.4, 0.02), GAUSSIAN, PAIRS, REST)],
)
def test_the_conclusions_flip_with_the_results(study, tmp_path, shares, first, second, third):
    study, document = with_errors(study, shares), Document(tmp_path)
    headline = text(findings.headline(study))
    assert headline.startswith(f"{first} wins")
    pair = study.results.comparison(first, second)
    low, high = pair.interval
    assert (
        f"leads {second} by {pair.lead:.2f} points (95% interval {low:.2f} to {high:.2f})"
        in headline
    )
    assert "could be chance" not in headline
    kernels = contrasts.kernels(study)["text"]
    assert f"{first} leads {third} by" in kernels[0] and "which is clear" in kernels[0]
    schemes = contrasts.add_schemes(document, study)["text"]
    better, scheme = (REST, "one-vs-rest") if first == REST else (PAIRS, "one-vs-one")
    assert f"{better} leads" in schemes[0]
    learnt = conclusion(study)
    assert f"{first} is the method to choose" in learnt["methods"][0]
    assert f"{scheme} clearly leads" in learnt["design"][0]
    assert f"lower for {scheme} at every value" in schemes[1]


def with_counts(study, counts):
    """Each method misses so many of each run's test rows."""
    places = study.is_test.cumsum(axis=1)
    wrong = (study.is_test & (places <= np.array(own)[:, None]) for own in counts)
    arrays = (predicting(study, (study.labels + rows) % 10) for rows in wrong)
    return changed(study, dict(zip((REST, PAIRS, GAUSSIAN), arrays, strict=True)))


def test_tied_methods_have_no_lead(study):
    study = with_errors(study, (0.1, 0.1, 0.1))
    (headline,) = findings.ranking(study)
    assert "tie for the lowest" in headline
    assert "nothing to choose between" in conclusion(study)["methods"][0]
    assert "same prediction for every test row" in text(findings.remarks(study))


def test_a_small_lead_is_not_called_a_win(study):
    study = with_errors(study, (0.1, 0.11, 0.8))
    headline = text(findings.headline(study))
    assert "wins" not in headline and "smaller lead" not in headline
    assert f"over {GAUSSIAN} is clear, while that over {PAIRS} could be chance" in headline
    assert f"cannot rule out that {PAIRS} is as good" in conclusion(study)["methods"][0]


def test_a_clear_lead_that_is_smaller_than_an_unclear_one_is_explained(study):
    steady, wild = [4, 5, 4, 5, 4, 5], [0, 30, 1, 25, 0, 2]
    headline = text(findings.headline(with_counts(study, ([0] * 6, steady, wild))))
    spreads = (np.std(counts, ddof=1) * 100 / study.is_test[0].sum() for counts in (steady, wild))
    assert "deviation of {:.2f} points, against {:.2f} for".format(*spreads) in headline


def test_an_interval_above_zero_beside_an_unclear_lead_is_explained(study):
    middling = [2, 6, 3, 7, 2, 5]
    study = with_counts(study, ([0] * 6, middling, middling))
    pair = study.results.comparison(REST, PAIRS)
    assert pair.p < 0.05 < pair.adjusted
    assert "judges one pair alone, while the test allows for all 3" in text(
        findings.headline(study)
    )


@pytest.mark.parametrize(
    ("on_training", "expected"), [(True, "underfits"), (False, "overfits, and does far better")]
)
def test_a_bad_candidate_gets_the_cause_that_its_training_error_shows(study, on_training, expected):
    right = np.tile(study.labels, (study.runs, 7, 1))
    wrong = right.copy()
    wrong[:, 6] = (study.labels + 1) % 10
    study = changed(
        study, {GAUSSIAN: {"final": wrong if on_training else right, "held_out": wrong}}
    )
    (sentence,) = choices.failures([method(study, GAUSSIAN)])
    assert expected in sentence and f"({100 * on_training}.00% in training, 100.00% in" in sentence


def test_the_headline_is_the_chosen_candidate_and_not_the_best_cell(study):
    predictions = np.tile((study.labels + 1) % 10, (study.runs, 7, 1))
    predictions[:, 3] = study.labels
    arrays = {"final": predictions, "held_out": predictions, "chosen": np.zeros(study.runs, int)}
    study = changed(study, {REST: arrays})
    assert (study.ranked[-1].name, study.ranked[-1].rank) == (REST, 100)


def test_a_method_below_the_baseline_is_pointed_out(study):
    def others(study):
        return text(findings.remarks(study))

    assert "as good as" not in others(study)
    doubtful = others(with_errors(study, (0, 0.1, 1)))
    assert f"as good as {GAUSSIAN}, or better" in doubtful


def test_balanced_error_can_crown_another_method():
    X, y = make_blobs([90, 10], random_state=0)
    study = study_of(X, y, methods={"a": SVC(), "b": SVC()}, runs=2, folds=2, stratify=True)
    guesses = {"a": np.zeros_like(y), "b": np.where(np.arange(100) % 3, y, 1)}
    arrays = {n: np.tile(guess, (2, 1, 1)) for n, guess in guesses.items()}
    study = changed(study, {n: {"final": a, "held_out": a} for n, a in arrays.items()})
    assert findings.ranking(study)[0].startswith("a ")
    assert "is 50.00 ± 0.00% for a, and is lowest for b" in text(findings.remarks(study))


@pytest.mark.parametrize(("true", "taken"), [(3, 8), (8, 3)])
def test_the_leading_confusion_has_its_direction(study, true, taken):
    predictions = np.where(study.labels == true, taken, study.labels)
    study = changed(study, {REST: predicting(study, predictions)})
    words = text(leading_confusions(study, method(study, REST)))
    assert f"takes “{true}” for “{taken}” (100.00 ± 0.00%)" in words
    assert "no other kind" in words


def test_the_simplest_candidate_never_overfits_and_no_grid_could_beat_perfection(study):
    right = np.tile(study.labels, (study.runs, 7, 1))
    wrong = right.copy()
    wrong[:, 0] = (study.labels + 1) % 10
    arrays = {"final": right, "held_out": wrong, "chosen": np.full(study.runs, 6)}
    perfect = method(changed(study, {GAUSSIAN: arrays}), GAUSSIAN)
    assert choices.failures([perfect]) == [] and choices.runs_at_open_ends(perfect) == 0


@pytest.mark.parametrize(
    ("votes", "others", "remoteness", "expected"),
    [
        ({1: 5}, [1, 1], 50, Case.SUSPECT),
        ({1: 5}, [1, 0], 50, Case.SURROUNDED),
        ({1: 3, 2: 2}, [1, 1], 99, Case.REMOTE),
        ({1: 3, 0: 2}, [1, 1], 50, Case.BETWEEN),
        ({1: 3, 0: 2}, [0, 0], None, Case.BETWEEN),
        ({0: 4, 1: 1}, [0, 0], 50, Case.ALONE),
        ({0: 5}, [1, 0], 50, Case.SHARED),
        ({0: 5}, [], 50, Case.UNEXPLAINED),
        ({}, [1, 1], None, Case.SUSPECT),
        ({}, [], None, Case.UNEXPLAINED),
    ],
)
def test_the_case_of_a_zero_that_is_taken_for_a_one(votes, others, remoteness, expected):
    neighbours, missed_by = np.arange(sum(votes.values())), np.count_nonzero(others)
    row = HardRow(0, 0, 1, 3, neighbours, votes, remoteness, others, missed_by)
    assert row.case is expected and replace(row, runs_missed=0).case is Case.CLOSE_CALL


def test_a_planted_wrong_label_and_a_planted_outlier_are_told_apart():
    X, y = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], cluster_std=0.5, random_state=0)
    X[:2], y[:2] = [[9, 0], [30, 30]], 0
    study = study_of(X, y, methods={"knn": {"n_neighbors": 5}, "svm": SVC()}, runs=3, folds=3)
    rows = {row.position: row for row in hard_rows(study, method(study, "knn"))}
    assert (rows[0].case, rows[1].case) == (Case.SUSPECT, Case.REMOTE)
    assert "row 0 (labelled “0”, taken for “1”)" in hardest.readings(study)[0]["text"]
    assert "None of these mistakes is a surprise" in text(hardest.surprise(study))


def test_saved_distances_are_to_the_nearest_other_row(study):
    X, arrays = load_digits().data[study.results.arrays["row_numbers"]], study.results.arrays
    distances = np.linalg.norm(X[:, None] - X, axis=2) + np.diag(np.full(len(X), np.inf))
    nearest, results = distances.min(axis=1), method(study, REST).results
    assert arrays["typical_distances"] == pytest.approx(nearest[arrays["typical_rows"]])
    assert results.arrays["hardest_distances"] == pytest.approx(nearest[results.hardest])
    for row, predicted in results.arrays["confused"]:
        assert (study.labels[row], predicted) in results.leading_confusions
        assert (results.held_out[study.is_test[:, row], row] == predicted).any()


def test_a_method_without_mistakes_has_nothing_to_explain(study):
    study = with_errors(study, (0, 0.1, 0.1))
    assert hardest.surprise(study) == []
    assert "no test row" in text(leading_confusions(study, method(study, REST)))


@pytest.mark.parametrize(
    ("last", "expected"),
    [(10, "No other limit"), (9.5, "within one standard error"), (2, "more than one standard")],
)
def test_the_epoch_verdict_follows_the_curve(study, last, expected):
    study = changed(study, {REST: {"epochs_errors": np.array([30.0] + [10] * 9 + [last])}})
    assert expected in text(epoch_evidence(study, [method(study, REST)]))


@pytest.mark.parametrize(
    ("error", "expected"), [(0.0, "outside the grid"), (99.0, "grid holds the best")]
)
def test_the_pilot_verdict_follows_the_sweep(study, error, expected):
    study = changed(study, {GAUSSIAN: {"pilot_values": np.full(6, error)}})
    assert expected in text(pilot_evidence([method(study, GAUSSIAN)]))


@pytest.mark.parametrize(("quick", "slow"), [(REST, PAIRS), (PAIRS, REST)])
def test_times_are_medians(study, quick, slow):
    seconds = {name: np.full((6, 7, 3), s) for name, s in ((quick, 1.0), (GAUSSIAN, 2), (slow, 3))}
    seconds[quick][0, :, -1] = 1000  # As a first fit that compiles.
    study = changed(study, {name: {"fit_seconds": each} for name, each in seconds.items()})
    expected = f"{quick} has the quickest fit, 1 s, and {slow} the slowest, 3 s"
    assert expected in text(costs.trade_off(study))


@pytest.mark.parametrize(("chosen", "runs"), [(0, 0), (3, 0), (6, 6)])
def test_only_an_end_that_can_be_extended_is_a_caution(study, chosen, runs):
    study = changed(study, {REST: {"chosen": np.full(6, chosen)}})
    assert choices.runs_at_open_ends(method(study, REST)) == runs


def test_only_degrees_that_train_together_have_a_caveat_on_their_time(study):
    assert text(method(study, REST).timed_together) == "d = 2, 3, 4, 5, 6 and 7"
    assert method(study, PAIRS).timed_together == method(study, GAUSSIAN).timed_together == []


def test_definitions_come_from_the_saved_estimator_and_not_its_name():
    methods = {
        "svm": (RidgeClassifier(), {"alpha": [1, 10]}),
        "mine": (SVC(kernel="laplacian", multiclass="ovr", C=3), {"gamma": [0.3, 0.1]}),
        "knn": {"n_neighbors": [1, 3], "weights": ["uniform", "distance"]},
    }
    study = study_of(*make_blobs(60, random_state=0), methods=methods, runs=1, folds=2)
    used = algorithms(study)
    foreign, mine, knn = map(text, used["methods"])
    assert "sklearn.RidgeClassifier" in foreign and "Support vector" not in foreign
    assert "one-vs-rest, with the Laplace kernel" in mine and study.methods[1].fixed["C"] == 3
    assert "γ ∈ {0.1, 0.3}" in mine and mine.endswith("the smallest γ")
    assert knn.endswith("the largest k, then the earliest candidate")
    assert [learner["key"] for learner in used["learners"]] == ["svm", "neighbours"]
    assert used["kernels"] == ["linear", "laplacian"]
    one_search = study.methods[2].results.arrays["fit_seconds"].sum(axis=1)
    assert study.methods[2].fit_seconds == pytest.approx(np.median(one_search))


def test_a_reader_can_repeat_a_run_from_the_recipe_and_the_definition():
    X, y = (part[:203] for part in load_digits(return_X_y=True))
    study = study_of(X, y, methods={REST: {"degree": [2]}}, runs=2, folds=3, seed=7)
    drawn = {"np": np, "r": 1, "f": 3}
    exec(protocol.recipe(study), drawn)
    train, split = drawn["train"], study.results.arrays["splits"][1]
    assert np.array_equal(np.flatnonzero(split == -1), drawn["test"])
    assert np.array_equal(split[train], drawn["fold"])
    rows = train[np.random.RandomState(drawn["seed"]).permutation(len(train))]
    K, alpha = (X[rows] @ X.T) ** 2, np.zeros((10, len(rows)))
    for _ in range(20):
        for t, row in enumerate(rows):
            signs = np.where(np.arange(10) == y[row], 1, -1)
            alpha[:, t] += signs * (signs * (alpha @ K[:, row]) <= 0)
    results = study.methods[0].results
    assert np.array_equal((alpha @ K).argmax(axis=0), results.arrays["final"][1, 0])
    assert np.abs(alpha).sum() == results.per_fit("updates")[1, 0, -1]
