"""A test function's true total Sobol' indices, and how far a study's are from them."""

from functools import cache
from typing import Any

import numpy as np
from scipy import stats

import pyglmsens as gs
from pyglmsens.base.arrays import Floats
from validation.benchmarks.surrogates.problems import Function

SAMPLES = 2**15
FEWER_SAMPLES = {"SolarCell": 2**10}  # each of its runs solves an optimisation


def _as_in_scipy(marginal: Any) -> Any:
    """Return a distribution of uqtestfuns as a frozen one of SciPy."""

    class Wrapped(stats.rv_continuous):
        def _cdf(self, x: Floats) -> Floats:
            return np.reshape(marginal.cdf(np.ravel(x)), np.shape(x))

        def _ppf(self, q: Floats) -> Floats:
            return np.reshape(marginal.icdf(np.ravel(q)), np.shape(q))

        def _stats(self) -> tuple[float, float, None, None]:
            values = marginal.icdf((np.arange(SAMPLES) + 0.5) / SAMPLES)
            return values.mean(), values.var(), None, None

    return Wrapped(a=marginal.lower, b=marginal.upper, name=marginal.distribution)()


def input_space(problem: Function) -> gs.InputSpace:
    distributions = [_as_in_scipy(marginal) for marginal in problem.simulator().prob_input.marginals]
    distributions += [stats.uniform()] * problem.inert
    return gs.InputSpace({f"x{j + 1}": distribution for j, distribution in enumerate(distributions)})


@cache
def true_totals(problem: Function) -> Floats:
    """Return SciPy's estimates from the function itself, and 0 for the inert inputs."""
    simulator = problem.simulator()
    distributions = [_as_in_scipy(marginal) for marginal in simulator.prob_input.marginals]
    samples = FEWER_SAMPLES.get(problem.function, SAMPLES)
    found = stats.sobol_indices(func=lambda X: simulator(X.T), n=samples, dists=distributions, rng=1)
    return np.append(found.total_order, np.zeros(problem.inert))


def worst_total_error(study: gs.Study, problem: Function) -> float:
    space = input_space(problem)
    totals = study.sobol(space).total.reindex(list(space.names)).to_numpy()
    return float(np.abs(totals - true_totals(problem)).max())
