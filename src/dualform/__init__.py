"""Fast kernel classifiers, sound comparisons and exact worked examples."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dualform.columns.encoder import TableEncoder as TableEncoder
    from dualform.data.loading import load_data as load_data
    from dualform.errors import DualformWarning as DualformWarning
    from dualform.errors import InputError as InputError
    from dualform.invariance.gradients import GradientFeatures as GradientFeatures
    from dualform.invariance.virtual import VirtualSupportVectors as VirtualSupportVectors
    from dualform.learners.kernel_ridge import KernelRidge as KernelRidge
    from dualform.learners.learned import LearnedKernelClassifier as LearnedKernelClassifier
    from dualform.learners.learned import LearnedKernelRegressor as LearnedKernelRegressor
    from dualform.learners.local import LocalClassifier as LocalClassifier
    from dualform.learners.neighbors import KernelNeighborsClassifier as KernelNeighborsClassifier
    from dualform.learners.nu_svc import NuSVC as NuSVC
    from dualform.learners.one_class import OneClassSVM as OneClassSVM
    from dualform.learners.perceptron import KernelPerceptron as KernelPerceptron
    from dualform.learners.ridge import KernelRidgeClassifier as KernelRidgeClassifier
    from dualform.learners.svc import SVC as SVC
    from dualform.learners.svr import SVR as SVR
    from dualform.learners.svr import NuSVR as NuSVR
    from dualform.models.storage import load_model as load_model
    from dualform.models.storage import save_model as save_model
    from dualform.models.training import train as train
    from dualform.report.dispatch import write_report as write_report
    from dualform.search.searches import GridSearchCV as GridSearchCV
    from dualform.search.searches import RandomizedSearchCV as RandomizedSearchCV
    from dualform.search.validation import cross_val_score as cross_val_score
    from dualform.search.validation import cross_validate as cross_validate
    from dualform.study.run import compare as compare
    from dualform.study.run import run_study as run_study
    from dualform.study.summary import load_study as load_study

# Names load on first use, so that the command line starts without NumPy or Numba.
_HOMES = {
    "DualformWarning": "errors",
    "GradientFeatures": "invariance.gradients",
    "GridSearchCV": "search.searches",
    "InputError": "errors",
    "KernelNeighborsClassifier": "learners.neighbors",
    "KernelPerceptron": "learners.perceptron",
    "KernelRidge": "learners.kernel_ridge",
    "KernelRidgeClassifier": "learners.ridge",
    "LearnedKernelClassifier": "learners.learned",
    "LearnedKernelRegressor": "learners.learned",
    "LocalClassifier": "learners.local",
    "NuSVC": "learners.nu_svc",
    "NuSVR": "learners.svr",
    "OneClassSVM": "learners.one_class",
    "RandomizedSearchCV": "search.searches",
    "SVC": "learners.svc",
    "SVR": "learners.svr",
    "TableEncoder": "columns.encoder",
    "VirtualSupportVectors": "invariance.virtual",
    "compare": "study.run",
    "cross_val_score": "search.validation",
    "cross_validate": "search.validation",
    "load_data": "data.loading",
    "load_model": "models.storage",
    "load_study": "study.summary",
    "run_study": "study.run",
    "save_model": "models.storage",
    "train": "models.training",
    "write_report": "report.dispatch",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("dualform")
    if name not in _HOMES:
        raise AttributeError(f"module 'dualform' has no attribute {name!r}")
    return getattr(import_module(f"dualform.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
