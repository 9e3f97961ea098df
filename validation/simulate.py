"""Simulated data. RandomState's stream is frozen, so these are the same under every NumPy."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from pyglmsens.base.arrays import Floats


@dataclass(frozen=True)
class Simulated:
    X: Floats
    y: Floats
    beta: Floats  # the true coefficients
    noise: float  # the noise's standard deviation


def sparse_linear(
    n: int, p: int, nonzero: int, r2: float, seed: int, *, correlation: float = 0.0, uniform: bool = False
) -> Simulated:
    """Equicorrelated inputs of unit variance, with coefficients that decay as rank ** -0.7."""
    random = np.random.RandomState(seed)
    X = random.uniform(-(3**0.5), 3**0.5, (n, p)) if uniform else random.normal(size=(n, p))
    if correlation:
        X = np.sqrt(1 - correlation) * X + np.sqrt(correlation) * random.normal(size=(n, 1))
    beta = np.zeros(p)
    beta[random.permutation(p)[:nonzero]] = np.arange(1, nonzero + 1) ** -0.7 * random.choice([-1, 1], nonzero)
    signal = (1 - correlation) * beta @ beta + correlation * beta.sum() ** 2
    noise = float(np.sqrt(signal * (1 - r2) / r2)) if nonzero else 1.0
    return Simulated(X, X @ beta + noise * random.normal(size=n), beta, noise)


def spectra(n: int, p: int, seed: int) -> Simulated:
    """Smooth curves made of overlapping peaks, so that neighbouring columns are nearly equal."""
    random = np.random.RandomState(seed)
    wavelengths, centres = np.linspace(0, 1, p), random.uniform(0, 1, 12)
    peaks = np.exp(-(((wavelengths - centres[:, None]) / random.uniform(0.04, 0.15, (12, 1))) ** 2))
    X = random.lognormal(0, 0.4, (n, 12)) @ peaks + 1e-3 * random.normal(size=(n, p))
    beta = np.zeros(p)
    beta[[p // 5, p // 2, 3 * p // 4]] = 1, -2, 1.5
    return Simulated(X, X @ beta + 0.02 * random.normal(size=n), beta, 0.02)


def second_order(n: int, seed: int, *, inputs: int = 23, noise: float = 2e-5) -> Simulated:
    """A nearly noise-free quadratic over ±5%. Columns are the inputs, their pairs, then their squares.

    Fifteen interactions and three squares are large; the others are at most 1% of the largest.
    """
    random = np.random.RandomState(seed)
    u = (np.argsort(random.uniform(size=(n, inputs)), axis=0) + random.uniform(size=(n, inputs))) / n * 0.1 - 0.05
    first, second = np.array(list(combinations(range(inputs), 2))).T
    X = np.hstack([u, u[:, first] * u[:, second], u**2])

    def terms(count: int, large: int, size: float) -> Floats:
        values = random.uniform(-0.01, 0.01, count) * (random.uniform(size=count) < 0.1)
        values[random.permutation(count)[:large]] = random.uniform(0.25, 1, large) * random.choice([-1, 1], large)
        return size * values

    linear = 0.4 * random.permutation(np.arange(1, inputs + 1) ** -1.2) * random.choice([-1, 1], inputs)
    beta = np.concatenate([linear, terms(len(first), 15, 0.2), terms(inputs, 3, 0.3)])
    return Simulated(X, X @ beta + noise * random.normal(size=n), beta, noise)
