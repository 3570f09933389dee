"""A model as an ONNX file, which runs without Python."""

import json
import os
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

from dualform.data.schema import Schema
from dualform.data.typed import Kind
from dualform.errors import InputError
from dualform.files import write_bytes
from dualform.learners.answers import steps_of
from dualform.models.storage import checked_destination
from dualform.models.table_model import TableModel
from dualform.text import listed

_NOUNS = {
    Kind.CATEGORY: "categories",
    Kind.DATE: "dates",
    Kind.DURATION: "durations",
    Kind.SENTENCES: "sentences",
}


def export_onnx(
    model: Any, path: str | os.PathLike[str], force: bool = False
) -> tuple[list[str], list[str]]:
    """Write what `load_model` returned as a graph. Return the names of its columns and outputs."""
    if find_spec("onnx") is None:
        raise InputError('Exporting needs the onnx extra: pip install "dualform[onnx]"')
    from dualform.models.export.answers import classes_of, outputs_of, require_expansion
    from dualform.models.export.graph import Graph
    from dualform.models.export.steps import transformed

    destination = checked_destination(path, force)
    whole = model if isinstance(model, TableModel) else TableModel(model, _schema_of(model))
    *steps, learner = steps_of(whole.estimator)
    require_expansion(learner)
    _require_numbers(whole.schema)
    graph = Graph(len(whole.schema.features))
    rows = graph.input
    for step in steps:
        rows = transformed(step, rows)
    outputs = outputs_of(whole, learner, rows)
    names = [whole.schema.name_of(column) for column in whole.schema.features.tolist()]
    about = {"columns": names, "classes": list(map(str, classes_of(whole)))}
    notes = {key: json.dumps(own, ensure_ascii=False) for key, own in about.items() if own}
    content = graph.serialised(outputs, version("dualform"), notes)
    destination.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(destination, content)
    return names, list(outputs)


def _schema_of(estimator: Any) -> Schema:
    first = steps_of(estimator)[0]
    names = getattr(first, "feature_names_in_", None)
    return getattr(first, "_schema", None) or Schema.of_numbers(first.n_features_in_, names)


def _require_numbers(schema: Schema) -> None:
    by_kind: dict[Kind, list[str]] = {}
    for feature, each in schema.feature_types.items():
        if each.kind != Kind.NUMBER:
            by_kind.setdefault(each.kind, []).append(schema.name_of(int(schema.features[feature])))
    if by_kind:
        found = "; ".join(f"{_NOUNS[kind]} in {listed(own)}" for kind, own in by_kind.items())
        raise InputError(f"Only a model of numeric columns can be exported. This has {found}.")
