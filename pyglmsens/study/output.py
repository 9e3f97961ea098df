"""The response's distribution: the surrogate over the inputs' distributions, plus the errors that it makes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pyglmsens.base.arrays import Floats
from pyglmsens.base.checks import real_number
from pyglmsens.base.errors import InputError
from pyglmsens.base.limits import require_room
from pyglmsens.base.result import Result
from pyglmsens.base.summary import Summary, number
from pyglmsens.study.shares.dependence import independent_runs
from pyglmsens.study.shares.intervals import standard_errors
from pyglmsens.study.shares.population import Population, picks

_FEWEST_NEIGHBOURS = 10
_NEIGHBOURS = 0.1  # the share of the runs whose residuals a draw may take
_TREND_POINTS = 41
_FLAT = 1e-12  # keeps the slope 0 through runs whose predictions are equal
_CLEARLY_CROSSES = 0.1  # a fit can show a change of sign if its error is this small beside the run nearest to 0
_FEWEST_NEAR_LIMIT = 5
_TAIL = 0.025
_SHOWN = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)


class Exceedance(NamedTuple):
    """The probability that the response passes a limit.

    Attributes
    ----------
    estimate : float
    lower, upper : float
        The ends of a 95% interval, for the fit's error and the finite number of runs and draws.

    Examples
    --------
    >>> import pyglmsens as gs
    >>> X = gs.sample({"a": (0, 1)}, 30, seed=1)
    >>> chance = gs.analyze(X, 10 * X.a, degree=1, n_boot=0, seed=1).propagate({"a": (0, 1)}).exceedance(9)
    >>> round(chance.estimate, 3), chance.lower < 0.1 < chance.upper
    (0.1, True)
    """

    estimate: float
    lower: float
    upper: float

    def __repr__(self) -> str:
        return f"{self.estimate:.3g} (95% interval {self.lower:.3g} to {self.upper:.3g})"


def _binomial_ends(lower: float, upper: float, count: float) -> tuple[float, float]:
    """Widen two shares of ``count`` draws by their own sampling error (Clopper and Pearson, 1934)."""
    from scipy import special

    least = special.betaincinv(lower * count, (1 - lower) * count + 1, _TAIL) if lower > 0 else 0.0
    most = special.betaincinv(upper * count + 1, (1 - upper) * count, 1 - _TAIL) if upper < 1 else 1.0
    return float(least), float(most)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OutputDistribution(Result):
    """The response over the inputs' distributions, with the fit's error included.

    Attributes
    ----------
    response : str
    samples : array
        Draws of the response: each is a prediction plus the held-out residual of a run that was predicted alike.
    fitted : array
        The same draws without the residuals.
    mean, sd : float
        Those of ``samples``.
    unexplained_sd : float
        The fit's root mean squared error on held-out runs.
    runs, weights, residuals : array
        The simulator's own responses, their weights, and their held-out residuals.
    n_independent : float
        How many independent runs of equal weight those are worth.
    is_from_runs : bool
        Whether the runs stood for the inputs' distributions.
    seed : int

    Examples
    --------
    >>> import pyglmsens as gs
    >>> inputs = {"a": (0, 1), "b": (0, 1)}
    >>> X = gs.sample(inputs, 40, seed=1)
    >>> output = gs.analyze(X, X.a + X.b, degree=1, n_boot=0, seed=1).propagate(inputs)
    >>> round(output.mean, 2), round(output.sd, 2), round(output.probability_above(1.5), 2)
    (1.0, 0.41, 0.12)
    """

    response: str
    samples: Floats
    fitted: Floats
    unexplained_sd: float
    runs: Floats
    weights: Floats
    residuals: Floats
    seed: int
    n_independent: float
    is_from_runs: bool

    @property
    def mean(self) -> float:
        return float(self.samples.mean())

    @property
    def sd(self) -> float:
        return float(self.samples.std(ddof=1))

    def quantile(self, share: ArrayLike) -> Floats | float:
        """Return the value that the response stays below with a given probability.

        Parameters
        ----------
        share : float or array
            Between 0 and 1.

        Returns
        -------
        float or array

        Examples
        --------
        >>> import pyglmsens as gs
        >>> X = gs.sample({"a": (0, 1)}, 30, seed=1)
        >>> output = gs.analyze(X, 10 * X.a, degree=1, n_boot=0, seed=1).propagate({"a": (0, 1)})
        >>> output.quantile([0.5, 0.95]).round(2).tolist()
        [5.0, 9.5]
        """
        return np.quantile(self.samples, np.asarray(share))

    def probability_above(self, limit: float) -> float:
        """Return the probability that the response is above a limit. :meth:`exceedance` adds an interval.

        Parameters
        ----------
        limit : float

        Returns
        -------
        float

        Examples
        --------
        >>> import pyglmsens as gs
        >>> X = gs.sample({"a": (0, 1)}, 30, seed=1)
        >>> output = gs.analyze(X, 10 * X.a, degree=1, n_boot=0, seed=1).propagate({"a": (0, 1)})
        >>> round(output.probability_above(8), 2)
        0.2
        """
        return float((self.samples > limit).mean())

    def exceedance(self, limit: float) -> Exceedance:
        """Return the probability that the response is above a limit, with a 95% interval.

        Parameters
        ----------
        limit : float

        Returns
        -------
        Exceedance
            ``.estimate``, ``.lower`` and ``.upper``. For a lower limit, take each from 1.

        Examples
        --------
        >>> import pyglmsens as gs
        >>> X = gs.sample({"a": (0, 1)}, 30, seed=1)
        >>> gs.analyze(X, 10 * X.a, degree=1, n_boot=0, seed=1).propagate({"a": (0, 1)}).exceedance(9)
        0.1 (95% interval 0.0968 to 0.103)
        """
        limit = real_number(limit, "limit")
        estimate = self.probability_above(limit)
        if self.is_from_runs:
            return Exceedance(estimate, *_binomial_ends(estimate, estimate, min(self.n_independent, len(self.samples))))
        tail = min(estimate, 1 - estimate)
        of_runs = float(np.average(self.runs > limit, weights=self.weights))
        tail_of_runs = of_runs if estimate < 0.5 else 1 - of_runs
        # The distributions may reach the tail more often than the runs did.
        seen = min(tail * self.n_independent, tail_of_runs * self.n_independent + 1)
        shift = self._possible_shift(limit, seen)
        # With a poor fit, a count of the runs is the better bound.
        count = seen / tail if tail else self.n_independent
        least, most = _binomial_ends(min(estimate, of_runs), max(estimate, of_runs), count)
        lower = max(least, self.probability_above(limit + shift))
        upper = min(most, self.probability_above(limit - shift))
        return Exceedance(estimate, *_binomial_ends(lower, upper, len(self.samples)))

    def _possible_shift(self, limit: float, seen: float) -> float:
        """Return how far the fit could be off near a limit, with ``seen`` independent runs in the tail beyond it.

        That is the error of their mean residual. Far out, where there is hardly a run, it is that of one prediction.
        """
        count = max(_FEWEST_NEAR_LIMIT, round(seen))
        predicted = self.runs - self.residuals
        distances = np.minimum(np.abs(self.runs - limit), np.abs(predicted - limit))
        near = np.argsort(distances, kind="stable")[: round(count * len(self.runs) / self.n_independent)]
        spread = np.sqrt(np.average(self.residuals[near] ** 2, weights=self.weights[near]))
        return float(standard_errors(count) * spread / np.sqrt(max(seen, 1.0)))

    def summary(self) -> Summary:
        digits = 3 + int(np.log10(1 + abs(self.mean) / (self.sd or 1.0)))
        table = {
            "quantile": [f"{share:.0%}" for share in _SHOWN],
            self.response: [number(value, digits) for value in np.quantile(self.samples, _SHOWN)],
        }
        heading = f"{self.response}: mean {number(self.mean, digits)}, standard deviation {number(self.sd, 3)}"
        return Summary(
            [f"{heading} ({len(self.samples)} draws, seed {self.seed})"],
            [table],
            [f"The fit's own error, {number(self.unexplained_sd, 2)} (root mean square), is included."],
        )


def _window(places: Floats, width: float) -> Floats:
    """Return where a window about each place starts, among shares of the runs from 0 to 1."""
    return np.clip(places - width / 2, 0.0, 1 - width)


def _trend(predicted: Floats, residuals: Floats, weights: Floats, width: float) -> tuple[Floats, Floats]:
    """Return some of the ascending predictions, and the mean residual at each by a line through the runs around it."""
    count = max(2, round(width * len(predicted)))
    places = np.linspace(0, 1, _TREND_POINTS)
    knots = np.quantile(predicted, places)
    means = []
    for knot, start in zip(knots, np.round(_window(places, width) * len(predicted)).astype(int), strict=True):
        near = slice(min(start, len(predicted) - count), start + count)
        centre = np.average(predicted[near], weights=weights[near])
        offsets = (predicted[near] - centre) / (np.ptp(predicted) or 1.0)
        slope = weights[near] @ (offsets * residuals[near]) / (weights[near] @ offsets**2 + _FLAT * weights[near].sum())
        at_knot = np.clip((knot - centre) / (np.ptp(predicted) or 1.0), offsets.min(), offsets.max())
        means.append(np.average(residuals[near], weights=weights[near]) + slope * at_knot)
    return knots, np.array(means)


def _with_errors(fitted: Floats, population: Population, seed: int) -> Floats:
    """Add to each prediction the held-out residual of a run that was predicted alike, moved along their trend."""
    runs = population.runs
    order = np.argsort(population.held_out, kind="stable")
    predicted = population.held_out[order]
    weights = runs.weights[order]
    width = min(1.0, max(_NEIGHBOURS, _FEWEST_NEIGHBOURS / runs.n_rows))
    places = np.append(0.0, np.cumsum(weights))[np.searchsorted(predicted, fitted)] / weights.sum()
    within = width * np.random.default_rng([seed % 2**32, 1]).random(len(fitted))
    donors = order[picks(weights, _window(places, width) + within)]
    trend = _trend(predicted, population.residuals[order], weights, width)
    moved = np.interp(fitted, *trend) - np.interp(population.held_out[donors], *trend)
    samples = fitted + population.residuals[donors] + moved

    has_one_sign = runs.y.min() >= 0 or runs.y.max() <= 0
    if has_one_sign and population.cv_error**0.5 >= _CLEARLY_CROSSES * np.abs(runs.y).min():
        return np.where(np.sign(samples) == np.sign(runs.y.sum()), samples, runs.y[donors])
    return samples


def _over_distributions(population: Population, offset: str, n: int, seed: int) -> Floats:
    assert population.space is not None
    marginals = population.space.marginals
    has_offset = population.runs.offset is not None
    if has_offset and offset not in marginals:
        raise InputError(f"The study has an offset, so give '{offset}' a distribution or a fixed value too.")
    require_room(n * len(population.used), f"{n:,} draws of {len(population.used):,} inputs", "Lower n.")
    fitted = np.concatenate([population.surrogate.evaluate(X) for X in population.draws(population.used, n, seed)])
    if has_offset:
        fitted += marginals[offset].quantiles(np.random.default_rng([seed % 2**32, 2]).random(n))
    return fitted


def output_distribution(population: Population, *, response: str, offset: str, n: int, seed: int) -> OutputDistribution:
    """Draw the response. ``offset`` is the name under which the distributions would describe one."""
    require_room(n, f"{n:,} draws", "Lower n.")
    runs = population.runs
    if population.space is None:
        # A prediction for a run that was fitted holds part of that run's error already.
        fitted = population.held_out[population.donors(n, seed)]
    else:
        fitted = _over_distributions(population, offset, n, seed)
    return OutputDistribution(
        response=response,
        samples=_with_errors(fitted, population, seed),
        fitted=fitted,
        unexplained_sd=population.cv_error**0.5,
        runs=runs.y.copy(),
        weights=runs.weights.copy(),
        residuals=population.residuals,
        seed=seed,
        n_independent=independent_runs(runs),
        is_from_runs=population.space is None,
    )
