"""Time read_table beside pandas with pyarrow, on clean CSV files. Run as python -m validation.benchmarks.reading."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import pyglmsens as gs

SHAPES = ((3500, 700), (350, 7000), (300_000, 8))
REPEATS = 5


def cpu_seconds(read: Callable[[], object]) -> float:
    start = time.process_time()
    read()
    return time.process_time() - start


def main() -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "runs.csv"
        for shape in SHAPES:
            random = np.random.default_rng(0)
            table = pd.DataFrame(random.normal(size=shape)).add_prefix("x")
            table["x0"] = random.choice(["brick", "timber", "steel"], len(table))
            table.to_csv(path, index=False)
            readers = (partial(gs.read_table, path), partial(pd.read_csv, path, engine="pyarrow"))
            ours, theirs = np.min([list(map(cpu_seconds, readers)) for _ in range(REPEATS)], axis=0)
            print(f"{shape[0]} x {shape[1]}: {ours:.2f} s against {theirs:.2f} s, or {ours / theirs:.2f} times as long")


if __name__ == "__main__":
    main()
