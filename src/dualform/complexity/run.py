"""Running a plan, point by point."""

import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from dualform.complexity.enumeration import enumerated_complexity
from dualform.complexity.estimation import estimate
from dualform.complexity.evidence import gather_evidence
from dualform.complexity.formula import NeighbourFormula
from dualform.complexity.learners import Refitted
from dualform.complexity.plan import Plan, Task, make_plan
from dualform.complexity.points import ENUMERATION, FORMULA, SIMULATION, Point, Settings
from dualform.complexity.problems import CubeProblem
from dualform.complexity.request import Request, read_request
from dualform.complexity.results import ComplexityResult
from dualform.complexity.simulation import Simulation
from dualform.errors import DualformWarning
from dualform.resources import Workers
from dualform.text import option

_WHY_STOPPED = {
    "examples": "the error was not surely at the target by the limit on examples. "
    "Raise {}, unless the learner cannot learn this problem",
    "trials": "the error stays so near the target that more trials did not narrow the interval",
    "time": "the time ran out. Raise {}",
}


def sample_complexity(
    learners: Any = None,
    dims: Any = None,
    *,
    problem: Any = None,
    target: float | str = 0.1,
    precision: float | str = 0.03,
    seed: int = 0,
    max_examples: int | None = None,
    simulate_up_to: int | None = None,
    time_limit: float = 3600,
    n_jobs: int | None = None,
) -> ComplexityResult:
    """Find the least number of examples at which each learner's expected error meets the target.

    Parameters
    ----------
    learners : str, classifier, list or dict, optional
        "perceptron", "winnow", "least-squares", "1nn" or a scikit-learn classifier; a list of
        these; or a dictionary of them by name. Default: the four built-in ones.
    dims : list of int or str, optional
        Dimensions, as numbers or as text such as "1-20,50". Default: 1 to 100.
    problem : callable or object, optional
        A function that labels the rows of an array of ±1 patterns, such as `Majority(3)`, or an
        object whose `sample(rng, count, n)` returns patterns and labels. Default: the label is
        the first coordinate.
    target : float or str, default=0.1
        The expected error to reach, below one half.
    precision : float or str, default=0.03
        Trials are added until the 95% interval is within this share of m, or within one example.
    seed : int, default=0
        Fixes every pattern. The result does not depend on `n_jobs`.
    max_examples : int, optional
        The longest sample to try before giving a point up. Default: far past the likely answer.
    simulate_up_to : int, optional
        The last dimension in which 1-NN is simulated as well as given by its formula. Default:
        while it needs at most 10,000 examples.
    time_limit : float, default=3600
        Seconds. A request forecast to take longer is refused, and a run that does is cut short.
    n_jobs : int, optional
        Threads. Default: all that the host allows.

    Returns
    -------
    ComplexityResult
        A point for each learner and dimension.

    Examples
    --------
    >>> result = sample_complexity(["least-squares", "1nn"], dims=[20], simulate_up_to=0)
    >>> [(name, point.m, point.method) for name, [point] in result.learners.items()]
    [('least-squares', 13, 'simulation'), ('1nn', 8805, 'formula')]
    """
    request = read_request(
        learners,
        dims,
        problem=problem,
        target=target,
        precision=precision,
        seed=seed,
        max_examples=max_examples,
        simulate_up_to=simulate_up_to,
        time_limit=time_limit,
    )
    return run_plan(make_plan(request, n_jobs))


def run_plan(plan: Plan, advance: Callable[[float], None] = lambda _: None) -> ComplexityResult:
    """`advance` hears the forecast seconds of each point as it is finished."""
    request, workers, alone = plan.request, Workers(plan.threads), Workers(1)
    deadline = time.monotonic() + request.time_limit

    def solve(task: Task, helpers: Workers = alone) -> Point:
        point = _solve(task, request, helpers, deadline)
        advance(task.cost.seconds)
        return point

    # A light point takes one thread. A heavy one spreads its trials over all of them. Light
    # points go first, so that a run that is cut short has the most to show.
    tasks = sorted(plan.tasks, key=lambda task: task.cost.seconds)
    heavy_from = sum(task.cost.seconds for task in tasks) / (8 * plan.threads)
    light = [task for task in tasks if task.cost.seconds < heavy_from]
    points = workers.map(solve, light) + [solve(task, workers) for task in tasks[len(light) :]]

    learners: dict[str, list[Point]] = {learner.name: [] for learner in request.learners}
    for task, point in sorted(zip(tasks, points, strict=True), key=lambda pair: pair[1].n):
        learners[task.experiment.learner.name].append(point)
    _warn_of_stopped_points(learners)
    return ComplexityResult(learners, _settings(request), gather_evidence(request))


def _solve(task: Task, request: Request, workers: Workers, deadline: float) -> Point:
    """Use every method that applies. The first, exact if any is, gives the point's value."""
    experiment, problem = task.experiment, request.problem
    n, exact = experiment.n, {}
    if task.formula and problem.k is not None:
        exact[FORMULA] = NeighbourFormula(n, problem.k).complexity(request.target)
    if task.enumeration and isinstance(problem, CubeProblem):
        m = enumerated_complexity(experiment.learner.name, problem, n, request.target)
        if m is not None:
            exact[ENUMERATION] = m
    readings = [Point(n, m, m, m, True, method) for method, m in exact.items()]
    if task.search is not None:
        found = estimate(Simulation(experiment, workers, deadline), task.search)
        trials = found.curve.trials if found.curve else None
        readings.append(
            Point(n, found.m, found.low, found.high, False, SIMULATION, trials, found.stopped)
        )
    return replace(readings[0], checks=tuple(readings[1:]))


def _settings(request: Request) -> Settings:
    problem = request.problem
    own = [learner for learner in request.learners if isinstance(learner, Refitted)]
    return Settings(
        problem=problem.name,
        k=problem.k,
        cube=isinstance(problem, CubeProblem),
        target=float(request.target),
        precision=request.precision,
        seed=request.seed,
        classifiers={learner.name: " ".join(repr(learner.classifier).split()) for learner in own},
    )


def _warn_of_stopped_points(learners: dict[str, list[Point]]) -> None:
    for name, points in learners.items():
        for limit, reason in _WHY_STOPPED.items():
            dims = [str(point.n) for point in points if point.stopped == limit]
            if dims:
                where = ", ".join(dims[:5]) + (f" and {len(dims) - 5} more" if dims[5:] else "")
                why = reason.format(option("time_limit" if limit == "time" else "max_examples"))
                warnings.warn(f"For {name} at n = {where}, {why}.", DualformWarning, 4)
