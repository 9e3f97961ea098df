"""The mirrors of R's ``glmnet`` and ``cv.glmnet``."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyglmsens.base import checks
from pyglmsens.base.arrays import Bools, Ints
from pyglmsens.base.errors import InputError, warn
from pyglmsens.base.words import listed
from pyglmsens.families.family import family_named
from pyglmsens.families.measures import Measure
from pyglmsens.mirror.engines import engine
from pyglmsens.problem.folds import plan_folds, require_trainable
from pyglmsens.problem.options import GAMMAS, CVOptions, check_path_options, checked_lambdas
from pyglmsens.problem.problem import Problem, check_problem, warn_of_constant_response
from pyglmsens.problem.tasks import CVTask, PathTask
from pyglmsens.results.cv import CVResult
from pyglmsens.results.path import GlmnetPath

_STOPPED_TOO_SOON = (
    "The least error is at the very end of the path, so the path stopped too soon. Use adaptive_lasso, whose grid "
    "goes as deep as the data need, or pass smaller lambdas."
)


def glmnet(
    X: Any,
    y: ArrayLike,
    *,
    family: str = "gaussian",
    alpha: float = 1.0,
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    penalty_factor: Any = None,
    exclude: Any = None,
    lambdas: ArrayLike | None = None,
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
    type_gaussian: str | None = None,
    type_multinomial: str = "ungrouped",
    cox_ties: str = "breslow",
    standardize_response: bool = False,
    relax: bool = False,
    backend: str = "native",
) -> GlmnetPath:
    """Fit the Lasso, elastic net or ridge along a path of lambdas, with the digits of R's ``glmnet``.

    With weights w summing to 1, standardised coefficients b and s the standard deviation of y, this minimises
    ``sum(w * residual**2) / 2 + lambda * sum(penalty_factor * (alpha * |b| + (1 - alpha) * b**2 / (2 * s)))``.

    Parameters
    ----------
    X : (n, p) array, DataFrame or SciPy sparse matrix
        Text and categorical columns become indicators.
    y : (n,) array or Series
        For the binomial and multinomial families, labels of any kind or a column of counts for each class; the
        second class is the event. For mgaussian, a column for each response. For Cox, two: time and status.
    family : "gaussian", "binomial", "poisson", "multinomial", "mgaussian" or "cox"
        Other families have their negative log likelihood for the first term, and no s.
    alpha : float
        1 is the Lasso and 0 is ridge.
    weights, offset : (n,) arrays
    penalty_factor : one value per input, or a mapping from names to values
        0 leaves a column unpenalised and Inf excludes it. As in R, factors are rescaled to sum to p.
    exclude : names or 0-based positions
    lambdas : array
        Your own sequence, in any order. It is never cut short.
    nlambda, lambda_min_ratio
        The automatic sequence's length, and its last value as a share of its first: 0.01 if n < p, else 1e-4.
        The path ends sooner once the fit stops improving or explains 99.9%.
    standardize, intercept : bool
    lower_limits, upper_limits : one value, one per input, or a mapping from names to values
    dfmax, pmax : int
        End the path once more columns than this are in the model, or ever have been.
    thresh, maxit
        Sweeps end when no squared step exceeds ``thresh``; ``maxit`` bounds the sweeps of the whole path.
    type_gaussian : "covariance" or "naive"
        Which of R's two orders of iteration to follow. As in R, the default changes at 500 columns.
    type_multinomial : "ungrouped" or "grouped"
        Whether a column enters for all classes at once.
    cox_ties : "breslow" or "efron"
    standardize_response : bool
        For mgaussian, give each response the same weight.
    relax : bool
        Also refit each point's columns without a penalty, for ``gamma`` in ``coef`` and ``predict``.
    backend : "native" or "r"
        Our own engine, or the real glmnet through rpy2.
    """
    problem = check_problem(
        X, y, weights=weights, offset=offset, family=family_named(family, type_multinomial, cox_ties), sparse=True
    )
    options = check_path_options(
        problem,
        alpha=alpha,
        penalty_factor=penalty_factor,
        exclude=exclude,
        lambdas=lambdas,
        nlambda=nlambda,
        lambda_min_ratio=lambda_min_ratio,
        standardize=standardize,
        intercept=intercept,
        lower_limits=lower_limits,
        upper_limits=upper_limits,
        dfmax=dfmax,
        pmax=pmax,
        thresh=thresh,
        maxit=maxit,
        type_gaussian=type_gaussian,
        standardize_response=standardize_response,
        relax=relax,
    )
    return fit_path(PathTask(problem, options), backend)


def _finished(path: GlmnetPath, task: PathTask, backend: str) -> GlmnetPath:
    if task.problem.family.link == "log odds" and path.dev_ratio[-1] > 0.999:
        warn("The inputs separate the classes perfectly, so coefficients grow without bound as lambda falls.")
    return replace(path, notes=task.problem.notes, task=task, refit=partial(fit_path, backend=backend))


def fit_path(task: PathTask, backend: str) -> GlmnetPath:
    if task.options.intercept:
        warn_of_constant_response(task.problem)
    return _finished(engine(backend).fit_path(task.problem, task.options), task, backend)


def cv_glmnet(
    X: Any,
    y: ArrayLike,
    *,
    family: str = "gaussian",
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    type_multinomial: str = "ungrouped",
    cox_ties: str = "breslow",
    nfolds: int = 10,
    foldid: ArrayLike | None = None,
    type_measure: str = "default",
    grouped: bool = True,
    alignment: str = "lambda",
    keep: bool = False,
    gamma: ArrayLike = GAMMAS,
    seed: int | None = None,
    n_jobs: int | None = None,
    backend: str = "native",
    **path_options: Any,
) -> CVResult:
    """Cross-validate a path, with the digits of R's ``set.seed(seed); cv.glmnet(X, y)``.

    Parameters
    ----------
    X, y, family, weights, offset, type_multinomial, cox_ties, backend, **path_options
        As for :func:`glmnet`.
    nfolds : int
    foldid : (n,) labels of any kind
        Your own folds, in place of ``nfolds`` random ones.
    type_measure : str
        "mse", "mae" or "deviance"; for classes also "class", and for two "auc"; for Cox "deviance" or "C". The
        default is the deviance, which for a gaussian response is the mean squared error.
    gamma : values from 0 to 1
        With ``relax=True``, the mixes of penalised fit and refit to try.
    grouped : bool
        Whether the standard error is taken across folds or across rows.
    alignment : "lambda" or "fraction"
        Whether the folds' paths are matched by the value of lambda or by its position.
    keep : bool
        Keep the held-out predictions as ``.fit_preval``.
    seed : int
        Draws the folds that R draws after ``set.seed(seed)``. Without it, one is drawn and kept as ``.seed``.
    n_jobs : int
        Threads; every core by default. It never changes the result.
    """
    checks.known_options("cv_glmnet", path_options, check_path_options, cv_glmnet)
    problem = check_problem(
        X, y, weights=weights, offset=offset, family=family_named(family, type_multinomial, cox_ties), sparse=True
    )
    task = cv_task(
        problem,
        nfolds=nfolds,
        foldid=foldid,
        type_measure=type_measure,
        grouped=grouped,
        alignment=alignment,
        keep=keep,
        gamma=gamma,
        seed=seed,
        **path_options,
    )
    return cross_validate(task, backend, n_jobs)


def cv_task(
    problem: Problem,
    *,
    nfolds: int = 10,
    foldid: ArrayLike | None = None,
    type_measure: str = "default",
    grouped: bool = True,
    alignment: str = "lambda",
    keep: bool = False,
    gamma: ArrayLike = GAMMAS,
    seed: int | None = None,
    **path_options: Any,
) -> CVTask:
    options = check_path_options(problem, **path_options)
    if options.lambdas is not None and len(options.lambdas) < 2:
        raise InputError("Cross-validation needs at least 2 lambdas to choose from. For one, call glmnet.")
    plan = plan_folds(problem, nfolds, foldid, seed)
    require_trainable(problem, plan)
    measure = problem.family.measure(type_measure)
    if measure.key == "auc" and problem.n_rows < 10 * plan.nfolds:
        warn("The folds hold fewer than 10 rows each, so the deviance is used in place of the AUC, as in R.")
        measure = problem.family.measure()
    if checks.flag(grouped, "grouped") and measure.loss and problem.n_rows < 3 * plan.nfolds:
        if foldid is not None or nfolds == plan.nfolds:
            warn("The folds hold fewer than 3 rows each, so the standard error is taken across rows, as in R.")
        grouped = False
    if not grouped and measure.needs_training_rows and problem.n_rows < 10 * plan.nfolds:
        warn("The folds hold fewer than 10 rows each, so grouped=True is used for the Cox deviance, as in R.")
        grouped = True
    if measure.is_gain:
        _warn_of_folds_without_pairs(problem, plan.draw(problem.n_rows), measure)
    alignment = checks.choice(alignment, "alignment", ("lambda", "fraction"))
    gammas = tuple(np.unique(checked_lambdas(gamma, "gamma")).tolist())
    if gammas[-1] > 1 or (gammas != GAMMAS and not options.relax):
        raise InputError("gamma must lie between 0 and 1, and has a meaning only with relax=True.")
    return CVTask(
        problem, options, CVOptions(measure, bool(grouped), alignment, checks.flag(keep, "keep"), gammas), plan
    )


def _warn_of_folds_without_pairs(problem: Problem, foldid: Ints, measure: Measure) -> None:
    def undefined(held: Bools) -> bool:
        return bool(np.isnan(measure.of_rows(problem.y[held].T, np.zeros((1, held.sum())), problem.weights[held])[0]))

    if folds := [fold for fold in np.unique(foldid) if undefined(foldid == fold)]:
        warn(f"The {measure.name} leaves out folds that have no event, or nothing else: {listed(folds)}.")


def cross_validate(task: CVTask, backend: str, n_jobs: int | None) -> CVResult:
    problem, options = task.problem, task.options
    result = engine(backend).cross_validate(problem, options, task.cv, task.plan, n_jobs)
    if options.intercept:
        warn_of_constant_response(problem, result.foldid)
    stopped_too_soon = 0 < result.index_min == len(result.lambdas) - 1 and result.lambda_min > 0
    fit = _finished(result.fit, PathTask(problem, options), backend)
    return replace(result, fit=fit, notes=(_STOPPED_TOO_SOON,) if stopped_too_soon else (), task=task)
