"""The weighted mean of a formula and kriging. They err in different places, so it often beats both."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.surrogate.formula import Formula
from pyglmsens.surrogate.kriging import Kriging
from pyglmsens.surrogate.model import Surrogate


@dataclass(frozen=True, eq=False)
class Blend(Surrogate):
    formula: Formula
    kriging: Kriging
    kriging_share: float

    @cached_property
    def used_inputs(self) -> Ints:
        return np.union1d(self.formula.used_inputs, self.kriging.used_inputs)

    def evaluate(self, X: Floats) -> Floats:
        return (1 - self.kriging_share) * self.formula.evaluate(X) + self.kriging_share * self.kriging.evaluate(X)


def blended(formula: Formula, kriging: Kriging | None, kriging_share: float) -> Surrogate:
    """Return the blend, or the only part of it that counts."""
    if kriging is None or kriging_share == 0:
        return formula
    return kriging if kriging_share == 1 else Blend(formula.inputs, formula, kriging, kriging_share)
