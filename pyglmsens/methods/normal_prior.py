"""Regression with independent normal priors: b_j has variance sigma^2 * ratios[j].

Work is done on whichever is smaller, the columns' Gram matrix or the rows'.
"""

from copy import copy
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.errors import InputError

_MOST_OPERATIONS = 3e9  # for one factorisation, of which a fit needs thousands


def refuse_if_too_large(label: str, n: int, p: int) -> None:
    if min(p**3 / 3, n * n * (p + n / 3)) > _MOST_OPERATIONS:
        raise InputError(
            f"{label} would take hours on {n} rows of {p} columns. It handles about 2000 columns, or more if rows "
            "squared times columns stay under 3e9. Screen the inputs with the adaptive Lasso first."
        )


class Regression:
    """Centred data in unit scale, seen through some of the columns."""

    def __init__(self, Z: Floats, y: Floats) -> None:
        self._all = Z
        self.y = y
        self.pulls = Z.T @ y
        self.columns = np.arange(Z.shape[1])
        self.freedom = len(y) - 1  # one is spent on the intercept
        self.gram = Z.T @ Z if Z.shape[1] <= 1.5 * len(y) else None

    @cached_property
    def Z(self) -> Floats:
        return self._all[:, self.columns]

    def above_rounding(self, squares: float) -> float:
        """Put a floor under a difference of sums of squares, which is known only to rounding."""
        return max(float(squares), 1e-13 * len(self.y))

    def on_columns(self, kept: Ints) -> "Regression":
        part = copy(self)
        vars(part).pop("Z", None)
        part.columns = self.columns[kept]
        part.pulls = self.pulls[kept]
        if self.gram is not None:
            part.gram = self.gram.take(kept, axis=0).take(kept, axis=1)
        elif len(kept) <= len(self.y):
            part.gram = part.Z.T @ part.Z
        return part


class Posterior:
    """The coefficients given the ratios. Raises LinAlgError if the ratios are too extreme to factorise."""

    def __init__(self, data: Regression, ratios: Floats) -> None:
        self._data = data
        self._roots = np.sqrt(ratios)
        if data.gram is None:
            self._scaled = data.Z * self._roots
            matrix = self._scaled @ self._scaled.T
            target = data.y
        else:
            matrix = data.gram * self._roots
            target = data.pulls * self._roots
            matrix *= self._roots[:, None]
        matrix.flat[:: len(matrix) + 1] += 1.0
        self._upper = np.linalg.cholesky(matrix.T).T  # SciPy's would keep other threads waiting
        self._half = blas.dtrsv(self._upper, target, trans=True)
        self.log_determinant = 2 * float(np.log(self._upper.diagonal()).sum())
        # y' (I + Z diag(ratios) Z')^-1 y
        squares = self._half @ self._half if data.gram is None else data.y @ data.y - self._half @ self._half
        self.misfit = data.above_rounding(squares)

    def _back(self, half: Floats) -> Floats:
        solved = blas.dtrsv(self._upper, half)
        return self._roots * (solved @ self._scaled if self._data.gram is None else solved)

    @cached_property
    def mean(self) -> Floats:
        return self._back(self._half)

    def draw(self, sigma: float, random: np.random.Generator) -> Floats:
        noise = sigma * random.standard_normal(len(self._roots))
        if self._data.gram is not None:
            return self._back(self._half + noise)
        # Bhattacharya, Chakraborty and Mallick (2016): correct a draw from the prior.
        fake = self._scaled @ noise + sigma * random.standard_normal(len(self._data.y))
        return self._roots * noise + self._back(self._half - blas.dtrsv(self._upper, fake, trans=True))

    def determined(self) -> Floats:
        """Return how far the data, rather than the prior, determine each coefficient: from 0 to 1."""
        inverse = lapack.dtrtri(self._upper)[0].T
        if self._data.gram is None:
            return np.square(inverse @ self._scaled).sum(axis=0)
        return 1 - np.einsum("ij,ij->j", inverse, inverse)

    def unexplained(self, everything: Regression, others: Ints) -> Floats:
        """Return z' (I + Z diag(ratios) Z')^-1 z for each of some other columns of the whole data."""
        if self._data.gram is None:
            return np.square(blas.dtrsm(1.0, self._upper, everything.Z[:, others], trans_a=True)).sum(axis=0)
        if everything.gram is None:
            products = self._data.Z.T @ everything.Z[:, others]
        else:
            products = everything.gram.take(self._data.columns, axis=0).take(others, axis=1)
        shared = blas.dtrsm(1.0, self._upper, self._roots[:, None] * products, trans_a=True)
        return len(self._data.y) - np.square(shared).sum(axis=0)  # in unit scale, z'z is n
