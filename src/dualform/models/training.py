"""`train`: from a labelled table to a model that is kept."""

import warnings
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from sklearn.pipeline import Pipeline

from dualform.data.dataset import Dataset
from dualform.errors import DualformWarning, InputError
from dualform.learners.answers import meaning_of, steps_of
from dualform.methods.catalogue import recipe_of
from dualform.methods.plan import Order, Plan, default_metric, plan_of
from dualform.methods.presets import default_methods
from dualform.methods.requests import requests_of
from dualform.models.explanation import typical_rows
from dualform.models.figures import figures_of, outlook_of
from dualform.models.storage import checked_destination
from dualform.models.table_model import TableModel, set_resources
from dualform.selection.candidates import Params, edge_warnings
from dualform.selection.design import Design
from dualform.selection.fits import Form, fit_estimator
from dualform.selection.judging import Run
from dualform.selection.records import Arrays
from dualform.selection.settings import Settings
from dualform.selection.tuning import Memory, QuickTuning, run_rounds
from dualform.splits.sampling import learner_seed
from dualform.targets.scores import Meaning, Scores
from dualform.text import option

HeldOut: TypeAlias = tuple[Any, Scores]  # Some training rows, and their held-out scores.
CALIBRATED_UP_TO = 10_000  # Rows, when the folds would be run for the probabilities alone.


def train(
    data: Any,
    y: Any = None,
    *,
    method: Any = None,
    grid: Any = None,
    metric: str | None = None,
    folds: int = 5,
    seed: int = 0,
    groups: Any = None,
    calibrate: bool | None = None,
    scale: str = "auto",
    impute: bool = True,
    image_shape: tuple[int, int] | str | None = None,
    out: str | PathLike[str] | None = None,
    force: bool = False,
    n_jobs: int | None = None,
    memory: str | None = None,
    scheduler: Any = None,
    progress: bool = False,
    **reading: Any,
) -> TableModel:
    """Choose a method's parameters by cross-validation, fit all rows, and calibrate the model.

    Parameters
    ----------
    data : str, path, Dataset, data frame, array or sparse matrix
        The labelled table, as for `compare`.
    y : array-like, optional
        The labels, if they are no column of `data`.
    method : str or estimator, optional
        A name that `dualform methods` lists, or any scikit-learn estimator. The default is "svm"
        for classes, and the learned kernel for a quantity.
    grid : dict, optional
        Values to choose from, by parameter. They replace a named method's own.
    metric : str, optional
        What to choose by: "error" for classes and "rmse" for a quantity, or another of `run_study`.
    folds, seed, groups, scale, impute, image_shape
        As for `run_study`.
    calibrate : bool, optional
        Whether the model gets probabilities, or intervals, from held-out rows. By default it does,
        unless a classifier would need folds of over 10,000 rows for that alone.
    out : path, optional
        Where to save the model.
    force : bool
        Replace a file that is there.
    n_jobs, memory, scheduler, progress
        As for `run_study`.
    **reading
        Any argument of `load_data`, such as `label`, `id`, `group`, `time`, `task`, `kind`, `drop`.

    Returns
    -------
    TableModel
        What `load_model` returns too. It has `predict`, `save`, and `predict_proba` or
        `predict_interval`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers = load_iris(as_frame=True).frame
    >>> model = train(flowers, label="target", method="svm")
    >>> model.predict(flowers.iloc[[0, 60, 120]])
    array([0, 1, 2])
    """
    asked = dict(locals())
    order = order_of(asked)
    plan, model = trained(order, order.read(), asked)
    record = model.training or {}
    doubts = *record["warnings"], *filter(None, [" ".join(record["alarms"])])
    for sentence in (*plan.dataset.left_out.values(), *plan.decisions, *doubts):
        warnings.warn(sentence, DualformWarning, stacklevel=2)
    return model


def order_of(asked: dict[str, Any]) -> Order:
    """From `train`'s arguments. A model that could not be saved is refused before the wait."""
    if asked["out"] is not None:
        out, data = Path(asked["out"]).expanduser(), asked["data"]
        source = Path(data).expanduser() if isinstance(data, str | PathLike) else None
        if source and source.exists() and out.exists() and source.samefile(out):
            raise InputError(
                f"{option('out', str(out))} is the data file. Give the model a name of its own."
            )
        checked_destination(out, asked["force"])
    method, methods = asked["method"], None
    if method is not None:
        is_named = isinstance(method, str)
        methods = (
            {method: asked["grid"]}
            if is_named
            else {type(method).__name__: (method, asked["grid"])}
        )
    return Order.of("train", asked | {"methods": methods})


