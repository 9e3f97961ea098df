"""Columns that only number or name the runs."""

import re

import numpy as np
import pandas as pd

from pyglmsens.problem.columns import is_text

_LABEL_NAME = re.compile(
    r"\[?(unnamed: \d+|#|(run|case|sample|row|sim|simulation|job|trial|obs)?"
    r"[ _.#-]*(id|index|idx|no\.?|nr|num|number)?)\]?",
    re.IGNORECASE,
)
_NUMBER_WITH_UNIT = re.compile(r"[^\w\s#]?\s?[+-]?\d[\d.,]*\s?[^\d]*")
_FEWEST_ROWS = 5  # for whole numbers to show that they count
_MOST_LEVELS = 10  # of a text input, unless the levels repeat
_COUNTING_SHARE = 0.75  # a count may have lost some rows, or start again where batches were joined


def has_label_name(name: object) -> bool:
    return _LABEL_NAME.fullmatch(str(name)) is not None


def is_label(column: pd.Series) -> bool:
    """Tell whether a column only numbers or names the runs."""
    if column.dtype.kind in "mM":
        return True
    if is_text(column):
        cells = [str(cell) for cell in column.dropna()]
        quantities = sum(bool(_NUMBER_WITH_UNIT.fullmatch(cell)) for cell in cells)
        most_levels = min(len(cells) - 1, max(_MOST_LEVELS, len(cells) / 2))
        return len(set(cells)) > most_levels and 2 * quantities < len(cells)
    if column.dtype.kind == "O":  # numbers with some text among them, such as a row of units
        column = pd.to_numeric(column, errors="coerce").dropna()
    if column.dtype.kind not in "iuf" or column.isna().any() or len(column) < _FEWEST_ROWS:
        return False
    values = column.to_numpy(np.float64)
    if (values != np.round(values)).any():
        return False
    steps = np.diff(values)
    counts = max((steps == 1).mean(), (steps == -1).mean()) > _COUNTING_SHARE
    if has_label_name(column.name):
        return bool(column.is_unique or counts)
    return bool(column.is_unique and counts)


def empty_and_labels(X: pd.DataFrame) -> tuple[list[str], list[str]]:
    """Return the columns that hold nothing, and those that only number or name the runs."""
    # Nearly all numeric columns are cleared by one look at their first value.
    first_row = X.iloc[0].tolist() if len(X) else [0] * X.shape[1]
    suspects = [name for name, cell in zip(X.columns, first_row, strict=True) if not _is_fraction(cell)]
    empty = [name for name in suspects if X[name].isna().all()]
    return empty, [name for name in suspects if name not in empty and is_label(X[name])]


def _is_fraction(cell: object) -> bool:
    return isinstance(cell, float) and cell % 1 > 0
