"""scikit-learn estimators: thin wrappers over the fitting functions.

They say ``l1_ratio`` for glmnet's alpha, because ``alpha`` means lambda in scikit-learn.
"""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from pyglmsens.adaptive.lasso import adaptive_lasso
from pyglmsens.base.arrays import Floats
from pyglmsens.base.errors import InputError
from pyglmsens.families.measures import by_class
from pyglmsens.mirror.glmnet import cv_glmnet, glmnet
from pyglmsens.problem.random import LARGEST_SEED
from pyglmsens.results.cv import CVResult


class _Estimator(BaseEstimator):
    """What the estimators share. A DataFrame goes through untouched, so that text columns and names work."""

    lambda_: Any
    intercept_: Any
    cv: Any
    random_state: Any
    n_jobs: int | None
    backend: str

    def _fit_result(self, X: Any, y: Any, weights: Any) -> tuple[Any, Any]:
        """Return the fitting function's result, and the ``s`` at which to use it."""
        raise NotImplementedError

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. The function's full result is kept as ``result_``."""
        X = self._checked(X, reset=True)
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if not isinstance(y, pd.Series):
            y = column_or_1d(y, warn=True)
        result, self._s = self._fit_result(X, y, sample_weight)
        # A fitted estimator gets stored and shipped, so it does not carry the training data.
        inner = {"fit": replace(result.fit, task=None)} if isinstance(result, CVResult) else {}
        self.result_ = replace(result, task=None, **inner)
        self._keep_coefficients(self.result_.coef(self._s).to_numpy().T)
        return self

    def _keep_coefficients(self, coefficients: Floats) -> None:
        self.intercept_, self.coef_ = float(coefficients[0]), coefficients[1:].copy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def predict(self, X: Any) -> Any:
        return self._predicted(X, "response")

    def _predicted(self, X: Any, kind: str) -> Any:
        check_is_fitted(self)
        by_name = isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_")
        return self.result_.predict(X if by_name else self._checked(X, reset=False), self._s, type=kind)

    def _checked(self, X: Any, reset: bool) -> Any:
        if isinstance(X, pd.DataFrame):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, accept_sparse="csc", ensure_all_finite=False)

    def _cv_options(self, X: Any, y: Any) -> dict[str, Any]:
        seed = self.random_state
        if not isinstance(seed, int | np.integer) or seed > LARGEST_SEED:
            seed = check_random_state(seed).randint(LARGEST_SEED)
        options = {"seed": seed, "n_jobs": self.n_jobs, "backend": self.backend}
        if isinstance(self.cv, int | np.integer):
            return options | {"nfolds": self.cv}
        foldid, times_held_out = np.zeros((2, len(y)), np.int64)
        for fold, (train, test) in enumerate(check_cv(self.cv).split(X, y)):
            foldid[test] = fold
            times_held_out[test] += 1 if len(train) + len(test) == len(y) else 2
        if (times_held_out != 1).any():
            raise InputError("cv must hold out every row exactly once and train on all the others, as KFold does.")
        return options | {"foldid": foldid}


class _Glmnet(_Estimator):
    def __init__(
        self,
        *,
        l1_ratio: float = 1.0,
        s: str | float = "lambda.1se",
        cv: Any = 10,
        fit_intercept: bool = True,
        standardize: bool = True,
        penalty_factor: Any = None,
        lower_limits: Any = None,
        upper_limits: Any = None,
        lambdas: ArrayLike | None = None,
        nlambda: int = 100,
        lambda_min_ratio: float | None = None,
        thresh: float = 1e-7,
        maxit: int = 100_000,
        random_state: Any = None,
        n_jobs: int | None = None,
        backend: str = "native",
    ) -> None:
        self.l1_ratio = l1_ratio
        self.s = s
        self.cv = cv
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.lower_limits = lower_limits
        self.upper_limits = upper_limits
        self.lambdas = lambdas
        self.nlambda = nlambda
        self.lambda_min_ratio = lambda_min_ratio
        self.thresh = thresh
        self.maxit = maxit
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend

    def _family(self, y: Any) -> str:
        return "gaussian"

    def _fit_result(self, X: Any, y: Any, weights: Any) -> tuple[Any, Any]:
        shared = ("standardize", "penalty_factor", "lower_limits", "upper_limits", "thresh", "maxit")
        options = {name: getattr(self, name) for name in shared}
        options |= {
            "family": self._family(y),
            "alpha": self.l1_ratio,
            "intercept": self.fit_intercept,
            "weights": weights,
        }
        if not isinstance(self.s, str):
            self.lambda_ = self.s
            return glmnet(X, y, lambdas=[self.s], backend=self.backend, **options), self.s
        options |= {name: getattr(self, name) for name in ("lambdas", "nlambda", "lambda_min_ratio")}
        result = cv_glmnet(X, y, **options, **self._cv_options(X, y))
        self.lambda_ = result.settings(self.s)["s"]
        return result, self.s


