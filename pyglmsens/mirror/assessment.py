"""Judging a fit on new rows: the counterparts of ``assess.glmnet``, ``confusion.glmnet`` and ``roc.glmnet``."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import metrics

from pyglmsens.base.arrays import Floats
from pyglmsens.base.errors import InputError
from pyglmsens.families.family import Family
from pyglmsens.families.measures import by_class
from pyglmsens.problem.responses import checked_rows, numbers_per_row, read_response
from pyglmsens.results.cv import CVResult
from pyglmsens.results.fit import PathFit
from pyglmsens.results.path import GlmnetPath

Fitted = GlmnetPath | CVResult | PathFit


def _predicted(
    fit: Fitted, X: Any, y: Any, s: Any, weights: Any, offset: Any
) -> tuple[Family, Any, Floats, Floats, Floats]:
    """Return the family, the lambdas, y, the linear predictors with lambdas first, and the weights."""
    if not isinstance(fit, Fitted):
        raise InputError("fit must come from glmnet, cv_glmnet or adaptive_lasso.")
    if isinstance(fit, PathFit):
        fit, s = fit.cv, "lambda.min" if s is None else s
    settings = fit.settings("lambda.1se" if s is None else s) if isinstance(fit, CVResult) else {"s": s}
    path = fit.fit if isinstance(fit, CVResult) else fit
    lambdas = path.lambdas if settings["s"] is None else np.atleast_1d(settings["s"])
    eta = np.moveaxis(path.predict(X, lambdas, gamma=settings.get("gamma", 1.0), offset=offset), (0, -1), (-1, 0))
    rows = checked_rows(X if isinstance(X, pd.DataFrame) else eta.T)
    values, totals, _ = read_response(y, path.family, rows)
    return (
        path.family,
        lambdas,
        values,
        eta,
        totals * (np.ones(len(rows)) if weights is None else numbers_per_row(weights, "weights", rows)),
    )


def assess(
    fit: Fitted,
    X: Any,
    y: ArrayLike,
    *,
    s: Any = None,
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
) -> pd.DataFrame:
    """Return each of the family's measures on these rows, with a row for each ``s``.

    By default ``s`` is what the fit's own ``predict`` uses.
    """
    family, lambdas, values, eta, row_weights = _predicted(fit, X, y, s, weights, offset)
    found = {measure.key: measure.of_rows(values.T, eta, row_weights) for measure in family.measures}
    return pd.DataFrame(found, index=pd.Index(lambdas, name="lambda"))


def _classified(fit: Fitted, X: Any, y: Any, s: Any, offset: Any) -> tuple[Family, Any, Floats, Floats]:
    """Return the family, and for each class that a row holds: its number, the row's predictors, and its count."""
    family, lambdas, values, eta, weights = _predicted(fit, X, y, s, None, offset)
    if family.link != "log odds" or len(lambdas) != 1:
        raise InputError("This needs a binomial or multinomial fit, and one value of s.")
    counts = by_class(values) * weights[:, None]
    rows, classes = np.nonzero(counts)
    return family, classes, eta[0][..., rows], counts[rows, classes]


def confusion(fit: Fitted, X: Any, y: ArrayLike, *, s: Any = None, offset: ArrayLike | None = None) -> pd.DataFrame:
    """Count these rows by predicted class (rows) and true class (columns), as R does."""
    family, classes, eta, counts = _classified(fit, X, y, s, offset)
    predicted = eta.argmax(axis=0) if eta.ndim == 2 else (eta > 0).astype(np.int64)
    table = metrics.confusion_matrix(classes, predicted, labels=range(len(family.classes)), sample_weight=counts).T
    labels = pd.Index(family.classes)
    return (
        pd.DataFrame(table, index=labels.rename("predicted"), columns=labels.rename("true")).round(9).convert_dtypes()
    )


def roc(fit: Fitted, X: Any, y: ArrayLike, *, s: Any = None, offset: ArrayLike | None = None) -> pd.DataFrame:
    """Return a binomial fit's ROC curve on these rows: ``FPR`` and ``TPR`` at each threshold of the probability."""
    family, classes, eta, counts = _classified(fit, X, y, s, offset)
    if eta.ndim != 1:
        raise InputError("A ROC curve needs a binomial fit.")
    fpr, tpr, thresholds = metrics.roc_curve(classes, eta, sample_weight=counts, drop_intermediate=False)
    return pd.DataFrame({"FPR": fpr, "TPR": tpr}, index=pd.Index(family.mean(thresholds), name="threshold"))
