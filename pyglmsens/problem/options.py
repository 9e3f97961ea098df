"""The checked options that engines take."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pyglmsens.base import checks
from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.errors import InputError, warn
from pyglmsens.base.limits import MOST_LAMBDAS, require_room
from pyglmsens.families.measures import Measure
from pyglmsens.problem.exclusion import Exclude, excluded_columns
from pyglmsens.problem.per_column import PerColumn, flat_numbers, per_column
from pyglmsens.problem.problem import Problem

# R's defaults and constants.
GAMMAS = (0.0, 0.25, 0.5, 0.75, 1.0)
LEAST_GAMMA = 1e-5
_FEWEST_COLUMNS_FOR_NAIVE = 500
_SPARE_ROWS = 3


@dataclass(frozen=True, eq=False)
class PathOptions:
    """glmnet's options, with one value per column wherever R allows that."""

    alpha: float
    penalty_factor: Floats  # Inf where a column is excluded
    lambdas: Floats | None  # decreasing
    nlambda: int
    lambda_min_ratio: float | None  # None: R's default, which follows each fit's own number of rows
    standardize: bool
    intercept: bool
    lower_limits: Floats
    upper_limits: Floats
    dfmax: int
    pmax: int
    thresh: float
    maxit: int
    fdev: float
    devmax: float
    mnlam: int
    type_gaussian: str
    type_logistic: str
    standardize_response: bool
    relax: bool
    maxp: int | None
    fold_factors: Floats | None = None  # (folds, p), if each training set excludes columns of its own

    @cached_property
    def mean_factor(self) -> float:
        """What glmnet divides the factors by. Excluded columns count as 1."""
        return float(np.where(np.isinf(self.penalty_factor), 1.0, self.penalty_factor).mean())

    @property
    def rescaled_factors(self) -> Floats:
        """The factors as glmnet applies them, summing to p."""
        return self.penalty_factor / self.mean_factor

    @cached_property
    def has_limits(self) -> bool:
        return bool(self.lower_limits.max() > -np.inf or self.upper_limits.min() < np.inf)

    @cached_property
    def has_sign_constraint(self) -> bool:
        return self.has_limits and not (self.lower_limits.all() and self.upper_limits.all())

    def most_refitted(self, n_rows: int) -> int:
        """Return the most columns that a relaxed fit to this many rows refits."""
        return n_rows - _SPARE_ROWS if self.maxp is None else self.maxp

    def with_factors(self, penalty_factor: Floats) -> "PathOptions":
        return replace(self, penalty_factor=penalty_factor, fold_factors=None)

    def for_fold(self, fold: int | None) -> "PathOptions":
        """Return the options of the fit that holds out ``fold``, from 0. Any other value means all rows."""
        if self.fold_factors is None:
            return self
        if fold is not None and 0 <= fold < len(self.fold_factors):
            return self.with_factors(self.fold_factors[fold])
        return self.with_factors(self.penalty_factor)


@dataclass(frozen=True)
class CVOptions:
    measure: Measure
    grouped: bool = True
    alignment: str = "lambda"
    keep: bool = False
    gammas: tuple[float, ...] = GAMMAS  # for a relaxed fit

    @property
    def by_fold(self) -> bool:
        """Whether the standard error is taken across folds. Some measures exist only for a whole fold."""
        return self.grouped or self.measure.loss is None


def checked_lambdas(values: object, name: str) -> Floats:
    lambdas = flat_numbers(values, name)
    if (lambdas < 0).any() or np.isinf(lambdas).any():
        raise InputError(f"{name} must be finite and not negative.")
    return lambdas


def _share(value: object, name: str) -> float:
    share = checks.real_number(value, name)
    if not 0 <= share <= 1:
        raise InputError(f"{name} must lie between 0 and 1; got {share}.")
    return share


def _alpha(value: object) -> float:
    alpha = checks.real_number(value, "alpha")
    if not 0 <= alpha <= 1:
        warn(f"alpha mixes ridge (0) and Lasso (1), so {alpha} is clipped to that range, as in R.")
    return min(max(alpha, 0.0), 1.0)


def _lambda_min_ratio(value: object) -> float | None:
    if value is None:
        return None
    ratio = checks.real_number(value, "lambda_min_ratio")
    if not 0 <= ratio < 1:
        raise InputError(f"lambda_min_ratio must be at least 0 and below 1; got {value}.")
    return ratio


