"""Values given for each row: the response in each family's form, weights and offsets."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Bools, Floats, VectorLike
from pyglmsens.base.errors import InputError
from pyglmsens.base.words import collation_key, counted, listed
from pyglmsens.families.cox import START, STATUS, TIME
from pyglmsens.families.family import Family, ResponseForm
from pyglmsens.problem import columns

# Marks the row labels of an array, which say nothing about how its rows pair with those of a Series.
_POSITIONS = "position"

# Survival columns with these names may come in any order.
_SURVIVAL_NAMES = (("time", "status"), ("time", "event"), ("start", "stop", "status"), ("start", "stop", "event"))


class Response(NamedTuple):
    y: Floats  # as the family uses it
    totals: Floats | float  # a factor for each row's weight
    family: Family  # with its classes or strata named


@dataclass(frozen=True, eq=False)
class Stratified:
    """A response with any strata, as R's ``stratifySurv`` makes one. Only in this form may it have start times."""

    y: VectorLike
    strata: VectorLike | None


def checked_rows(table: Any) -> pd.Index:
    """Return the labels against which values for each row are checked."""
    return table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(table.shape[0], name=_POSITIONS)


def per_row(values: Any, name: str, row_labels: pd.Index) -> Any:
    """Return one value per row, refusing a Series whose labels show that it is in another order than X."""
    if isinstance(values, str):
        raise InputError(f"{name} must have one value for each row, so pass the column itself and not its name.")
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
    is_frame = isinstance(values, pd.DataFrame)
    parts = [values.iloc[:, k] for k in range(width)] if is_frame else np.transpose(values)
    return np.column_stack([numbers_per_row(part, name, row_labels) for part in parts])


def labels_per_row(values: Any, name: str, row_labels: pd.Index) -> pd.Series:
    """Return a label of any kind for each row. None may be missing."""
    dtype = values.dtype if isinstance(values, pd.Categorical) else None
    labels = pd.Series(per_row(values, name, row_labels), dtype=dtype)
    columns.require_finite(np.where(labels.isna(), np.nan, 0.0), name, row_labels)
    return labels


def ordered_labels(labels: pd.Series) -> tuple[Any, ...]:
    """Return the distinct labels as R's ``factor`` orders them. A categorical keeps its own order."""
    distinct = pd.factorize(labels, sort=True)[1].tolist()
    is_text = all(isinstance(label, str) for label in distinct)
    if is_text and not isinstance(labels.dtype, pd.CategoricalDtype):
        distinct.sort(key=collation_key)
    return tuple(distinct)


def read_response(y: Any, family: Family, row_labels: pd.Index) -> Response:
    """Check y and put it in the family's form. If the family's classes are named already, y must keep to them."""
    strata = None
    if isinstance(y, Stratified):
        strata = y.strata
        y = y.y
    elif family.form is ResponseForm.SURVIVAL and np.shape(y)[1:] == (3,):
        raise InputError("y has 3 columns, but only glmnet and cv_glmnet take start times. Pass time, then status.")
    if strata is not None and family.form is not ResponseForm.SURVIVAL:
        raise InputError(f"strata has no meaning for the {family.name} family.")
    if isinstance(y, pd.DataFrame) and set(map(str, y.columns)) == set(family.classes):
        y = y.rename(columns=str)[list(family.classes)]

    match family.form:
        case ResponseForm.CLASSES:
            response = _read_classes(y, family, row_labels)
        case ResponseForm.COLUMNS:
            response = _read_columns(y, family, row_labels)
        case ResponseForm.SURVIVAL:
            response = _read_survival(y, strata, family, row_labels)
        case ResponseForm.NUMBER:
            _refuse_two_labels(y)
            response = Response(numbers_per_row(y, "y", row_labels), 1.0, family)
    for holds, rule in response.family.rules(response.y):
        _require(holds, rule, row_labels)
    return response


def response_as_given(y: Floats, family: Family) -> Any:
    """Return a read response as users write one: labels for classes, and any start time before the stop time."""
    if family.has_classes and np.isin(y, (0, 1)).all():
        codes = y.argmax(axis=1) if y.ndim == 2 else y.astype(np.int64)
        return np.array(family.classes)[codes]
    if family.form is ResponseForm.SURVIVAL:
        return y[:, [START, TIME, STATUS] if family.has_starts else [TIME, STATUS]]
    return y


def _require(holds: Bools, rule: str, row_labels: pd.Index) -> None:
    by_row = np.reshape(holds, (len(row_labels), -1)).all(axis=1)
    if not by_row.all():
        raise InputError(f"{columns.cell('y', row_labels, int(by_row.argmin()))} breaks the rule that {rule}.")


