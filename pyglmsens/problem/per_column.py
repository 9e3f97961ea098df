"""Options that give a value for each column of X, or that name some of its columns."""

from collections.abc import Mapping
from typing import Any, TypeAlias, Union

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyglmsens.base import checks
from pyglmsens.base.arrays import Floats
from pyglmsens.base.errors import InputError
from pyglmsens.base.words import counted, suggestion
from pyglmsens.problem.columns import Inputs

# One value, a value for each input or column, or values by name.
PerColumn: TypeAlias = Union[ArrayLike, "pd.Series", Mapping[str, float], Mapping[int, float]]


def flat_numbers(values: Any, name: str) -> Floats:
    try:
        numbers = np.array(values, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers; got {values!r}.") from error
    if numbers.ndim != 1 or numbers.size == 0 or np.isnan(numbers).any():
        raise InputError(f"{name} must be one number or a flat list of numbers, without NaN.")
    return numbers


def checked_position(key: object, name: str, count: int) -> int:
    position = checks.whole_number(key, f"A position in {name}", least=0)
    if position >= count:
        raise InputError(f"{name} has position {position}, but positions run from 0 to {count - 1}.")
    return position


def columns_of(key: object, name: str, inputs: Inputs) -> int | slice:
    """Index the columns of the input with this name or 0-based position, or the one indicator with this name."""
    if not isinstance(key, str):
        position = checked_position(key, name, inputs.count)
    elif key in inputs.names:
        position = inputs.names.index(key)
    elif key in inputs.column_names:
        return inputs.column_names.index(key)
    else:
        raise InputError(f"{name} names '{key}', which is not a column. {suggestion(key, inputs.names)}")
    return inputs.columns(position)


def per_column(values: Any, name: str, inputs: Inputs, default: float) -> Floats:
    """Spread one value, a value per input or column, or values by name, over the columns."""
    spread = np.full(len(inputs.input_of_column), default)
    if values is None:
        return spread
    is_named_series = isinstance(values, pd.Series) and values.index.inferred_type == "string"
    if isinstance(values, Mapping) or is_named_series:
        for key, value in values.items():
            spread[columns_of(key, name, inputs)] = flat_numbers(value, name).item(0)
        return spread
    numbers = flat_numbers(values, name)
    if len(numbers) == inputs.count:
        return numbers[inputs.input_of_column]
    if len(numbers) not in (1, len(spread)):
        raise InputError(f"{name} has {counted(len(numbers), 'value')}, but X has {counted(inputs.count, 'column')}.")
    spread[:] = numbers
    return spread
