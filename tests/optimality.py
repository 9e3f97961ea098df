"""Optimality conditions, written from the objective and sharing no code with the package."""

import numpy as np


def standardised(X, weights=None):
    X = np.asarray(X, float)
    w = np.ones(len(X)) if weights is None else np.asarray(weights, float)
    w = w / w.sum()
    centred = X - w @ X
    return centred, np.sqrt(w @ centred**2), w


def lasso_violation(X, y, coef, penalties, weights=None):
    """Return the largest violation of the weighted Lasso's conditions, in units of y's standard deviation."""
    centred, scales, w = standardised(X, weights)
    y, coef = np.asarray(y, float), np.asarray(coef)
    residual = y - coef[0] - np.asarray(X, float) @ coef[1:]
    free = np.isfinite(penalties) & (scales > 0)
    assert not coef[1:][~free].any()
    gradient, beta, penalties = (w * residual) @ centred[:, free] / scales[free], coef[1:][free], penalties[free]
    violations = np.where(beta != 0, np.abs(gradient - penalties * np.sign(beta)), np.abs(gradient) - penalties)
    return max(abs(w @ residual), violations.max(initial=0)) / np.sqrt(w @ (y - w @ y) ** 2)
