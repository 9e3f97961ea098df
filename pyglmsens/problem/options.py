"""The checked options that engines take."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.base import checks
from pyglmsens.base.arrays import Floats
from pyglmsens.base.errors import InputError, warn
from pyglmsens.base.limits import MOST_LAMBDAS, require_room
from pyglmsens.base.words import counted, suggestion
from pyglmsens.families.measures import Measure
from pyglmsens.problem.columns import Inputs
from pyglmsens.problem.problem import Problem

# R's defaults and constants.
GAMMAS = (0.0, 0.25, 0.5, 0.75, 1.0)
LEAST_GAMMA = 1e-5
_FEWEST_COLUMNS_FOR_NAIVE = 500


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
    maxp: int | None  # None: each fit's own number of rows, less 3
    fold_factors: Floats | None = None  # (folds, p), if each training set excludes columns of its own

    @property
    def mean_factor(self) -> float:
        """What glmnet divides the factors by. Excluded columns count as 1."""
        return float(np.where(np.isinf(self.penalty_factor), 1.0, self.penalty_factor).mean())

    @property
    def rescaled_factors(self) -> Floats:
        """The factors as glmnet applies them, summing to p."""
        return self.penalty_factor / self.mean_factor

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


@dataclass(frozen=True)
class AdaptiveOptions:
    tuning: str
    gamma: float


def _floats(values: Any, name: str) -> Floats:
    try:
        numbers = np.array(values, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers; got {values!r}.") from error
    if numbers.ndim != 1 or numbers.size == 0 or np.isnan(numbers).any():
        raise InputError(f"{name} must be one number or a flat list of numbers, without NaN.")
    return numbers


def checked_lambdas(values: Any, name: str) -> Floats:
    lambdas = _floats(values, name)
    if (lambdas < 0).any() or np.isinf(lambdas).any():
        raise InputError(f"{name} must be finite and not negative.")
    return lambdas


def columns_of(key: Any, name: str, inputs: Inputs) -> Any:
    """Index the columns of the input with this name or 0-based position, or the one indicator with this name."""
    if not isinstance(key, str):
        position = checks.whole_number(key, f"A position in {name}", least=0)
        if position >= inputs.count:
            raise InputError(f"{name} has position {position}, but positions run from 0 to {inputs.count - 1}.")
    elif key in inputs.names:
        position = inputs.names.index(key)
    elif key in inputs.column_names:
        return inputs.column_names.index(key)
    else:
        raise InputError(f"{name} names '{key}', which is not a column. {suggestion(key, inputs.names)}")
    return slice(*np.searchsorted(inputs.input_of_column, [position, position + 1]))


def per_column(values: Any, name: str, inputs: Inputs, default: float) -> Floats:
    """Spread one value, a value per input or column, or values by name, over the columns."""
    spread = np.full(len(inputs.input_of_column), default)
    if values is None:
        return spread
    if isinstance(values, Mapping) or (isinstance(values, pd.Series) and values.index.inferred_type == "string"):
        for key, value in values.items():
            spread[columns_of(key, name, inputs)] = _floats(value, name).item(0)
        return spread
    numbers = _floats(values, name)
    if len(numbers) == inputs.count:
        return numbers[inputs.input_of_column]
    if len(numbers) not in (1, len(spread)):
        raise InputError(f"{name} has {counted(len(numbers), 'value')}, but X has {counted(inputs.count, 'column')}.")
    spread[:] = numbers
    return spread


def _penalty_factors(penalty_factor: Any, exclude: Any, inputs: Inputs) -> Floats:
    factors = per_column(penalty_factor, "penalty_factor", inputs, 1.0)
    if (factors < 0).any():
        warn("Negative penalty factors count as 0, as in R: those columns are not penalised.")
        factors = np.maximum(factors, 0.0)
    if exclude is not None:
        for key in [exclude] if np.isscalar(exclude) else exclude:
            factors[columns_of(key, "exclude", inputs)] = np.inf
    if not factors.any():
        raise InputError("Every penalty factor is 0. Make one positive, or pass lambdas=[0] for an unpenalised fit.")
    return factors


def check_path_options(
    problem: Problem,
    *,
    alpha: float = 1.0,
    penalty_factor: Any = None,
    exclude: Any = None,
    lambdas: Any = None,
    nlambda: int = 100,
    lambda_min_ratio: float | None = None,
    standardize: bool = True,
    intercept: bool = True,
    lower_limits: Any = None,
    upper_limits: Any = None,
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
    p, nlambda = problem.n_columns, checks.whole_number(nlambda, "nlambda", least=1)
    lambdas = None if lambdas is None else -np.sort(-checked_lambdas(lambdas, "lambdas"))
    count = nlambda if lambdas is None else len(lambdas)
    if count > MOST_LAMBDAS:
        raise InputError(f"A path can have {MOST_LAMBDAS:,} points; got {count:,}. Use fewer lambdas.")
    require_room(count * p * (problem.family.n_responses or 1), "The path's coefficients", "Use fewer lambdas.")
    alpha = checks.real_number(alpha, "alpha")
    if not 0 <= alpha <= 1:
        warn(f"alpha mixes ridge (0) and Lasso (1), so {alpha} is clipped to that range, as in R.")
    if lambda_min_ratio is not None and not 0 <= checks.real_number(lambda_min_ratio, "lambda_min_ratio") < 1:
        raise InputError(f"lambda_min_ratio must be at least 0 and below 1; got {lambda_min_ratio}.")
    lower = per_column(lower_limits, "lower_limits", problem.inputs, -np.inf)
    upper = per_column(upper_limits, "upper_limits", problem.inputs, np.inf)
    if lower.max() > 0 or upper.min() < 0:
        raise InputError("Limits must allow a coefficient of 0: lower_limits at most 0, upper_limits at least 0.")
    dfmax = p + 1 if dfmax is None else checks.whole_number(dfmax, "dfmax", least=0)
    if type_gaussian is None:
        type_gaussian = "covariance" if p < _FEWEST_COLUMNS_FOR_NAIVE else "naive"
    if standardize_response and problem.family.name != "mgaussian":
        raise InputError("standardize_response has a meaning only for the mgaussian family.")
    return PathOptions(
        alpha=min(max(alpha, 0.0), 1.0),
        penalty_factor=_penalty_factors(penalty_factor, exclude, problem.inputs),
        lambdas=lambdas,
        nlambda=nlambda,
        lambda_min_ratio=None if lambda_min_ratio is None else float(lambda_min_ratio),
        standardize=checks.flag(standardize, "standardize"),
        intercept=checks.flag(intercept, "intercept") or problem.family.is_cox,
        lower_limits=lower,
        upper_limits=upper,
        dfmax=dfmax,
        pmax=min(2 * dfmax + 20, p) if pmax is None else checks.whole_number(pmax, "pmax", least=0),
        thresh=checks.positive_number(thresh, "thresh"),
        maxit=checks.whole_number(maxit, "maxit", least=1),
        type_gaussian=checks.choice(type_gaussian, "type_gaussian", ("covariance", "naive")),
        standardize_response=checks.flag(standardize_response, "standardize_response"),
        relax=checks.flag(relax, "relax"),
        fdev=fdev,
        devmax=devmax,
        mnlam=mnlam,
        type_logistic=type_logistic,
        maxp=maxp,
    )


def check_adaptive_options(tuning: str, gamma: float) -> AdaptiveOptions:
    return AdaptiveOptions(
        checks.choice(tuning, "tuning", ("foldwise", "glmnet", "paper")), checks.positive_number(gamma, "gamma")
    )
