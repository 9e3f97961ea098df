"""Values given for each row: the response in each family's form, weights and offsets."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Floats
from pyglmsens.base.errors import InputError
from pyglmsens.base.words import counted, listed
from pyglmsens.families.family import Family
from pyglmsens.problem import columns

# Marks the row labels of an array, which say nothing about how its rows pair with those of a Series.
_POSITIONS = "position"


def checked_rows(table: Any) -> pd.Index:
    return table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(table.shape[0], name=_POSITIONS)


def per_row(values: Any, name: str, row_labels: pd.Index) -> Any:
    """Return one value per row, refusing a Series whose labels show that it is in another order than X."""
    column = columns.as_column(values, name)
    if len(column) != len(row_labels):
        raise InputError(f"{name} has {counted(len(column), 'value')}, but X has {counted(len(row_labels), 'row')}.")
    labelled = isinstance(column, pd.Series) and row_labels.name is not _POSITIONS
    if labelled and not column.index.equals(row_labels) and column.index.isin(row_labels).all():
        raise InputError(
            f"X and {name} have the same index labels in another order. Use {name}.loc[X.index] to match them by "
            f"label, or {name}.to_numpy() to match them by position."
        )
    return column


def numbers_per_row(values: Any, name: str, row_labels: pd.Index) -> Floats:
    column = per_row(values, name, row_labels)
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        numbers = column.astype(np.float64)
    else:
        if getattr(column, "name", None) not in (None, name):
            name = f"{name} ('{column.name}')"
        numbers = columns.as_numbers(pd.Series(column).set_axis(row_labels), name).copy()
    columns.require_finite(numbers, name, row_labels)
    return numbers


def numbers_by_response(values: Any, name: str, row_labels: pd.Index, width: int | None) -> Floats:
    """Return a vector if ``width`` is None, and otherwise that many columns."""
    if width is None:
        return numbers_per_row(values, name, row_labels)
    if np.ndim(values) != 2 or np.shape(values)[1] != width:
        raise InputError(f"{name} must have {width} columns for this family; got shape {np.shape(values)}.")
    parts = [values.iloc[:, k] for k in range(width)] if isinstance(values, pd.DataFrame) else np.transpose(values)
    return np.column_stack([numbers_per_row(part, name, row_labels) for part in parts])


def _require(holds: Any, rule: str, row_labels: pd.Index) -> None:
    if not (holds := np.reshape(holds, (len(row_labels), -1)).all(axis=1)).all():
        raise InputError(f"{columns.cell('y', row_labels, int(holds.argmin()))} breaks the rule that {rule}.")


def _class_counts(y: Any, row_labels: pd.Index, known: tuple[Any, ...]) -> tuple[Floats, tuple[Any, ...]]:
    """Return a column of counts for each class, from labels or from such counts, and the classes in order."""
    if np.ndim(y) == 2 and np.shape(y)[1] > 1:
        counts = numbers_by_response(y, "y", row_labels, np.shape(y)[1])
        _require(counts >= 0, "counts cannot be negative", row_labels)
        return counts, columns.names_of(y) or tuple(range(counts.shape[1]))
    labels = pd.Series(per_row(y, "y", row_labels), dtype=y.dtype if isinstance(y, pd.Categorical) else None)
    columns.require_finite(np.where(labels.isna(), np.nan, 0.0), "y", row_labels)
    classes = known or tuple(pd.factorize(labels, sort=True)[1].tolist())
    codes = pd.Index(classes).get_indexer(labels.astype(object))
    _require(codes >= 0, f"labels must be among those of the fit: {listed(classes)}", row_labels)
    if len(classes) > max(2, len(labels) / 2) and not known:
        raise InputError(f"y has {len(classes)} different values in {len(labels)} rows, so they cannot be classes.")
    return np.eye(len(classes))[codes], classes


def _refuse_two_labels(y: Any) -> None:
    if np.ndim(y) == 1 and np.asarray(y).dtype.kind in "OU":
        labels = pd.Series(y, dtype=object).dropna().astype(str).drop_duplicates()
        if len(labels) == 2 and labels.str.isalpha().all() and set(labels) != {"True", "False"}:
            raise InputError(f"y holds the labels {listed(list(labels))}, not numbers. Use the binomial family.")


def read_response(y: Any, family: Family, row_labels: pd.Index) -> tuple[Floats, Floats | float, Family]:
    """Return y as the family uses it, a factor for each row's weight, and the family with its classes named."""
    if isinstance(y, pd.DataFrame) and set(map(str, y.columns)) == set(family.classes):
        y = y.rename(columns=str)[list(family.classes)]
    if family.name in ("binomial", "multinomial"):
        counts, classes = _class_counts(y, row_labels, family.classes)
        if len(classes) < 2 or (family.name == "binomial" and len(classes) > 2):
            wanted = "exactly 2" if family.name == "binomial" else "at least 2"
            raise InputError(
                f"The {family.name} family needs {wanted} classes; y has {len(classes)}: {listed(classes)}."
            )
        totals = counts.sum(axis=1)
        shares = counts / np.where(totals > 0, totals, 1.0)[:, None]
        return shares[:, 1].copy() if family.name == "binomial" else shares, totals, replace(family, classes=classes)
    if family.name == "mgaussian":
        values = numbers_by_response(
            y, "y", row_labels, len(family.classes) or (np.shape(y)[1] if np.ndim(y) == 2 else 2)
        )
        names = columns.names_of(y) or tuple(f"y{k + 1}" for k in range(values.shape[1]))
        return values, 1.0, replace(family, classes=names)
    if family.is_cox and isinstance(y, pd.DataFrame) and sorted(map(str, y.columns)) == ["status", "time"]:
        y = y[["time", "status"]]
    _refuse_two_labels(y)
    values = numbers_by_response(
        y, "y (time, then status)" if family.is_cox else "y", row_labels, 2 if family.is_cox else None
    )
    if family.is_cox:
        _require(values[:, 0] > 0, "times, in the first column, must be above 0", row_labels)
        _require(
            np.isin(values[:, 1], (0, 1)), "statuses, in the second column, are 1 for an event or else 0", row_labels
        )
    if family.name == "poisson":
        _require(values >= 0, "counts cannot be negative", row_labels)
    return values, 1.0, family
