"""Polynomial terms: squares, higher powers and pairwise interactions of centred inputs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import combinations
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.base import checks
from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.errors import InputError
from pyglmsens.base.limits import MOST_CELLS, MOST_TERMS
from pyglmsens.base.words import listed
from pyglmsens.problem.columns import Inputs, distinct_name
from pyglmsens.problem.options import columns_of, per_column
from pyglmsens.problem.problem import Problem
from pyglmsens.tables.files import read_table

STEP = -1
HIGHEST_DEGREE = 14  # beyond it, powers of one input are collinear to rounding
SIGNIFICANT_SHARE = 0.1  # of the largest term of the same kind (Zheng and McClarren)


def significant(sizes: Floats, kinds: Any) -> Any:
    """Apply the 10% rule within each kind of term."""
    magnitudes = pd.Series(np.abs(sizes))
    least = SIGNIFICANT_SHARE * magnitudes.groupby(np.asarray(kinds)).transform("max")
    return (magnitudes > least.clip(lower=1e-10 * magnitudes.max())).to_numpy()  # a kind may be all rounding error


@dataclass(frozen=True, eq=False)
class Terms:
    """Term t is ``u[columns[t, 0]] ** powers[t, 0] * u[columns[t, 1]] ** powers[t, 1]``, u = (x - centres) / units.

    Linear terms come first, then interactions, then squares and higher powers, then steps. The power ``STEP`` stands
    for an indicator that x lies above its threshold.
    """

    inputs: Inputs
    columns: Ints  # (terms, 2); a term of one column has it twice
    powers: Ints  # (terms, 2); the second is 0 for a term of one column
    centres: Floats
    units: Floats
    thresholds: dict[int, float] = field(default_factory=dict)  # by column
    constant: tuple[int, ...] = ()  # columns that vary by rounding alone

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def is_linear(self) -> bool:
        return len(self) == len(self.centres)

    @cached_property
    def names(self) -> tuple[str, ...]:
        base = self.inputs.column_names
        taken, names = set(base), list(base)
        for columns, powers in zip(self.columns[len(base) :].tolist(), self.powers[len(base) :].tolist(), strict=True):
            factors = [self._factor_name(j, power) for j, power in zip(columns, powers, strict=True) if power]
            names.append(distinct_name(":".join(factors), taken))
        return tuple(names)

    @property
    def kinds(self) -> Any:
        alone = np.array(["", "linear", "quadratic", "higher", "step"])[np.minimum(self.powers[:, 0], 3)]
        return np.where(self.powers[:, 1] > 0, "interaction", alone)

    def by_input(self, sizes: Floats, chosen: Ints | slice = slice(None)) -> Floats:
        """Sum ``sizes`` (anything by ``chosen`` terms) over the terms in which each input appears."""
        first, second = self.inputs.input_of_column[self.columns[chosen]].T
        totals = np.zeros((self.inputs.count, len(sizes)))
        np.add.at(totals, first, sizes.T)
        np.add.at(totals, second[first != second], sizes.T[first != second])
        return totals.T

    def _factor_name(self, column: int, power: int) -> str:
        # As in R, backticks keep the name a:b apart from the product of a and b.
        name = self.inputs.column_names[column]
        name = f"`{name}`" if ":" in name or "^" in name else name
        return f"{name}>{self.thresholds[column]:.15g}" if power == STEP else name if power == 1 else f"{name}^{power}"

    def factor(self, x: Floats, column: int, power: int) -> Floats:
        """Return one factor of a term, from the values of its column."""
        if column in self.constant:
            return np.zeros(len(x))
        if power == STEP:
            threshold = self.thresholds[column]
            return np.where(x > threshold, 1.0, 0.0) - (
                self.centres[column] > threshold
            )  # like every term, 0 at the centre
        return ((x - self.centres[column]) / self.units[column]) ** power

    def values(self, X: Floats, chosen: Ints) -> Floats:
        """Return the ``chosen`` terms of encoded rows."""
        factor = cache(lambda column, power: self.factor(X[:, column], column, power) if power else 1.0)
        out = np.empty((len(chosen), len(X)))
        for row, (a, b), (i, j) in zip(out, self.columns[chosen].tolist(), self.powers[chosen].tolist(), strict=True):
            np.multiply(factor(a, i), factor(b, j), out=row)
        return out.T

    def expand(self, problem: Problem) -> Problem:
        """Return the problem with a column for each term.

        Linear terms keep their raw values: only there can the engines see that a column varies by rounding alone.
        """
        if self.is_linear:
            return problem
        X = self.values(problem.X, np.arange(len(self)))
        X[:, : problem.n_columns] = problem.X
        parents = np.where(self.powers.sum(axis=1, keepdims=True) > 1, self.columns, np.arange(len(self))[:, None])
        return replace(problem, X=X, inputs=Inputs(len(self), self.names, {}), parents=parents)

    def polynomial(self, intercept: float, beta: Floats) -> tuple[float, Floats]:
        """Convert a fit to the expanded problem into its value at the centres and its coefficient of each term."""
        linear = beta[: len(self.centres)]
        return intercept + float(linear @ self.centres), np.concatenate([linear * self.units, beta[len(linear) :]])


def linear_terms(inputs: Inputs) -> Terms:
    p = len(inputs.input_of_column)
    return Terms(inputs, np.repeat(np.arange(p), 2).reshape(p, 2), np.tile([1, 0], (p, 1)), np.zeros(p), np.ones(p))


def _paired_columns(interactions: Any, inputs: Inputs) -> Ints:
    everything = np.arange(len(inputs.input_of_column))
    if isinstance(interactions, bool | np.bool_):
        return everything if interactions else everything[:0]
    keys = [interactions] if np.isscalar(interactions) else list(interactions)
    paired = np.unique([j for key in keys for j in np.atleast_1d(everything[columns_of(key, "interactions", inputs)])])
    if len(set(inputs.input_of_column[paired.astype(np.int64)])) < 2:
        raise InputError("interactions must be True, False, or at least two inputs to pair with each other.")
    return paired


def _origin(problem: Problem, nominal: Any) -> tuple[Floats, Floats]:
    inputs = problem.inputs
    if nominal is None:
        return np.ascontiguousarray(problem.X).mean(axis=0), np.ones(problem.n_columns)
    centres = per_column(nominal, "nominal", inputs, np.nan)
    is_level = np.isin(inputs.input_of_column, list(inputs.levels))
    for bad, why in (
        (~np.isfinite(centres), "nominal has no value for {}. Give one for every numeric input."),
        (centres == 0, "The nominal value of {} is 0, so a relative change is undefined. Shift it, or drop nominal."),
    ):
        if (bad := bad & ~is_level).any():
            raise InputError(why.format(listed(f"'{inputs.column_names[j]}'" for j in np.flatnonzero(bad))))
    return np.where(is_level, 0.0, centres), np.where(is_level, 1.0, centres)


def _thresholds(problem: Problem, steps: Any) -> dict[int, float]:
    if steps is not None and not isinstance(steps, Mapping):
        raise InputError("steps must map each input's name to the value at which the response jumps.")
    values = per_column(steps, "steps", problem.inputs, np.nan)
    thresholds = {int(j): float(values[j]) for j in np.flatnonzero(~np.isnan(values))}
    for j, value in thresholds.items():
        if not problem.X[:, j].min() <= value < problem.X[:, j].max():
            raise InputError(f"A step in '{problem.inputs.column_names[j]}' needs runs on both sides of {value:g}.")
    return thresholds


def reference_estimates(reference: Any, terms: Terms) -> Floats:
    """Return an estimate for each term from values by name, a table, a study or a file. Terms it omits are 0."""
    if isinstance(reference, str | PathLike):
        reference = (table := read_table(reference)).set_index(table.columns[0])
    reference = getattr(reference, "coefficients", reference)
    if isinstance(reference, pd.DataFrame):
        reference = reference[checks.choice("estimate", "The reference's column", list(reference))]
    if isinstance(reference, np.ndarray | list) and len(reference) == len(terms):
        reference = pd.Series(reference, terms.names)
    reference = pd.Series(reference, dtype=float)
    if len(unknown := reference.index.difference(terms.names)):
        raise InputError(f"The reference has terms that the study lacks: {listed(unknown)}. Check the degree.")
    return reference.reindex(terms.names, fill_value=0.0).to_numpy()


def _refuse_if_too_large(n_rows: int, count: int) -> None:
    if count > MOST_TERMS or n_rows * count > MOST_CELLS:
        raise InputError(
            f"These options make {count:,} terms, which for {n_rows:,} runs take {8e-9 * n_rows * count:.1f} GB. The "
            f"limits are {MOST_TERMS:,} terms and {8e-9 * MOST_CELLS:.0f} GB. Analyse the linear terms first, then "
            "name the inputs that matter: interactions=[...], or --interactions-among on the command line."
        )


def make_terms(problem: Problem, degree: int, interactions: Any, nominal: Any, steps: Any = None) -> Terms:
    """List the terms up to ``degree``. A pair's powers sum to at most ``degree``, or 2 if that is more."""
    degree, inputs, p = checks.whole_number(degree, "degree", least=1), problem.inputs, problem.n_columns
    if degree > HIGHEST_DEGREE:
        raise InputError(f"degree can be at most {HIGHEST_DEGREE}; got {degree}.")
    paired = _paired_columns(interactions, inputs).tolist()
    pair_powers = [(total - j, j) for total in range(2, max(degree, 2) + 1) for j in range(1, total)]
    if problem.is_sparse:
        if degree > 1 or paired or steps:
            raise InputError("Higher terms need a dense X.")
        return linear_terms(inputs)
    if degree > 1 or paired:
        _refuse_if_too_large(problem.n_rows, p * degree + len(paired) * (len(paired) - 1) // 2 * len(pair_powers))
    # A column with k values has only k - 1 independent powers.
    values = (np.diff(np.sort(problem.X, axis=0), axis=0) != 0).sum(axis=0) + 1 if degree > 1 else np.full(p, 2)
    highest, owner = np.maximum(values - 1, 1).tolist(), inputs.input_of_column.tolist()

    # Any product with a later alias repeats a product with the first.
    for later in problem.redundancy.later_aliases:
        highest[later] = 0

    def listing() -> Iterator[tuple[int, int, int, int]]:
        yield from ((a, a, 1, 0) for a in range(p))
        for i, j in pair_powers:
            for a, b in combinations(paired, 2):
                if owner[a] != owner[b] and i <= highest[a] and j <= highest[b]:
                    yield a, b, i, j
        yield from ((a, a, i, 0) for i in range(2, degree + 1) for a in range(p) if i <= highest[a])
        yield from ((a, a, STEP, 0) for a in thresholds)

    thresholds = _thresholds(problem, steps)
    table = np.array(list(listing()))
    return Terms(
        inputs, table[:, :2], table[:, 2:], *_origin(problem, nominal), thresholds, problem.redundancy.constant
    )
