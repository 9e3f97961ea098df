"""The rpy2 engine: a thin bridge to the real glmnet."""
