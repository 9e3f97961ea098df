"""The numba engine."""

from pyglmsens.native.adaptive import adaptive_lasso, bootstrap
from pyglmsens.native.mirror import cross_validate, fit_path

__all__ = ["adaptive_lasso", "bootstrap", "cross_validate", "fit_path"]
