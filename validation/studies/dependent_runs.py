"""Reported errors and false selections on designs whose runs are not independent.

python -m validation.studies.dependent_runs
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import typer
from numpy.random import RandomState

import pyglmsens as gs
from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.present.findings import DEPENDABLE
from validation.benchmarks.workloads import markdown

Design = tuple[Floats, Ints]  # the runs, and each one's block
_ACTIVE = ["V1", "V2", "V3"]
_NOISE = 0.05


def replicates(random: RandomState) -> Design:
    blocks = np.repeat(np.arange(40), 5)
    return random.rand(40, 60)[blocks], blocks


def near_copies(random: RandomState) -> Design:
    X, blocks = replicates(random)
    return X + random.uniform(-1e-3, 1e-3, X.shape), blocks


def morris(random: RandomState) -> Design:
    """Twelve trajectories, each of which moves every one of 25 inputs once."""
    trajectories = []
    for start in random.rand(12, 25):
        has_moved = np.arange(26)[:, None] > random.permutation(25)
        trajectories.append((start + 0.5 * has_moved) % 1)
    return np.vstack(trajectories), np.repeat(np.arange(12), 26)


def saltelli(random: RandomState) -> Design:
    """Sixteen rows of A, each with its mixes with a row of B, and that row, which is a block of its own."""
    runs = [[a, *np.where(np.eye(24, dtype=bool), b, a), b] for a, b in zip(*random.rand(2, 16, 24), strict=True)]
    return np.vstack(runs), np.repeat(np.arange(32), [25, 1] * 16)


def visits(random: RandomState) -> Design:
    """Fifty subjects, each seen one to eight times. Only the first input changes between visits."""
    blocks = np.repeat(np.arange(50), random.randint(1, 9, 50))
    X = random.rand(50, 30)[blocks]
    X[:, 0] = random.rand(len(X))
    return X, blocks


DESIGNS: dict[str, Callable[[RandomState], Design]] = {
    "replicates": replicates,
    "near-copies": near_copies,
    "Morris": morris,
    "Saltelli": saltelli,
    "visits": visits,
}


def _simulator(X: Floats, random: RandomState) -> Floats:
    a, b, c = X[:, :3].T
    return 2 * a + np.exp(1.5 * b) + 2 * c * (a + 0.5) + np.sin(6 * c) / 2 + random.normal(0, _NOISE, len(X))


def judge(name: str, n_sets: int, **options: Any) -> tuple[float, float]:
    """Return the means of the reported error over that on fresh runs, and of the inert inputs called dependable."""
    found = []
    for seed in range(n_sets):
        random = RandomState(seed)
        X = DESIGNS[name](random)[0]
        study = gs.analyze(X, _simulator(X, random), seed=seed, **options)
        fresh = random.rand(3000, X.shape[1])
        error = np.sqrt(np.mean((study.predict(fresh) - _simulator(fresh, random)) ** 2))
        found.append([study.cv_rmse / error, (study.table.frequency.drop(_ACTIVE) >= DEPENDABLE).sum()])
    ratio, inert = np.mean(found, axis=0)
    return ratio, inert


def main(n_sets: int = 20, n_boot: int = 50, n_jobs: int | None = None) -> None:
    settings = {"without blocks": {"degree": 1, "blocks": False}, "plane": {"degree": 1}, "default": {}}
    cells = {
        label: {
            name: "{:.2f} / {:.2f}".format(*judge(name, n_sets, n_boot=n_boot, n_jobs=n_jobs, **options))
            for name in DESIGNS
        }
        for label, options in settings.items()
    }
    print(markdown(pd.DataFrame(cells).rename_axis("Reported over true error / inert inputs called dependable")))


if __name__ == "__main__":
    typer.run(main)
