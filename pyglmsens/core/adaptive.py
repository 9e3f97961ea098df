"""A fitted adaptive Lasso."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pyglmsens.core.arrays import Floats, Ints
from pyglmsens.core.cv import CVResult
from pyglmsens.core.fit import Fit
from pyglmsens.core.tasks import AdaptiveTask


class Stages(NamedTuple):
    """What an engine returns for an adaptive Lasso."""

    initial: CVResult
    final: CVResult
    penalty_factor: Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AdaptiveFit(Fit):
    """Both stages of an adaptive Lasso. ``lambda.min`` of the second is the fit."""

    initial: CVResult  # the Lasso whose coefficients set the weights
    cv: CVResult  # the weighted Lasso
    penalty_factor: Floats  # the weight of each column in the final fit; Inf if stage 1 left it out
    task: AdaptiveTask | None

    @property
    def foldid(self) -> Ints:
        return self.cv.foldid

    def coef(self, s: ArrayLike | None = "lambda.min") -> Any:
        """Return the intercept and coefficients, at ``"lambda.min"``, ``"lambda.1se"`` or any lambdas."""
        return self.cv.coef(s)

    def predict(self, X: Any, s: ArrayLike | None = "lambda.min", *, type: str = "link") -> Any:
        """Predict new rows, as ``"link"``, ``"response"`` or ``"class"``. A DataFrame's columns are matched by name."""
        return self.cv.predict(X, s, type=type)


def at_lambda_min(cv: CVResult) -> dict[str, Any]:
    """Return the fields of a ``Fit`` that a cross-validated path with held-out predictions determines."""
    best = cv.index_min
    assert cv.fit_preval is not None
    return {
        "intercept": float(cv.fit.a0[best]),
        "beta": np.array(cv.fit.beta[:, best]),
        "inputs": cv.fit.inputs,
        "held_out": np.array(cv.fit_preval[:, best]),
        "cv_error": float(cv.cvm[best]),
        "cv_error_se": float(cv.cvsd[best]),
        "measure": cv.measure.name,
        "seed": cv.seed,
        "tuned": {"lambda": cv.lambda_min},
    }