def _refuse_two_labels(y: Any) -> None:
    if np.ndim(y) == 1 and np.asarray(y).dtype.kind in "OU":
        labels = pd.Series(y, dtype=object).dropna().astype(str).drop_duplicates()
        if len(labels) == 2 and labels.str.isalpha().all() and set(labels) != {"True", "False"}:
            raise InputError(f"y holds the labels {listed(list(labels))}, not numbers. Use the binomial family.")


def _read_classes(y: Any, family: Family, row_labels: pd.Index) -> Response:
    if np.ndim(y) == 2 and np.shape(y)[1] > 1:
        counts = numbers_by_response(y, "y", row_labels, len(family.classes) or np.shape(y)[1])
        _require(counts >= 0, "counts cannot be negative", row_labels)
        classes = family.classes or columns.names_of(y) or tuple(range(counts.shape[1]))
    else:
        counts, classes = _counts_of_labels(y, family.classes, row_labels)
    if len(classes) < 2 or (len(classes) > 2 and not family.has_several_predictors):
        wanted = "at least 2" if family.has_several_predictors else "exactly 2"
        raise InputError(f"The {family.name} family needs {wanted} classes; y has {len(classes)}: {listed(classes)}.")
    totals = counts.sum(axis=1)
    shares = counts / np.where(totals > 0, totals, 1.0)[:, None]
    if not family.has_several_predictors:
        shares = shares[:, 1].copy()
    return Response(shares, totals, replace(family, classes=classes))


def _counts_of_labels(y: Any, known: tuple[Any, ...], row_labels: pd.Index) -> tuple[Floats, tuple[Any, ...]]:
    """Return an indicator for each class, and the classes in order."""
    labels = labels_per_row(y, "y", row_labels)
    classes = known or ordered_labels(labels)
    codes = pd.Index(classes).get_indexer(labels.astype(object))
    _require(codes >= 0, f"labels must be among those of the fit: {listed(classes)}", row_labels)
    if len(classes) > max(2, len(labels) / 2) and not known:
        raise InputError(
            f"y has {len(classes)} different values in {len(labels)} rows, so they cannot be classes. "
            "For proportions, pass a column for each class, such as 1 - y and y."
        )
    return np.eye(len(classes))[codes], classes


def _read_columns(y: Any, family: Family, row_labels: pd.Index) -> Response:
    width = len(family.classes) or (np.shape(y)[1] if np.ndim(y) == 2 else 2)
    values = numbers_by_response(y, "y", row_labels, width)
    names = columns.names_of(y) or tuple(f"y{k + 1}" for k in range(width))
    return Response(values, 1.0, replace(family, classes=names))


def _read_survival(y: Any, strata: Any, family: Family, row_labels: pd.Index) -> Response:
    """Return the time and the status, followed by the start and the stratum's number if either was given."""
    if np.ndim(y) != 2 or np.shape(y)[1] not in (2, 3):
        raise InputError(
            "y must have 2 columns for this family (time, then status), or 3 (start, stop, status); "
            f"got shape {np.shape(y)}."
        )
    given = numbers_by_response(_in_survival_order(y), "y", row_labels, np.shape(y)[1])
    has_starts = given.shape[1] == 3
    time = given[:, -2]
    status = given[:, -1]
    if status.max() == 2 and status.min() >= 1:
        status = status - 1  # R's Surv reads 1 as censored and 2 as an event
    _require(np.isin(status, (0, 1)), "statuses, in the last column, are 0 and 1 (an event), or 1 and 2", row_labels)

    start = np.zeros(len(time))
    if has_starts:
        start = given[:, 0]
        _require((start >= 0) & (start < time), "the start must be at least 0 and before the stop", row_labels)
    stratum = np.zeros(len(time))
    names: tuple[Any, ...] = ()
    if strata is not None:
        labels = labels_per_row(strata, "strata", row_labels)
        names = ordered_labels(labels)
        stratum = pd.Index(names).get_indexer(labels.astype(object))

    parts = [time, status, start, stratum] if has_starts or names else [time, status]
    return Response(np.column_stack(parts), 1.0, replace(family, strata=names, has_starts=has_starts))


def _in_survival_order(y: Any) -> Any:
    if isinstance(y, pd.DataFrame):
        given = [str(name).casefold() for name in y.columns]
        for names in _SURVIVAL_NAMES:
            if sorted(given) == sorted(names):
                return y.iloc[:, [given.index(name) for name in names]]
    return y
