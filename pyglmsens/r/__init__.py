"""The rpy2 engine: a thin bridge to the real glmnet."""

from pyglmsens.r.engine import cross_validate, fit_path

__all__ = ["cross_validate", "fit_path"]
