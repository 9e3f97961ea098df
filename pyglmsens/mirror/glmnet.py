"""The counterparts of R's ``glmnet`` and ``cv.glmnet``."""

from dataclasses import replace
from functools import partial
from typing import Unpack

from numpy.typing import ArrayLike

from pyglmsens.base import checks
from pyglmsens.base.arrays import TableLike, VectorLike
from pyglmsens.base.errors import warn
from pyglmsens.base.notes import Kind, Note
from pyglmsens.families.registry import family_named
from pyglmsens.mirror.cv_task import cv_task
from pyglmsens.mirror.engines import engine
from pyglmsens.mirror.keywords import FamilyLike, PathKeywords
from pyglmsens.problem.exclusion import Exclude
from pyglmsens.problem.options import GAMMAS, check_path_options
from pyglmsens.problem.per_column import PerColumn
from pyglmsens.problem.problem import Problem, check_problem, warn_of_constant_response
from pyglmsens.problem.responses import Stratified
from pyglmsens.problem.tasks import CVTask, PathTask
from pyglmsens.results.cv import CVResult
from pyglmsens.results.path import GlmnetPath

_SEPARATED = 0.999  # the share of the deviance past which classes count as perfectly separated
_STOPPED_TOO_SOON = Note(
    "The least error is at the very end of the path, so the path stopped too soon. Use adaptive_lasso, whose grid "
    "goes as deep as the data need, or pass smaller lambdas.",
    Kind.FIT,
)


def glmnet(
    X: TableLike,
    y: VectorLike,
    *,
    family: FamilyLike = "gaussian",
    alpha: float = 1.0,
    weights: VectorLike | None = None,
    offset: VectorLike | None = None,
    strata: VectorLike | None = None,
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
    type_multinomial: str = "ungrouped",
    cox_ties: str = "breslow",
    standardize_response: bool = False,
    relax: bool = False,
    maxp: int | None = None,
    backend: str = "native",
) -> GlmnetPath:
    """Fit the Lasso, elastic net or ridge along a path of lambdas, with the same numbers as R's ``glmnet``.

    With weights w summing to 1, standardised coefficients b and s the standard deviation of y, this minimises
    ``sum(w * residual**2) / 2 + lambda * sum(penalty_factor * (alpha * |b| + (1 - alpha) * b**2 / (2 * s)))``.
    Other families have their negative log likelihood for the first term, and no s.

    Parameters
    ----------
    X : (n, p) array, DataFrame or SciPy sparse matrix
        A text or categorical column becomes an indicator for each level after its first. See also :func:`make_x`.
    y : (n,) array or Series
        For classes, labels of any kind or a column of counts for each class. Labels are sorted as R sorts them, and
        of two the second is the event. For mgaussian, a column for each response. For Cox, the columns time and
        status, or start, stop and status; an event is 1 beside 0, or 2 beside 1.
    family : "gaussian", "binomial", "poisson", "multinomial", "mgaussian", "cox", or a statsmodels family
        The last stands for R's family objects, as in ``Gamma(links.Log())``.
    alpha : float
        1 is the Lasso and 0 is ridge.
    weights, offset : (n,) arrays
    strata : (n,) labels
        For Cox, the groups that each have their own baseline hazard.
    penalty_factor : one value per input, or a mapping from names to values
        0 leaves a column unpenalised and Inf excludes it. As in R, factors are rescaled to sum to p.
    exclude : names, 0-based positions, a flag for each column, or a function that returns one of these
        A function is called with the training rows' ``X``, ``y`` and ``weights``, or as many of them as it takes.
        Cross-validation calls it again for each fold, so that the screening is validated too.
    lambdas : array
        Your own sequence, in any order. It is never cut short. ``[0]`` gives the unpenalised fit of R's ``bigGlm``.
    nlambda, lambda_min_ratio
        The automatic sequence's length, and its last value as a share of its first: 0.01 if n < p, else 1e-4.
    standardize, intercept : bool
    lower_limits, upper_limits : one value, one per input, or a mapping from names to values
    dfmax, pmax : int
        End the path once more columns than this are in the model, or ever have been.
    thresh, maxit
        Sweeps end when no squared step exceeds ``thresh``; ``maxit`` bounds the sweeps of the whole path.
    fdev, devmax, mnlam
        From point ``mnlam`` on, an automatic path ends once the share of the deviance explained gains less than
        ``fdev`` or passes ``devmax``.
    type_gaussian : "covariance" or "naive"
        Which of R's two orders of iteration to follow. As in R, the default changes at 500 columns.
    type_logistic : "Newton" or "modified.Newton"
        For classes, whether steps use the exact curvature or its upper bound.
    type_multinomial : "ungrouped" or "grouped"
        Whether a column enters for all classes at once.
    cox_ties : "breslow" or "efron"
    standardize_response : bool
        For mgaussian, give each response the same weight.
    relax : bool
        Also refit each point's columns without a penalty, for ``gamma`` in ``coef`` and ``predict``.
    maxp : int
        With ``relax``, the most columns to refit; by default, 3 fewer than the rows.
    backend : "native" or "r"
        Our own engine, or the real glmnet through rpy2.

    Returns
    -------
    GlmnetPath

    Examples
    --------
    >>> import pyglmsens as gs
    >>> X = [[1, 2], [2, 1], [3, 5], [4, 3], [5, 4]]
    >>> gs.glmnet(X, [1, 3, 4, 8, 9], lambdas=[3, 1, 0.1])
      Df  %Dev Lambda
    1  0  0.00    3.0
    2  1 85.00    1.0
    3  2 97.62    0.1
    """
    problem = mirror_problem(
        X,
        y,
        family=family,
        weights=weights,
        offset=offset,
        strata=strata,
        type_multinomial=type_multinomial,
        cox_ties=cox_ties,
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
        fdev=fdev,
        devmax=devmax,
        mnlam=mnlam,
        type_gaussian=type_gaussian,
        type_logistic=type_logistic,
        standardize_response=standardize_response,
        relax=relax,
        maxp=maxp,
    )
    return fit_path(PathTask(problem, options), backend)


