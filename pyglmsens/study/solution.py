"""Weighted least squares that keeps its accuracy when columns differ greatly in size."""

import numpy as np
from scipy import linalg

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.errors import InputError
from pyglmsens.problem.dependence import dependent_columns
from pyglmsens.problem.problem import Problem


class Solution:
    """Solves by QR of centred, scaled columns. As in R, the later of aliases is dropped.

    ``Q`` and ``residual`` carry the ``roots`` of the weights. ``params`` are the intercept and the ``kept`` columns'
    coefficients. ``aliases`` maps each dropped column to those that determine it.
    """

    def __init__(self, problem: Problem) -> None:
        varying = np.setdiff1d(np.arange(problem.n_columns), problem.redundancy.constant)
        if len(varying) > problem.n_rows - 2:
            raise InputError(
                f"Least squares on {len(varying)} columns needs at least {len(varying) + 2} rows; got "
                f"{problem.n_rows}. Select terms with analyze, and call its diagnostics()."
            )
        self.roots: Floats = np.sqrt(problem.weights)
        means = np.average(problem.X, axis=0, weights=problem.weights)
        centred = (problem.X[:, varying] - means[varying]) * self.roots[:, None]
        dependent = dependent_columns(centred)
        self.aliases: dict[int, list[int]] = {int(varying[j]): varying[own].tolist() for j, own in dependent.items()}
        self.kept: Ints = np.delete(varying, list(dependent))

        design = np.column_stack([self.roots, np.delete(centred, list(dependent), axis=1)])
        lengths = np.linalg.norm(design, axis=0)
        self.Q, self.R = linalg.qr(design / lengths, mode="economic")
        self.inverse: Floats = linalg.solve_triangular(self.R, np.eye(len(self.R)))
        # From the orthonormal basis to the intercept and slopes in the data's units.
        self.to_units: Floats = self.inverse / lengths[:, None]
        self.to_units[0] -= means[self.kept] @ self.to_units[1:]

        level = np.average(problem.y, weights=problem.weights)
        response = (problem.y - level) * self.roots
        along = self.Q.T @ response
        self.params: Floats = self.to_units @ along
        self.params[0] += level
        self.residual: Floats = response - self.Q @ along
        self.freedom = problem.n_rows - len(self.params)
        self.sigma = float(np.linalg.norm(self.residual) / np.sqrt(self.freedom))
