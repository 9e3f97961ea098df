"""What a fitted polynomial says about the output's variance: Sobol' indices, and the whole distribution."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.errors import InputError, warn
from pyglmsens.base.limits import require_room
from pyglmsens.base.result import Result
from pyglmsens.base.summary import Summary, number
from pyglmsens.base.words import listed
from pyglmsens.runtime.workers import serial_blas
from pyglmsens.surrogate.terms import Terms

_NOTABLE_CORRELATION = 0.15
_CHANCE = 1e-3  # of calling independent inputs correlated


def inputs_of(terms: Terms, used: Ints) -> Ints:
    return np.unique(terms.inputs.input_of_column[terms.columns[used]])


def _dependent(cause: str) -> InputError:
    return InputError(
        f"Sobol' indices need independent inputs, but {cause}. Use the ranking, or propagate() for the output's "
        "spread, or pass independent distributions."
    )


def _require_independent_runs(terms: Terms, X: Floats, involved: Ints) -> None:
    """Refuse if an input in the fit is correlated with any other, which could stand in for it."""
    from scipy import special

    owner, names = terms.inputs.input_of_column, terms.inputs.names
    columns = np.setdiff1d(np.arange(X.shape[1]), terms.constant)
    inside = np.isin(owner[columns], involved)
    if not inside.any() or len(X) < 4:
        return
    Z = (X[:, columns] - X[:, columns].mean(axis=0)) / X[:, columns].std(axis=0)
    first, second = owner[columns[inside]], owner[columns]
    found = Z[:, inside].T @ Z / len(X) * (first[:, None] != second)
    by_chance = np.tanh(-special.ndtri(_CHANCE / (2 * found.size)) / np.sqrt(len(X) - 3))
    a, b = np.unravel_index(np.abs(found).argmax(), found.shape)
    if abs(found[a, b]) > max(by_chance, _NOTABLE_CORRELATION):
        raise _dependent(f"'{names[first[a]]}' and '{names[second[b]]}' have correlation {found[a, b]:.2f}")


def _warn_of_extrapolation(space: Any, names: list[str], values: Floats) -> None:
    far = []
    for name, low, high in zip(names, values.min(axis=0), values.max(axis=0), strict=True):
        distribution, margin = space.distributions[name], 0.1 * (high - low)
        if (share := distribution.cdf(low - margin) + distribution.sf(high + margin)) > 0.05:
            far.append(f"{name} ({share:.0%})")
    if far:
        warn(
            f"Much of these distributions lies well outside the runs, where the fit is an extrapolation: {listed(far)}."
        )


def _quadrature(distribution: Any) -> tuple[Floats, Floats]:
    """Return values and weights that integrate polynomials against a distribution."""
    if hasattr(distribution.dist, "pmf"):
        low, high = distribution.ppf([1e-14, 1 - 1e-14])
        if high - low < 1e6:
            values = np.arange(low, high + 1)
            return values, distribution.pmf(values)
    # In normal scores the integrand is smooth and dies away quickly, so equal steps are very accurate.
    from scipy import special

    scores = np.linspace(-12, 12, 2401)
    tails = special.ndtr(-np.abs(scores))
    return np.where(scores < 0, distribution.ppf(tails), distribution.isf(tails)), np.exp(-(scores**2) / 2)


@serial_blas
def sobol_indices(terms: Terms, coefficients: Floats, X: Floats, unexplained: float, space: Any) -> pd.DataFrame:
    """Decompose the polynomial exactly, from the moments of each input: those of ``space``, or else of the runs."""
    inputs, used = terms.inputs, np.flatnonzero(coefficients)
    involved, owner = inputs_of(terms, used), inputs.input_of_column
    numeric = [inputs.names[i] for i in involved if i not in inputs.levels]
    if space is None or not numeric:
        _require_independent_runs(terms, X, involved)
    else:
        linked = space.among(numeric).correlation
        for a, b in combinations([] if linked is None else linked.index, 2):
            if linked.loc[a, b]:
                raise _dependent(f"'{a}' and '{b}' have correlation {linked.loc[a, b]:.2f}")
        _warn_of_extrapolation(space, numeric, X[:, [inputs.column_names.index(name) for name in numeric]])

    # Each input has features: the constant 1, and each power of one of its columns that some term uses.
    features: dict[int, dict[tuple[int, int], int]] = {i: {} for i in involved.tolist()}
    factors = np.stack([terms.columns[used], terms.powers[used]], axis=2).tolist()
    for column, power in (factor for term in factors for factor in term if factor[1]):
        features[owner[column]].setdefault((column, power), len(features[owner[column]]))
    means, covariances = {}, {}
    for i, own in features.items():
        nodes, weights = None, np.ones(len(X))
        if space is not None and i not in inputs.levels:
            nodes, weights = _quadrature(space.distributions[inputs.names[i]])
        table = np.column_stack([terms.factor(X[:, j] if nodes is None else nodes, j, power) for j, power in own])
        means[i] = np.average(table, axis=0, weights=weights)
        covariances[i] = np.atleast_2d(np.cov(table.T, aweights=weights, ddof=0))

    alone = {i: np.zeros(len(own)) for i, own in features.items()}
    pairs: dict[tuple[int, int], Floats] = {}
    for ((a, m), (b, n)), coefficient in zip(factors, coefficients[used], strict=True):
        i, j = owner[a], owner[b]
        k = features[i][a, m]
        if n == 0:
            alone[i][k] += coefficient
            continue
        # A product is the product of the centred factors, plus each of them times the other's mean.
        other = features[j][b, n]
        pairs.setdefault((i, j), np.zeros((len(alone[i]), len(alone[j]))))[k, other] += coefficient
        alone[i][k] += coefficient * means[j][other]
        alone[j][other] += coefficient * means[i][k]

    first, shared = np.zeros((2, inputs.count))
    for i, vector in alone.items():
        first[i] = vector @ covariances[i] @ vector
    for (i, j), matrix in pairs.items():
        shared[[i, j]] += np.sum(covariances[i] @ matrix * (matrix @ covariances[j]))
    explained = float(first.sum() + shared.sum() / 2)
    if space is None and len(involved) > 1:
        # Many weak dependencies, as among fractions of a mixture, show only in their sum.
        ratio = float((terms.values(X, used) @ coefficients[used]).var()) / explained
        if abs(np.log(ratio)) > max(_NOTABLE_CORRELATION, 5 / np.sqrt(len(X))):
            raise _dependent(
                f"the fit varies {ratio:.2g} times as much over these runs as independent inputs would make it"
            )
    variance = explained + unexplained or 1.0
    table = (
        pd.DataFrame({"first": first, "total": first + shared}, index=pd.Index(inputs.names, name="name")) / variance
    )
    table.attrs["unexplained"] = unexplained / variance
    return table.rename_axis(columns=f"{100 * unexplained / variance:.2g}% unexplained")


@dataclass(frozen=True, eq=False, repr=False)
class OutputDistribution(Result):
    """The fitted response over the inputs' distributions."""

    response: str
    samples: Floats
    unexplained_sd: float  # the fit's cross-validated error, which the samples do not include
    seed: int

    @property
    def mean(self) -> float:
        return float(self.samples.mean())

    @property
    def sd(self) -> float:
        return float(self.samples.std(ddof=1))

    def quantile(self, share: Any) -> Any:
        return np.quantile(self.samples, share)

    def probability_above(self, limit: float) -> float:
        return float((self.samples > limit).mean())

    def summary(self) -> Summary:
        shares = [0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99]
        digits = 3 + int(np.log10(1 + abs(self.mean) / (self.sd or 1.0)))
        table = {
            "quantile": [f"{q:.0%}" for q in shares],
            self.response: [number(v, digits) for v in self.quantile(shares)],
        }
        heading = f"{self.response}: mean {number(self.mean, digits)}, standard deviation {number(self.sd, 3)}"
        return Summary(
            [f"{heading} ({len(self.samples)} draws, seed {self.seed})"],
            [table],
            [f"The fit's own error, {number(self.unexplained_sd, 2)} (root mean square), is not included."],
        )


def draw_inputs(terms: Terms, used: Ints, X: Floats, space: Any, n: int, seed: int) -> Any:
    """Return a function from a slice of ``n`` draws to encoded rows. Text inputs keep their levels' shares."""
    from pyglmsens.experiment.sampling import sample

    require_room(n, f"{n:,} draws", "Lower n.")
    inputs = terms.inputs
    numeric = [i for i in inputs_of(terms, used) if i not in inputs.levels]
    columns = np.searchsorted(inputs.input_of_column, numeric)
    names = [inputs.names[i] for i in numeric]
    drawn = sample(space.among(names), n, method="sobol", seed=seed).to_numpy(np.float64) if names else np.empty((n, 0))
    _warn_of_extrapolation(space, names, X[:, columns])
    donors = np.random.default_rng(seed % 2**32).integers(len(X), size=n)

    def rows(part: slice) -> Floats:
        encoded = X[donors[part]]
        encoded[:, columns] = drawn[part]
        return encoded

    return rows
