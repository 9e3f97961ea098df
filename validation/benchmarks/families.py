"""Time every family and sparse input beside cv.glmnet: python -m validation.benchmarks.families"""

import tracemalloc
import warnings
from functools import partial
from statistics import geometric_mean
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer
from scipy import sparse
from threadpoolctl import threadpool_limits

import pyglmsens as gs
from validation.benchmarks.workloads import drawn_workloads, fastest, markdown
from validation.suite.family_cases import VARIANTS, family_data

Shape = tuple[int, int, int]  # rows, columns, and the columns that matter
_SHAPES = [(500, 40, 15), (10_000, 100, 15), (200, 3000, 15)]


def _timed(X: Any, y: Any, seconds: float, **options: Any) -> tuple[float, float]:
    """Return our best wall time, and R's as a multiple of it."""
    call = partial(gs.cv_glmnet, X, y, seed=1, n_jobs=1, **options)
    with threadpool_limits(1):
        spent = fastest({"ours": call, "R": partial(call, backend="r")}, seconds)
    return spent["ours"], spent["R"] / spent["ours"]


def _cell(spent: float, speed_up: float) -> str:
    return f"{spent:.2g} s, {speed_up:.1f}x"


def _time_family(options: dict[str, Any], shapes: list[Shape], seed: int, seconds: float) -> pd.Series:
    """Return a cell for each shape, and then the least speed-up and the geometric mean."""
    family = options["family"]
    _timed(*family_data(family, 60, 5, 0), 0.0, **options)  # compiles, and starts R
    timings = {}
    for n, p, nonzero in shapes:
        timings[f"{n} x {p}"] = _timed(*family_data(family, n, p, seed, nonzero), seconds, **options)
    speed_ups = [speed_up for _, speed_up in timings.values()]
    cells = {label: _cell(*timing) for label, timing in timings.items()}
    return pd.Series(cells | {"Least": f"{min(speed_ups):.1f}x", "Geometric mean": f"{geometric_mean(speed_ups):.1f}x"})


def _time_sparse(seed: int, seconds: float) -> None:
    random = np.random.default_rng(seed)
    shape = (20_000, 50_000)
    X = sparse.random_array(shape, density=0.001, format="csc", rng=random, data_sampler=random.standard_normal)
    signal = X[:, :500] @ random.normal(size=500)
    y = signal + 0.5 * signal.std() * random.normal(size=len(signal))
    print(f"\nSparse gaussian, {shape[0]} x {shape[1]}: {_cell(*_timed(X, y, seconds))}")
    tracemalloc.start()
    gs.cv_glmnet(X, y, seed=1)
    print(f"Its peak memory: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")


def main(
    seed: int = 1,
    only: Annotated[str, typer.Option(help='Run the families whose label contains this, or "sparse".')] = "",
    drawn: Annotated[int, typer.Option(help="Use this many shapes drawn from the seed, not the fixed ones.")] = 0,
    seconds: Annotated[float, typer.Option(help="Repeat each call for this long and keep its best time.")] = 0.2,
) -> None:
    """Print a Markdown table of wall times on one thread, and speed-ups. R's time includes the bridge's."""
    warnings.simplefilter("ignore", gs.FitWarning)
    by_size = sorted(drawn_workloads(drawn, seed), key=lambda one: one.n * one.p)
    shapes = [(one.n, one.p, one.nonzero) for one in by_size] or _SHAPES
    chosen = {label: options for label, options in VARIANTS.items() if only in label}
    if chosen:
        columns = {label: _time_family(options, shapes, seed, seconds) for label, options in chosen.items()}
        print(markdown(pd.DataFrame(columns).rename_axis("cv_glmnet")))
    if only in "sparse" and not drawn:
        gs.cv_glmnet(*family_data("gaussian", 60, 5, 0))
        _time_sparse(seed, seconds)


if __name__ == "__main__":
    typer.run(main)
