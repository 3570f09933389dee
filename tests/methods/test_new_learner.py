"""A learner that is defined here alone, and that the package lists nowhere."""

import pickle
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.pipeline import make_pipeline

from dualform import run_study, write_report
from dualform.learners.description import Algorithm, Description, Parameter
from dualform.learners.expansion import ExpansionClassifier, ExpansionState
from dualform.solvers.batch import Candidate
from dualform.solvers.expansion import Expansion

BATCHES = []


@dataclass(frozen=True)
class ParzenCandidate(Candidate):
    evenness: float


def solve(batch):
    BATCHES.append((len(batch.problems), len(batch.candidates)))

    def solve_one(problem, resources):
        members, solutions = np.eye(problem.n_classes)[problem.targets], []
        for candidate in batch.candidates:
            coef = sparse.csr_array(members / members.sum(axis=0) ** candidate.evenness)
            model = Expansion(np.arange(len(members)), coef, np.zeros(problem.n_classes), False)
            solutions.append(model.solution(batch.gram, problem, resources.workers))
        return solutions

    batch.each(solve_one)


class Parzen(ExpansionClassifier):
    _algorithm = Algorithm(
        Description(
            "parzen",
            "Parzen window",
            {"evenness": Parameter("e", "evenness", flexibility=-1)},
            summary="A class scores the sum of its rows' kernel values, over its size^e. #text",
            one_fit_serves=("evenness",),
        ),
        solve,
        ParzenCandidate,
        ExpansionState,
    )

    def __init__(self, evenness=1, kernel="rbf", gamma=0.01, n_jobs=None, cache_size=None):
        self.evenness, self.kernel, self.gamma = evenness, kernel, gamma
        self.n_jobs, self.cache_size = n_jobs, cache_size


def test_it_takes_the_fast_route_and_appears_in_the_report(digits, tmp_path):
    BATCHES.clear()
    options = {"runs": 2, "folds": 3, "scale": "none"}
    methods = {"parzen": (Parzen(), {"evenness": [0, 1]})}
    fast = run_study(*digits, methods=methods, out=tmp_path, **options)._results.methods["parzen"]
    assert BATCHES == [(2 * 4, 2)]
    methods = {"parzen": (make_pipeline(Parzen()), {"parzen__evenness": [0, 1]})}
    slow = run_study(*digits, methods=methods, **options)._results.methods["parzen"]
    assert np.array_equal(fast.arrays["held_out"], slow.arrays["held_out"])
    page = write_report(tmp_path)[0].read_text()
    for text in ("Parzen window", "over its size^e. #text", "the largest e"):
        assert text in page
    model = pickle.loads(pickle.dumps(Parzen().fit(*digits)))
    assert model.score(*digits) > 0.9


def test_a_subclass_keeps_its_own_fit(digits):
    class Contrary(Parzen):
        def fit(self, X, y):
            return super().fit(X, np.roll(y, 1))

    result = run_study(*digits, methods={"m": Contrary()}, runs=1, scale="none")
    assert result.summary["methods"]["m"]["selected"]["test_error"]["mean"] > 40
