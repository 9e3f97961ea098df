"""Judging a fit or its predictions: the counterparts of ``assess.glmnet``, ``confusion.glmnet`` and ``roc.glmnet``."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyglmsens.base.arrays import Floats, Ints, TableLike, VectorLike
from pyglmsens.base.errors import InputError
from pyglmsens.families.family import Family
from pyglmsens.families.measures import Measure, by_class
from pyglmsens.families.registry import family_named
from pyglmsens.mirror.keywords import FamilyLike
from pyglmsens.problem.responses import Stratified, checked_rows, numbers_per_row, read_response
from pyglmsens.results.cv import CVResult
from pyglmsens.results.fit import PathFit
from pyglmsens.results.path import GlmnetPath, likeliest_classes

Fitted: TypeAlias = GlmnetPath | CVResult | PathFit
_COUNT_DECIMALS = 9  # counts come back from shares, so whole ones are whole only up to rounding


@dataclass(frozen=True, eq=False)
class Predictions:
    """Linear predictors beside the responses that they are for."""

    family: Family
    index: pd.Index  # a lambda or a position for each set of predictions
    eta: Floats  # rows first, then any classes, and last the sets
    y: Floats
    weights: Floats

    def score(self, measure: Measure) -> Floats:
        """Return a measure for each set of predictions, as R's ``assess.glmnet`` scales it."""
        eta = self.eta.T
        if measure.needs_training_rows:
            # A partial likelihood is no mean over rows. R reports its total, with weights that average 1.
            return measure.of_rows(self.y.T, eta, self.weights / self.weights.mean()) * len(self.y)
        return measure.of_rows(self.y.T, eta, self.weights)

    def observed_classes(self) -> tuple[Ints, Ints, Floats]:
        """Return each class that a row holds: the row, the class's number and its count."""
        if not self.family.has_classes:
            raise InputError("This needs a binomial or multinomial fit.")
        counts = by_class(self.y) * self.weights[:, None]
        rows, classes = np.nonzero(counts)
        return rows, classes, counts[rows, classes]


def given_predictions(values: Any, y: Any, family: Family, weights: VectorLike | None) -> Predictions:
    """Check linear predictors that a user passes, and the responses and weights of their rows."""
    try:
        eta = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError("Pass a result of glmnet, cv_glmnet or adaptive_lasso, or its linear predictors.") from error
    if eta.ndim == 0 or not np.isfinite(eta).all():
        raise InputError("Predictions must be an array of finite numbers. For fit_preval, fit with keep=True.")
    if eta.ndim == (2 if family.has_several_predictors else 1):
        eta = eta[..., None]
    labelled = values.to_frame() if isinstance(values, pd.Series) else values
    rows = checked_rows(labelled if isinstance(labelled, pd.DataFrame) else eta)
    found = _paired(family, pd.RangeIndex(eta.shape[-1], name="column"), eta, y, weights, rows)
    if eta.shape[1:-1] != ((found.family.n_responses,) if family.has_several_predictors else ()):
        between = f" {found.family.n_responses} classes or responses, then" if family.has_several_predictors else ""
        raise InputError(f"Predictions must have rows, then{between} any lambdas; got shape {np.shape(values)}.")
    return found


def _paired(family: Family, index: pd.Index, eta: Floats, y: Any, weights: Any, rows: pd.Index) -> Predictions:
    values, totals, family = read_response(y, family, rows)
    row_weights = np.ones(len(rows)) if weights is None else numbers_per_row(weights, "weights", rows)
    if row_weights.min() < 0 or not row_weights.any():
        raise InputError("Weights must be 0 or more, and not all 0.")
    return Predictions(family, index, eta, values, totals * row_weights)


def _predictions(
    fit: Fitted | VectorLike,
    X: TableLike | None,
    y: VectorLike | None,
    *,
    family: FamilyLike | None,
    default_family: str | None,
    weights: VectorLike | None = None,
    strata: VectorLike | None = None,
    **where: Any,
) -> Predictions:
    """Pair y with a fit's predictions for X, or with the predictions given. ``where`` is s, gamma and offset."""
    if y is None:
        raise InputError("Pass y, the true responses. After predictions, pass it by name: y=...")
    response = Stratified(y, strata)
    where = {name: value for name, value in where.items() if value is not None}
    if not isinstance(fit, Fitted):
        if hasattr(fit, "predict"):
            raise InputError("fit must come from glmnet, cv_glmnet or adaptive_lasso. For others, pass predictions.")
        if X is not None or where:
            raise InputError("X, s, gamma and offset are for a fit. These predictions are made, so leave them out.")
        if (family := family or default_family) is None:
            raise InputError("Predictions do not say which family they are of, so pass family= too.")
        return given_predictions(fit, response, family_named(family), weights)

    if isinstance(fit, PathFit):
        where.setdefault("s", "lambda.min")
        fit = fit.cv
    if isinstance(fit, CVResult):
        where |= fit.settings(where.get("s", "lambda.1se"), where.get("gamma"))
        fit = fit.fit
    if family is not None and family_named(family).name != fit.family.name:
        raise InputError(f"The fit's family is {fit.family.name}, so leave family out.")
    if fit.family.strata and strata is None:
        raise InputError("The fit has strata, so pass strata= for these rows.")
    s = where.pop("s", None)
    lambdas = fit.lambdas if s is None else np.atleast_1d(s)
    eta = fit.predict(X, None if s is None else lambdas, **where)
    rows = checked_rows(X if isinstance(X, pd.DataFrame) else eta)
    return _paired(replace(fit.family, strata=()), pd.Index(lambdas, name="lambda"), eta, response, weights, rows)


