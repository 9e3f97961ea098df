"""Least squares on some columns, and at no further cost on all but a few of them."""

from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.dependence import dependent_columns
from pyglmsens.problem.problem import NONE
from pyglmsens.study.inference.regression import Regression, dots

_LEAST_INVERSE_CONDITION = 1e-3  # a basis from Cholesky's factor loses twice as many digits as this has


def _by_cholesky(vectors: Floats) -> tuple[Floats, Floats] | None:
    """Return the QR factors of some rows of length 1 in a quarter of the usual time, or None if they are too alike."""
    triangle, failed = lapack.dpotrf(vectors @ vectors.T)
    if failed or lapack.dtrcon(triangle)[0] < _LEAST_INVERSE_CONDITION:
        return None
    return blas.dtrsm(1.0, triangle, vectors.T, side=1), triangle


class Span:
    """What the intercept and the ``wanted`` columns can fit. A column that earlier ones determine is no member."""

    def __init__(self, regression: Regression, wanted: Ints) -> None:
        wanted = wanted[regression.columns[wanted].any(axis=1)][: regression.n_runs - 2]
        factored = _by_cholesky(np.vstack([regression.constant, regression.columns[wanted]]))
        if factored is None:
            wanted = np.delete(wanted, list(dependent_columns(regression.columns[wanted].T)))
            factored = np.linalg.qr(np.vstack([regression.constant, regression.columns[wanted]]).T)
        self.members: Ints = wanted
        self._basis = factored[0].T
        self._triangle = factored[1]
        self._places = np.full(len(regression.columns), NONE)
        self._places[self.members] = np.arange(len(self.members))

    @property
    def freedom(self) -> int:
        """The degrees of freedom that are left."""
        return self._basis.shape[1] - len(self._basis)

    def places(self, columns: Ints) -> Ints:
        """Return each column's place among the members, or NONE."""
        return self._places[columns]

    def unexplained(self, vectors: Floats) -> Floats:
        return vectors - (vectors @ self._basis.T) @ self._basis

    def leverages(self, regression: Regression) -> Floats:
        """Return each run's pull on its own fitted value or, if that is more, its block's pull on their mean."""
        own = np.square(self._basis).sum(axis=0)
        if regression.blocks is None:
            return own
        of_blocks = np.square(regression.block_sums(self._basis * regression.roots)).sum(axis=0)
        return np.maximum(own, (of_blocks / regression.block_sums(regression.roots**2))[regression.blocks])

    @cached_property
    def duals(self) -> Floats:
        """A row for each member, whose product with a vector is the member's coefficient in the fit to it."""
        return blas.dtrsm(1.0, self._triangle, self._basis.T, side=1, trans_a=1).T[1:]

    def owed_to_each(self, columns: Ints, vectors: Floats) -> Floats:
        """Return the part of each vector's fit that is lost without its one column."""
        places = self.places(columns)
        is_member = places != NONE
        duals = self.duals[places[is_member]]
        owed = np.zeros((len(columns), self._basis.shape[1]))
        sizes = dots(duals, np.broadcast_to(vectors, owed.shape)[is_member]) / dots(duals, duals)
        owed[is_member] = sizes[:, None] * duals
        return owed

    def owed_to_all(self, columns: Ints, vectors: Floats) -> Floats:
        """Return the part of each vector's fit that is lost without all these columns."""
        places = self.places(columns)
        basis = np.linalg.qr(self.duals[places[places != NONE]].T)[0]
        return (vectors @ basis) @ basis.T
