"""What a surrogate says about the output's variance: Sobol' indices, and the whole distribution."""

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
from pyglmsens.problem.problem import Problem
from pyglmsens.runtime.workers import serial_blas
from pyglmsens.surrogate.model import Marginal, Surrogate

_NOTABLE_CORRELATION = 0.15
_CHANCE = 1e-3  # of calling independent inputs correlated


def _dependent(cause: str) -> InputError:
    return InputError(
        f"Sobol' indices need independent inputs, but {cause}. Use the ranking, or propagate() for the output's "
        "spread, or pass independent distributions."
    )


def _require_independent_runs(problem: Problem, involved: Ints) -> None:
    """Refuse if an input in the fit is correlated with any other, which could stand in for it."""
    from scipy import special

    X, owner, names = problem.X, problem.inputs.input_of_column, problem.inputs.names
    columns = np.setdiff1d(np.arange(X.shape[1]), problem.redundancy.constant)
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
def sobol_indices(surrogate: Surrogate, problem: Problem, unexplained: float, space: Any) -> pd.DataFrame:
    """Decompose the surrogate's variance, with each input distributed as in ``space``, or else as in the runs."""
    inputs, X, involved = problem.inputs, problem.X, surrogate.used_inputs
    numeric = [inputs.names[i] for i in involved if i not in inputs.levels]
    if space is None or not numeric:
        _require_independent_runs(problem, involved)
    else:
        linked = space.among(numeric).correlation
        for a, b in combinations([] if linked is None else linked.index, 2):
            if linked.loc[a, b]:
                raise _dependent(f"'{a}' and '{b}' have correlation {linked.loc[a, b]:.2f}")
        _warn_of_extrapolation(space, numeric, X[:, [inputs.column_names.index(name) for name in numeric]])

    marginals = {}
    for i in involved.tolist():
        marginals[i] = Marginal(X[:, inputs.columns(i)], problem.weights)
        if space is not None and i not in inputs.levels:
            nodes, weights = _quadrature(space.distributions[inputs.names[i]])
            marginals[i] = Marginal(nodes[:, None], weights)
    components = surrogate.variance_components(marginals)
    assert components is not None
    first, shared = np.zeros((2, inputs.count))
    for positions, part in components.items():
        (first if len(positions) == 1 else shared)[list(positions)] += part
    explained = sum(components.values())
    if space is None and len(involved) > 1:
        # Many weak dependencies, as among fractions of a mixture, show only in their sum.
        ratio = float(surrogate.evaluate(X).var()) / explained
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


def draw_inputs(surrogate: Surrogate, X: Floats, space: Any, n: int, seed: int) -> Any:
    """Return a function from a slice of ``n`` draws to encoded rows. Text inputs keep their levels' shares."""
    from pyglmsens.experiment.sampling import sample

    require_room(n, f"{n:,} draws", "Lower n.")
    inputs = surrogate.inputs
    numeric = [i for i in surrogate.used_inputs if i not in inputs.levels]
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
