"""How well the runs stand for the inputs' distributions, when none are given."""

import numpy as np

from pyglmsens.base.arrays import Floats
from pyglmsens.problem.problem import Problem
from pyglmsens.study.effects import spread_rows
from pyglmsens.study.shares.dependence import independent_runs, parts_alone
from pyglmsens.study.shares.population import Population
from pyglmsens.surrogate.model import Surrogate

_MOST_RUNS = 2000
_MOST_INPUTS = 20  # the strongest, which decide the whole variance
_EVEN_GAPS = 0.055  # the variance of a gap's share of two neighbouring gaps is 1/12 at random, and 0.03 in strata
_END_STRATA = 2


def _is_stratified(values: Floats, n_blocks: int) -> bool:
    """Tell whether an input's values were laid out evenly, as in a Latin hypercube, and not drawn one by one."""
    distinct, counts = np.unique(values, return_counts=True)
    gaps = np.diff(distinct)
    if 2 * len(distinct) > n_blocks and len(gaps) > 2:
        return bool(np.var(gaps[1:] / (gaps[1:] + gaps[:-1])) < _EVEN_GAPS)
    return bool(np.ptp(counts) <= 1)


def _within_strata(ordered: Floats) -> float:
    """Return the mean variance within a stratum, from the steps between one value and the next.

    An end stratum may be a whole tail, in which the value could as well have been much further out.
    """
    steps = np.diff(ordered)
    ends = np.sum(steps[:_END_STRATA]) ** 2 + np.sum(steps[-_END_STRATA:]) ** 2
    return float((steps @ steps / 12 + ends) / len(ordered))


def _parts(surrogate: Surrogate, runs: Problem) -> Floats:
    """Return what each input adds with the others all low or all high, whichever is more: midway it may be 0."""
    rows = np.quantile(runs.X, [0.25, 0.75], axis=0) if surrogate.slopes is None else runs.X[:1]
    found = np.array([parts_alone(surrogate, runs, row) for row in rows])
    larger = np.ptp(found, axis=1).argmax(axis=0)
    return np.take_along_axis(found, larger[None, None], axis=0)[0]


def relative_error_of_variances(population: Population) -> float:
    """Return the standard error of the variance that an input causes, over that variance, for a typical input."""
    if not population.used:
        return 0.0
    runs = spread_rows(population.runs, _MOST_RUNS)
    parts = _parts(population.surrogate, runs)
    spreads = np.ptp(parts, axis=0)
    strongest = np.argsort(-spreads, kind="stable")[:_MOST_INPUTS]
    values = [population.numbers(runs.X, population.used[place]) for place in strongest]
    verdicts = [_is_stratified(own, runs.n_blocks) for own in values]
    in_strata = not population.dependence.clusters and 2 * sum(verdicts) > len(verdicts)
    variances = []
    for place, own in zip(strongest, values, strict=True):
        part = parts[:, place] if spreads[place] else own  # an input may act only through products
        squares = ((part - np.average(part, weights=runs.weights)) / (np.ptp(part) or 1.0)) ** 2
        squares /= np.average(squares, weights=runs.weights) or 1.0
        if in_strata:
            variances.append(_within_strata(squares[np.argsort(own)]))
        else:
            variances.append(float(np.average((squares - 1) ** 2, weights=runs.weights)))
    importance = (spreads[strongest] / spreads.max()) ** 2 if spreads.any() else None
    return float(np.sqrt(np.average(variances, weights=importance) / independent_runs(population.runs)))
