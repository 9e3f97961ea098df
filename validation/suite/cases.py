"""Varied designs on which the mirrors must give R's digits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyglmsens.base.arrays import Floats
from validation import simulate


@dataclass(frozen=True)
class Case:
    name: str
    X: Floats
    y: Floats
    options: dict[str, Any]
    seed: int

    def __str__(self) -> str:
        return self.name


def _factors(random: np.random.RandomState, n: int, p: int) -> dict[str, Any]:
    factors = random.uniform(0.3, 3, p)
    factors[[1, p // 2]] = 0
    factors[[0, p - 1]] = np.inf
    return {"penalty_factor": factors}


OPTIONS: dict[str, Callable[[np.random.RandomState, int, int], dict[str, Any]]] = {
    "defaults": lambda random, n, p: {},
    "elastic net": lambda random, n, p: {"alpha": 0.4},
    "ridge": lambda random, n, p: {"alpha": 0.0, "nlambda": 20},
    "weights": lambda random, n, p: {"weights": random.uniform(0.2, 3, n)},
    "zero weights": lambda random, n, p: {"weights": (np.arange(n) % 23 > 0) * random.randint(1, 4, n)},
    "offset": lambda random, n, p: {"offset": random.normal(size=n)},
    "factors": _factors,
    "exclude": lambda random, n, p: {"exclude": [2, p - 2]},
    "limits": lambda random, n, p: {"lower_limits": -0.2, "upper_limits": random.uniform(0.05, 0.6, p)},
    "positive": lambda random, n, p: {"lower_limits": 0.0, "lambda_min_ratio": 0.02},
    "own lambdas": lambda random, n, p: {"lambdas": random.permutation(np.geomspace(0.9, 0.02, 15))},
    "no intercept": lambda random, n, p: {"intercept": False},
    "raw scale": lambda random, n, p: {"standardize": False},
    "short path": lambda random, n, p: {"nlambda": 25, "lambda_min_ratio": 0.05},
    "dfmax": lambda random, n, p: {"dfmax": 6},
    "tight": lambda random, n, p: {"thresh": 1e-12},
    "naive": lambda random, n, p: {"type_gaussian": "naive"},
    "mae": lambda random, n, p: {"type_measure": "mae", "nfolds": 5},
    "ungrouped": lambda random, n, p: {"grouped": False},
    "fraction": lambda random, n, p: {"alignment": "fraction"},
    "own folds": lambda random, n, p: {"foldid": random.permutation(n) % 4 + 1},
}
# Rows, columns and correlation.
SHAPES = {
    "tall": (120, 15, 0.0),
    "correlated": (100, 20, 0.9),
    "square": (52, 50, 0.3),
    "wide": (40, 90, 0.0),
    "very wide": (45, 520, 0.2),
    "large": (330, 510, 0.0),
}


def make_case(shape: str, *choices: str, seed: int) -> Case:
    n, p, correlation = SHAPES[shape]
    data = simulate.sparse_linear(n, p, 8, 0.85, seed, correlation=correlation)
    random = np.random.RandomState(seed + 1)
    X = data.X * random.uniform(0.5, 3, p) + random.normal(size=p)
    options = {name: value for choice in choices for name, value in OPTIONS[choice](random, n, p).items()}
    return Case(", ".join([shape, *choices]), X, data.y + 3, options, seed)


def stored_cases() -> list[Case]:
    """The cases whose R answers are kept with the tests."""
    recipes = [(shape, "defaults") for shape in SHAPES]
    recipes += [(("tall", "correlated", "wide")[k % 3], choice) for k, choice in enumerate(list(OPTIONS)[1:])]
    recipes += [
        ("very wide", "ridge", "factors"),
        ("very wide", "elastic net", "weights", "limits"),
        ("very wide", "factors", "offset"),
        ("very wide", "own lambdas", "no intercept"),
        ("very wide", "dfmax", "raw scale"),
        ("tall", "ridge", "factors"),
        ("tall", "no intercept", "raw scale", "weights"),
        ("square", "naive", "positive"),
        ("square", "elastic net", "exclude", "zero weights"),
        ("correlated", "ungrouped", "mae", "zero weights"),
    ]
    cases = [make_case(*recipe, seed=100 + k) for k, recipe in enumerate(recipes)]
    smooth = simulate.spectra(50, 80, 1)
    quadratic = simulate.second_order(90, 2, inputs=10)
    return [*cases, Case("spectra", smooth.X, smooth.y, {}, 7), Case("second order", quadratic.X, quadratic.y, {}, 8)]
