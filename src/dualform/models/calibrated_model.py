"""Pickles of release 0.1 name this class. They load as a `TableModel`."""

from typing import Any

from dualform.models.table_model import TableModel


class CalibratedModel:
    def __new__(cls) -> Any:
        return TableModel.__new__(TableModel)
