"""The numba engine."""

from pyglmsens.solvers.mirror import cross_validate, fit_path

__all__ = ["cross_validate", "fit_path"]
