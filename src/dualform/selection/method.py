"""An estimator with its candidates, as cross-validation takes it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from sklearn.base import clone

from dualform.learners.description import Description, algorithm_of
from dualform.selection.candidates import Params, simplest_first
from dualform.selection.fits import Form, Team, teams_of


@dataclass(frozen=True)
class Method:
    """A method on one table.

    Attributes:
        tuned_part: The path to the nested learner that takes the candidates' parameters, if any.
        starts: The candidates from which a quick search climbs. Without any, it tries them all.
        pilot: Candidates outside the grid, which a study tries on training rows as evidence.
        epoch_stops: Values of `max_iter` that a study tries likewise.
        limits: The sides of default axes beyond which the model hardly changes.
        form, fit_bytes: As for a `Team`.
    """

    name: str
    estimator: Any
    candidates: list[Params]
    named: bool = False
    has_default_grid: bool = False
    description: Description | None = None
    tuned_part: str = ""
    starts: tuple[int, ...] = ()
    pilot: list[Params] = field(default_factory=list)
    epoch_stops: tuple[int, ...] = ()
    limits: dict[str, tuple[str, ...]] = field(default_factory=dict)
    form: Form = Form.ENCODED
    fit_bytes: int | None = None

    def estimator_for(self, params: Params) -> Any:
        estimator = clone(self.estimator)
        self.learner_in(estimator).set_params(**clone(params, safe=False))
        return estimator

    def learner_in(self, estimator: Any) -> Any:
        return estimator.get_params()[self.tuned_part] if self.tuned_part else estimator

    def teams(self, candidates: list[Params], among: Iterable[int] | None = None) -> list[Team]:
        """Of these candidates, or only of those at some positions."""
        positions = list(range(len(candidates)) if among is None else among)
        chosen = [candidates[position] for position in positions]
        return [
            replace(
                team,
                positions=tuple(positions[own] for own in team.positions),
                form=self.form,
                fit_bytes=self.fit_bytes,
            )
            for team in teams_of(self.name, chosen, list(map(self.estimator_for, chosen)))
        ]

    @property
    def simplest_first(self) -> list[int]:
        return simplest_first(self.candidates, self.description)

    @property
    def validates_itself(self) -> bool:
        """Whether a fit holds out rows by the splitter, and leaves their scores in `_held_out`."""
        algorithm = algorithm_of(self.estimator)
        return bool(algorithm and algorithm.validates_itself)
