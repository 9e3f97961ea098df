"""How long a default study takes, with its 100 resamples: python -m validation.benchmarks.surrogates.times"""

import resource
import time
from typing import Annotated

import numpy as np
import typer

import pyglmsens as gs
from pyglmsens.base.arrays import Floats

SHAPES = ((200, 10), (300, 500), (2000, 10), (20_000, 10))  # runs by inputs


def friedman(runs: int, inputs: int) -> tuple[Floats, Floats]:
    """Return runs of Friedman's function. Without noise, the search goes on for longest."""
    X = np.random.default_rng(1).random((runs, inputs))
    return X, 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]


def main(n_jobs: Annotated[int, typer.Option(help="Threads.")] = 2) -> None:
    gs.analyze(*friedman(60, 5), seed=1, n_boot=2)  # loads or compiles the kernels
    print("| Runs | Inputs | Seconds | CPU seconds | Peak memory so far, MB |")
    for runs, inputs in SHAPES:
        X, y = friedman(runs, inputs)
        started = time.perf_counter()
        cpu_started = time.process_time()
        gs.analyze(X, y, seed=1, n_jobs=n_jobs)
        seconds = f"{time.perf_counter() - started:.1f} | {time.process_time() - cpu_started:.1f}"
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts in kB
        print(f"| {runs} | {inputs} | {seconds} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
