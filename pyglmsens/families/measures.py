"""Measures of held-out predictions, as ``cv.glmnet`` defines them.

``y`` is (rows,) or (responses, rows), and the linear predictor ``eta`` has a further first axis for the lambdas.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from pyglmsens.base.arrays import Floats


@dataclass(frozen=True)
class Measure:
    key: str  # R's type.measure
    name: str  # as R prints it
    loss: Callable[[Floats, Floats], Floats] | None = None  # of y and eta, row by row
    score: Callable[[Floats, Floats, Floats], Floats] | None = None  # or of y, eta and weights, for rows together
    is_gain: bool = False  # whether more is better
    needs_training_rows: bool = False  # whether a fold is judged by what it adds to the other rows

    def of_rows(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """Return one value per lambda."""
        if self.loss is not None:
            return self.loss(y, eta) @ (weights / (weights.sum() or 1.0))
        assert self.score is not None
        return self.score(y, eta, weights)

    def of_fold(self, y: Floats, eta: Floats, weights: Floats, held: slice) -> Floats:
        """Judge a fold by what it adds to the others, given all rows (Verweij and van Houwelingen, 1993)."""
        training = weights.copy()
        training[held] = 0.0
        added = self.of_rows(y, eta, weights) * weights.sum() - self.of_rows(y, eta, training) * training.sum()
        return added / (weights[held].sum() or 1.0)


def x_log_x(x: Floats) -> Floats:
    return x * np.log(np.where(x > 0, x, 1.0))


def by_class(shares: Floats) -> Floats:
    """Return a column for each class. A binomial response or prediction holds only the second's share."""
    return shares if shares.ndim == 2 else np.column_stack([1 - shares, shares])


def _summed(errors: Floats) -> Floats:
    return errors.sum(axis=1) if errors.ndim == 3 else errors


def squared_error(y: Floats, eta: Floats, mean: Callable[[Floats], Floats] = np.asarray, times: int = 1) -> Floats:
    error = y - mean(eta)
    error *= error
    return _summed(error if times == 1 else times * error)


def absolute_error(y: Floats, eta: Floats, mean: Callable[[Floats], Floats] = np.asarray, times: int = 1) -> Floats:
    return times * _summed(np.abs(y - mean(eta)))


def error_measures(mean: Callable[[Floats], Floats] = np.asarray, times: int = 1) -> tuple[Measure, Measure]:
    """Return the squared and the absolute error of the mean, each counted so many times."""
    return (
        Measure("mse", "Mean-Squared Error", partial(squared_error, mean=mean, times=times)),
        Measure("mae", "Mean Absolute Error", partial(absolute_error, mean=mean, times=times)),
    )
