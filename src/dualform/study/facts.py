"""What a folder records of the data and the machine, so that a report needs neither."""

import hashlib
import platform
from collections.abc import Iterator
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np
from scipy import sparse

from dualform.data.dataset import Dataset
from dualform.data.table import label_text
from dualform.kernels.tables import Table
from dualform.study.catalogue import Context
from dualform.study.folder import FORMAT
from dualform.study.methods import Method, plain

_PACKAGES = ("dualform", "numpy", "scipy", "numba", "scikit-learn")


def manifest_of(
    dataset: Dataset, test: Dataset | None, context: Context, methods: list[Method], where: str
) -> dict[str, Any]:
    design = context.design
    classes = [label_text(label) for label in design.classes]
    rows = np.array(list(_row_digests(design.X)), dtype="S16")
    distinct, labelled = (len(set(zip(rows, y, strict=True))) for y in (rows, design.labels))
    median = None if context.is_kernel_matrix else context.median_squared_distance
    environment = {
        "versions": {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
        "machine": f"{platform.system()} {platform.machine()}, {where}",
    }
    data = {
        "name": dataset.name,
        "hash": _digest(rows, design.labels, design.row_numbers, classes, list(dataset.categories)),
        "rows": len(rows),
        "features": int(design.X.shape[1]),
        "classes": len(classes),
        "labels": plain(design.classes),
        "label_texts": classes,
        "label_name": dataset.label_name,
        "rows_in_source": len(dataset.y),
        "test_name": test and test.name,
        "test_rows": design.given_test or None,
        "groups": None if dataset.groups is None else len(np.unique(dataset.groups)),
        "duplicate_rows": len(rows) - distinct,
        "duplicates_with_another_label": labelled - distinct,
        "test_rows_seen_in_training": int(
            np.isin(rows[len(rows) - design.given_test :], rows[: -design.given_test]).sum()
        ),
        "image_shape": plain(context.image_shape),
        "is_kernel_matrix": context.is_kernel_matrix,
        "scaling": design.preparation.scale,
        "preparation": list(design.described),
        "median_squared_distance": plain(median),
        "notes": [*dataset.notes, *(test.notes if test else ())],
        "credit": dataset.credit,
    }
    return {
        "format": FORMAT,
        "settings": plain(asdict(design.settings)),
        "data": data,
        "splits_hash": _digest(design.splits),
        "methods": {m.name: {"definition": m.definition()} | environment for m in methods},
    }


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