def assess(
    fit: Fitted | VectorLike,
    X: TableLike | None = None,
    y: VectorLike | None = None,
    *,
    s: ArrayLike | None = None,
    gamma: float | str | None = None,
    weights: VectorLike | None = None,
    offset: VectorLike | None = None,
    strata: VectorLike | None = None,
    family: FamilyLike | None = None,
) -> pd.DataFrame:
    """Return each of the family's measures on these rows, as R's ``assess.glmnet`` does.

    Parameters
    ----------
    fit : GlmnetPath, CVResult, AdaptiveFit or array
        A fit, or linear predictors from ``predict`` or ``fit_preval``.
    X : array, DataFrame or sparse matrix
        The rows for a fit to predict.
    y, weights, offset, strata
        For these rows, as for :func:`glmnet`.
    s, gamma
        By default, what the fit's own ``predict`` uses.
    family
        For predictions, the family that made them.

    Returns
    -------
    DataFrame
        A row for each lambda or column of predictions, and a column for each measure. These are means over the
        rows, except that the Cox deviance is a total.

    Examples
    --------
    >>> import pyglmsens as gs
    >>> gs.assess([1.0, 2.0, 5.0], y=[1, 3, 3], family="gaussian")[["mse", "mae"]].round(2)
             mse  mae
    column
    0       1.67  1.0
    """
    found = _predictions(
        fit, X, y, family=family, default_family=None, weights=weights, strata=strata, s=s, gamma=gamma, offset=offset
    )
    return pd.DataFrame({measure.key: found.score(measure) for measure in found.family.measures}, index=found.index)


def confusion(
    fit: Fitted | VectorLike,
    X: TableLike | None = None,
    y: VectorLike | None = None,
    *,
    s: ArrayLike | None = None,
    gamma: float | str | None = None,
    offset: VectorLike | None = None,
    family: FamilyLike | None = None,
) -> pd.DataFrame | list[pd.DataFrame]:
    """Count these rows by predicted and true class, as R's ``confusion.glmnet`` does.

    Parameters
    ----------
    fit, X, y, s, gamma, offset
        As for :func:`assess`.
    family : "binomial" or "multinomial"
        For predictions. By default, binomial unless they have three axes.

    Returns
    -------
    DataFrame, or a list with one for each of several lambdas
        Predicted classes are rows, and true ones columns.

    Examples
    --------
    >>> import pyglmsens as gs
    >>> gs.confusion([-2.0, 0.5, 1.0], y=["fail", "fail", "pass"])
    true       fail  pass
    predicted
    fail          1     0
    pass          1     1
    """
    likeliest = "multinomial" if getattr(fit, "ndim", None) == 3 else "binomial"
    found = _predictions(fit, X, y, family=family, default_family=likeliest, s=s, gamma=gamma, offset=offset)
    rows, true, counts = found.observed_classes()
    labels = pd.Index(found.family.classes)
    tables = []
    for predicted in likeliest_classes(found.family, found.eta).T:
        cells = np.zeros((len(labels), len(labels)))
        np.add.at(cells, (predicted[rows], true), counts)
        table = pd.DataFrame(cells, index=labels.rename("predicted"), columns=labels.rename("true"))
        tables.append(table.round(_COUNT_DECIMALS).convert_dtypes())
    return tables[0] if len(tables) == 1 else tables


def roc(
    fit: Fitted | VectorLike,
    X: TableLike | None = None,
    y: VectorLike | None = None,
    *,
    s: ArrayLike | None = None,
    gamma: float | str | None = None,
    offset: VectorLike | None = None,
    family: FamilyLike | None = None,
) -> pd.DataFrame | list[pd.DataFrame]:
    """Return the ROC curve of two classes on these rows, as R's ``roc.glmnet`` does.

    Parameters
    ----------
    fit, X, y, s, gamma, offset
        As for :func:`assess`.
    family
        For predictions; binomial by default.

    Returns
    -------
    DataFrame, or a list with one for each of several lambdas
        ``FPR`` and ``TPR``, indexed by the threshold of the probability. Unlike R's, it starts at (0, 0).

    Examples
    --------
    >>> import pyglmsens as gs
    >>> curve = gs.roc([-2.0, 0.5, 1.0], y=["fail", "fail", "pass"])
    >>> curve.to_numpy().tolist()
    [[0.0, 0.0], [0.0, 1.0], [0.5, 1.0], [1.0, 1.0]]
    >>> ax = curve.plot(x="FPR", y="TPR")
    """
    from sklearn.metrics import roc_curve

    found = _predictions(fit, X, y, family=family, default_family="binomial", s=s, gamma=gamma, offset=offset)
    if not found.family.has_classes or found.family.has_several_predictors:
        raise InputError("A ROC curve needs a binomial fit.")
    rows, true, counts = found.observed_classes()
    curves = []
    for eta in found.eta.T:
        fpr, tpr, thresholds = roc_curve(true, eta[rows], sample_weight=counts, drop_intermediate=False)
        index = pd.Index(found.family.mean(thresholds), name="threshold")
        curves.append(pd.DataFrame({"FPR": fpr, "TPR": tpr}, index=index))
    return curves[0] if len(curves) == 1 else curves
