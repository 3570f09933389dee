"""What a named method consists of, and what its defaults may depend on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from dualform.kernels.tables import Indices
from dualform.lazy import cached_property
from dualform.learners.description import Description
from dualform.methods.widths import median_squared_distance
from dualform.selection.candidates import Axes, Params
from dualform.selection.design import Design
from dualform.selection.fits import Form
from dualform.splits.sampling import draw_sample
from dualform.targets.metrics import BALANCED_ERROR, F1
from dualform.targets.target import Classes, are_uneven

_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Context:
    """Of the answers, defaults see only the classes' sizes or the quantity's scale."""

    design: Design
    image_shape: tuple[int, int] | None
    is_kernel_matrix: bool = False

    @cached_property
    def median_squared_distance(self) -> float:
        return median_squared_distance(self.design.encoded(self.sample))

    @property
    def sample(self) -> Indices:
        rows = self.design.first_training_set()
        return draw_sample(rows, _SAMPLE_ROWS, self.design.settings.seed)

    @property
    def is_image(self) -> bool:
        return bool(self.image_shape or self.design.encoder.is_image_)

    @property
    def unit(self) -> float:
        """The quantity's standard deviation, to two digits. Classes have 1."""
        return float(f"{getattr(self.design.target, 'scale', 1):.2g}")

    @property
    def class_weights(self) -> Axes:
        is_uneven = self.design.n_classes and are_uneven(self.design.class_sizes)
        return {"class_weight": [None, "balanced"]} if is_uneven else {}

    @property
    def boundary_weights(self) -> Axes:
        """For a learner whose class weights move its boundary, and hardly its ranking."""
        metric = self.design.metric
        is_binary_f1 = metric.name == F1.name and metric.positive is not None
        return self.class_weights if is_binary_f1 or metric.name == BALANCED_ERROR.name else {}


@dataclass(frozen=True)
class Recipe:
    """A named method, whole.

    Attributes:
        words: What it is, in a sentence for a report.
        estimator, axes: The estimator and its default grid on a table.
        tunable: The parameters that a user's grid may set.
        task: "classify" or "regress". One name may have a recipe for each.
        default_in: The jobs that run it unasked: "study", "compare" or "train".
        most_rows: The training rows past which `compare` leaves it out, since one run would take
            some minutes on two cores. No clock is asked, so that a seed gives one result anywhere.
        replaces: The method whose place it takes when that has too many rows.
        is_start: Whether a quick search starts from this candidate of the default grid.
        trim: Whether to leave out this useless corner of the default grid.
        pilot: Values that widen the default axes.
        is_baseline: Whether it is scikit-learn's learner.
        can_be_saved: Whether a model file can hold it.
        description: In place of the estimator's own.
        tuned_part, epoch_stops, limits, form: As for a `Method`.
    """

    name: str
    words: str
    estimator: Callable[[Context], Any]
    axes: Callable[[Context], Axes] = lambda context: {}
    tunable: tuple[str, ...] = ()
    task: str = Classes.task
    default_in: tuple[str, ...] = ()
    most_rows: int | None = None
    replaces: str | None = None
    is_start: Callable[[Context, Params], bool] = lambda context, params: False
    trim: Callable[[Context, Params], bool] = lambda context, params: False
    pilot: Callable[[Context], Axes] = lambda context: {}
    is_baseline: bool = False
    can_be_saved: bool = True
    description: Description | None = None
    tuned_part: str = ""
    epoch_stops: tuple[int, ...] = ()
    limits: dict[str, tuple[str, ...]] = field(default_factory=dict)
    form: Form = Form.ENCODED
