"""What every surrogate offers. Effects, shares of the variance, plots and reports ask for nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.columns import Inputs


class Marginal(NamedTuple):
    """An input's distribution, as points and their weights."""

    values: Floats  # (points, the input's columns)
    weights: Floats


@dataclass(frozen=True, eq=False)
class Surrogate(ABC):
    """A fitted stand-in for the simulator. It takes *encoded* rows: numbers, in the order of the inputs' columns."""

    inputs: Inputs

    @property
    @abstractmethod
    def used_inputs(self) -> Ints:
        """The positions of the inputs on which predictions depend, ascending."""

    @abstractmethod
    def evaluate(self, X: Floats) -> Floats:
        """Return the response in its own units or, in a family with a link, the linear predictor."""

    def probe(self, X: Floats) -> "Probe":
        return Probe(self, X)

    @property
    def slopes(self) -> Floats | None:
        """Each column's slope, if the surrogate is a plane."""
        return None

    def variance_components(self, marginals: Mapping[int, Marginal]) -> dict[tuple[int, ...], float] | None:
        """Return the variance owed to each set of independent inputs together, if that has a closed form."""
        return None


class Probe:
    """Tells how predictions at some rows change when inputs are moved. A surrogate may have a quicker one."""

    def __init__(self, surrogate: Surrogate, X: Floats) -> None:
        self.surrogate = surrogate
        self.X = X
        self.base = surrogate.evaluate(X)

    def change(self, moves: Mapping[int, Floats]) -> Floats:
        """Return the changes, as tries by rows.

        ``moves`` gives new values by the input's position, each shaped (tries, rows or 1, the input's columns).
        """
        moved = self.X.copy()
        changes = np.empty((len(next(iter(moves.values()))), len(moved)))
        for k, out in enumerate(changes):
            for position, values in moves.items():
                moved[:, self.surrogate.inputs.columns(position)] = values[k]
            out[:] = self.surrogate.evaluate(moved) - self.base
        return changes
