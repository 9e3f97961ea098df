"""Time every family and sparse input beside cv.glmnet: python -m validation.benchmarks.families"""

import tracemalloc
import warnings
from functools import partial
from typing import Annotated, Any

import numpy as np
import typer
from scipy import sparse
from threadpoolctl import threadpool_limits

import pyglmsens as gs
from validation.benchmarks.workloads import fastest
from validation.suite.family_cases import VARIANTS, family_data

_SHAPES = ((500, 40), (10_000, 100), (200, 3000))


def _timed(X: Any, y: Any, seconds: float, **options: Any) -> str:
    call = partial(gs.cv_glmnet, X, y, seed=1, n_jobs=1, **options)
    with threadpool_limits(1):
        spent = fastest({"ours": call, "R": partial(call, backend="r")}, seconds)
    return f"{spent['ours']:.2g} | {spent['R'] / spent['ours']:.1f}x"


def _time_sparse(seed: int, seconds: float) -> None:
    random = np.random.default_rng(seed)
    shape = (20_000, 50_000)
    X = sparse.random_array(shape, density=0.001, format="csc", rng=random, data_sampler=random.standard_normal)
    signal = X[:, :500] @ random.normal(size=500)
    y = signal + 0.5 * signal.std() * random.normal(size=len(signal))
    print(f"\nSparse gaussian, {shape[0]} x {shape[1]}: {_timed(X, y, seconds)}")
    tracemalloc.start()
    gs.cv_glmnet(X, y, seed=1)
    print(f"Its peak memory: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")


def main(
    seed: int = 1,
    only: Annotated[str, typer.Option(help='Run the families whose label contains this, or "sparse".')] = "",
    seconds: Annotated[float, typer.Option(help="Repeat each call for this long and keep its best time.")] = 0.2,
) -> None:
    """Print a Markdown table of seconds on one thread. R's time includes the bridge's."""
    warnings.simplefilter("ignore", gs.FitWarning)
    print("| cv_glmnet | " + " | ".join(f"{n} x {p} | Against R" for n, p in _SHAPES) + " |")
    print("|---" * (1 + 2 * len(_SHAPES)) + "|")
    for label, options in VARIANTS.items():
        if only not in label:
            continue
        _timed(*family_data(options["family"], 60, 5, 0), 0.0, **options)  # compiles, and starts R
        data = (family_data(options["family"], n, p, seed, nonzero=15) for n, p in _SHAPES)
        print(f"| {label} | " + " | ".join(_timed(X, y, seconds, **options) for X, y in data) + " |", flush=True)
    if only in "sparse":
        gs.cv_glmnet(*family_data("gaussian", 60, 5, 0))
        _time_sparse(seed, seconds)


if __name__ == "__main__":
    typer.run(main)
