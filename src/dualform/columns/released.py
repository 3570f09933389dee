"""Converting the `Preparation` of releases up to 0.2, which model files and pickles hold."""

import operator
from typing import Any

import numpy as np

from dualform.columns.categories import Levels
from dualform.columns.encoder import TableEncoder
from dualform.columns.encoding import Encoding
from dualform.columns.scaling import Scaling


def from_preparation(params: dict[str, Any], state: dict[str, Any]) -> TableEncoder:
    """The encoder that gives the same numbers, to the bit.

    Args:
        params: `scale`, `impute` and `text_columns`.
        state: The fitted attributes, named without their outer underscores. It may be empty.
    """
    text = tuple(map(operator.index, params["text_columns"]))
    encoder = TableEncoder(params["scale"], impute=params["impute"], categorical_features=text)
    for name in "n_features_in_", "feature_names_in_", "_sklearn_output_config":
        if name.strip("_") in state:
            setattr(encoder, name, state[name.strip("_")])
    if "categories" not in state:
        return encoder
    codes = [np.asarray(own, np.intp) for own in state["categories"]]
    sizes = np.array([own.max(initial=-1) + 1 for own in codes], np.intp)
    encoder._schema, encoder._names, encoder._level_names = None, None, {}
    encoder._encoding = Encoding(
        encoder.n_features_in_,
        np.array(text, np.intp),
        medians=state["medians"],
        levels=Levels.flagging(sizes, codes) if text else None,
        scaling=None if state["spread"] is None else Scaling(state["center"], state["spread"]),
    )
    return encoder
