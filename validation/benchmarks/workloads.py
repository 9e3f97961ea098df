"""The benchmarks' data, and how calls are timed and shown."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Floats
from validation.simulate import sparse_linear


@dataclass(frozen=True)
class Workload:
    name: str
    n: int
    p: int
    nonzero: int
    r2: float
    correlation: float = 0.0
    uniform: bool = False
    squares: bool = False

    def data(self, seed: int, stretch: float) -> tuple[Floats, Floats]:
        n = round(self.n * stretch)
        p = round(self.p / stretch)
        drawn = sparse_linear(n, p, self.nonzero, self.r2, seed, correlation=self.correlation, uniform=self.uniform)
        if not self.squares:
            return drawn.X, drawn.y
        X = drawn.X.copy()
        X[:, p - p // 2 :] = (X[:, : p // 2] ** 2 - 1) / 0.8**0.5
        return X, drawn.y + (X - drawn.X) @ drawn.beta


WORKLOADS = [
    *(Workload("Building", n, 1106, 120, 0.97, uniform=True) for n in (200, 800, 1600, 6000)),
    Workload("With squares", 2500, 2212, 130, 0.97, uniform=True, squares=True),
    Workload("Pin cell", 299, 299, 40, 0.99, uniform=True),
    Workload("Small", 100, 20, 5, 0.8),
    Workload("Tall", 100_000, 200, 30, 0.8),
    Workload("Correlation 0.9", 1000, 500, 20, 0.8, correlation=0.9),
    Workload("Wide", 200, 20_000, 20, 0.8),
]


def drawn_workloads(count: int, seed: int) -> list[Workload]:
    """Draw shapes that nobody has tuned to: 100 to 2000 rows, and 20 to 2000 columns."""
    random = np.random.default_rng(seed)
    workloads = []
    for _ in range(count):
        n = round(100 * 20 ** random.uniform())
        p = round(20 * 100 ** random.uniform())
        nonzero = int(random.integers(3, min(p // 2, 60)))
        correlation = float(random.choice([0, 0.5]))
        workloads.append(Workload("Drawn", n, p, nonzero, random.uniform(0.7, 0.99), correlation))
    return workloads


def _is_due(spent: list[float], seconds: float) -> bool:
    if not spent:
        return True
    return len(spent) < 30 and (sum(spent) < seconds or (len(spent) < 3 and min(spent) < 3 * seconds))


def fastest(runs: dict[str, Callable[[], Any]], seconds: float) -> dict[str, float]:
    """Return each call's best wall time, taking turns until each has had ``seconds`` or 30 runs.

    A call that takes under ``seconds`` times three gets three runs, since the first may wait for fresh memory.
    """
    times: dict[str, list[float]] = {name: [] for name in runs}
    while due := [name for name, spent in times.items() if _is_due(spent, seconds)]:
        for name in due:
            start = time.perf_counter()
            runs[name]()
            times[name].append(time.perf_counter() - start)
    return {name: min(spent) for name, spent in times.items()}


def markdown(table: pd.DataFrame, digits: int = 3) -> str:
    """Write a table and its index as Markdown, with this many significant digits."""
    flat = table.reset_index().map(lambda cell: f"{float(f'{cell:.{digits}g}'):g}" if isinstance(cell, float) else cell)
    rows = [flat.columns, ["---"] * flat.shape[1], *flat.replace("nan", "").to_numpy()]
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)
