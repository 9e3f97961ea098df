"""The terms that a user asks for: powers, pairwise interactions and steps of centred inputs."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.base import checks
from pyglmsens.base.arrays import Floats
from pyglmsens.base.errors import InputError
from pyglmsens.base.limits import MOST_CELLS, MOST_TERMS
from pyglmsens.base.notes import option
from pyglmsens.base.words import listed
from pyglmsens.problem.columns import Inputs
from pyglmsens.problem.per_column import columns_of, per_column
from pyglmsens.problem.problem import Problem
from pyglmsens.surrogate.factors import Factor, Linear, Power, Step
from pyglmsens.surrogate.terms import Terms
from pyglmsens.tables.names import find_names

HIGHEST_DEGREE = 14  # beyond it, powers of one input are collinear to rounding
_SAFE_EXPONENT = 300  # of 2. A term of this size can still be squared and summed

Interactions = bool | str | Iterable[str | int] | None


@dataclass(frozen=True, eq=False, kw_only=True)
class TermOptions:
    degree: int = 1
    interactions: Interactions = False
    steps: Mapping[str, float] | None = None
    nominal: Any = None  # values by name or position


def paired_columns(interactions: Interactions, inputs: Inputs) -> list[int]:
    everything = np.arange(len(inputs.input_of_column))
    if interactions is None or isinstance(interactions, bool | np.bool_):
        return everything.tolist() if interactions else []
    paired: set[int] = set()
    for key in (
        [interactions] if isinstance(interactions, str) or not isinstance(interactions, Iterable) else interactions
    ):
        is_pattern = isinstance(key, str) and key not in inputs.column_names
        for one in find_names(str(key), inputs.names, "pair") if is_pattern else [key]:
            paired.update(np.atleast_1d(everything[columns_of(one, "interactions", inputs)]).tolist())
    if len(set(inputs.input_of_column[list(paired)])) < 2:
        raise InputError("interactions must be True, False, or at least two inputs to pair with each other.")
    return sorted(paired)


def column_means(problem: Problem) -> Floats:
    if (problem.weights == 1).all():
        return np.ascontiguousarray(problem.X).mean(axis=0)
    return np.average(problem.X, axis=0, weights=problem.weights)


def origin(problem: Problem, nominal: Any) -> tuple[Floats, Floats]:
    """Return each column's centre and unit: its mean and 1, or else its nominal value for both."""
    inputs, means = problem.inputs, column_means(problem)
    if nominal is None:
        return means, np.ones(problem.n_columns)
    values = per_column(nominal, "nominal", inputs, np.nan)
    is_level = np.isin(inputs.input_of_column, list(inputs.levels))

    def refuse(is_bad: Any, message: str) -> None:
        if names := [f"'{inputs.column_names[j]}'" for j in np.flatnonzero(is_bad & ~is_level)]:
            raise InputError(message.format(listed(names)))

    refuse(~np.isfinite(values), "nominal has no value for {}. Give one for every numeric input.")
    refuse(values == 0, "The nominal value of {} is 0, so a relative change is undefined. Shift it, or drop nominal.")
    return np.where(is_level, means, values), np.where(is_level, 1.0, values)


def thresholds(problem: Problem, steps: Any) -> dict[int, float]:
    """Return the place of each step, by column."""
    if isinstance(steps, pd.Series):
        steps = steps.to_dict()
    if steps is not None and not isinstance(steps, Mapping):
        raise InputError("steps must map each input's name to the value at which the response jumps.")
    values = per_column(steps, "steps", problem.inputs, np.nan)
    found = {int(j): float(values[j]) for j in np.flatnonzero(~np.isnan(values))}
    for j, value in found.items():
        if not problem.X[:, j].min() <= value < problem.X[:, j].max():
            raise InputError(f"A step in '{problem.inputs.column_names[j]}' needs runs on both sides of {value:g}.")
    return found


def _refuse_if_too_large(n_rows: int, count: int) -> None:
    if count > MOST_TERMS or n_rows * count > MOST_CELLS:
        cure = option("interactions", ["a", "b", "c"], flag="interactions_among")
        raise InputError(
            f"These options make {count:,} terms, which for {n_rows:,} runs take {8e-9 * n_rows * count:.1f} GB. The "
            f"limits are {MOST_TERMS:,} terms and {8e-9 * MOST_CELLS:.0f} GB. Analyse the linear terms first, then "
            f"name the inputs that matter, as in {cure}."
        )


def _highest_powers(problem: Problem, degree: int) -> list[int]:
    """A column with k values has only k - 1 independent powers, and a later alias would repeat those of the first."""
    highest = np.ones(problem.n_columns, np.int64)
    if degree > 1:
        highest = np.count_nonzero(np.diff(np.sort(problem.X, axis=0), axis=0), axis=0).clip(1, degree)
    highest[problem.redundancy.later_aliases] = 0
    return highest.tolist()


def _powers(problem: Problem, degree: int, centres: Floats, units: Floats) -> list[dict[int, Power]]:
    """Return each column's factors, by power."""
    exponents = np.frexp(np.abs(problem.X - centres).max(axis=0) / units)[1]
    shrinks = np.where(np.abs(exponents) * max(degree, 2) > _SAFE_EXPONENT, np.ldexp(1.0, -exponents), 1.0)
    units = units.copy()
    units[list(problem.redundancy.constant)] = np.inf
    return [
        {k: Power(j, k, float(centres[j]), float(units[j]), float(shrinks[j])) for k in range(1, highest + 1)}
        for j, highest in enumerate(_highest_powers(problem, degree))
    ]


def linear_terms(inputs: Inputs) -> Terms:
    columns = np.arange(len(inputs.input_of_column))
    return Terms(inputs, tuple(map(Linear, columns.tolist())), columns[:, None])


def list_terms(problem: Problem, options: TermOptions) -> Terms:
    """List the linear terms, interactions, powers and steps, in that order.

    A pair's powers sum to at most the degree, or 2 if that is more.
    """
    degree = checks.whole_number(options.degree, "degree", least=1)
    if degree > HIGHEST_DEGREE:
        raise InputError(f"degree can be at most {HIGHEST_DEGREE}; got {degree}.")
    paired = paired_columns(options.interactions, problem.inputs)
    has_powers = degree > 1 or bool(paired)
    if problem.is_sparse:
        if has_powers or options.steps is not None:
            raise InputError("Higher terms need a dense X.")
        return linear_terms(problem.inputs)
    pair_powers = [(total - k, k) for total in range(2, max(degree, 2) + 1) for k in range(1, total)]
    if has_powers:
        n_pairs = len(paired) * (len(paired) - 1) // 2
        _refuse_if_too_large(problem.n_rows, problem.n_columns * degree + n_pairs * len(pair_powers))
    centres, units = origin(problem, options.nominal)
    powers = _powers(problem, degree, centres, units) if has_powers else []
    owner = problem.inputs.input_of_column.tolist()

    def products() -> Iterator[tuple[Factor, ...]]:
        for j, unit in enumerate(units.tolist()):
            yield (Linear(j, unit),)
        for first, second in pair_powers:
            for a, b in combinations(paired, 2):
                if owner[a] != owner[b] and first in powers[a] and second in powers[b]:
                    yield powers[a][first], powers[b][second]
        for power in range(2, degree + 1):
            yield from ((own[power],) for own in powers if power in own)
        for j, threshold in thresholds(problem, options.steps).items():
            yield (Step(j, threshold, float(centres[j])),)

    return Terms.of(problem.inputs, products())
