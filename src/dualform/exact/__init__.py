"""Worked examples of kernel methods, in fractions and square roots. The submodules are internal.

Each result prints its working, displays it in a notebook, and has `latex()` and `plot()`.
"""

from typing import TYPE_CHECKING, Any

from dualform.exact.features import feature_map
from dualform.exact.perceptron import perceptron_trace
from dualform.exact.svm import NotSeparableError, hard_margin_svm
from dualform.exact.trick import explain_features

if TYPE_CHECKING:
    from dualform.exact.transformer import FeatureMap

__all__ = [
    "FeatureMap",
    "NotSeparableError",
    "explain_features",
    "feature_map",
    "hard_margin_svm",
    "perceptron_trace",
]


def __getattr__(name: str) -> Any:
    if name != "FeatureMap":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # Loaded on first use, as scikit-learn would double the start-up time of `dualform explain`.
    from dualform.exact.transformer import FeatureMap

    return FeatureMap
