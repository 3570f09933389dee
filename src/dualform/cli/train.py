"""`dualform train`"""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from dualform.cli import options
from dualform.cli.console import say
from dualform.cli.options import flag
from dualform.text import quoted


@options.with_groups
def train(
    data: options.Data,
    out: Annotated[Path, flag("MODEL", "The model file to write.")],
    flags: options.Fitting,
    table: options.Table,
    method: Annotated[
        str | None, flag("NAME", "`dualform methods` lists them, and the defaults.", False)
    ] = None,
    calibrate: Annotated[
        bool | None,
        flag(
            None,
            "Give the model probabilities or intervals, from held-out rows.",
            "yes, unless --grid fixes every parameter of a classifier on over 10,000 rows",
        ),
    ] = None,
) -> None:
    """Choose parameters by cross-validation, fit all rows, and save the model."""
    from dualform.cli.grids import grids_from_flags
    from dualform.methods.catalogue import known_name
    from dualform.methods.presets import default_methods
    from dualform.models.training import order_of, trained

    asked = flags.arguments(data, table) | {"out": out, "calibrate": calibrate, "method": None}
    names = [] if method is None else [known_name(method)]
    dataset = (order := order_of(asked)).read()
    task = dataset.schema.task
    grids = grids_from_flags(names or default_methods("train", task), flags.grid or (), task)
    _describe(*trained(replace(order, methods=grids), dataset, asked))
    say(f"The model is in {out}.")


def _describe(plan: Any, model: Any) -> None:
    from dualform.selection.candidates import params_text

    record = model.training
    options.print_notes(record["preparation"])
    options.print_notes(f"Warning: {sentence}" for sentence in record["warnings"])
    params = f" with {params_text(record['params'])}" if record["params"] else ""
    say(f"Trained {record['method']}{params} on {record['rows']:,} rows.")
    for sentences in filter(None, (record["alarms"], record["expectation"])):
        say(" ".join(sentences))
    if model.calibration is None:
        return
    if not plan.design.n_classes:
        say("`dualform predict --interval 0.9` gives an interval around each prediction.")
        return
    say("It is calibrated: `dualform predict --probabilities` gives its probabilities.")
    if record["params"].get("class_weight") and not model.labels_by_probability:
        say(_about_weights(model, record["positive"]))


def _about_weights(model: Any, positive: int | None) -> str:
    import numpy as np

    from dualform.targets.scores import Scores

    sentence = "Its own labels need not be the most probable ones, which --probabilities prints."
    if positive is None:
        return sentence
    boundary = Scores(np.zeros((1, 1)), model.calibration.meaning)
    threshold = model.calibration.probabilities(boundary)[0, positive]
    label = quoted(model.schema.labels[positive])
    return f"{sentence} It predicts {label} as --threshold {threshold:.3g} would."


def command_for(
    plan: Any, method: Any, table: options.Table, flags: options.Fitting, axes: dict[str, Any]
) -> str:
    """The `train` command that reads, splits and prepares the table as a study has done."""
    from dualform.methods.plan import default_metric

    schema, design, usual, data = (
        plan.dataset.schema,
        plan.design,
        options.Fitting(),
        plan.order.data,
    )
    given = {"method": method.name, "label": None, "metric": None} | vars(table)
    if schema.label is not None:  # By name, where that can only mean this column.
        name = schema.names[schema.label] if schema.names else ""
        is_plain = (
            name.isprintable() and any(map(str.isalpha, name)) and schema.names.count(name) == 1
        )
        given["label"] = name if is_plain else str(schema.label + 1)
    has_choice = len(method.candidates) > 1 or "metric" in method.estimator.get_params()
    if has_choice and design.metric.name != default_metric(plan.dataset):
        given["metric"] = design.metric.name
    given["grid"] = [f"{name}={','.join(map(str, values))}" for name, values in axes.items()]
    units = len(set(design.splitter.units.tolist()))
    if design.class_sizes.min(initial=units) < usual.folds:
        given["folds"] = flags.folds
    for name in ("seed", "scale", "image_shape"):
        given[name] = None if getattr(flags, name) == getattr(usual, name) else getattr(flags, name)
    given["out"] = f"{Path(plan.dataset.name).name.lstrip('.-').partition('.')[0]}.model"
    words = [
        options.as_flag(name, value)
        for name, values in given.items()
        for value in (values if isinstance(values, list) else [values])
        if value is not None
    ]
    source = f"./{data}" if data.startswith("-") else data
    return " ".join(["dualform train", shlex.quote(source), *words])
