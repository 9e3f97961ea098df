"""Second-order analysis on known truths: python -m validation.studies.second_order (needs SALib)."""

from collections.abc import Iterable

import numpy as np

import pyglmsens as gs
from pyglmsens.base.arrays import Floats
from pyglmsens.methods.names import METHODS
from pyglmsens.surrogate.terms import significant
from validation.simulate import second_order

_INPUTS = 23
_PAIRS = slice(23, 23 + 253)


def found_and_false(method: str, n: int, noise: float, seeds: Iterable[int]) -> tuple[float, float]:
    """Average how many of the 15 significant interactions the 10% rule finds, and how many false ones."""
    counts = []
    kinds = np.zeros(253)
    for seed in seeds:
        data = second_order(n, seed, noise=noise)
        options = {"degree": 2, "interactions": True, "nominal": np.ones(_INPUTS), "n_boot": 0, "seed": seed}
        if method == "cv_glmnet":
            estimates = gs.cv_glmnet(data.X, data.y, seed=seed).coef("lambda.min").to_numpy()[1:]
        else:
            study = gs.analyze(1 + data.X[:, :_INPUTS], 1 + data.y, method=method, **options)
            estimates = study.coefficients.estimate.to_numpy()
        chosen = significant(estimates[_PAIRS], kinds)
        true = significant(data.beta[_PAIRS], kinds)
        counts.append([(chosen & true).sum(), (chosen & ~true).sum()])
    found, false = np.mean(counts, axis=0)
    return float(found), float(false)


# A smooth function of 20 inputs on [-1, 1], with interactions of every order and indices in closed form.
_RATES = 0.8 / np.arange(1, 21)


def _smooth(X: Floats) -> Floats:
    return np.exp(X @ _RATES)


def _true_indices() -> Floats:
    ratios = _RATES / np.tanh(_RATES) - 1  # each factor's variance over its squared mean
    whole = np.prod(1 + ratios)
    return np.column_stack([ratios, ratios / (1 + ratios) * whole]) / (whole - 1)


def our_index_error(n: int, seed: int) -> float:
    inputs = {f"x{j}": (-1, 1) for j in range(20)}
    X = gs.sample(inputs, n, seed=seed)
    study = gs.analyze(X, _smooth(X.to_numpy()), degree=2, interactions=True, n_boot=0, seed=seed)
    return float(np.abs(study.sobol(inputs)[["first", "total"]].to_numpy() - _true_indices()).max())


def salib_index_error(base: int, seed: int) -> float:
    from SALib.analyze import sobol as estimator
    from SALib.sample import sobol as sampler

    problem = {"num_vars": 20, "names": [f"x{j}" for j in range(20)], "bounds": [[-1, 1]] * 20}
    y = _smooth(sampler.sample(problem, base, calc_second_order=False, seed=seed))
    found = estimator.analyze(problem, y, calc_second_order=False, num_resamples=2, seed=seed)
    return float(np.abs(np.column_stack([found["S1"], found["ST"]]) - _true_indices()).max())


if __name__ == "__main__":
    settings = [(100, 2e-5), (150, 2e-5), (150, 1e-4), (299, 1e-4), (299, 3e-4)]
    print("| Found / false | " + " | ".join(f"{n} runs, noise {noise:.0e}" for n, noise in settings) + " |")
    print("|---" * (len(settings) + 1) + "|")
    for method in ("cv_glmnet", *METHODS):
        seeds = range(800, 803 if method in ("dantzig", "bayesian_lasso") else 820)
        cells = ["{:.1f} / {:.1f}".format(*found_and_false(method, n, noise, seeds)) for n, noise in settings]
        print(f"| `{method}` | " + " | ".join(cells) + " |", flush=True)
    print("\nLargest error in any first-order or total index, median of 10 designs:")
    for n in (100, 200, 400, 800):
        print(f"pyglmsens, {n} runs: {np.median([our_index_error(n, seed) for seed in range(10)]):.4f}")
    for base in (64, 128, 256, 512, 1024, 2048):
        print(f"SALib, {22 * base} runs: {np.median([salib_index_error(base, seed) for seed in range(1, 11)]):.4f}")
