"""Response families, as small descriptions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from pyglmsens.core.arrays import Floats
from pyglmsens.core.checks import choice


@dataclass(frozen=True)
class Measure:
    key: str  # R's type.measure
    name: str  # as R prints it
    loss: Callable[[Floats, Floats], Floats]  # of y and the linear predictor, row by row


@dataclass(frozen=True)
class Family:
    name: str
    measures: Mapping[str, Measure]  # the default first

    def measure(self, key: str = "default") -> Measure:
        key = choice(key, "type_measure", ["default", *self.measures])
        return next(iter(self.measures.values())) if key == "default" else self.measures[key]


def _squared_error(y: Floats, eta: Floats) -> Floats:
    error = y - eta
    return np.square(error, out=error)


def _absolute_error(y: Floats, eta: Floats) -> Floats:
    return np.abs(y - eta)


GAUSSIAN = Family(
    "gaussian",
    {
        "mse": Measure("mse", "Mean-Squared Error", _squared_error),
        "deviance": Measure("deviance", "Mean-squared Error", _squared_error),
        "mae": Measure("mae", "Mean Absolute Error", _absolute_error),
    },
)
FAMILIES = {GAUSSIAN.name: GAUSSIAN}


def family_named(name: str) -> Family:
    return FAMILIES[choice(name, "family", FAMILIES)]
