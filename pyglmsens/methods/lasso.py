"""The Lasso and the elastic net, solved exactly on a grid that goes as deep as the data need."""

from typing import Any

from numpy.typing import ArrayLike

from pyglmsens.methods.fitting import Job, Method
from pyglmsens.results.fit import Fit

_RIDGES = (0.0, 1e-6, 1e-4, 1e-3, 0.01, 0.1, 1.0)  # in unit scale, where the Gram matrix has a diagonal of 1


def _lasso(job: Job) -> Fit:
    sets = job.training_sets()
    stage = sets.walk(sets.new_paths())
    return job.fit_of_stage(sets, stage, {"lambda": float(stage.lambdas[stage.best])})


def _elastic_net(job: Job) -> Fit:
    # Holding the ridge part fixed along a path lets one Cholesky factor serve all its lambdas.
    sets, fits = job.training_sets(), []
    for ridge in _RIDGES:
        stage = sets.walk(sets.new_paths(ridge=ridge))
        lasso_part = float(stage.lambdas[stage.best])
        total = lasso_part + ridge * sets.subs[-1].y_scale
        fits.append(job.fit_of_stage(sets, stage, {"lambda": total, "alpha": lasso_part / total if total else 1.0}))
        best = min(fits, key=lambda fit: fit.cv_error)
        if fits[-1].cv_error > best.cv_error + best.cv_error_se:
            break
    return best


LASSO, ELASTIC_NET = Method("Lasso", _lasso), Method("Elastic net", _elastic_net)


def lasso(
    X: Any,
    y: ArrayLike,
    *,
    nfolds: int = 10,
    foldid: ArrayLike | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
) -> Fit:
    """Fit the Lasso at the lambda with the least cross-validated error.

    Unlike :func:`cv_glmnet`, this solves to the optimum and does not stop before the error turns up.
    """
    return LASSO(X, y, nfolds, foldid, seed, n_jobs)


def elastic_net(
    X: Any,
    y: ArrayLike,
    *,
    nfolds: int = 10,
    foldid: ArrayLike | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
) -> Fit:
    """Fit glmnet's elastic net, with both lambda and alpha chosen by cross-validation.

    The choices are in ``.tuned``, on glmnet's scale.
    """
    return ELASTIC_NET(X, y, nfolds, foldid, seed, n_jobs)
