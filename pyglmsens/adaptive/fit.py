"""A fitted adaptive Lasso."""

from dataclasses import dataclass

from pyglmsens.adaptive.task import AdaptiveTask
from pyglmsens.base.arrays import Floats
from pyglmsens.results.cv import CVResult
from pyglmsens.results.fit import PathFit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AdaptiveFit(PathFit):
    """Both stages of an adaptive Lasso. ``lambda.min`` of the second is the fit.

    Attributes
    ----------
    initial : CVResult
        The Lasso whose coefficients set the weights.
    cv : CVResult
        The weighted Lasso.
    penalty_factor : (p,) array
        Each column's weight in the final fit; Inf if the first stage left it out.
    foldid : (n,) array
        Each row's fold, from 1. Rows of zero weight have 0.

    Examples
    --------
    >>> import pyglmsens as gs
    >>> X = gs.sample({"a": (0, 1), "b": (0, 1), "c": (0, 1)}, 40, seed=1)
    >>> fit = gs.adaptive_lasso(X, 3 * X.a - X.b, seed=1)
    >>> fit.selected, fit.penalty_factor.round(1).tolist()
    (['a', 'b'], [1.2, 3.5, inf])
    """

    initial: CVResult
    penalty_factor: Floats
    task: AdaptiveTask | None  # None in an estimator, which keeps no data
