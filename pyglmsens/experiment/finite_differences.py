"""The finite-difference design, and the reference coefficients that it gives."""

from collections.abc import Sequence
from numbers import Real

import numpy as np
import pandas as pd

from pyglmsens.base import checks
from pyglmsens.base.arrays import Floats, TableLike, VectorLike
from pyglmsens.base.errors import InputError
from pyglmsens.base.limits import require_room
from pyglmsens.base.output import FilePath
from pyglmsens.base.words import listed
from pyglmsens.experiment.space import InputSpace, NumbersByName
from pyglmsens.problem.problem import check_problem
from pyglmsens.surrogate.listing import TermOptions, list_terms
from pyglmsens.surrogate.terms import significant
from pyglmsens.tables.names import Names
from pyglmsens.tables.runs import Selection, select_response

_CORNERS = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
_STEP_TOLERANCE = 1e-4  # relative to the step, for a design that was saved with fewer digits


def _pattern(n_inputs: int) -> Floats:
    """Return the steps, as -1, 0 or 1: the nominal run, two runs for each input, then four for each pair."""
    n_runs = 1 + 2 * n_inputs**2
    what = f"Finite differences for {n_inputs} inputs, with {n_runs:,} runs,"
    require_room(n_runs * n_inputs, what, "Sample the inputs instead.")
    steps = np.zeros((n_runs, n_inputs))
    singles = np.arange(2 * n_inputs)
    steps[1 + singles, singles // 2] = np.tile([1, -1], n_inputs)
    pairs = np.column_stack(np.triu_indices(n_inputs, 1))
    rows = np.arange(1 + len(singles), n_runs)
    steps[rows[:, None], np.repeat(pairs, len(_CORNERS), axis=0)] = np.tile(_CORNERS, (len(pairs), 1))
    return steps


def finite_difference_design(nominal: InputSpace | NumbersByName, *, step: float = 0.01) -> pd.DataFrame:
    """Return the nominal run, 2 runs for each input and 4 for each pair.

    Parameters
    ----------
    nominal : InputSpace, or a mapping from names to numbers
    step : float
        How far each input moves, relative to its nominal value.

    Returns
    -------
    DataFrame
        A row for each run and a column for each input.

    Examples
    --------
    >>> import pyglmsens as gs
    >>> gs.finite_difference_design({"radius": 2.0}, step=0.1).radius.tolist()
    [2.0, 2.2, 1.8]
    """
    if isinstance(nominal, InputSpace) and nominal.levels:
        raise InputError(f"There is no small step in {listed(nominal.levels)}. Set that in the simulator instead.")
    given = pd.Series(nominal.nominal if isinstance(nominal, InputSpace) else nominal)
    if not all(isinstance(value, Real) for value in given):
        raise InputError("Give one nominal number for each input, or an InputSpace made from their distributions.")
    values = given.astype(float)
    if unusable := list(values.index[(values == 0) | ~np.isfinite(values)]):
        raise InputError(f"The nominal value of {listed(unusable)} is 0 or missing, so a relative step is undefined.")
    moves = checks.positive_number(step, "step") * _pattern(len(values))
    return pd.DataFrame(values.to_numpy() * (1 + moves), columns=values.index)


def finite_difference_coefficients(
    X: TableLike | FilePath,
    y: VectorLike | str,
    *,
    inputs: Names | None = None,
    ignore: Names | None = None,
    failed: float | Sequence[float] | None = None,
) -> pd.DataFrame:
    """Return relative first-order, interaction and quadratic coefficients from the runs of that design.

    Parameters
    ----------
    X, y, inputs, ignore, failed
        As for :func:`analyze`.

    Returns
    -------
    DataFrame
        ``kind``, ``estimate`` and ``significant``, with the terms and scale of a study with ``nominal``.

    Examples
    --------
    >>> import pyglmsens as gs
    >>> design = gs.finite_difference_design({"radius": 2.0, "length": 5.0})
    >>> volume = design.radius**2 * design.length
    >>> gs.finite_difference_coefficients(design, volume).estimate.round(3).abs().tolist()
    [2.0, 1.0, 2.0, 1.0, 0.0]
    """
    runs = select_response(X, y, Selection(inputs=inputs, ignore=ignore, failed=failed))
    if runs.failed:
        raise InputError("Finite differences need a response for every run. Retry those that failed.")
    problem = check_problem(runs.X, runs.y)
    n_inputs = problem.n_columns
    terms = list_terms(problem, TermOptions(degree=2, interactions=n_inputs > 1, nominal=problem.X[0]))
    steps = _steps_of(problem.X)
    if problem.y[0] == 0:
        raise InputError("The nominal response is 0, so a relative change is undefined.")
    changes = problem.y / problem.y[0] - 1
    up, down = changes[1 : 2 * n_inputs + 1].reshape(n_inputs, 2).T
    at_corners = changes[2 * n_inputs + 1 :].reshape(-1, len(_CORNERS))
    first, second = np.triu_indices(n_inputs, 1)
    linear = (up - down) / (2 * steps)
    mixed = at_corners @ _CORNERS.prod(axis=1) / (4 * steps[first] * steps[second])
    quadratic = (up + down) / (2 * steps**2)
    estimates = np.concatenate([linear, mixed, quadratic])
    table = {"kind": terms.kinds, "estimate": estimates, "significant": significant(estimates, terms.kinds)}
    return pd.DataFrame(table, index=pd.Index(terms.names, name="term"))


def _steps_of(X: Floats) -> Floats:
    """Return each input's relative step, having checked that the runs are the whole design."""
    n_runs, n_inputs = X.shape
    moves = X / X[0] - 1
    steps = moves[1 : 2 * n_inputs : 2].diagonal()
    if n_runs == 1 + 2 * n_inputs**2:
        tolerance = _STEP_TOLERANCE * np.abs(steps).min()
        if np.allclose(moves, _pattern(n_inputs) * steps, rtol=0, atol=tolerance):
            return steps
    raise InputError("These runs are not a design from finite_difference_design, complete and in its order.")
