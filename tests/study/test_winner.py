from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from dualform.study.influence import row_terms
from dualform.study.significance import Resampling, exact_interval
from dualform.study.winner import beats_guessing, best_figure, figure_of, guess
from dualform.targets import metrics
from dualform.targets.metrics import AUC, BALANCED_ERROR, ERROR, F1, LOG_LOSS, MAE, R2, RMSE

CASES = [
    *(
        (metric, classes)
        for metric in (ERROR, BALANCED_ERROR, F1, AUC, LOG_LOSS)
        for classes in (2, 3)
    ),
    *((metric, 3) for metric in (RMSE, MAE, R2)),
    (replace(F1, positive=1), 2),
]
every_metric = pytest.mark.parametrize(
    ("metric", "classes"), CASES, ids=lambda x: getattr(x, "name", x)
)


def answers(random, rows, classes):
    return random.integers(0, classes + 1, rows) % classes


def method(random, truth, metric, classes, skill=1.5):
    if metric.reads == "predicted":
        return metrics.Tested(
            truth, 0.75 + min(skill, 1) * (truth - 0.75) + random.normal(0, 0.3, len(truth))
        )
    scores = skill * np.eye(classes)[truth] + random.normal(size=(len(truth), classes))
    shown = np.diff(scores) if classes == 2 else scores
    return metrics.Tested(truth, scores.argmax(axis=1), shown, softmax(scores, axis=1))


@every_metric
def test_a_row_s_term_is_what_leaving_it_out_does(metric, classes):
    random = np.random.default_rng(0)
    run = method(random, answers(random, 400, classes), metric, classes)
    falls = [metric.of(*run) - metric.of(*run.take(np.arange(400) != row)) for row in range(30)]
    terms = row_terms(run, metric)
    np.testing.assert_allclose(terms[:30], falls, atol=0.03 * abs(terms).max())
    assert terms.sum() == pytest.approx(0, abs=1e-9)


@every_metric
def test_intervals_hold_the_truth_when_each_row_is_there_five_times(metric, classes):
    random, groups = np.random.default_rng(0), np.repeat(np.arange(80), 5)
    truth = metric.of(*method(random, answers(random, 20_000, classes), metric, classes))
    runs = (method(random, answers(random, 80, classes), metric, classes) for _ in range(100))
    figures = [figure_of([run.take(groups)], metric, Resampling([groups])) for run in runs]
    low, high = np.array([figure.interval for figure in figures]).T
    assert np.mean((low <= truth) & (truth <= high)) >= 0.88
    assert np.mean(high - low) < 5.5 * np.std([figure.value for figure in figures])
    assert metric.bounds[0] <= low.min() and high.max() <= metric.bounds[1]


def test_a_perfect_result_still_has_an_interval():
    truth = np.arange(40) % 2
    run, rows = metrics.Tested(truth, truth, truth[:, None] * 1.0), Resampling([np.arange(40)])
    assert figure_of([run], ERROR, rows).interval == pytest.approx(exact_interval(0, 40))
    assert 0.85 < figure_of([run], AUC, rows).interval[0] < 1
    assert figure_of([run], ERROR, Resampling([truth * 0])).interval == (0, 100)


def test_the_luckiest_of_equal_methods_loses_its_luck_but_a_clear_winner_nothing():
    random, rows = np.random.default_rng(0), Resampling([np.arange(100)])
    raw, corrected = [], []
    for _ in range(150):
        truth = answers(random, 100, 2)
        tested = {name: [method(random, truth, ERROR, 2, 0)] for name in "abcde"}
        raw.append(min(ERROR.of(*runs[0]) for runs in tested.values()))
        corrected.append(best_figure(tested, ERROR, rows).value)
    assert np.mean(raw) < 45 and np.mean(corrected) == pytest.approx(50, abs=1)
    tested["f"] = [method(random, truth, ERROR, 2, 2)]
    assert best_figure(tested, ERROR, rows).value == pytest.approx(
        ERROR.of(*tested["f"][0]), abs=0.02
    )


@every_metric
def test_only_skill_beats_guessing(metric, classes):
    random, rows = np.random.default_rng(0), Resampling([np.arange(300)])

    def beats(skill):
        truth = answers(random, 300, classes)
        tested = {name: [method(random, truth, metric, classes, skill)] for name in "abc"}
        return beats_guessing(tested, [guess(metric, truth, truth)], metric, rows)

    assert sum(beats(0) for _ in range(30)) <= 4
    assert beats(2.5)
