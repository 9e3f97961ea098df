"""Time each method beside scikit-learn, and the other speed limits: python -m validation.benchmarks.methods"""

import tempfile
import tracemalloc
import warnings
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from rpy2 import robjects
from sklearn import linear_model
from threadpoolctl import threadpool_limits

import pyglmsens as gs
from pyglmsens.base.arrays import Floats
from pyglmsens.methods.names import METHODS
from validation.benchmarks import gaussian as benchmark
from validation.benchmarks.gaussian import in_r
from validation.benchmarks.workloads import WORKLOADS, fastest
from validation.simulate import sparse_linear, spectra


def peers(X: Floats) -> dict[str, Any]:
    """Where scikit-learn does not cross-validate, it gets one fit while we also measure the held-out error."""
    return {
        "ols": linear_model.LinearRegression(),
        "omp": linear_model.OrthogonalMatchingPursuitCV(cv=5, max_iter=min(X.shape) // 2),
        "lasso": linear_model.LassoCV(cv=10),
        "ridge": linear_model.RidgeCV(np.logspace(-6, 6, 25)),
        "elastic_net": linear_model.ElasticNetCV(l1_ratio=[0.1, 0.5, 0.9, 1], cv=10),
        "bayesian_ridge": linear_model.BayesianRidge(),
        "ard": linear_model.ARDRegression(),
    }


def time_method(name: str, X: Floats, y: Floats, seconds: float) -> str:
    runs = {"ours": partial(getattr(gs, name), X, y, seed=1, n_jobs=1)}
    if peer := peers(X).get(name):
        runs["peer"] = partial(peer.fit, X, (y - y.mean()) / y.std())
    try:
        t = fastest(runs, seconds)
    except gs.InputError:
        return "refused | "
    return f"{t['ours']:.2g} | " + (f"{t['peer'] / t['ours']:.1f}x" if peer else "")


def other_limits(seconds: float) -> None:
    smooth = spectra(60, 400, 1)
    wide = sparse_linear(200, 20_000, 20, 0.8, 1)
    X, y = WORKLOADS[2].data(1, 1)
    t = fastest({"spectra": partial(gs.stable_ranking, smooth.X, smooth.y, seed=1, n_jobs=1)}, seconds)
    print(f"\n100 resamples of 60 x 400 smooth spectra: {t['spectra']:.2g} s")
    tracemalloc.start()
    gs.cv_glmnet(wide.X, wide.y)
    gs.stable_ranking(wide.X, wide.y, n_boot=4)
    print(f"Memory for 200 x 20000, at its peak: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
    tracemalloc.stop()
    robjects.r.source(str(Path(benchmark.__file__).with_suffix(".R")))
    runs = {
        "bridge": partial(gs.cv_glmnet, X, y, seed=1, backend="r"),
        "R": partial(robjects.r["cross_validate"], *in_r(X, y), 1),
    }
    t = fastest(runs, 8 * seconds)
    print(f"The bridge adds {t['bridge'] / t['R'] - 1:.1%} to R's own time at 1600 x 1106")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "study.html"
        t = fastest({"report": partial(gs.analyze(X, y, degree=1, n_boot=10, seed=1).report, path)}, seconds)
        print(f"The report at 1600 x 1106: {t['report']:.1f} s and {path.stat().st_size / 1e6:.1f} MB")


def main(
    only: Annotated[list[str] | None, typer.Option(help="Time just these methods.")] = None, seconds: float = 1.0
) -> None:
    """Print a Markdown table of seconds on one thread, and speed-ups over scikit-learn."""
    warnings.filterwarnings("ignore", module="sklearn")
    sets = [WORKLOADS[5].data(1, 1), WORKLOADS[2].data(1, 1)]
    print("| Method | 299 x 299 | Against scikit-learn | 1600 x 1106 | Against scikit-learn |\n|---|---|---|---|---|")
    with threadpool_limits(1):
        for name in only or METHODS:
            getattr(gs, name)(sets[0][0][:30, :5], sets[0][1][:30])  # load it
            print(f"| `{name}` | " + " | ".join(time_method(name, X, y, seconds) for X, y in sets) + " |", flush=True)
        if not only:
            other_limits(seconds)


if __name__ == "__main__":
    typer.run(main)
