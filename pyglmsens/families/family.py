"""What every family says about itself. Other code asks these questions, and never which family it has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pyglmsens.base.arrays import Bools, Floats
from pyglmsens.base.checks import choice
from pyglmsens.families import kernels
from pyglmsens.families.kernels import Layout, Rows
from pyglmsens.families.measures import Measure


class ResponseForm(Enum):
    """How a response is given, and how it is stored once read."""

    NUMBER = auto()  # one for each row
    CLASSES = auto()  # labels, or a column of counts for each class; stored as shares
    COLUMNS = auto()  # several numbers for each row
    SURVIVAL = auto()  # a time and a status


class Stopping(NamedTuple):
    """An automatic path ends when the share explained, D, has gained too little.

    The gain is relative to ``base + slope * D``, and too little is less than ``times`` the option ``fdev``.
    """

    times: float = 1.0
    looks_back: bool = False  # whether the gain is over the last ``mnlam`` points, and not only the last two
    base: float = 0.0
    slope: float = 1.0


@dataclass(frozen=True)
class Family(ABC):
    """A kind of response, with its loss. A subclass states what is abstract, and whatever differs from the rest.

    In every method, ``y`` has one row for each run, in the form that ``Problem.y`` has.
    """

    classes: tuple[Any, ...] = ()  # the labels of the classes, or the names of the responses
    grouped: bool = False  # whether a column's coefficients for all responses are penalised as one
    strata: tuple[Any, ...] = ()  # for survival times: the labels of the groups that have their own baseline
    has_starts: bool = False  # for survival times: whether rows come at risk at their own times

    name: ClassVar[str]
    link: ClassVar[str]  # what the linear predictor stands for
    stopping: ClassVar[Stopping]
    measures: ClassVar[tuple[Measure, ...]]  # the default first

    form: ClassVar[ResponseForm] = ResponseForm.NUMBER
    has_several_predictors: ClassVar[bool] = False  # one for each class or response
    has_intercept: ClassVar[bool] = True
    only_differences_matter: ClassVar[bool] = False  # adding one number to all of a row's predictors changes nothing
    predictions_omit_offset: ClassVar[bool] = False  # in R's held-out predictions

    is_least_squares: ClassVar[bool] = False  # one response, solved without reweighting; errors have its units
    is_quadratic: ClassVar[bool] = False  # whether the loss is, so that its curvatures never change
    follows_r_steps: ClassVar[bool] = False  # whether fits equal R's at any threshold, or only at a tight one
    needs_centring_in_r: ClassVar[bool] = False  # whether R misses the optimum on columns with large means

    supports_adaptive_lasso: ClassVar[bool] = True
    supports_variance_shares: ClassVar[bool] = False
    supports_relative_estimates: ClassVar[bool] = False
    supports_residual_checks: ClassVar[bool] = False
    supports_standardize_response: ClassVar[bool] = False

    @property
    def has_classes(self) -> bool:
        return self.form is ResponseForm.CLASSES

    @property
    def n_responses(self) -> int | None:
        """How many linear predictors there are, or None for one without an axis of its own."""
        return len(self.classes) if self.has_several_predictors else None

    def with_option(self, name: str, value: str) -> "Family | None":
        """Return the variant that an option such as ``cox_ties`` asks for, or None if it has no meaning here."""
        return None

    @abstractmethod
    def mean(self, eta: Floats) -> Floats:
        """Return the mean response for a linear predictor, which has any responses on axis 1."""

    def measure(self, key: str = "default") -> Measure:
        known = {"default": self.measures[0]} | {one.key: one for one in self.measures}
        return known[choice(key, f"For the {self.name} family, type_measure", known)]

    def quantity(self, response: str) -> str:
        """Say in words what the linear predictor stands for."""
        return f"the {self.link} of {response}"

    def prediction(self, response: str) -> str:
        """Name what ``mean`` gives."""
        return response

    def rules(self, y: Floats) -> Iterator[tuple[Bools, str]]:
        """Yield each rule that a response must keep: the rows that do, and the rule in words."""
        yield from ()

    def obstacle(self, y: Floats) -> str | None:
        """Say why these rows admit no fit, if so."""
        return None

    def events(self, y: Floats) -> Bools | None:
        """Mark the rows that carry most of the information, or return None if all rows count alike."""
        return None

    def response_scale(self, response: Floats, weights: Floats) -> float:
        """Return the unit of the linear predictor. ``response`` is y less any offset."""
        return 1.0

    def gradient_scale(self, y: Floats, offset: Floats | None, weights: Floats) -> float:
        """Return the size of the null model's residuals, beside which a gradient is large or small."""
        return 1.0

    @abstractmethod
    def null_levels(self, y: Floats, weights: Floats) -> Floats:
        """Return the intercepts of the null model without an offset, from which a fit starts."""

    @abstractmethod
    def loss_kernel(self) -> Callable[[Rows, int], float]:
        """Return the compiled loss, which ``kernels`` describes."""

    def bend_kernel(self) -> Callable[[Rows, Floats, Floats], None] | None:
        """Return the compiled product with the loss's Hessian, or None if that is diagonal."""
        return None

    def lay_out(self, y: Floats, weights: Floats) -> Layout:
        """Arrange the response for those kernels. ``weights`` may run on past the last row, with zeros."""
        by_response = np.zeros((self.n_responses or 1, len(weights)))
        by_response[:, : len(y)] = y.T
        return Layout(by_response)

    def rows(self, y: Floats, weights: Floats, room: Floats, least_probability: float = 0.0) -> Rows:
        """Return what the kernels work on. ``room`` is (3, responses, weights), for the arrays that they change."""
        bend = self.bend_kernel()
        eta, pulls, curvatures = room
        return Rows(
            kernels.loss_address(self.loss_kernel()),
            kernels.NO_KERNEL if bend is None else kernels.bend_address(bend),
            *self.lay_out(y, weights),
            weights=weights,
            eta=eta,
            pulls=pulls,
            curvatures=curvatures,
            least_probability=least_probability,
        )

    @abstractmethod
    def least_loss(self, rows: Rows) -> float:
        """Return the least loss that any linear predictor can reach. Deviances are measured from it."""

    def deviances(self, y: Floats, etas: Floats, weights: Floats) -> Floats:
        """Return twice the loss beyond the least, for several linear predictors whose last axis is for the rows."""
        rows = self.rows(y, np.array(weights), np.empty((3, self.n_responses or 1, len(y))))
        losses = np.empty(len(etas))
        for k, eta in enumerate(etas):
            rows.eta[:] = eta
            losses[k] = kernels.evaluate(rows, kernels.EVERY_RESPONSE)
        return 2 * (losses - self.least_loss(rows))

    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> float:
        """Return the deviance of one linear predictor (rows, ...), with the weights as given."""
        return float(self.deviances(y, eta.T[None], weights)[0])

    def gradient(self, y: Floats, eta: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Return the loss's negative gradient in ``eta`` and its second derivatives, each shaped as ``eta``."""
        rows = self.rows(y, np.array(weights), np.empty((3, self.n_responses or 1, len(y))))
        rows.eta[:] = eta.T
        kernels.evaluate(rows, kernels.EVERY_RESPONSE)
        return rows.pulls.T.reshape(eta.shape), rows.curvatures.T.reshape(eta.shape)

    def r_arguments(self) -> dict[str, Any]:
        """Return the arguments that choose this family in R's ``glmnet``."""
        return {"family": self.name}

    def r_response(self, y: Floats) -> Floats:
        """Return y as R's ``glmnet`` takes it."""
        return y
