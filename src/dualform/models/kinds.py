"""The only classes that a model file can hold, and what is stored of each.

To add a class, add a line to `KINDS`. Its constructor's parameters are stored without being
listed, and so are the fields of a learner's state. Any other fitted attribute is stored under its
name without the outer underscores. Files keep these names for good: after a change of a class's
state, raise `storage.FORMAT` and convert the older state on loading. A new field that defaults to
None needs neither.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from importlib import import_module
from typing import Any

from dualform.learners.description import algorithm_of

# scikit-learn sets these on any estimator, when they apply.
_OPTIONAL = ("n_features_in_", "feature_names_in_", "_sklearn_output_config")


@dataclass(frozen=True)
class Kind:
    """A storable class.

    Attributes:
        module: Where the class of this name is imported from.
        fitted: The attributes that fitting sets, with spaces between them, but a learner's state.
        is_sound: Whether a loaded object's arrays agree. Compiled loops check no bounds.
        unstored: Parameters that are left at their defaults on loading.
        stand_ins: Parameters to store in place of an instance's own.
    """

    module: str
    fitted: str = ""
    is_sound: Callable[[Any], bool] = lambda loaded: True
    unstored: tuple[str, ...] = ()
    stand_ins: Callable[[Any], dict[str, Any]] = lambda instance: {}

    def required(self, instance: Any) -> set[str]:
        needed = {each.name for each in _state_fields(instance) if each.default is not None}
        return {attribute.strip("_") for attribute in self.fitted.split()} | needed

    def known(self, instance: Any) -> set[str]:
        return {each.name for each in _state_fields(instance)} | self._attributes.keys()

    def converted(self, instance: Any, state: dict[str, Any]) -> dict[str, Any]:
        """In today's fields, if the learner's state class converts older ones in `from_stored`."""
        algorithm = algorithm_of(instance)
        is_current = not state or state.keys() >= self.required(instance)
        if is_current or not (algorithm and hasattr(algorithm.state, "from_stored")):
            return state
        others = {key: state[key] for key in state.keys() & self._attributes.keys()}
        now = algorithm.state.from_stored({key: state[key] for key in state.keys() - others.keys()})
        return others | {each.name: getattr(now, each.name) for each in fields(now)}

    def state_of(self, instance: Any) -> dict[str, Any]:
        held = vars(instance)
        state = {key: held[name] for key, name in self._attributes.items() if name in held}
        return state | (instance._saved_state() if "_state" in held else {})

    def restore(self, instance: Any, state: dict[str, Any]) -> bool:
        """Give a new instance its whole state, and say whether the parts agree."""
        vars(instance).update(
            {n: state[key] for key, n in self._attributes.items() if key in state}
        )
        if algorithm := algorithm_of(instance):
            names = state.keys() & {each.name for each in _state_fields(instance)}
            instance._state = algorithm.state(**{name: state[name] for name in names})
            n_classes = len(getattr(instance, "classes_", ()))
            return instance._state.is_sound(n_classes, instance.n_features_in_)
        return self.is_sound(instance)

    @property
    def _attributes(self) -> dict[str, str]:
        """Each attribute, by the name under which it is stored."""
        return {attribute.strip("_"): attribute for attribute in (*self.fitted.split(), *_OPTIONAL)}


def _state_fields(instance: Any) -> tuple[Any, ...]:
    algorithm = algorithm_of(instance)
    return fields(algorithm.state) if algorithm else ()


def class_named(name: str) -> type:
    return getattr(import_module(KINDS[name].module), name)


def _is_sound_image_shape(model: Any) -> bool:
    height, width = model.image_shape_
    return bool(height > 0 and height * width == model.n_features_in_)


def _without_search(local: Any) -> dict[str, Any]:
    """A search may hold scorers and splitters, which are code. The cells keep only its winners."""
    return {"estimator": local.estimator.estimator} if hasattr(local.estimator, "refit") else {}


_CLASSIFIER = Kind("dualform", "classes_")

KINDS = {
    "KernelPerceptron": _CLASSIFIER,
    "SVC": _CLASSIFIER,
    "NuSVC": _CLASSIFIER,
    "SVR": Kind("dualform"),
    "NuSVR": Kind("dualform"),
    "OneClassSVM": Kind("dualform"),
    "KernelRidge": Kind("dualform"),
    "KernelRidgeClassifier": _CLASSIFIER,
    "KernelNeighborsClassifier": _CLASSIFIER,
    "LearnedKernelClassifier": _CLASSIFIER,
    "LearnedKernelRegressor": Kind("dualform"),
    "KernelNeighborsRegressor": Kind("dualform.learners.neighbors"),
    "LogisticBaseline": Kind("dualform.learners.linear", "classes_ coef_ intercept_"),
    "LinearBaseline": Kind("dualform.learners.linear", "coef_ intercept_"),
    "LocalClassifier": Kind(
        "dualform",
        "classes_ estimators_ _tree _sole_classes _certainty",
        lambda loaded: loaded._is_sound(),
        stand_ins=_without_search,
    ),
    "GradientFeatures": Kind("dualform", "image_shape_", _is_sound_image_shape),
    "VirtualSupportVectors": Kind(
        "dualform", "classes_ estimator_ support_ image_shape_", _is_sound_image_shape
    ),
    "Linear": Kind("dualform.kernels"),
    "Polynomial": Kind("dualform.kernels"),
    "Gaussian": Kind("dualform.kernels"),
    "Laplace": Kind("dualform.kernels"),
    "Sigmoid": Kind("dualform.kernels.formulas"),
    "PairwiseKernel": Kind("dualform.learners.kernel_ridge"),
    "Sum": Kind("dualform.kernels.base"),
    "Product": Kind("dualform.kernels.base"),
    "Scaled": Kind("dualform.kernels.base"),
    "TableEncoder": Kind("dualform", "_encoding _schema _names _level_names"),
    "Encoding": Kind("dualform.columns.encoding"),
    "Levels": Kind("dualform.columns.categories"),
    "Scaling": Kind("dualform.columns.scaling"),
    "Terms": Kind("dualform.columns.sentences"),
    "Schema": Kind("dualform.data.schema"),
    "ColumnType": Kind("dualform.data.schema"),
    "Calibration": Kind("dualform.targets.calibration"),
    "Intervals": Kind("dualform.targets.conformal"),
    "TableModel": Kind("dualform.models.table_model"),
    # A pipeline's `memory` is a folder of pickles, which a later `fit` would load.
    "Pipeline": Kind("sklearn.pipeline", unstored=("memory",)),
    # Of scikit-learn, only transformers whose whole state is documented, and so will last.
    "StandardScaler": Kind("sklearn.preprocessing", "mean_ var_ scale_ n_samples_seen_"),
    "MinMaxScaler": Kind(
        "sklearn.preprocessing", "min_ scale_ data_min_ data_max_ data_range_ n_samples_seen_"
    ),
    "MaxAbsScaler": Kind("sklearn.preprocessing", "scale_ max_abs_ n_samples_seen_"),
    "RobustScaler": Kind("sklearn.preprocessing", "center_ scale_"),
    "Normalizer": Kind("sklearn.preprocessing"),
    "PCA": Kind(
        "sklearn.decomposition",
        "components_ mean_ explained_variance_ explained_variance_ratio_ singular_values_ "
        "noise_variance_ n_components_ n_samples_",
    ),
}
