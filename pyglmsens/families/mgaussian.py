"""Several numeric responses that share one set of columns."""

from dataclasses import dataclass

import numpy as np

from pyglmsens.base.arrays import Floats
from pyglmsens.families.family import ResponseForm, Stopping
from pyglmsens.families.gaussian import SquaredError


@dataclass(frozen=True)
class MultiGaussian(SquaredError):
    grouped: bool = True

    name = "mgaussian"
    stopping = Stopping(base=1.0, slope=-1.0)

    form = ResponseForm.COLUMNS
    has_several_predictors = True
    supports_adaptive_lasso = False
    supports_standardize_response = True

    def obstacle(self, y: Floats) -> str | None:
        return None if np.ptp(y, axis=0).any() else "every response is constant"