def _require_room_for_path(problem: Problem, length: int) -> None:
    if length > MOST_LAMBDAS:
        raise InputError(f"A path can have {MOST_LAMBDAS:,} points; got {length:,}. Use fewer lambdas.")
    cells = length * problem.n_columns * (problem.family.n_responses or 1)
    require_room(cells, "The path's coefficients", "Use fewer lambdas.")


def penalty_factors(
    problem: Problem, penalty_factor: PerColumn | None, exclude: Exclude | None, rows: Ints | None = None
) -> Floats:
    """Return each column's factor in the fit to ``rows``, or to all rows: Inf where it is excluded."""
    factors = per_column(penalty_factor, "penalty_factor", problem.inputs, default=1.0)
    if (factors < 0).any():
        if rows is None:
            warn("Negative penalty factors count as 0, as in R: those columns are not penalised.")
        factors = np.maximum(factors, 0.0)
    factors[excluded_columns(exclude, problem, rows)] = np.inf
    if not factors.any():
        raise InputError("Every penalty factor is 0. Make one positive, or pass lambdas=[0] for an unpenalised fit.")
    return factors


def check_path_options(
    problem: Problem,
    *,
    alpha: float = 1.0,
    penalty_factor: PerColumn | None = None,
    exclude: Exclude | None = None,
    lambdas: ArrayLike | None = None,
    nlambda: int = 100,
    lambda_min_ratio: float | None = None,
    standardize: bool = True,
    intercept: bool = True,
    lower_limits: PerColumn | None = None,
    upper_limits: PerColumn | None = None,
    dfmax: int | None = None,
    pmax: int | None = None,
    thresh: float = 1e-7,
    maxit: int = 100_000,
    fdev: float = 1e-5,
    devmax: float = 0.999,
    mnlam: int = 5,
    type_gaussian: str | None = None,
    type_logistic: str = "Newton",
    standardize_response: bool = False,
    relax: bool = False,
    maxp: int | None = None,
) -> PathOptions:
    """Check the options that :func:`pyglmsens.glmnet` describes, and fill in the defaults that depend on X."""
    p = problem.n_columns
    nlambda = checks.whole_number(nlambda, "nlambda", least=1)
    given_lambdas = None if lambdas is None else -np.sort(-checked_lambdas(lambdas, "lambdas"))
    _require_room_for_path(problem, nlambda if given_lambdas is None else len(given_lambdas))

    lower = per_column(lower_limits, "lower_limits", problem.inputs, default=-np.inf)
    upper = per_column(upper_limits, "upper_limits", problem.inputs, default=np.inf)
    if lower.max() > 0 or upper.min() < 0:
        raise InputError("Limits must allow a coefficient of 0: lower_limits at most 0, upper_limits at least 0.")

    dfmax = p + 1 if dfmax is None else checks.whole_number(dfmax, "dfmax", least=0)
    pmax = min(2 * dfmax + 20, p) if pmax is None else checks.whole_number(pmax, "pmax", least=0)
    if type_gaussian is None:
        type_gaussian = "covariance" if p < _FEWEST_COLUMNS_FOR_NAIVE else "naive"
    if standardize_response and not problem.family.supports_standardize_response:
        raise InputError(f"standardize_response has no meaning for the {problem.family.name} family.")
    if maxp is not None and not relax:
        raise InputError("maxp has a meaning only with relax=True. To end the path itself sooner, use dfmax.")

    return PathOptions(
        alpha=_alpha(alpha),
        penalty_factor=penalty_factors(problem, penalty_factor, exclude),
        lambdas=given_lambdas,
        nlambda=nlambda,
        lambda_min_ratio=_lambda_min_ratio(lambda_min_ratio),
        standardize=checks.flag(standardize, "standardize"),
        # A model without an intercept of its own is unchanged by centring, which the solver needs.
        intercept=checks.flag(intercept, "intercept") or not problem.family.has_intercept,
        lower_limits=lower,
        upper_limits=upper,
        dfmax=dfmax,
        pmax=pmax,
        thresh=checks.positive_number(thresh, "thresh"),
        maxit=checks.whole_number(maxit, "maxit", least=1),
        fdev=_share(fdev, "fdev"),
        devmax=_share(devmax, "devmax"),
        mnlam=checks.whole_number(mnlam, "mnlam", least=1),
        type_gaussian=checks.choice(type_gaussian, "type_gaussian", ("covariance", "naive")),
        type_logistic=checks.choice(type_logistic, "type_logistic", ("Newton", "modified.Newton")),
        standardize_response=checks.flag(standardize_response, "standardize_response"),
        relax=checks.flag(relax, "relax"),
        maxp=None if maxp is None else checks.whole_number(maxp, "maxp", least=1),
    )
