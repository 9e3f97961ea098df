"""The finite-difference design, and the reference coefficients that it gives."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.base import checks
from pyglmsens.base.arrays import Floats
from pyglmsens.base.errors import InputError
from pyglmsens.base.limits import require_room
from pyglmsens.base.words import listed
from pyglmsens.problem.problem import check_problem
from pyglmsens.surrogate.terms import make_terms, significant
from pyglmsens.tables.runs import one_response

_CORNERS = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])


def _pattern(p: int) -> Floats:
    """Return the steps, as -1, 0 or 1: the nominal run, two runs for each input, then four for each pair."""
    rows = 1 + 2 * p * p
    require_room(rows * p, f"Finite differences for {p} inputs, with {rows:,} runs,", "Sample the inputs instead.")
    steps = np.zeros((rows, p))
    steps[1 + np.arange(2 * p), np.arange(2 * p) // 2] = np.tile([1, -1], p)
    pairs = np.repeat(np.column_stack(np.triu_indices(p, 1)), 4, axis=0)
    steps[1 + 2 * p + np.arange(len(pairs))[:, None], pairs] = np.tile(_CORNERS, (len(pairs) // 4, 1))
    return steps


def finite_difference_design(nominal: Any, *, step: float = 0.01) -> pd.DataFrame:
    """Return the nominal run, 2 runs for each input and 4 for each pair, each input moved by a relative ``step``.

    ``nominal`` is an ``InputSpace``, or values by name.
    """
    given = pd.Series(getattr(nominal, "nominal", nominal))
    if not all(isinstance(value, Real) for value in given):
        raise InputError("Give one nominal number for each input, or an InputSpace made from their distributions.")
    values = given.astype(float)
    if len(zero := values.index[(values == 0) | ~np.isfinite(values)]):
        raise InputError(f"The nominal value of {listed(zero)} is 0 or missing, so a relative step is undefined.")
    moves = checks.positive_number(step, "step") * _pattern(len(values))
    return pd.DataFrame(values.to_numpy() * (1 + moves), columns=values.index)


def finite_difference_coefficients(X: Any, y: Any, *, ignore: Any = None) -> pd.DataFrame:
    """Return relative first-order, interaction and quadratic coefficients from the runs of that design.

    X and y are as for :func:`analyze`, and the table has the terms and scale of a study with ``nominal``.
    """
    runs = one_response(X, y, ignore=ignore)
    if runs.failed:
        raise InputError("Finite differences need a response for every run. Retry those that failed.")
    problem = check_problem(runs.X, runs.y)
    p, terms = problem.n_columns, make_terms(problem, 2, problem.n_columns > 1, problem.X[0])
    moves = problem.X / problem.X[0] - 1
    steps = moves[1 : 2 * p : 2].diagonal()
    if len(moves) != 1 + 2 * p * p or not np.allclose(moves, _pattern(p) * steps, 0, 1e-4 * np.abs(steps).min()):
        raise InputError("These runs are not a design from finite_difference_design, complete and in its order.")
    if problem.y[0] == 0:
        raise InputError("The nominal response is 0, so a relative change is undefined.")
    changes = problem.y / problem.y[0] - 1
    up, down = changes[1 : 2 * p + 1].reshape(p, 2).T
    first, second = np.triu_indices(p, 1)
    mixed = changes[2 * p + 1 :].reshape(-1, 4) @ _CORNERS.prod(axis=1) / (4 * steps[first] * steps[second])
    estimates = np.concatenate([(up - down) / (2 * steps), mixed, (up + down) / (2 * steps**2)])
    table = {"kind": terms.kinds, "estimate": estimates, "significant": significant(estimates, terms.kinds)}
    return pd.DataFrame(table, index=pd.Index(terms.names, name="term"))