class GlmnetRegressor(RegressorMixin, _Glmnet):
    """The Lasso, elastic net or ridge, with the digits of R's glmnet.

    Parameters
    ----------
    l1_ratio : float
        glmnet's alpha: 1 is the Lasso and 0 is ridge.
    s : "lambda.1se", "lambda.min" or a number
        The lambda to use. A number skips cross-validation.
    cv : int, or a splitter that holds out each row once
    random_state : int, RandomState or None
        An integer draws the folds of R's ``set.seed``.
    fit_intercept, standardize, penalty_factor, lower_limits, upper_limits, lambdas, nlambda, lambda_min_ratio,
    thresh, maxit, n_jobs, backend
        As for :func:`cv_glmnet`.

    Attributes
    ----------
    coef_, intercept_, lambda_
    result_ : CVResult, or GlmnetPath if ``s`` is a number
    """


class GlmnetClassifier(ClassifierMixin, _Glmnet):
    """Penalised logistic regression: glmnet's binomial family for two classes, and its multinomial for more.

    The parameters are those of :class:`GlmnetRegressor`. ``coef_`` has a row for each class, or one for two.
    """

    def _family(self, y: Any) -> str:
        check_classification_targets(check_array(y, ensure_2d=False, dtype=None, input_name="y"))
        self.classes_ = np.unique(np.asarray(y))
        if len(self.classes_) < 2:
            raise InputError("A classifier needs at least 2 classes; y has only one class.")
        return "binomial" if len(self.classes_) == 2 else "multinomial"

    def _fit_result(self, X: Any, y: Any, weights: Any) -> tuple[Any, Any]:
        # A categorical's own order of classes would differ from that of classes_.
        categorical = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
        return super()._fit_result(X, y.astype(y.cat.categories.dtype) if categorical else y, weights)

    def _keep_coefficients(self, coefficients: Floats) -> None:
        rows = np.atleast_2d(coefficients)
        self.intercept_, self.coef_ = rows[:, 0].copy(), rows[:, 1:].copy()

    def decision_function(self, X: Any) -> Floats:
        return self._predicted(X, "link")

    def predict_proba(self, X: Any) -> Floats:
        return by_class(self._predicted(X, "response"))

    def predict(self, X: Any) -> Any:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class AdaptiveLasso(RegressorMixin, _Estimator):
    """The adaptive Lasso, honestly cross-validated.

    Parameters
    ----------
    tuning, gamma, n_jobs, backend
        As for :func:`adaptive_lasso`.
    s : "lambda.min" or "lambda.1se"
    cv, random_state
        As for :class:`GlmnetRegressor`.

    Attributes
    ----------
    coef_, intercept_, lambda_
    result_ : AdaptiveFit
    """

    def __init__(
        self,
        *,
        tuning: str = "foldwise",
        gamma: float = 1.0,
        s: str = "lambda.min",
        cv: Any = 10,
        random_state: Any = None,
        n_jobs: int | None = None,
        backend: str = "native",
    ) -> None:
        self.tuning = tuning
        self.gamma = gamma
        self.s = s
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend

    def _fit_result(self, X: Any, y: Any, weights: Any) -> tuple[Any, Any]:
        result = adaptive_lasso(X, y, tuning=self.tuning, gamma=self.gamma, weights=weights, **self._cv_options(X, y))
        self.lambda_ = result.cv.settings(self.s)["s"]
        return result, self.s