def trained(order: Order, dataset: Dataset, asked: dict[str, Any]) -> tuple[Plan, TableModel]:
    if order.methods is None:
        names = default_methods("train", dataset.schema.task)
        order = replace(order, methods=dict.fromkeys(names, asked["grid"]))
    plan = _plan(order, dataset, asked)
    [method], design, calibrates = plan.methods, plan.design, asked["calibrate"] is not False
    is_wanted = asked["calibrate"] or len(design) <= CALIBRATED_UP_TO or not design.n_classes
    folds_calibrate = (
        calibrates and is_wanted and design.splits.final and not method.validates_itself
    )
    needs_folds = len(method.candidates) > 1 or folds_calibrate
    tuning, folded, chosen = QuickTuning(design, method, store := Memory()), None, 0
    units = tuning.likely_units() if needs_folds else [tuning.final_unit(0, 0)]
    with plan.runner() as runner, plan.progress(units, runner, "method") as advance:
        if needs_folds:
            run_rounds([tuning], runner, store, advance)
            chosen = int((folded := tuning.of_run(0))["chosen"])
        runner.release()
        offered = {"cell_fitter": getattr(runner, "fit_cells", None), "holds_out": calibrates}
        estimator, params, own = _fit_all(plan, method.candidates[chosen], offered)
    calibration = _calibration(design, folded, own) if calibrates else None
    outlook = outlook_of(plan, store, chosen, own)
    doubts = edge_warnings(method.name, method.candidates, [chosen], method.limits)
    training = {
        "data": dataset.name,
        "rows": len(design),
        "positive": design.metric.positive,
        "method": method.name,
        "params": params,
        "metric": design.metric.name,
        "seed": design.settings.seed,
        "split": {"kind": design.splitter.kind, "column": design.splitter.column},
        **figures_of(plan, folded, outlook),
        "preparation": plan.preparation,
        "warnings": [*doubts, *plan.warnings],
    }
    by_probability = calibration is not None and design.metric.needs_scores
    parts = training, calibration, by_probability, typical_rows(design.features)
    model = TableModel(estimator, plan.dataset.schema, *parts)
    if asked["out"] is not None:
        model.save(asked["out"], force=asked["force"])
    return plan, model


def _calibration(design: Design, folded: Arrays | None, own: HeldOut | None) -> Any:
    if own is not None:
        return design.target.calibrate(own[1], design.answers[own[0]])
    if folded is None:
        return None
    scores = Scores(folded["scores"], Meaning(str(folded["meaning"])))
    return Run.of(design, 0).calibration(scores, folded["scored"])


def _plan(order: Order, dataset: Dataset, asked: dict[str, Any]) -> Plan:
    """A table that is too small for folds can still be fitted, if nothing is to be chosen."""
    [request] = requests_of(order.methods)
    if request.estimator is None and not recipe_of(request.name, dataset.schema.task).can_be_saved:
        raise InputError(
            f"{request.name} is scikit-learn's, and a model file cannot hold its trees. `compare` "
            f"prints the Python that fits it if it wins. Or give another {option('method')}."
        )
    given = {name: asked[name] for name in ("folds", "seed", "scale", "impute")}
    metric = asked["metric"] or default_metric(dataset)
    settings = Settings(runs=1, test_size=None, stratify=True, metric=metric, **given)
    try:
        return plan_of(order, dataset, settings)
    except InputError:
        plan = plan_of(order, dataset, settings, has_folds=False)
        if asked["calibrate"] or len(plan.methods[0].candidates) > 1:
            raise
        return plan


def _fit_all(
    plan: Plan, params: Params, offered: dict[str, Any]
) -> tuple[Any, Params, HeldOut | None]:
    """The model, its parameters, and the rows that it held out itself."""
    [method], design = plan.methods, plan.design
    if method.form in (Form.FRAME, Form.KERNEL_MATRIX):
        raise InputError(f"{method.name} takes no encoded table. Fit it with its own `fit`.")
    estimator, table, steps = method.estimator_for(params), design.features, []
    if method.form != Form.TYPED:
        encoder = design.new_encoder(method.form == Form.PIXELS).set_params(impute=True)
        table = encoder.fit_transform(table, design.answers, splitter=design.splitter)
        steps = [("preparation", encoder)]
    labels = design.target.decode(design.answers)
    labels = design.answers if labels.dtype.kind == "f" else labels  # A class may be called 1.5.
    seed = learner_seed(design.settings.seed, 0, design.settings.folds)
    fit_estimator(
        estimator, table, labels, seed, plan.resources, splitter=design.splitter, **offered
    )
    rows, values = getattr(estimator, "_held_out", None) or ((), None)
    meaning = meaning_of(steps_of(estimator)[-1], design.n_classes)
    scores: Any = Scores.by_class if design.n_classes else Scores
    held_out = (rows, scores(values, meaning)) if len(rows) else None
    params = getattr(estimator, "best_params_", {}) | params
    estimator = getattr(estimator, "best_estimator_", estimator)
    set_resources(estimator, n_jobs=None, cache_size=None)  # The model may move to another machine.
    name = "classifier" if design.n_classes else "regressor"
    return Pipeline([*steps, (name, estimator)]), params, held_out
