"""From parts of a surrogate's variance to shares of the simulator's, with 95% intervals.

Write the simulator as f = g + e, for the surrogate g and its error e. A Sobol' index or a Shapley effect is a quadratic
form <Qf, f> over the variance, with Q between 0 and the identity, and

    <Qf, f> = <Qg, g> + 2 <Qg, e> + <Qe, e>.

The first term is computed. The second is near 0 if g fits the runs, and the held-out residuals show how near. The
third is anything from none to all of the unexplained variance, and no run can say how much.

The folds' surrogates may differ by more than the residuals would let them, in places where no run lies. Nothing ties
that part of e down, so it counts at its worst in both terms.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.problem import Problem
from pyglmsens.study.shares.dependence import correlations, independent_runs, precision
from pyglmsens.study.shares.lattice import Parts
from pyglmsens.study.shares.population import Population
from pyglmsens.study.shares.spread_of_runs import relative_error_of_variances

_UPPER_END = 0.975
_DETERMINED = 1e6  # a variance inflation factor beyond this is that of an alias


class Bounded(NamedTuple):
    """Shares of the whole variance."""

    estimate: Floats
    lower: Floats
    upper: Floats
    unexplained: float


def standard_errors(count: float | Floats) -> Floats:
    """Return how many standard errors make a 95% interval, when they are estimated from ``count`` values."""
    from scipy import special

    return special.stdtrit(np.maximum(count - 1, 1), _UPPER_END)


def error_of_mean(values: Floats, runs: Problem) -> float:
    """Return the standard error of a weighted mean over the runs, in which only blocks are independent."""
    shares = runs.weights / runs.weights.sum()
    return float(np.linalg.norm(np.bincount(runs.block_of_row, shares * (values - shares @ values))))


def variance_inflation(population: Population, among: Ints | None = None) -> Floats:
    """Return by how much an input's correlations in the runs, with all or ``among`` some, could hide its effect."""
    runs = population.runs
    inflation = np.ones(population.inputs.count)
    for whole in population.dependence_of_runs.clusters:
        cluster = whole if among is None else np.intersect1d(whole, among)
        if len(cluster) >= runs.n_rows:
            inflation[cluster] = np.inf
        else:
            columns = np.column_stack([population.numbers(runs.X, position) for position in cluster.tolist()])
            inflation[cluster] = precision(correlations(columns, runs.weights)).diagonal()
    return np.where(inflation > _DETERMINED, np.inf, inflation)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """What the held-out residuals say of shares, when the surrogate has the variance ``explained``."""

    population: Population
    explained: float

    @property
    def variance(self) -> float:
        return self.explained + self.population.cv_error or 1.0

    @cached_property
    def _residuals(self) -> Floats:
        return self.population.residuals / np.sqrt(self.variance)

    @cached_property
    def _shape(self) -> Floats:
        """The standardised held-out predictions, which stand for any part of the surrogate."""
        runs = self.population.runs
        centred = runs.response - self.population.residuals
        centred = centred - np.average(centred, weights=runs.weights)
        centred /= np.abs(centred).max() or 1.0
        return centred / (np.sqrt(np.average(centred**2, weights=runs.weights)) or 1.0)

    @cached_property
    def _cross_term(self) -> tuple[float, float]:
        """The residuals' covariance with a part of unit variance: what shrinkage leaves, and the standard error."""
        runs = self.population.runs
        products = self._shape * self._residuals
        left = max(float(np.average(products, weights=runs.weights)), 0.0)
        return left, max(error_of_mean(products, runs), error_of_mean(self._residuals, runs))

    @cached_property
    def _error_of_variances(self) -> float:
        return relative_error_of_variances(self.population) if self.population.space is None else 0.0

    def _error_from_runs(self, shares: Floats) -> Floats:
        """Return the standard error that comes of taking the runs for the inputs' distributions."""

        def error_at(share: Floats) -> Floats:
            # As for a ratio of two variances, or among correlated inputs as for a squared correlation.
            scale = np.sqrt(share) if self.population.dependence.clusters else share
            return np.sqrt(2) * scale * (1 - share) * self._error_of_variances

        # It is the true share that sets the error, and that may well lie nearer the middle.
        first_guess = error_at(shares)
        return np.maximum(first_guess, error_at(np.clip(0.5, shares - first_guess, shares + first_guess)))

    def bounded(self, found: Parts, inflation: Floats | float = 1.0) -> Bounded:
        """Return parts as shares. ``inflation`` is how much more than the unexplained variance could be hidden."""
        runs = self.population.runs
        shares = (found.parts / self.variance).clip(0.0, 1.0)
        unexplained = self.population.cv_error / self.variance
        finite_inflation = np.minimum(inflation, _DETERMINED)
        leverage = 2 * np.sqrt(shares * (1 - shares) * finite_inflation)
        left, cross_error = self._cross_term
        unexplained_error = error_of_mean(self._residuals**2, runs)
        common = np.hypot(leverage * cross_error, self._error_from_runs(shares))
        unseen = max(self.population.disagreement - self.population.cv_error, 0.0) / self.variance
        at_worst = 2 * np.sqrt(shares * (1 - shares) * unseen) + unseen
        numerical = standard_errors(found.copies) * found.errors

        def margin(error: Floats) -> Floats:
            sampling = standard_errors(independent_runs(runs)) * np.hypot(common, error)
            return leverage * left + at_worst + np.hypot(sampling, numerical)

        lower = shares - margin(shares * unexplained_error)
        hidden = unexplained * finite_inflation
        upper = shares + hidden + margin((1 - shares - unexplained) * unexplained_error * finite_inflation)
        is_unknown = np.isinf(inflation)
        lower = np.where(is_unknown, 0.0, lower.clip(min=0.0))
        return Bounded(shares, lower, np.where(is_unknown, 1.0, upper.clip(max=1.0)), unexplained)
