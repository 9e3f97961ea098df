"""Our mirror beside the solvers in peers.py, on the same lambdas and folds and at no worse accuracy."""

import subprocess
import tempfile
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import pyglmsens as gs
from pyglmsens.base.arrays import Floats
from pyglmsens.runtime import workers
from validation.benchmarks.workloads import fastest

_THRESHOLDS = 10.0 ** -np.arange(7, 17)


@cache
def _server(python: Path) -> "subprocess.Popen[str]":
    script = Path(__file__).with_name("peers.py")
    # -I keeps this folder off the path, where statistics.py would hide the standard module.
    return subprocess.Popen([python, "-I", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)


def _ask(python: Path, **problem: Any) -> dict[str, Floats]:
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := f"{folder}/problem.npz", **problem)
        print(path, file=_server(python).stdin)
        if "done\n" not in _server(python).stdout:
            raise RuntimeError("The peers stopped. Are adelie, celer, glmstar and skglm installed there?")
        return dict(np.load(f"{path}.found.npz"))


def time_peers(python: Path, X: Floats, y: Floats, seed: int, seconds: float) -> dict[str, Any]:
    """Return our least speed-ups. Against each peer, thresh is tightened until our objective is as good as its."""
    default = gs.cv_glmnet(X, y, seed=seed)
    scales = X.std(axis=0)
    Z = (X - X.mean(axis=0)) / scales
    centred = y - y.mean()
    lambdas = default.lambdas
    found = _ask(python, X=X, y=centred, lambdas=lambdas, foldid=default.foldid)

    def objective(b: Floats) -> float:
        return float(np.mean(np.square(centred[:, None] - Z @ b).mean(axis=0) / 2 + lambdas * np.abs(b).sum(axis=0)))

    @cache
    def our_objective(thresh: float) -> float:
        return objective(gs.glmnet(X, y, lambdas=lambdas, thresh=thresh, maxit=10**7).beta * scales[:, None])

    @cache
    def our_times(thresh: float) -> list[float]:
        options = {"lambdas": lambdas, "thresh": thresh, "maxit": 10**7}
        runs = {
            "path": partial(gs.glmnet, X, y, **options),
            "cv": partial(gs.cv_glmnet, X, y, foldid=default.foldid, **options),
        }
        with mock.patch.object(workers, "_cores", return_value=1):
            return list(fastest(runs, seconds).values())

    ratios = {}
    for name in {key.split("/")[0] for key in found}:
        theirs = objective(found[f"{name}/beta"]) * (1 + 1e-12)
        thresh = next((one for one in _THRESHOLDS if our_objective(one) <= theirs), _THRESHOLDS[-1])
        ratios[f"{name} ({thresh:.0e})"] = found[f"{name}/seconds"] / our_times(thresh)
    path, cv = (min(ratios, key=lambda name: ratios[name][k]) for k in (0, 1))
    return {
        "Cross-validation": ratios[cv][1],
        "Closest peer (our thresh)": cv,
        "Single path": ratios[path][0],
        "Closest peer for a path": path,
    }
