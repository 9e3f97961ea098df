"""The columns that ``exclude`` leaves out of a fit: listed by the user, or chosen by a function of the rows."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from pyglmsens.base.arrays import Bools, Ints
from pyglmsens.base.errors import InputError
from pyglmsens.problem.columns import Inputs
from pyglmsens.problem.per_column import columns_of, per_column
from pyglmsens.problem.problem import Problem
from pyglmsens.problem.responses import response_as_given

Columns: TypeAlias = str | int | Iterable[str | int | bool]
Exclude: TypeAlias = Columns | Callable[..., Columns | None]


def excluded_columns(exclude: Exclude | None, problem: Problem, rows: Ints | None = None) -> Bools:
    """Mark the columns to leave out of the fit to ``rows``, or to all rows."""
    if not callable(exclude):
        return _marked(exclude, problem.inputs)
    if rows is None:
        rows = np.arange(problem.n_rows)
    # The function sees text as indicators, so what it returns counts those.
    shown = problem.inputs
    if shown.levels:
        shown = Inputs(problem.n_columns, shown.column_names, {})
    arguments = _training_data(problem, rows)
    return _marked(exclude(*arguments[: _count_taken(exclude)]), shown)


def _training_data(problem: Problem, rows: Ints) -> tuple[Any, Any, Any]:
    X = problem.X[rows]
    if problem.inputs.given_names:
        X = pd.DataFrame(X, index=problem.row_labels[rows], columns=problem.inputs.column_names)
    y = response_as_given(problem.y, problem.family)[rows]
    return X, y, problem.weights[rows]


def _count_taken(function: Callable[..., object]) -> int | None:
    """Count how many of X, y and weights a function takes; None for any number.

    A parameter with a default is the function's own setting, unless it is named for the data.
    """
    count = 0
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.VAR_POSITIONAL:
            return None
        is_positional = parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
        is_data = parameter.default is parameter.empty or parameter.name.lower() in ("x", "y", "weights")
        if not (is_positional and is_data):
            break
        count += 1
    return count


def _marked(chosen: Any, inputs: Inputs) -> Bools:
    """Read names, positions, or a flag for each column."""
    marked = np.zeros(len(inputs.input_of_column), np.bool_)
    if chosen is None:
        return marked
    if isinstance(chosen, np.ndarray) or (isinstance(chosen, tuple) and len(chosen) == 1):
        chosen = np.ravel(chosen).tolist()  # np.where gives a tuple, and a sparse matrix's sums a row
    keys = list(chosen) if np.iterable(chosen) and not isinstance(chosen, str) else [chosen]
    if infer_dtype(keys) == "boolean":
        if len(keys) not in (inputs.count, len(marked)):
            raise InputError(f"exclude has {len(keys)} flags for {inputs.count} columns. Give one for each column.")
        flags = chosen if isinstance(chosen, pd.Series) else keys
        return per_column(flags, "exclude", inputs, default=0.0) > 0
    for key in keys:
        marked[columns_of(key, "exclude", inputs)] = True
    return marked
