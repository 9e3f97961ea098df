"""Run R code as an R user would write it, with none of the package's own scripts in between."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

BACKENDS = pytest.mark.parametrize("backend", ["native", "r"])


def in_r(code, **values):
    """Evaluate ``code`` with these arrays in scope. A list comes back as a dict, or as a list if it has no names."""
    from rpy2 import robjects

    robjects.r("suppressMessages({library(glmnet); library(survival)})")
    scope = robjects.r["new.env"]()
    for name, value in values.items():
        scope[name] = _to_r(robjects, np.asarray(value))
    return _from_r(robjects, robjects.r["eval"](robjects.r["parse"](text=f"suppressWarnings({{{code}}})"), scope))


def _to_r(robjects, array):
    flat = array.ravel(order="F")
    vector = robjects.StrVector(flat.tolist()) if array.dtype.kind in "OU" else robjects.FloatVector(flat.astype(float))
    return robjects.r["array"](vector, dim=robjects.IntVector(array.shape)) if array.ndim > 1 else vector


def _from_r(robjects, value):
    if isinstance(value, robjects.ListVector):
        items = [_from_r(robjects, item) for item in value]
        return items if value.names is robjects.NULL else dict(zip(value.names, items, strict=True))
    if value is robjects.NULL:
        return np.zeros(0)
    if isinstance(value, robjects.RS4):
        value = robjects.r["as.matrix"](value)
    return np.array(value)


def assert_close(ours, theirs, tolerance=1e-8):
    """Compare relative to the largest value."""
    theirs = np.squeeze(theirs)
    assert np.squeeze(ours).shape == theirs.shape
    assert_allclose(np.squeeze(ours), theirs, rtol=0, atol=tolerance * np.nanmax(np.abs(theirs)))
