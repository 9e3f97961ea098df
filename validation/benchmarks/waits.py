"""What users wait for at the defaults, on all cores: python -m validation.benchmarks.waits"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import pyglmsens as gs
from validation.benchmarks.surrogates.times import friedman
from validation.benchmarks.workloads import fastest, markdown

_N_RESPONSES = 20


def command(*arguments: object, **variables: str) -> None:
    words = [sys.executable, "-m", "pyglmsens", *map(str, arguments)]
    subprocess.run(words, check=True, capture_output=True, env=os.environ | variables)


def _commands(folder: Path) -> dict[str, float]:
    X, y = friedman(200, 10)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(folder / "runs.csv", index=False)
    analyze = partial(command, "analyze", folder / "runs.csv", "--response", "y", "--seed", 1)
    repeated = {
        "`pyglmsens --help`": partial(command, "--help"),
        "`pyglmsens analyze` on 200 x 10": analyze,
        "The same with `--report`": partial(analyze, "--report", folder / "study.html"),
        "`pyglmsens demo`": partial(command, "demo"),
    }
    first_run = {"The first `analyze` ever, which compiles": partial(analyze, NUMBA_CACHE_DIR=str(folder / "cache"))}
    return fastest(repeated, 4.0) | fastest(first_run, 0.0)


def _many_responses() -> dict[str, float]:
    random = np.random.default_rng(1)
    X = random.random((300, 400))
    Y = X[:, :8] @ random.normal(size=(8, _N_RESPONSES)) + 2 * X[:, :1] * X[:, 1:2]
    Y += random.normal(0, 0.05, Y.shape)
    str(gs.analyze(X[:60, :9], Y[:60, 0], n_boot=2, seed=1))  # loads the kernels
    calls = {
        f"{_N_RESPONSES} studies of 300 x 400, each printed": lambda: [str(gs.analyze(X, y, seed=1)) for y in Y.T],
        "The same responses in one call, and its summary": lambda: str(gs.analyze(X, Y, seed=1)),
        "That, and then each one's own": lambda: [str(study) for study in gs.analyze(X, Y, seed=1).values()],
    }
    return fastest(calls, 0.0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        seconds = _commands(Path(scratch)) | _many_responses()
    print(markdown(pd.Series(seconds, name="Seconds").rename_axis("Call").to_frame(), digits=2))
