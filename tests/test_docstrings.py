"""Every public name has numpydoc's sections. pytest runs their examples as doctests."""

import inspect
import re
from importlib import import_module
from pkgutil import resolve_name

import pytest
from sklearn.base import BaseEstimator

MODULES = ("dualform", "dualform.kernels", "dualform.exact", "dualform.complexity")
PUBLIC = [f"{module}.{name}" for module in MODULES for name in import_module(module).__all__]
RESULTS = [
    "dualform.complexity.results.ComplexityResult",
    "dualform.data.dataset.Dataset",
    "dualform.exact.perceptron.PerceptronTrace",
    "dualform.exact.svm.HardMarginSVM",
    "dualform.exact.trick.FeatureExplanation",
    "dualform.models.table_model.TableModel",
    "dualform.study.summary.StudyResult",
]


def sections_of(thing):
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(thing.__doc__), flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_documented_in_full(name):
    thing = resolve_name(name)
    sections = sections_of(thing)
    assert ">>>" in sections.get("Examples", "")
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return
    signature = inspect.signature(thing)
    headings = re.findall(r"^([^\s:][^:\n]*)", sections.get("Parameters", ""), re.M)
    described = set(re.findall(r"\w+", " ".join(headings)))
    if "**options" not in " ".join(headings):  # Which passes on another function's arguments.
        assert described == set(signature.parameters)
    if not inspect.isclass(thing):
        assert "Returns" in sections or signature.return_annotation is None
    elif issubclass(thing, BaseEstimator):
        assert "Attributes" in sections


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_lists_its_attributes(name):
    assert "Attributes" in sections_of(resolve_name(name))