def cv_glmnet(
    X: TableLike,
    y: VectorLike,
    *,
    family: FamilyLike = "gaussian",
    weights: VectorLike | None = None,
    offset: VectorLike | None = None,
    strata: VectorLike | None = None,
    type_multinomial: str = "ungrouped",
    cox_ties: str = "breslow",
    nfolds: int = 10,
    foldid: VectorLike | None = None,
    type_measure: str = "default",
    grouped: bool = True,
    alignment: str = "lambda",
    keep: bool = False,
    gamma: ArrayLike = GAMMAS,
    seed: int | None = None,
    n_jobs: int | None = None,
    backend: str = "native",
    **path_options: Unpack[PathKeywords],
) -> CVResult:
    """Cross-validate a path, with the same numbers as R's ``set.seed(seed); cv.glmnet(X, y)``.

    Parameters
    ----------
    X, y, family, weights, offset, strata, type_multinomial, cox_ties, backend, **path_options
        As for :func:`glmnet`.
    nfolds : int
    foldid : (n,) labels of any kind
        Your own folds, in place of ``nfolds`` random ones.
    type_measure : str
        "mse", "mae" or "deviance"; for classes also "class", and for two "auc"; for Cox "deviance" or "C". The
        default is the deviance, which for a gaussian response is the mean squared error.
    grouped : bool
        Whether the standard error is taken across folds or across rows.
    alignment : "lambda" or "fraction"
        Whether the folds' paths are matched by the value of lambda or by its position.
    keep : bool
        Keep the held-out predictions as ``.fit_preval``.
    gamma : values from 0 to 1
        With ``relax=True``, the mixes of penalised fit and refit to try.
    seed : int
        Draws the folds that R draws after ``set.seed(seed)``. Without it, one is drawn and kept as ``.seed``.
    n_jobs : int
        Threads; every core by default. It never changes the result.

    Returns
    -------
    CVResult

    Examples
    --------
    >>> import numpy as np
    >>> import pyglmsens as gs
    >>> random = np.random.RandomState(0)
    >>> X = random.normal(size=(100, 10))
    >>> y = 2 * X[:, 0] - X[:, 1] + random.normal(size=100)
    >>> cv = gs.cv_glmnet(X, y, seed=42)
    >>> cv.predict(type="nonzero")
    array([0, 1, 3])
    """
    checks.known_options("cv_glmnet", path_options, check_path_options, cv_glmnet)
    problem = mirror_problem(
        X,
        y,
        family=family,
        weights=weights,
        offset=offset,
        strata=strata,
        type_multinomial=type_multinomial,
        cox_ties=cox_ties,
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


def mirror_problem(
    X: TableLike,
    y: VectorLike,
    *,
    family: FamilyLike = "gaussian",
    weights: VectorLike | None = None,
    offset: VectorLike | None = None,
    strata: VectorLike | None = None,
    type_multinomial: str = "ungrouped",
    cox_ties: str = "breslow",
) -> Problem:
    """Check the data as ``glmnet`` and ``cv_glmnet`` take them."""
    chosen = family_named(family, type_multinomial=type_multinomial, cox_ties=cox_ties)
    return check_problem(X, Stratified(y, strata), weights=weights, offset=offset, family=chosen, sparse=True)


def fit_path(task: PathTask, backend: str) -> GlmnetPath:
    if task.options.intercept:
        warn_of_constant_response(task.problem)
    return _finished(engine(backend).fit_path(task.problem, task.options), task, backend)


def cross_validate(task: CVTask, backend: str, n_jobs: int | None) -> CVResult:
    result = engine(backend).cross_validate(task.problem, task.options, task.cv, task.plan, n_jobs)
    if task.options.intercept:
        warn_of_constant_response(task.problem, result.foldid)
    stopped_too_soon = 0 < result.index_min == len(result.lambdas) - 1 and result.lambda_min > 0
    fit = _finished(result.fit, PathTask(task.problem, task.options.for_fold(None)), backend)
    return replace(result, fit=fit, notes=(_STOPPED_TOO_SOON,) if stopped_too_soon else (), task=task)


def _finished(path: GlmnetPath, task: PathTask, backend: str) -> GlmnetPath:
    """Add what an engine does not know: the notes on the data, and how to fit again."""
    if task.problem.family.has_classes and path.dev_ratio[-1] > _SEPARATED:
        warn("The inputs separate the classes perfectly, so coefficients grow without bound as lambda falls.")
    return replace(path, notes=task.problem.notes, task=task, refit=partial(fit_path, backend=backend))
