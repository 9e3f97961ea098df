"""Time every family and sparse input beside cv.glmnet: python -m validation.benchmarks.families"""

import tracemalloc
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

import numpy as np
import typer
from scipy import sparse
from threadpoolctl import threadpool_limits

import pyglmsens as gs
from validation.benchmarks.workloads import fastest
from validation.suite.family_cases import VARIANTS, family_data


def workloads(seed: int) -> Iterator[tuple[str, Any, Any, dict[str, Any]]]:
    for name, options in VARIANTS.items():
        for n, p in ((10_000, 100), (200, 3000)):
            yield f"{name}, {n} x {p}", *family_data(options["family"], n, p, seed, nonzero=15), options
    random = np.random.default_rng(seed)
    X = sparse.random_array(
        (20_000, 50_000), density=0.001, format="csc", rng=random, data_sampler=random.standard_normal
    )
    signal = X[:, :500] @ random.normal(size=500)
    yield "sparse gaussian, 20000 x 50000", X, signal + 0.5 * signal.std() * random.normal(size=20_000), {}


def main(
    seed: int = 1,
    only: Annotated[str, typer.Option(help="Run the workloads whose label contains this.")] = "",
    seconds: float = 1.0,
) -> None:
    """Print a Markdown table of seconds on one thread. R's time includes the bridge's, a few percent."""
    warnings.simplefilter("ignore", gs.FitWarning)
    for backend in ("native", "r"):
        gs.cv_glmnet(*family_data("cox", 50, 5, 0), family="cox", backend=backend)
        gs.cv_glmnet(*family_data("gaussian", 50, 5, 0), backend=backend)
    print("| cv_glmnet | One thread | R | Against R |\n|---|---|---|---|")
    for label, X, y, options in workloads(seed):
        if only in label:
            call = partial(gs.cv_glmnet, X, y, seed=seed, n_jobs=1, **options)
            with threadpool_limits(1):
                t = fastest({"ours": call, "R": partial(call, backend="r")}, seconds)
            print(f"| {label} | {t['ours']:.2g} | {t['R']:.2g} | {t['R'] / t['ours']:.1f}x |", flush=True)
            if sparse.issparse(X):
                tracemalloc.start()
                call(n_jobs=None)
                print(f"\nIts peak memory: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")


if __name__ == "__main__":
    typer.run(main)
