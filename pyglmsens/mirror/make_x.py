"""The counterpart of R's ``makeX``: a table as numbers, with a column for every level of a text input."""

from collections.abc import Iterator
from typing import TypeAlias, Union

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from scipy.sparse import csc_array, hstack

from pyglmsens.base import checks
from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.errors import InputError
from pyglmsens.base.limits import require_room
from pyglmsens.base.words import listed
from pyglmsens.problem import columns
from pyglmsens.problem.responses import ordered_labels

Matrix: TypeAlias = Union["pd.DataFrame", "csc_array"]


def make_x(
    table: pd.DataFrame, impute: bool = False, *, test: pd.DataFrame | None = None, sparse: bool = False
) -> Matrix | tuple[Matrix, Matrix]:
    """Turn a table into numbers as R's ``makeX`` does, and fill its empty cells if asked.

    A text or categorical column gets an indicator for every level, so that the penalty treats all levels alike.
    ``glmnet`` takes text directly too, but then leaves out the first level, as R's ``model.matrix`` does.

    Parameters
    ----------
    table : DataFrame
    impute : bool
        Fill each empty cell with its column's mean in ``table``. For an indicator that is the level's share.
        Otherwise empty cells stay NaN.
    test : DataFrame, optional
        Further rows with the same columns. They may add levels, but never affect the means.
    sparse : bool
        Return SciPy sparse arrays, which have the same columns but no names.

    Returns
    -------
    DataFrame or sparse array
        With ``test``, a pair of them. Columns have R's names: the input's, followed by the level.

    Examples
    --------
    >>> import pandas as pd
    >>> import pyglmsens as gs
    >>> table = pd.DataFrame({"depth": [1.0, None, 4.0], "soil": ["clay", "sand", None]})
    >>> gs.make_x(table, impute=True)
       depth  soilclay  soilsand
    0    1.0       1.0       0.0
    1    2.5       0.0       1.0
    2    4.0       0.5       0.5
    """
    if isinstance(impute, pd.DataFrame):
        raise InputError("Pass the second table by name: test=...")
    impute = checks.flag(impute, "impute")
    sparse = checks.flag(sparse, "sparse")
    tables = [_named(table, "table")]
    if test is not None:
        tables.append(_matched(_named(test, "test"), tables[0]))

    n_train = len(tables[0])
    names: list[str] = []
    parts = []
    for name in tables[0].columns:
        suffixes, part = _encoded([one[name] for one in tables], n_train if impute else None)
        names.extend(f"{name}{suffix}" for suffix in suffixes)
        parts.append(part)
    matrix = hstack(parts, format="csc")

    results = [matrix[:n_train], matrix[n_train:]][: len(tables)]
    if not sparse:
        require_room(matrix.shape[0] * matrix.shape[1], "The indicators", "Pass sparse=True.")
        names = list(_distinct(names))
        results = [
            pd.DataFrame(result.toarray(), index=one.index, columns=names)
            for result, one in zip(results, tables, strict=True)
        ]
    return results[0] if test is None else (results[0], results[1])


def _named(table: object, argument: str) -> pd.DataFrame:
    frame = columns.as_table(table)
    if columns.is_sparse(frame) or frame.shape[1] == 0:
        raise InputError(f"{argument} must be a DataFrame with at least one column.")
    names = columns.names_of(frame) or [f"X{j + 1}" for j in range(frame.shape[1])]
    return pd.DataFrame(frame).set_axis(list(names), axis="columns")


def _matched(test: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    if missing := [f"'{name}'" for name in table.columns if name not in test.columns]:
        raise InputError(f"test lacks {listed(missing)}, which table has. Add the missing columns.")
    return test[table.columns]


def _distinct(names: list[str]) -> Iterator[str]:
    taken: set[str] = set()
    for name in names:
        yield columns.distinct_name(name, taken)


def _encoded(pieces: list[pd.Series], n_train: int | None) -> tuple[list[str], csc_array]:
    """Return one input's columns and the suffixes of their names. Empty cells get the mean of ``n_train`` rows."""
    label = f"Column '{pieces[0].name}'"
    if columns.is_text(pieces[0]):
        levels = _all_levels(pieces)
        codes = np.concatenate([pd.Index(levels).get_indexer(piece.astype(object)) for piece in pieces])
        suffixes = [str(level) for level in levels]
        empty = codes < 0
        known = _indicators(codes, len(levels))
    else:
        numbers = np.concatenate([columns.as_numbers(piece, label) for piece in pieces])
        suffixes = ["TRUE" if infer_dtype(pieces[0]) == "boolean" else ""]
        empty = np.isnan(numbers)
        known = csc_array(np.where(empty, 0.0, numbers)[:, None])

    fill: Floats = np.full(len(suffixes), np.nan)
    if n_train is not None:
        if empty[:n_train].all():
            raise InputError(f"{label} is empty, so it has no mean to fill it with. Leave it out.")
        fill = known[:n_train].sum(axis=0) / np.count_nonzero(~empty[:n_train])
    require_room(int(empty.sum()) * len(fill), f"{label}'s empty cells", "Make them a level of their own.")
    return suffixes, known + csc_array(empty[:, None].astype(np.float64)) @ csc_array(fill[None, :])


def _all_levels(pieces: list[pd.Series]) -> list[object]:
    """Return the levels in R's order. A categorical keeps its own order, and its unused levels."""
    if isinstance(pieces[0].dtype, pd.CategoricalDtype):
        own = [pd.Categorical(piece).categories for piece in pieces]
        return list(dict.fromkeys(level for levels in own for level in levels))
    return list(ordered_labels(pd.concat([piece.astype(object) for piece in pieces])))


def _indicators(codes: Ints, count: int) -> csc_array:
    rows = np.flatnonzero(codes >= 0)
    return csc_array((np.ones(len(rows)), (rows, codes[rows])), shape=(len(codes), count))
