"""Simulated data in every family."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse
from statsmodels.genmod import families

from pyglmsens.base.arrays import Floats
from validation.simulate import sparse_linear
from validation.suite.cases import Case

VARIANTS: dict[str, dict[str, Any]] = {
    "binomial": {"family": "binomial"},
    "poisson": {"family": "poisson"},
    "multinomial": {"family": "multinomial"},
    "grouped multinomial": {"family": "multinomial", "type_multinomial": "grouped"},
    "mgaussian": {"family": "mgaussian"},
    "cox": {"family": "cox"},
    "cox, Efron": {"family": "cox", "cox_ties": "efron"},
}
MEASURES = {
    "binomial": ("class", "auc", "mse", "mae"),
    "poisson": ("mse", "mae"),
    "multinomial": ("class", "mse", "mae"),
    "mgaussian": ("mae",),
    "cox": ("C",),
}


def family_data(family: str, n: int, p: int, seed: int, nonzero: int = 5) -> tuple[Floats, Any]:
    """Three linear predictors of unit variance drive the response. Survival times have ties."""
    random = np.random.RandomState(seed)
    X = sparse_linear(n, p, 1, 0.5, seed + 1, correlation=0.2).X
    slopes = random.normal(size=(min(nonzero, p), 3))
    eta = X[:, : len(slopes)] @ slopes
    eta /= eta.std(axis=0)
    responses = {
        "gaussian": lambda: eta[:, 0] + random.normal(size=n),
        "binomial": lambda: np.where(1.5 * eta[:, 0] + random.logistic(size=n) > 0.3, "fails", "converges"),
        "poisson": lambda: random.poisson(np.exp(0.5 + 0.6 * eta[:, 0])),
        "multinomial": lambda: np.array(["a", "b", "c"])[(eta + random.gumbel(size=(n, 3))).argmax(axis=1)],
        "mgaussian": lambda: (eta + random.normal(size=(n, 3))) * [1, 2, 0.5] + 3,
        "cox": lambda: np.column_stack(
            [np.ceil(20 * random.exponential(np.exp(-eta[:, 0]))), random.uniform(size=n) < 0.75]
        ),
    }
    return X * random.uniform(0.5, 2, p) + random.normal(size=p), responses[family]()


def _choices(family: str, n: int, p: int, random: np.random.RandomState) -> dict[str, dict[str, Any]]:
    factors = random.uniform(0.5, 2, p)
    several = family in ("multinomial", "mgaussian")
    factors[1] = 0
    factors[-1] = np.inf
    choices: dict[str, dict[str, Any]] = {
        "defaults": {},
        "elastic net": {"alpha": 0.5},
        "ridge": {"alpha": 0.0, "nlambda": 20},
        "weights": {"weights": random.uniform(0.3, 3, n)},
        "offset": {"offset": 0.3 * random.normal(size=(n, 3) if several else n)},
        "factors": {"penalty_factor": factors},
        "limits": {"lower_limits": -0.15, "upper_limits": 0.25},
        "raw scale": {"standardize": False},
        "own lambdas": {"lambdas": np.geomspace(0.2, 0.02, 8)},
        "ungrouped": {"grouped": False},
        "relaxed": {"relax": True, "nlambda": 12, "lambda_min_ratio": 0.1},
        "sparse": {},
        **{key: {"type_measure": key} for key in MEASURES.get(family, ())},
    }
    if family != "cox":
        choices["no intercept"] = {"intercept": False}
    if family == "mgaussian":
        del choices["limits"]  # with which R stops short of the optimum at any threshold; a test shows that
        choices["standardised responses"] = {"standardize_response": True}
    return choices


def _is_wanted(name: str, choice: str, is_wide: bool) -> bool:
    if is_wide and choice not in ("defaults", "elastic net", "weights", "sparse"):
        return False
    return name != "gaussian" or choice in ("relaxed", "sparse")  # its other options have cases of their own


def family_cases() -> Iterator[Case]:
    variants = VARIANTS | {"gaussian": {"family": "gaussian"}}
    for seed, ((name, variant), (n, p)) in enumerate(product(variants.items(), ((150, 10), (60, 80))), 5000):
        family = variant["family"]
        X, y = family_data(family, n, p, seed)
        random = np.random.RandomState(seed)
        shared = variant | {"nfolds": 5}
        if n < p:  # a short path, since near a perfect fit R's own solver does not converge
            shared |= {"lambda_min_ratio": 0.25 if family == "cox" else 0.1, "nlambda": 30}
        for choice, options in _choices(family, n, p, random).items():
            if _is_wanted(name, choice, is_wide=n < p):
                data = sparse.csc_array(X * (random.uniform(size=X.shape) < 0.6)) if choice == "sparse" else X
                yield Case(f"{name}, {n} x {p}, {choice}", data, y, shared | options, seed)


def survival_cases() -> Iterator[Case]:
    X, y = family_data("cox", 150, 8, 7000)
    strata = np.arange(150) % 3
    with_starts = np.column_stack([np.floor(y[:, 0] * strata / 3), y])
    for ties in ("breslow", "efron"):
        options = {"family": "cox", "cox_ties": ties, "nfolds": 5}
        yield Case(f"cox, {ties}, strata", X, y, options | {"strata": strata}, 7000)
        yield Case(f"cox, {ties}, start times", X, with_starts, options, 7000)


def family_object_cases() -> Iterator[Case]:
    X, counts = family_data("poisson", 150, 6, 7001)
    links = families.links
    responses = {
        "Gamma, log link": (families.Gamma(links.Log()), counts + np.random.RandomState(7001).uniform(size=150)),
        "probit": (families.Binomial(links.Probit()), counts > 1),
        "negative binomial": (families.NegativeBinomial(alpha=0.5), counts),
    }
    for name, (family, y) in responses.items():
        yield Case(name, X, y, {"family": family, "nfolds": 3, "nlambda": 20}, 7001)
