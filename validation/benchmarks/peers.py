"""Other Lasso solvers at their default tolerances, timed in an environment of their own: adelie needs NumPy 1.

It reads the paths of .npz problems from standard input, and adds a file of results beside each. The peers start
from the same array as we do, and their time includes standardising it once.
"""

import logging
import signal
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import adelie
import celer
import glmnet
import numpy as np
import skglm
from sklearn.linear_model import lasso_path
from threadpoolctl import threadpool_limits

Solver = Callable[[Any, Any, Any], Any]  # centred X and y, and lambdas, to coefficients (columns by lambdas)
_CONTENDER = 2  # a peer whose path takes this many times the fastest's is not cross-validated


def _adelie(X: Any, y: Any, lambdas: Any) -> Any:
    options = {"lmda_path": lambdas, "early_exit": False, "progress_bar": False}
    return adelie.grpnet(X, adelie.glm.gaussian(y), intercept=False, **options).betas.toarray().T


def _adelie_covariance(X: Any, y: Any, lambdas: Any) -> Any:
    options = {"lmda_path": lambdas, "early_exit": False, "progress_bar": False}
    return adelie.gaussian_cov((X.T @ X / len(X)).T, y @ X / len(X), **options).betas.toarray().T


PEERS: dict[str, Solver] = {
    "glmstar": lambda X, y, lambdas: glmnet.GaussNet(lambda_values=lambdas, standardize=False).fit(X, y).coefs_.T,
    "adelie": _adelie,
    "adelie, covariance": _adelie_covariance,
    "scikit-learn": lambda X, y, lambdas: lasso_path(X, y, alphas=lambdas)[1],
    "celer": lambda X, y, lambdas: celer.celer_path(X, y, "lasso", alphas=lambdas, tol=1e-4, prune=1)[1],
    "skglm": lambda X, y, lambdas: skglm.Lasso(fit_intercept=False).path(X, y, lambdas)[1],
}


def standardised(X: Any) -> Any:
    Z = np.subtract(X, X.mean(axis=0), order="F")
    Z /= np.sqrt(np.einsum("ij,ij->j", Z, Z) / len(Z))
    return Z


def path(solver: Solver, X: Any, y: Any, lambdas: Any) -> Any:
    return solver(standardised(X), y, lambdas)


def cross_validate(solver: Solver, X: Any, y: Any, lambdas: Any, foldid: Any) -> None:
    solver(X := standardised(X), y, lambdas)
    for fold in np.unique(foldid):
        held = foldid == fold
        training = X.T.compress(~held, axis=1).T
        level = y[~held].mean()
        training -= (centres := training.mean(axis=0))
        beta = solver(training, y[~held] - level, lambdas)
        np.mean((y[held, None] - level - (X[held] - centres) @ beta) ** 2, axis=0)


def _best_time(call: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    times: list[float] = []
    while sum(times) < 0.3 and len(times) < 30:
        start = time.perf_counter()
        result = call(*arguments)
        times.append(time.perf_counter() - start)
    return min(times), result


def _give_up(*_: object) -> None:
    raise TimeoutError


def measure(X: Any, y: Any, lambdas: Any, foldid: Any) -> dict[str, Any]:
    """Return each contender's seconds for a path and for a cross-validation, and its coefficients."""
    paths: dict[str, tuple[float, Any]] = {}
    for name, solver in PEERS.items():
        if "covariance" in name and X.shape[1] > 10 * len(X):
            continue
        signal.setitimer(signal.ITIMER_REAL, 1 + _CONTENDER * min((t for t, _ in paths.values()), default=600))
        try:
            paths[name] = _best_time(path, solver, X, y, lambdas)
        except TimeoutError:
            continue
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    least = min(seconds for seconds, _ in paths.values())
    found = {}
    for name, (seconds, beta) in paths.items():
        if seconds <= _CONTENDER * least:
            found[f"{name}/seconds"] = seconds, _best_time(cross_validate, PEERS[name], X, y, lambdas, foldid)[0]
            found[f"{name}/beta"] = beta
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable()  # adelie logs being cut short
    signal.signal(signal.SIGALRM, _give_up)
    small = np.random.default_rng(0).normal(size=(8, 30)).T
    with threadpool_limits(1):
        for solver in PEERS.values():
            solver(small, small[:, 0].copy(), np.array([0.5, 0.2, 0.1]))  # skglm compiles
        for line in sys.stdin:
            np.savez(f"{line.strip()}.found.npz", **measure(**np.load(line.strip())))
            print("done", flush=True)
