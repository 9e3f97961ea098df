"""A fitted adaptive Lasso."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats
from pyglmsens.problem.tasks import AdaptiveTask
from pyglmsens.results.cv import CVResult
from pyglmsens.results.fit import PathFit


class Stages(NamedTuple):
    """What an engine returns for an adaptive Lasso."""

    initial: CVResult
    final: CVResult
    penalty_factor: Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AdaptiveFit(PathFit):
    """Both stages of an adaptive Lasso. ``lambda.min`` of the second is the fit."""

    initial: CVResult  # the Lasso whose coefficients set the weights
    penalty_factor: Floats  # the weight of each column in the final fit; Inf if stage 1 left it out
    task: AdaptiveTask | None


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
