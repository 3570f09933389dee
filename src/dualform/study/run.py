"""`run_study` and `compare`: a sound comparison of methods on one table."""

import inspect
import warnings
from dataclasses import fields
from os import PathLike
from typing import Any

from dualform.data.dataset import Dataset
from dualform.errors import DualformWarning, InputError
from dualform.methods.plan import Order, Plan, default_metric, plan_of
from dualform.selection.settings import Settings
from dualform.study.conducting import conduct
from dualform.study.next_steps import load_call
from dualform.study.summary import StudyResult
from dualform.text import option

_COMPARE_DEFAULTS = {"folds": 3, "stratify": True}
# Up to so many rows, so many runs. Past them, one large test set says more than a few runs would.
_COMPARE_RUNS = ((1_000, 10), (6_000, 5))
_STEPS_FORWARD = 3


def run_study(
    data: Any = "digits",
    y: Any = None,
    *,
    methods: Any = None,
    out: str | PathLike[str] | None = None,
    runs: int | None = None,
    folds: int = 5,
    test_size: float | None = None,
    seed: int = 0,
    test: Any = None,
    per_class: int | None = None,
    stratify: bool = False,
    groups: Any = None,
    scale: str = "auto",
    impute: bool = True,
    metric: str | None = None,
    image_shape: tuple[int, int] | str | None = None,
    n_jobs: int | None = None,
    memory: str | None = None,
    scheduler: Any = None,
    force: bool = False,
    progress: bool = False,
    **reading: Any,
) -> StudyResult:
    """Compare methods on the same splits, choosing their parameters by cross-validation.

    Parameters
    ----------
    data : str, path, Dataset, data frame, array or sparse matrix
        A name or a path as for `load_data`, or its result, or the rows themselves.
    y : array-like, optional
        The labels, if they are no column of `data`.
    methods : str, list or dict, optional
        Names, or a mapping. There a known name maps to None or to its own grid, and any name to a
        scikit-learn estimator or to (estimator, grid).
    out : path, optional
        The folder to save to, or to carry on. By default nothing is saved.
    runs : int, optional
        How many splits: 20, or 1 with `test`, or 3 steps forward with `time`.
    folds : int
        The folds of the cross-validation inside each training set.
    test_size : float, optional
        The share of the rows in each test set: 0.2.
    seed : int
        Fixes the splits, and every `random_state` that is None.
    test : str, path, data frame or (X, y), optional
        A fixed test set.
    per_class : int, optional
        Train on only so many random rows of each class. Held-out rows keep the real shares.
    stratify : bool
        Keep the classes' shares in every split and fold.
    groups : array-like or str, optional
        Rows with the same value stay on one side of every split. Or a column of such values.
    scale : {"auto", "none", "standard"}
        "auto" standardises the numbers unless the rows are images.
    impute : bool
        Fill gaps from the training rows. With False, a gap is an error.
    metric : str, optional
        What to choose by and to test on. For classes: "error" (the default), "balanced-error",
        "auc", "f1" or "log-loss". For a quantity: "rmse" (the default), "mae" or "r2".
    image_shape : (int, int), optional
        The height and the width, if the rows are grey images. Square ones are recognised.
    n_jobs : int, optional
        Threads. By default, all that the host program allows.
    memory : str, optional
        The budget for kernel values and scores, such as "4GB". By default, half of what is free.
    scheduler : distributed.Client or str, optional
        A Dask client, or the address of a Dask scheduler.
    force : bool
        Replace what `out` holds.
    progress : bool
        Print the plan and the progress to standard error.
    **reading
        Any argument of `load_data`, such as `label`, `id`, `group`, `time`, `task`, `kind`, `drop`.

    Returns
    -------
    StudyResult
        The tables, which print as a ranking.

    Examples
    --------
    >>> result = run_study("digits", methods="knn", runs=2, per_class=30)
    >>> [cell["params"]["n_neighbors"] for cell in result.summary["methods"]["knn"]["grid"]]
    [1, 3, 5, 7, 11, 15, 25]
    """
    return _with_warnings("study", locals())


def compare(data: Any = "digits", y: Any = None, **options: Any) -> StudyResult:
    """Find the best method for an ordinary table: `run_study` with other defaults.

    It runs a few strong methods and baselines on stratified splits with three folds, and fits only
    the candidates that its choices need. It picks the number of runs from the rows and the metric
    from the classes' sizes, and lets a few rows be of very rare classes.

    Parameters
    ----------
    data, y, **options
        As for `run_study`.

    Returns
    -------
    StudyResult
        The tables. `write_report` makes a report of a few pages from them.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> result = compare(*load_iris(return_X_y=True), methods="knn,logistic", runs=2)
    >>> result.summary["metric"], result.summary["split"]["kind"]
    ('error', 'random')
    """
    bound = inspect.signature(compare).bind(data, y, **options)
    bound.apply_defaults()
    return _with_warnings("compare", bound.arguments)


compare.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [
        each.replace(default=_COMPARE_DEFAULTS.get(name, each.default))
        for name, each in inspect.signature(run_study).parameters.items()
    ]
)


def _with_warnings(job: str, asked: dict[str, Any]) -> StudyResult:
    order = Order.of(job, asked)
    plan = planned(order, order.read(), asked)
    result = conduct(plan, asked["out"], asked["force"], brief_of(plan, asked))
    doubts = *result._results.warnings, *filter(None, [" ".join(result._results.outlook.alarms())])
    for sentence in (*plan.dataset.left_out.values(), *plan.decisions, *doubts):
        warnings.warn(sentence, DualformWarning, stacklevel=3)
    return result


def planned(order: Order, dataset: Dataset, asked: dict[str, Any]) -> Plan:
    """`asked` has the settings among `run_study`'s arguments. Those that are None get defaults."""
    if order.test is not None and asked["test_size"] is not None:
        raise InputError(
            f"{option('test')} gives the test set, so {option('test_size')} does not apply."
        )
    defaults: dict[str, Any] = {"metric": default_metric(dataset)}
    if order.job == "compare":
        runs = next((runs for most, runs in _COMPARE_RUNS if len(dataset.y) <= most), 1)
        defaults = {"runs": runs}
    if order.test is not None:
        defaults |= {"runs": 1, "test_size": None}
    elif dataset.times is not None:
        defaults["runs"] = _STEPS_FORWARD
    given = {each.name: asked[each.name] for each in fields(Settings)}
    given = {name: value for name, value in given.items() if value is not None}
    return plan_of(order, dataset, Settings(**(defaults | given)))


def brief_of(plan: Plan, asked: dict[str, Any]) -> dict[str, Any] | None:
    """What the short report needs to know of `compare`'s call."""
    if plan.order.job != "compare":
        return None
    return {
        "chose_metric": asked["metric"] is None,
        "train_commands": {},
        "load_call": load_call(plan),
    }
