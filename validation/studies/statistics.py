"""The simulations behind the defaults: python -m validation.studies.statistics"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any
from unittest import mock

import numpy as np

import pyglmsens as gs
from pyglmsens.adaptive import grid
from pyglmsens.base.arrays import Floats
from validation import simulate


def reported_over_true_error(tuning: str, sets: int = 20) -> float:
    """Average the cross-validated error over the true error on new rows, at n = 200 and p = 300."""
    ratios = []
    for seed in range(sets):
        data = simulate.sparse_linear(200, 300, 10, 0.8, 500 + seed)
        fit = gs.adaptive_lasso(data.X, data.y, tuning=tuning, seed=seed)
        # The inputs are independent with mean 0 and variance 1, so the true error has a closed form.
        ratios.append(fit.cv_error / (data.noise**2 + fit.intercept**2 + np.sum((fit.beta - data.beta) ** 2)))
    return float(np.mean(ratios))


def _varied_problems() -> Iterator[simulate.Simulated]:
    seeds = iter(range(9000, 10_000))
    for n, noise, _ in product((50, 100, 150, 299), (0, 2e-5, 2e-4, 1e-3), range(4)):
        yield simulate.second_order(n, next(seeds), noise=noise)
    shapes = ((30, 8), (100, 20), (50, 50), (60, 400), (200, 300), (200, 1106), (400, 300))
    signals = ((0, 0.5), (3, 0.3), (5, 0.8), (40, 0.97), (120, 0.97), (5, 0.99999))
    for (n, p), (nonzero, r2), correlation in product(shapes, signals, (0, 0, 0.5, 0.9)):
        yield simulate.sparse_linear(n, p, min(nonzero, p), r2, next(seeds), correlation=correlation)
    for tiny in (1e-2, 1e-3, 1e-4, 1e-5):
        data = simulate.sparse_linear(60, 8, 1, 1.0, next(seeds))
        yield replace(data, y=data.y + tiny * (data.X.sum(axis=1) + 0.1 * data.X[::-1, 0]))
    yield from (simulate.spectra(60, 400, next(seeds)) for _ in range(8))


def stopping_rule_losses() -> list[float]:
    """Return, for each stage of many fits, the error where the walk stops over the least on the whole grid."""
    walk_length = grid.walk_length
    stops = {}
    losses = []

    def never_stop(cvm: Floats, *rest: Any) -> None:
        stops[cvm.tobytes()] = walk_length(cvm, *rest)

    with mock.patch.object(grid, "walk_length", never_stop):
        for data in _varied_problems():
            fit = gs.adaptive_lasso(data.X, data.y, seed=1)
            losses += [cv.cvm[: stops[cv.cvm.tobytes()]].min() / cv.cvm.min() for cv in (fit.initial, fit.cv)]
    return losses


if __name__ == "__main__":
    for tuning in ("foldwise", "glmnet", "paper"):
        print(f"Reported over true error, {tuning} tuning: {reported_over_true_error(tuning):.2f}")
    losses = np.array(stopping_rule_losses())
    print(f"Stopping rule: within 1% on {(losses <= 1.01).sum()} of {len(losses)} curves; at worst {losses.max():.2f}x")
