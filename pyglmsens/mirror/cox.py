"""Measures of a Cox model's predictions: the counterparts of ``Cindex``, ``coxnet.deviance`` and ``coxgrad``."""

import numpy as np

from pyglmsens.base.arrays import Floats, VectorLike
from pyglmsens.base.errors import InputError
from pyglmsens.families.registry import family_named
from pyglmsens.mirror.assessment import Predictions, given_predictions
from pyglmsens.problem.responses import Stratified


def _checked(
    predictions: VectorLike,
    y: VectorLike,
    weights: VectorLike | None,
    strata: VectorLike | None = None,
    cox_ties: str = "breslow",
) -> Predictions:
    return given_predictions(predictions, Stratified(y, strata), family_named("cox", cox_ties=cox_ties), weights)


def _one_for_each_column(values: Floats, predictions: VectorLike) -> float | Floats:
    return float(values[0]) if np.ndim(predictions) == 1 else values


def c_index(predictions: VectorLike, y: VectorLike, *, weights: VectorLike | None = None) -> float | Floats:
    """Return Harrell's C, as R's ``Cindex`` does: the share of comparable pairs in which the riskier row fails first.

    Parameters
    ----------
    predictions : (n,) or (n, n_lambdas) array
        Linear predictors, or any score that rises with the risk. A tie counts half.
    y : (n, 2) or (n, 3) array or DataFrame
        Time and status, or start, stop and status.
    weights : (n,) array

    Returns
    -------
    float, or an array with one for each column of predictions
        NaN if no pair can be compared.

    Examples
    --------
    >>> import pyglmsens as gs
    >>> round(gs.c_index([3.0, 1.0, 2.0], [[1, 1], [2, 1], [3, 0]]), 3)
    0.667
    """
    found = _checked(predictions, y, weights)
    return _one_for_each_column(found.score(found.family.measure("C")), predictions)


def cox_deviance(
    predictions: VectorLike,
    y: VectorLike,
    *,
    weights: VectorLike | None = None,
    strata: VectorLike | None = None,
    cox_ties: str = "breslow",
) -> float | Floats:
    """Return the deviance of the partial likelihood, as R's ``coxnet.deviance`` does.

    Parameters
    ----------
    predictions : (n,) or (n, n_lambdas) array
        Linear predictors, with any offset. Zeros give the null deviance.
    y, strata, cox_ties
        As for :func:`glmnet`.
    weights : (n,) array
        As in R, they are rescaled to average 1.

    Returns
    -------
    float, or an array with one for each column of predictions

    Examples
    --------
    >>> import pyglmsens as gs
    >>> round(gs.cox_deviance([0, 0, 0], [[1, 1], [2, 1], [3, 0]]), 3)  # 2 log(3 * 2)
    3.584
    """
    found = _checked(predictions, y, weights, strata, cox_ties)
    rescaled = found.weights / found.weights.mean()
    deviances = np.array([found.family.deviance(found.y, eta, rescaled) for eta in found.eta.T])
    return _one_for_each_column(deviances, predictions)


def cox_gradient(
    predictions: VectorLike,
    y: VectorLike,
    *,
    weights: VectorLike | None = None,
    strata: VectorLike | None = None,
    cox_ties: str = "breslow",
) -> Floats:
    """Return the gradient of the log partial likelihood in each row's predictor, as R's ``coxgrad`` does.

    It plays the part of residuals, for example to screen very many columns before a fit.

    Parameters
    ----------
    predictions : (n,) array
        Linear predictors, with any offset.
    y, strata, cox_ties
        As for :func:`glmnet`.
    weights : (n,) array
        As in R, they are rescaled to sum to 1.

    Returns
    -------
    (n,) array

    Examples
    --------
    >>> import pyglmsens as gs
    >>> gs.cox_gradient([0, 0], [[1, 1], [2, 0]])
    array([ 0.25, -0.25])
    """
    found = _checked(predictions, y, weights, strata, cox_ties)
    if found.eta.shape[1] != 1:
        raise InputError("cox_gradient takes the predictions at one lambda.")
    return found.family.gradient(found.y, found.eta[:, 0], found.weights / found.weights.sum())[0]
