"""scikit-learn estimators: thin wrappers over the fitting functions.

They say ``l1_ratio`` for glmnet's alpha, because ``alpha`` means lambda in scikit-learn.
"""

from dataclasses import replace
from typing import Any, Self, TypeAlias, Union

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.model_selection import BaseCrossValidator, check_cv
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from pyglmsens.adaptive.lasso import adaptive_lasso
from pyglmsens.base.arrays import Floats, TableLike, VectorLike
from pyglmsens.base.errors import InputError
from pyglmsens.families.measures import by_class
from pyglmsens.mirror.glmnet import cv_glmnet, glmnet
from pyglmsens.problem.per_column import PerColumn
from pyglmsens.problem.preparation import BlocksLike
from pyglmsens.problem.random import LARGEST_SEED
from pyglmsens.results.cv import CVResult
from pyglmsens.results.path import GlmnetPath

Folds: TypeAlias = Union[int, "BaseCrossValidator", list[tuple[ArrayLike, ArrayLike]]]
RandomState: TypeAlias = int | np.random.RandomState | None


class _Estimator(BaseEstimator):
    """What the estimators share. A DataFrame goes through untouched, so that text columns and names work."""

    s: str | float
    cv: Folds
    random_state: RandomState
    n_jobs: int | None
    backend: str

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def predict(self, X: TableLike) -> NDArray[Any]:
        """Predict the response of new rows.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            A DataFrame's columns are matched by name.

        Returns
        -------
        (n,) array

        Examples
        --------
        >>> import pyglmsens as gs
        >>> gs.GlmnetRegressor(s=0).fit([[1], [2], [3]], [2, 4, 6]).predict([[5]]).round(3)
        array([10.])
        """
        return self._predicted(X, "response")

    def _training_data(self, X: TableLike, y: VectorLike) -> tuple[Any, Any]:
        X = self._checked(X, reset=True)
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        return X, y if isinstance(y, pd.Series) else column_or_1d(y, warn=True)

    def _checked(self, X: TableLike, *, reset: bool) -> Any:
        if isinstance(X, pd.DataFrame):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, accept_sparse="csc", ensure_all_finite=False)

    def _cv_options(self, X: Any, y: Any) -> dict[str, Any]:
        seed = self.random_state
        if not isinstance(seed, int | np.integer) or seed > LARGEST_SEED:
            seed = check_random_state(seed).randint(LARGEST_SEED)
        options: dict[str, Any] = {"seed": seed, "n_jobs": self.n_jobs, "backend": self.backend}
        if isinstance(self.cv, int | np.integer):
            return options | {"nfolds": self.cv}

        foldid = np.zeros(len(y), np.int64)
        times_held_out = np.zeros(len(y), np.int64)
        trains_on_the_rest = True
        for fold, (train, test) in enumerate(check_cv(self.cv).split(X, y)):
            foldid[test] = fold
            times_held_out[test] += 1
            trains_on_the_rest &= len(train) + len(test) == len(y)
        if not trains_on_the_rest or (times_held_out != 1).any():
            raise InputError("cv must hold out every row exactly once and train on all the others, as KFold does.")
        return options | {"foldid": foldid}

    def _keep(self, result: Any, lambda_: Any) -> None:
        # A fitted estimator gets stored and shipped, so it does not carry the training data.
        if isinstance(result, CVResult):
            result = replace(result, fit=replace(result.fit, task=None))
        self.result_ = replace(result, task=None)
        self.lambda_ = lambda_
        self._keep_coefficients(result.coef(lambda_).to_numpy())

    def _keep_coefficients(self, coefficients: Floats) -> None:
        self.intercept_: Any = float(coefficients[0])
        self.coef_ = coefficients[1:].copy()

    def _predicted(self, X: TableLike, kind: str) -> Floats:
        check_is_fitted(self)
        is_by_name = isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_")
        if not is_by_name:
            X = self._checked(X, reset=False)
        return self.result_.predict(X, self.lambda_, type=kind)


