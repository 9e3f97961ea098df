"""The Lasso and the elastic net, solved exactly on a grid that goes as deep as the data need."""

from pyglmsens.base.arrays import TableLike, VectorLike
from pyglmsens.methods.fitting import Job, Method
from pyglmsens.problem.preparation import BlocksLike
from pyglmsens.results.fit import Fit

_RIDGES = (0.0, 1e-6, 1e-4, 1e-3, 0.01, 0.1, 1.0)  # in unit scale, where the Gram matrix has a diagonal of 1


def _lasso(job: Job) -> Fit:
    sets = job.training_sets()
    stage = sets.walk(sets.new_paths())
    return job.fit_of_stage(sets, stage)


def _elastic_net(job: Job) -> Fit:
    # Holding the ridge part fixed along a path lets one Cholesky factor serve all its lambdas.
    sets = job.training_sets()
    fits = []
    for ridge in _RIDGES:
        stage = sets.walk(sets.new_paths(ridge=ridge))
        lasso_part = float(stage.lambdas[stage.best])
        total = lasso_part + ridge * sets.subs[-1].y_scale
        fits.append(job.fit_of_stage(sets, stage, {"lambda": total, "alpha": lasso_part / total if total else 1.0}))
        best = min(fits, key=lambda fit: fit.cv_error)
        if fits[-1].cv_error > best.cv_error + best.cv_error_se:
            break
    return best


LASSO = Method("Lasso", _lasso)
ELASTIC_NET = Method("Elastic net", _elastic_net)


def lasso(
    X: TableLike,
    y: VectorLike,
    *,
    blocks: BlocksLike = None,
    nfolds: int = 10,
    foldid: VectorLike | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
) -> Fit:
    """Fit the Lasso at the lambda with the least cross-validated error.

    Unlike :func:`cv_glmnet`, this solves to the optimum and does not stop before the error turns up.

    Parameters
    ----------
    X, y, blocks, nfolds, foldid, seed, n_jobs
        As for :func:`adaptive_lasso`, with a dense X and a continuous y.

    Returns
    -------
    Fit

    Examples
    --------
    >>> import numpy as np, pyglmsens as gs
    >>> random = np.random.RandomState(0)
    >>> X = random.normal(size=(50, 4))
    >>> fit = gs.lasso(X, 2 * X[:, 0] - X[:, 1] + random.normal(0, 0.05, 50), seed=1)
    >>> fit.coef()[["V1", "V2"]].round(1).tolist()
    [2.0, -1.0]
    """
    return LASSO(X, y, blocks=blocks, nfolds=nfolds, foldid=foldid, seed=seed, n_jobs=n_jobs)


def elastic_net(
    X: TableLike,
    y: VectorLike,
    *,
    blocks: BlocksLike = None,
    nfolds: int = 10,
    foldid: VectorLike | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
) -> Fit:
    """Fit glmnet's elastic net, with both lambda and alpha chosen by cross-validation.

    The choices are in ``.tuned``, on glmnet's scale.

    Parameters
    ----------
    X, y, blocks, nfolds, foldid, seed, n_jobs
        As for :func:`adaptive_lasso`, with a dense X and a continuous y.

    Returns
    -------
    Fit

    Examples
    --------
    >>> import numpy as np, pyglmsens as gs
    >>> random = np.random.RandomState(0)
    >>> X = random.normal(size=(50, 4))
    >>> fit = gs.elastic_net(X, 2 * X[:, 0] - X[:, 1] + random.normal(0, 0.05, 50), seed=1)
    >>> fit.coef()[["V1", "V2"]].round(1).tolist()
    [2.0, -1.0]
    """
    return ELASTIC_NET(X, y, blocks=blocks, nfolds=nfolds, foldid=foldid, seed=seed, n_jobs=n_jobs)
