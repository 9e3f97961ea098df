"""The inputs over which a surrogate is asked about: given distributions, or else the runs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.errors import InputError, warn
from pyglmsens.base.words import listed
from pyglmsens.problem.columns import Inputs, level_positions
from pyglmsens.problem.problem import Problem
from pyglmsens.study.effects import spread_rows
from pyglmsens.study.shares import lattice
from pyglmsens.study.shares.dependence import Dependence, dependence_in, dependence_of_runs
from pyglmsens.study.shares.reach import reach
from pyglmsens.surrogate.model import Marginal, Probe, Surrogate

if TYPE_CHECKING:
    from pyglmsens.experiment.space import InputSpace

_SCORES = np.linspace(-7.9, 7.9, 3951)  # in normal scores an integrand is smooth and dies away, so equal steps serve
_MOST_STEPS = 100_000  # a discrete input with more values is as good as continuous
_EXACT_FIT = 1e-5  # an error this small, beside the response's spread, shows that the formula is the simulator's own
_RUNS_FOR_REACH = 16
_CELLS_AT_ONCE = 2**21
_JOINT_DRAWS = 2**12
_LEAST_TOLERANCE = 0.0015  # for the standard error that averaging leaves in a share
_TOLERANCE_PER_ERROR = 0.02
_MOST_COPIES = 128
_MOST_COPIES_FOR_RUNS = 8
_FAR_SHARES = np.array([1e-6, 1 - 1e-6])
_MARGIN = 0.1  # of the runs' range
_MOST_OUTSIDE = 0.05  # of a distribution, beyond that margin


def picks(weights: Floats, shares: Floats) -> Ints:
    """Map numbers between 0 and 1 to positions, each of which takes a stretch as long as its weight."""
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative[:-1], shares * cumulative[-1])


def quantiles(marginal: Marginal, shares: Floats) -> Floats:
    return marginal.values[picks(marginal.weights, shares)]


def variance_of(values: Floats, weights: Floats) -> float:
    centred = values - values[0]
    return float(np.average((centred - np.average(centred, weights=weights)) ** 2, weights=weights))


@dataclass(frozen=True, eq=False)
class Population:
    """A surrogate, the runs that show its error, and how its inputs are distributed."""

    surrogate: Surrogate
    runs: Problem  # those with a weight
    held_out: Floats  # for those runs, with any offset
    cv_error: float
    space: "InputSpace | None"  # an input that it does not describe is distributed as in the runs
    fold_surrogates: tuple[Surrogate, ...] = ()  # the same search's results without each fold
    _marginals: dict[int, Marginal] = field(default_factory=dict, init=False)

    @property
    def inputs(self) -> Inputs:
        return self.runs.inputs

    @property
    def used(self) -> list[int]:
        return self.surrogate.used_inputs.tolist()

    @cached_property
    def fitted(self) -> Floats:
        return self.surrogate.evaluate(self.runs.X)

    @property
    def residuals(self) -> Floats:
        return self.runs.y - self.held_out

    @property
    def relative_error(self) -> float:
        """The root mean squared held-out error, over the response's standard deviation."""
        return self.cv_error**0.5 / (self.runs.response_scale() or 1.0)

    @cached_property
    def dependence_of_runs(self) -> Dependence:
        return dependence_of_runs(self.surrogate, self.runs)

    @cached_property
    def dependence(self) -> Dependence:
        if self.space is None:
            return self.dependence_of_runs
        return dependence_in(self.space.correlation, self.surrogate)

    def is_described(self, position: int) -> bool:
        return self.space is not None and self.inputs.names[position] in self.space.marginals

    @cached_property
    def untried(self) -> list[int]:
        """The inputs that are constant in the runs, but vary in the given distributions."""
        if self.space is None:
            return []
        described = filter(self.is_described, self.runs.constant_inputs.tolist())
        marginals = {j: self.space.marginals[self.inputs.names[j]] for j in described}
        return [j for j, marginal in marginals.items() if np.ptp(marginal.quantiles(_FAR_SHARES)) > 0]

    def numbers(self, X: Floats, position: int) -> Floats:
        """Return an input of encoded rows as one column. A level counts as the mean prediction for its runs."""
        if position not in self.inputs.levels:
            return X[:, self.inputs.columns(position).start]
        codes = self.inputs.level_codes(self.runs.X, position)
        count = len(self.inputs.levels[position])
        weights = np.bincount(codes, self.runs.weights, count)
        means = np.bincount(codes, self.runs.weights * self.fitted, count) / np.where(weights > 0, weights, 1.0)
        return means[self.inputs.level_codes(X, position)]

    def marginal(self, position: int) -> Marginal:
        """Return an input's distribution as encoded points, from the lowest to the highest."""
        if position not in self._marginals:
            self._marginals[position] = self._given(position) if self.is_described(position) else self._seen(position)
        return self._marginals[position]

    def _seen(self, position: int) -> Marginal:
        order = np.argsort(self.numbers(self.runs.X, position), kind="stable")
        return Marginal(self.runs.X[order, self.inputs.columns(position)], self.runs.weights[order])

    def _given(self, position: int) -> Marginal:
        from scipy import special

        assert self.space is not None
        given = self.space.marginals[self.inputs.names[position]]
        steps = given.steps(_MOST_STEPS)
        if steps is None:
            values = given.values(special.ndtr(_SCORES))
            weights = np.exp(-(_SCORES**2) / 2)
        else:
            weights = given.distribution.pmf(steps)
            values = given.values(np.cumsum(weights) - weights / 2)
        encoded = self._encoded(values, position)
        if position not in self.inputs.levels and self.surrogate.slopes is None and self.relative_error > _EXACT_FIT:
            encoded = encoded.clip(*reach(self._few_runs, position, self.numbers(self.runs.X, position), encoded))
        return Marginal(encoded, weights)

    @cached_property
    def _few_runs(self) -> Probe:
        return self.surrogate.probe(spread_rows(self.runs, _RUNS_FOR_REACH).X)

    def _encoded(self, values: Floats, position: int) -> Floats:
        """Encode values of one input, as a simulator takes them."""
        name = self.inputs.names[position]
        levels = self.inputs.levels.get(position)
        if levels is None:
            if values.dtype == object:
                raise InputError(f"'{name}' is a number in the runs, but its distribution has text. Give it numbers.")
            return values.astype(np.float64)[:, None]
        labels, places = np.unique(values.astype(str), return_inverse=True)
        positions = level_positions(labels, levels)
        if len(unseen := labels[positions < 0]):
            raise InputError(
                f"The distribution of '{name}' has {listed(unseen, 3)}, which no run had. Keep to: {listed(levels)}."
            )
        indicated = level_positions(self.inputs.indicated_levels(position), levels)
        return (positions[places, None] == indicated).astype(np.float64)

    def draws(self, positions: list[int], n: int, seed: int) -> Iterator[Floats]:
        """Yield ``n`` encoded rows in batches, with these inputs drawn together. The rest are those of random runs."""
        described = [position for position in positions if self.is_described(position)]
        drawn = self._design([self.inputs.names[position] for position in described], n, seed)
        donors = self.donors(n, seed)
        step = max(1, _CELLS_AT_ONCE // self.runs.n_columns)
        for first in range(0, n, step):
            rows = self.runs.X[donors[first : first + step]]
            for position in described:
                values = self._encoded(drawn[self.inputs.names[position]].to_numpy()[first : first + step], position)
                points = self.marginal(position).values
                rows[:, self.inputs.columns(position)] = values.clip(points.min(axis=0), points.max(axis=0))
            yield rows

    def _design(self, names: list[str], n: int, seed: int) -> pd.DataFrame:
        if self.space is None or not names:
            return pd.DataFrame()
        from pyglmsens.experiment.sampling import sample

        return sample(self.space.among(names), n, method="sobol", seed=seed)

    def donors(self, n: int, seed: int) -> Ints:
        """Draw runs in random order, each as often as its weight deserves."""
        shares = (np.random.default_rng(seed % 2**32).permutation(n) + 0.5) / n
        return picks(self.runs.weights, shares)

    @cached_property
    def joint(self) -> Marginal:
        """Encoded rows that stand for all the inputs together."""
        if self.space is None:
            return Marginal(self.runs.X, self.runs.weights)
        positions = np.union1d(self.surrogate.used_inputs, self.dependence.members).tolist()
        return Marginal(np.vstack(list(self.draws(positions, _JOINT_DRAWS, seed=1))), np.ones(_JOINT_DRAWS))

    @cached_property
    def disagreement(self) -> float:
        """The mean square by which a typical fold's surrogate differs from this one, between and beyond the runs."""
        if not self.fold_surrogates or not self.used:
            return 0.0
        if self.dependence.clusters:
            rows = self.joint.values[: lattice.POINTS]
        else:
            rows = self.runs.X[self.donors(lattice.POINTS, seed=1)]
            for position, shares in zip(self.used, lattice.cube(len(self.used), copy=0).T, strict=True):
                rows[:, self.inputs.columns(position)] = quantiles(self.marginal(position), shares)
        own = self.surrogate.evaluate(rows)
        return float(np.median([np.mean((other.evaluate(rows) - own) ** 2) for other in self.fold_surrogates]))

    def check_distributions(self) -> None:
        """Refuse distributions that omit a number of the fit, and warn of those that reach far outside the runs."""
        if self.space is None:
            return
        numeric = {self.inputs.names[j]: j for j in self.used if j not in self.inputs.levels}
        if missing := [f"'{name}'" for name, position in numeric.items() if not self.is_described(position)]:
            raise InputError(f"There is no distribution for {listed(missing)}. Describe every input of the fit.")
        if self.untried:
            names = listed([self.inputs.names[position] for position in self.untried])
            warn(f"The runs that were used never vary {names}, so its share is unknown, and the others leave it out.")
        far = []
        for name, position in numeric.items():
            values = self.numbers(self.runs.X, position)
            margin = _MARGIN * np.ptp(values)
            distribution = self.space.distributions[name]
            outside = distribution.cdf(values.min() - margin) + distribution.sf(values.max() + margin)
            if outside > _MOST_OUTSIDE:
                far.append(f"{name} ({outside:.0%})")
        if far:
            warn(
                "Much of these distributions lies well outside the runs, where the fit is an extrapolation: "
                f"{listed(far)}."
            )

    def averaged(
        self, estimate: Callable[[Floats], tuple[float, Floats]], dimensions: int, judged: slice = slice(None)
    ) -> lattice.Parts:
        """Average over the lattice until its error is small beside the fit's own, or beside that of the runs."""
        tolerance = _LEAST_TOLERANCE + _TOLERANCE_PER_ERROR * self.relative_error
        most_copies = _MOST_COPIES_FOR_RUNS if self.space is None else _MOST_COPIES
        return lattice.averaged(estimate, dimensions, tolerance=tolerance, most_copies=most_copies, judged=judged)