class _Glmnet(_Estimator):
    def __init__(
        self,
        *,
        l1_ratio: float = 1.0,
        s: str | float = "lambda.1se",
        cv: Folds = 10,
        fit_intercept: bool = True,
        standardize: bool = True,
        penalty_factor: PerColumn | None = None,
        lower_limits: PerColumn | None = None,
        upper_limits: PerColumn | None = None,
        lambdas: ArrayLike | None = None,
        nlambda: int = 100,
        lambda_min_ratio: float | None = None,
        thresh: float = 1e-7,
        maxit: int = 100_000,
        random_state: RandomState = None,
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

    def fit(self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : (n, p) array, DataFrame or sparse matrix
        y, sample_weight : (n,) arrays

        Returns
        -------
        self

        Examples
        --------
        >>> import pyglmsens as gs
        >>> gs.GlmnetRegressor(s=0).fit([[1], [2], [3]], [2, 4, 6]).coef_.round(3)
        array([2.])
        """
        X, y = self._training_data(X, y)
        options: dict[str, Any] = {
            "family": self._family(y),
            "weights": sample_weight,
            "alpha": self.l1_ratio,
            "intercept": self.fit_intercept,
            "standardize": self.standardize,
            "penalty_factor": self.penalty_factor,
            "lower_limits": self.lower_limits,
            "upper_limits": self.upper_limits,
            "thresh": self.thresh,
            "maxit": self.maxit,
        }
        if not isinstance(self.s, str):
            self._keep(glmnet(X, y, lambdas=[self.s], backend=self.backend, **options), self.s)
            return self
        options |= self._cv_options(X, y)
        cv = cv_glmnet(
            X, y, lambdas=self.lambdas, nlambda=self.nlambda, lambda_min_ratio=self.lambda_min_ratio, **options
        )
        self._keep(cv, cv.settings(self.s)["s"])
        return self

    def _family(self, y: Any) -> str:
        return "gaussian"


class GlmnetRegressor(RegressorMixin, _Glmnet):
    """The Lasso, elastic net or ridge, with the same numbers as R's glmnet.

    Parameters
    ----------
    l1_ratio : float
        glmnet's alpha: 1 is the Lasso and 0 is ridge.
    s : "lambda.1se", "lambda.min" or a number
        The lambda to use. A number skips cross-validation.
    cv : int, or a splitter that holds out each row once
    fit_intercept, standardize, penalty_factor, lower_limits, upper_limits
        As for :func:`glmnet`.
    lambdas, nlambda, lambda_min_ratio, thresh, maxit, n_jobs, backend
        As for :func:`cv_glmnet`.
    random_state : int, RandomState or None
        An integer draws the folds of R's ``set.seed``.

    Attributes
    ----------
    coef_ : (p,) array
    intercept_, lambda_ : float
    result_ : CVResult, or GlmnetPath if ``s`` is a number

    Examples
    --------
    >>> import numpy as np
    >>> import pyglmsens as gs
    >>> random = np.random.RandomState(0)
    >>> X = random.normal(size=(100, 3))
    >>> y = 2 * X[:, 0] + 0.1 * random.normal(size=100)
    >>> gs.GlmnetRegressor(random_state=1).fit(X, y).coef_.round(1)
    array([2., 0., 0.])
    """


class GlmnetClassifier(ClassifierMixin, _Glmnet):
    """Penalised logistic regression: glmnet's binomial family for two classes, and its multinomial for more.

    Parameters
    ----------
    l1_ratio, s, cv, random_state and the others
        As for :class:`GlmnetRegressor`.

    Attributes
    ----------
    classes_ : array
        The labels in scikit-learn's order, on which its scorers rely: capitals come first.
    coef_, intercept_ : arrays
        A row for each of ``classes_``, or one for the second of two.
    lambda_ : float
    result_ : CVResult, or GlmnetPath if ``s`` is a number
        It has the classes in R's order, and so R's signs.

    Examples
    --------
    >>> import numpy as np
    >>> import pyglmsens as gs
    >>> random = np.random.RandomState(0)
    >>> X = random.normal(size=(100, 2))
    >>> y = np.where(3 * X[:, 0] + random.logistic(size=100) > 0, "pass", "fail")
    >>> gs.GlmnetClassifier(random_state=1).fit(X, y).predict([[2, 0], [-2, 0]]).tolist()
    ['pass', 'fail']
    """

    def decision_function(self, X: TableLike) -> Floats:
        """Return the linear predictors of new rows.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            A DataFrame's columns are matched by name.

        Returns
        -------
        array
            A column for each of ``classes_``, or the log odds of the second of two.

        Examples
        --------
        >>> import pyglmsens as gs
        >>> model = gs.GlmnetClassifier(s=0.1).fit([[1], [2], [3], [4]], ["a", "a", "b", "b"])
        >>> (model.decision_function([[1], [4]]) > 0).tolist()
        [False, True]
        """
        return self._in_own_order(self._predicted(X, "link"))

    def predict_proba(self, X: TableLike) -> Floats:
        """Return the probabilities of the classes for new rows.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            A DataFrame's columns are matched by name.

        Returns
        -------
        array
            A column for each of ``classes_``.

        Examples
        --------
        >>> import pyglmsens as gs
        >>> model = gs.GlmnetClassifier(s=0.1).fit([[1], [2], [3], [4]], ["a", "a", "b", "b"])
        >>> model.predict_proba([[2.5]]).round(2)
        array([[0.5, 0.5]])
        """
        return self._in_own_order(by_class(self._predicted(X, "response")))

    def predict(self, X: TableLike) -> NDArray[Any]:
        """Return the likeliest label of new rows.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            A DataFrame's columns are matched by name.

        Returns
        -------
        (n,) array

        Examples
        --------
        >>> import pyglmsens as gs
        >>> model = gs.GlmnetClassifier(s=0.1).fit([[1], [2], [3], [4]], ["a", "a", "b", "b"])
        >>> model.predict([[1], [4]]).tolist()
        ['a', 'b']
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _family(self, y: Any) -> str:
        check_classification_targets(check_array(y, ensure_2d=False, dtype=None, input_name="y"))
        self.classes_ = np.unique(np.asarray(y))
        if len(self.classes_) < 2:
            raise InputError("A classifier needs at least 2 classes; y has only one class.")
        return "binomial" if len(self.classes_) == 2 else "multinomial"

    def _keep_coefficients(self, coefficients: Floats) -> None:
        rows = np.atleast_2d(self._in_own_order(coefficients).T)
        self.intercept_ = rows[:, 0].copy()
        self.coef_ = rows[:, 1:].copy()

    def _in_own_order(self, values: Floats) -> Floats:
        """Turn columns for R's classes, or a vector of log odds of R's second class, into those for ``classes_``."""
        path = self.result_ if isinstance(self.result_, GlmnetPath) else self.result_.fit
        order = [path.classes.index(label) for label in self.classes_.tolist()]
        if values.ndim == 2:
            return values[:, order]
        return values if order == [0, 1] else 0.0 - values


class AdaptiveLasso(RegressorMixin, _Estimator):
    """The adaptive Lasso, with each fold's penalty weights found from its own training rows.

    Parameters
    ----------
    tuning, gamma, n_jobs, backend
        As for :func:`adaptive_lasso`.
    s : "lambda.min" or "lambda.1se"
    cv, random_state
        As for :class:`GlmnetRegressor`.

    Attributes
    ----------
    coef_ : (p,) array
    intercept_, lambda_ : float
    result_ : AdaptiveFit

    Examples
    --------
    >>> import numpy as np
    >>> import pyglmsens as gs
    >>> random = np.random.RandomState(0)
    >>> X = random.normal(size=(100, 3))
    >>> y = 2 * X[:, 0] + 0.1 * random.normal(size=100)
    >>> gs.AdaptiveLasso(s="lambda.1se", random_state=1).fit(X, y).coef_.round(1)
    array([2., 0., 0.])
    """

    def __init__(
        self,
        *,
        tuning: str = "foldwise",
        gamma: float = 1.0,
        s: str = "lambda.min",
        cv: Folds = 10,
        random_state: RandomState = None,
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

    def fit(
        self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None = None, blocks: BlocksLike = None
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : (n, p) array, DataFrame or sparse matrix
        y, sample_weight : (n,) arrays
        blocks : a label for each run, the name of a column of X, or False
            As for :func:`adaptive_lasso`. By default, dependent runs are found from X.

        Returns
        -------
        self

        Examples
        --------
        >>> import numpy as np
        >>> import pyglmsens as gs
        >>> X = np.random.RandomState(0).normal(size=(60, 2))
        >>> model = gs.AdaptiveLasso(random_state=1).fit(X, 2 * X[:, 0], blocks=np.arange(60) // 3)
        >>> len(set(model.result_.foldid[:3]))
        1
        """
        X, y = self._training_data(X, y)
        options: dict[str, Any] = self._cv_options(X, y) | {"weights": sample_weight, "blocks": blocks}
        result = adaptive_lasso(X, y, tuning=self.tuning, gamma=self.gamma, **options)
        self._keep(result, result.cv.settings(self.s)["s"])
        return self
