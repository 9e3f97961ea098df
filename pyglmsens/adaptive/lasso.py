"""The adaptive Lasso (Zou, 2006; Lin and Yu, 2017)."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pyglmsens.adaptive.engines import engine
from pyglmsens.adaptive.fit import AdaptiveFit
from pyglmsens.adaptive.task import AdaptiveTask, adaptive_task, tuning_named
from pyglmsens.base.arrays import TableLike, VectorLike
from pyglmsens.base.errors import warn
from pyglmsens.problem.folds import plan_block_folds
from pyglmsens.problem.preparation import BlocksLike, check_and_prepare
from pyglmsens.problem.problem import Problem, warn_of_constant_response
from pyglmsens.results.cv import CVResult

_SEPARATED = 0.99  # the share of the deviance explained


def _on_given_rows(stage: CVResult, given: Problem) -> CVResult:
    """Put back the rows of zero weight, in no fold (0) and without predictions."""
    foldid = np.zeros(given.n_rows, np.int64)
    foldid[given.weighted_rows] = stage.foldid
    preval = np.full((given.n_rows, len(stage.cvm)), np.nan)
    preval[given.weighted_rows] = stage.fit_preval
    return replace(stage, fit=replace(stage.fit, notes=given.notes), foldid=foldid, fit_preval=preval)


def fit_adaptive(task: AdaptiveTask, backend: str, n_jobs: int | None) -> AdaptiveFit:
    stages = engine(backend).adaptive_lasso(task, n_jobs)
    final = replace(_on_given_rows(stages.final, task.given), notes=task.tuning.caveats)
    best = final.index_min
    warn_of_constant_response(task.problem, stages.final.foldid)
    if task.problem.family.has_classes and final.fit.dev_ratio[best] > _SEPARATED:
        warn("The inputs separate the classes almost perfectly, so the sizes of the coefficients mean little.")
    assert final.fit_preval is not None
    return AdaptiveFit(
        method=task.tuning.label,
        intercept=float(final.fit.a0[best]),
        beta=np.array(final.fit.beta[:, best]),
        scales=task.problem.column_scales(),
        inputs=final.fit.inputs,
        held_out=np.array(final.fit_preval[:, best]),
        cv_error=float(final.cvm[best]),
        cv_error_se=float(final.cvsd[best]),
        measure=final.measure.name,
        seed=final.seed,
        tuned={"lambda": final.lambda_min},
        notes=(*task.given.notes, *task.tuning.caveats),
        initial=_on_given_rows(stages.initial, task.given),
        cv=final,
        penalty_factor=stages.penalty_factor,
        task=task,
    )


def adaptive_lasso(
    X: TableLike,
    y: VectorLike,
    *,
    tuning: str = "foldwise",
    gamma: float = 1.0,
    family: str = "gaussian",
    weights: VectorLike | None = None,
    offset: VectorLike | None = None,
    penalty_factor: VectorLike | Mapping[str, float] | None = None,
    blocks: BlocksLike = None,
    nfolds: int = 10,
    foldid: VectorLike | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    backend: str = "native",
) -> AdaptiveFit:
    """Fit a Lasso, then a second one that penalises each input by how small the first found it.

    With standardised coefficients b, and b' those of the first stage, the second minimises
    ``sum(w * residual**2) / 2 + lambda * sum(penalty_factor * |b| / |b'|**gamma)`` over the columns with b' != 0.

    Parameters
    ----------
    X, y, family, weights, offset, nfolds, foldid, seed, n_jobs, backend
        As for :func:`cv_glmnet`. The family is gaussian, binomial, poisson or cox. Both stages use the same folds. A
        text input of three or more levels has a column for each.
    tuning : {"foldwise", "glmnet", "paper"}
        ``"foldwise"`` finds b' anew on every training set, so the reported error is nearly unbiased, and follows each
        grid of lambdas as deep as the data need. ``"glmnet"`` is the usual R recipe of two ``cv.glmnet`` calls, whose
        error is too low. ``"paper"`` is Lin and Yu's Algorithm 2, with one lambda for both stages.
    gamma : float
        The power of the weights.
    penalty_factor : one value per input, or a mapping from names to values
        Multiplies the penalty in both stages. 0 forces an input in, and Inf leaves it out.
    blocks : a label for each run, the name of a column of X, or False
        Ties dependent runs together, so that no fold parts them. By default they are found from X: replicates,
        near-copies, and runs that differ in one input. False says that there are none.

    Returns
    -------
    AdaptiveFit

    Examples
    --------
    >>> import numpy as np, pyglmsens as gs
    >>> X = np.random.RandomState(0).normal(size=(60, 200))
    >>> fit = gs.adaptive_lasso(X, 2 * X[:, 0] - X[:, 5], seed=1)
    >>> fit.coef()[fit.selected].round(3).to_dict()
    {'V1': 2.0, 'V6': -1.0}
    """
    problem = check_and_prepare(
        X,
        y,
        weights=weights,
        offset=offset,
        family=family,
        sparse=True,
        blocks=blocks,
        penalty_factor=penalty_factor,
        every_level=tuning_named(tuning).every_level,
    )
    plan = plan_block_folds(problem, nfolds, foldid, seed)
    return fit_adaptive(adaptive_task(problem, plan, tuning, gamma), backend, n_jobs)
