"""study.json: the data, the methods and the machine, described so that a report needs none."""

import hashlib
import platform
from collections.abc import Iterator
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np
from scipy import sparse

from dualform.columns.encoding import Sort
from dualform.data.spelling import label_text
from dualform.kernels.tables import Table
from dualform.methods.catalogue import recipe_of
from dualform.methods.plan import Plan
from dualform.selection.method import Method
from dualform.study.definition import definition_of, plain
from dualform.study.folder import FORMAT

_PLAIN_SORTS = {Sort.NUMBER, Sort.LEVEL}
_PACKAGES = ("dualform", "numpy", "scipy", "numba", "scikit-learn")


def manifest_of(plan: Plan, is_quick: bool, where: str) -> dict[str, Any]:
    dataset, test, design, context = plan.dataset, plan.test, plan.design, plan.context
    target, features, splitter = design.target, design.features, design.splitter
    labels = [] if target.classes is None else target.classes
    texts = list(map(label_text, labels))
    rows = np.fromiter(_row_digests(features.values), "S16", len(design))
    prints = np.ascontiguousarray(rows.view(np.uint64)[::2])  # Numbers sort faster than bytes.
    answers = design.answers if design.n_classes else design.answers.view(np.int64)
    distinct, labelled = (_distinct(prints + y) for y in (0, answers.astype(np.uint64)))
    sentences = [features.texts[j] for j, kind in features.kinds.items() if kind == "sentences"]
    environment = {
        "versions": {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
        "machine": f"{platform.system()} {platform.machine()}, {where}",
    }
    data = {
        "name": dataset.name,
        "hash": _digest(rows, answers, design.row_numbers, texts, list(features.texts), *sentences),
        "task": target.task,
        "rows": len(rows),
        "features": features.shape[1],
        "feature_names": plain(features.names),
        "classes": len(texts),
        "labels": plain(labels),
        "label_texts": texts,
        "label_name": dataset.label_name,
        "id_name": dataset.schema.name_for("id"),
        "positive": design.metric.positive,
        "scale": getattr(target, "scale", None),
        "rows_in_source": len(dataset.y),
        "test_name": test and test.name,
        "test_rows": design.given_test or None,
        "groups": len(np.unique(splitter.units)) if splitter.kind == "grouped" else None,
        "duplicate_rows": len(rows) - distinct,
        "duplicates_with_another_label": labelled - distinct,
        "test_rows_seen_in_training": int(
            np.isin(rows[len(rows) - design.given_test :], rows[: -design.given_test]).sum()
        ),
        "image_shape": plain(context.image_shape),
        "is_kernel_matrix": context.is_kernel_matrix,
        "scaling": design.new_encoder().scale,
        "is_plainly_encoded": not design.has_gaps and {*design.encoder.sorts_} <= _PLAIN_SORTS,
        "preparation": plan.preparation,
        "median_squared_distance": None
        if context.is_kernel_matrix
        else context.median_squared_distance,
        "notes": [*plan.notes],
        "warnings": [*plan.warnings],
        "credit": dataset.credit,
    }
    return {
        "format": FORMAT,
        "settings": plain(asdict(design.settings)),
        "data": data,
        "split": {
            "kind": splitter.kind,
            "column": splitter.column,
            "reasons": [*plan.split_reasons],
        },
        "splits_hash": _digest(design.splits.marks),
        "methods": {m.name: _entry(m, target.task, is_quick) | environment for m in plan.methods},
    }


def _entry(method: Method, task: str, is_quick: bool) -> dict[str, Any]:
    recipe = recipe_of(method.name, task) if method.named else None
    return {
        "definition": definition_of(method, is_quick),
        "learner": method.description and method.description.saved(),
        "teams": [team.positions for team in method.teams(method.candidates)],
        "limits": method.limits,
        "is_quiet": is_quick and method.has_default_grid,
        "baseline": bool(recipe and recipe.is_baseline),
        "can_be_saved": bool(recipe and recipe.can_be_saved),
        "words": recipe and recipe.words,
    }


def _distinct(values: Any) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(values))))


def _row_digests(X: Table) -> Iterator[bytes]:
    """Equal rows have equal digests. Adding 0.0 turns -0.0 into 0.0."""
    if not sparse.issparse(X):
        return (hashlib.sha256((row + 0.0).astype("<f8")).digest()[:16] for row in X)
    X = sparse.csr_array(X, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    cells = np.column_stack([X.indices, X.data]).astype("<f8")
    return (hashlib.sha256(row.tobytes()).digest()[:16] for row in np.split(cells, X.indptr[1:-1]))


def _digest(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update((part if part.dtype.kind == "S" else part.astype("<i8")).tobytes())
        else:
            digest.update(ascii(part).encode())
    return digest.hexdigest()
