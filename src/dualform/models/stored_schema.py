"""The schema of a model from release 0.1, in today's form."""

from dataclasses import replace
from typing import Any

from dualform.data.schema import ColumnType, Schema
from dualform.data.typed import Kind


def upgraded_schema(old: Any, id_column: int | None = None) -> Schema:
    """Convert a format-1 schema, from a pickle or a model file. Today's passes through.

    `old` needs only the attributes that were stored: `layout`, `categories`, `classes`,
    `is_sparse` and `stand_in`. The id's column was stored apart, in the model's `training`.

    Those models knew numbers and categories, and no spelling. So dates stay categories, and the
    decimal mark is found in each file.
    """
    stored = vars(old)
    if "layout" not in stored:
        return old
    layout = vars(stored["layout"])
    plain = Schema(
        layout["width"],
        layout.get("names"),
        stored["classes"],
        label=layout.get("label"),
        id=id_column,
        unused=layout.get("unused", ()),
        first_index=layout.get("first_index"),
        is_sparse=stored.get("is_sparse", False),
        stand_in=stored.get("stand_in"),
    )
    if not plain.is_sound() or not all(0 <= f < len(plain.features) for f in stored["categories"]):
        raise ValueError("its columns are not described as they were saved")
    types = {
        int(plain.features[feature]): ColumnType(Kind.CATEGORY, levels)
        for feature, levels in stored["categories"].items()
    }
    return replace(plain, types=types)
