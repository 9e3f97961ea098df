"""The data sets and options that the suite runs."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from scipy import linalg

import pyglmsens as gs
from validation import simulate
from validation.suite.cases import OPTIONS, SHAPES, Case, make_case
from validation.suite.family_cases import family_cases, family_object_cases, survival_cases


def simulated_cases() -> Iterator[Case]:
    for seed, (shape, choice) in enumerate(product(SHAPES, OPTIONS), 1000):
        yield make_case(shape, choice, seed=seed)
    variations = ({"tuning": "glmnet"}, {"tuning": "paper", "n_boot": 1}, {"gamma": 0.5}, {"gamma": 2}, {"nfolds": 4})
    for seed, (shape, choice, options) in enumerate(product(SHAPES, ("defaults", "weights"), variations), 2000):
        case = make_case(shape, choice, seed=seed)
        name, value = next(iter(options.items()))
        yield replace(case, name=f"{case}, {name} {value}", options=case.options | options)
    for seed, (n, noise) in enumerate(product((40, 60, 90, 150), (0, 2e-5, 2e-4)), 3000):
        data = simulate.second_order(n, seed, inputs=10, noise=noise)
        yield Case(f"second order, {n} runs, noise {noise}", data.X, data.y, {}, seed)
    for name, data in {
        "second order, 23 inputs": simulate.second_order(150, 1),
        "spectra": simulate.spectra(60, 400, 2),
        "pure noise": simulate.sparse_linear(50, 120, 0, 0.5, 3),
        "one input": simulate.sparse_linear(40, 1, 1, 0.8, 4),
        "seven rows": simulate.sparse_linear(7, 4, 2, 0.9, 5),
    }.items():
        yield Case(name, data.X, data.y, {"n_boot": 2}, 4000)


def packaged_cases() -> Iterator[Case]:
    """Real data that scikit-learn and statsmodels ship."""
    from sklearn import datasets
    from statsmodels import datasets as textbook

    yield Case("diabetes", *datasets.load_diabetes(return_X_y=True, as_frame=True), {}, 1)
    X, responses = datasets.load_linnerud(return_X_y=True, as_frame=True)
    yield from (Case(f"linnerud, {name}", X, responses[name], {}, 1) for name in responses)
    for name in ("wine", "breast_cancer", "iris"):
        X = getattr(datasets, f"load_{name}")(as_frame=True).data
        yield Case(f"{name}, {X.columns[0]}", X.iloc[:, 1:], X.iloc[:, 0], {}, 1)
    for name in ("longley", "stackloss", "ccard", "copper", "engel", "scotland", "statecrime", "committee", "fair"):
        data = getattr(textbook, name).load_pandas()
        yield Case(name, data.exog, data.endog, {}, 1)


def design_cases() -> Iterator[Case]:
    """Designs with repeated runs, aliases, levels or two values for each input."""
    random = np.random.RandomState(6000)
    X = random.normal(size=(60, 8))
    factorial = np.array(list(product([-1.0, 1.0], repeat=5)))
    designs = {
        "three replicates": np.repeat(X[:25], 3, axis=0),
        "aliases": np.column_stack([2 * X[:, 0], X, -X[:, 1]]),
        "full factorial": factorial,
        "replicated factorial": np.tile(factorial, (2, 1)),
        "saturated two-level design": linalg.hadamard(16)[:, 1:].astype(float),
    }
    for name, design in designs.items():
        yield Case(name, design, 3 * design[:, 0] - 2 * design[:, 2] + random.normal(size=len(design)), {}, 6000)
    levels = gs.sample({"a": (0, 1), "b": (0, 1), "wall": ["brick", "timber", "steel", "glass"]}, 60, seed=6000)
    y = levels.a * levels.b + (levels.wall == "steel") + 0.1 * random.normal(size=60)
    yield Case("levels and interactions", levels, y, {"interactions": True}, 6000)
    yield Case("levels, one input forced in", levels, y, {"always": ["b"]}, 6000)


def built_in_cases() -> list[Case]:
    return [
        *simulated_cases(),
        *family_cases(),
        *survival_cases(),
        *family_object_cases(),
        *design_cases(),
        *packaged_cases(),
    ]


def folder_cases(folder: Path) -> Iterator[Case]:
    """Every CSV file, with its last numeric column as the response and all others as inputs.

    A file with the columns time and status is a Cox model.
    """
    for path in sorted(folder.glob("*.csv")):
        table = gs.read_table(path)
        is_survival = {"time", "status"} <= set(table.columns)
        responses = ["time", "status"] if is_survival else [table.select_dtypes("number").columns[-1]]
        options = {"inputs": list(table.columns.drop(responses)), "failed": []}
        if is_survival:
            yield Case(f"{path.name}, cox", table, responses, options | {"family": "cox"}, 1)
        else:
            yield Case(f"{path.name}, {responses[0]}", table, responses[0], options, 1)
