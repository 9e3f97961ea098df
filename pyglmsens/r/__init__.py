"""The rpy2 engine: a thin bridge to the real glmnet."""

from pyglmsens.r.engine import adaptive_lasso, bootstrap, cross_validate, fit_path

__all__ = ["adaptive_lasso", "bootstrap", "cross_validate", "fit_path"]
