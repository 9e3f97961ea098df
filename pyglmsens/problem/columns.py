"""From a user's table to a matrix of numbers: names, text columns and bad cells."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from pandas.api import types

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.errors import InputError
from pyglmsens.base.limits import require_room
from pyglmsens.base.words import collation_key, counted, listed

INTERCEPT = "(Intercept)"
SWITCHES = {"true": True, "false": False}
_TEXT_KINDS = "OU"  # of dtypes that may hold text; Arrow's strings are "U"
_FEW_LEVELS = 10  # never too many, however few the rows
_MOSTLY_FLAGS = 0.9


def row_noun(row_labels: pd.Index) -> str:
    """Return what the labels count: lines of a file, the runner's runs, or rows."""
    return row_labels.name if row_labels.name in ("line", "run") else "row"


def cell(name: str, row_labels: pd.Index, position: int) -> str:
    """Say where a value is."""
    return f"{name}, {row_noun(row_labels)} {row_labels[position]}"


def require_finite(values: Floats, name: str, row_labels: pd.Index) -> None:
    finite = np.isfinite(values)
    if not finite.all():
        position = int(finite.argmin())
        problem = "is empty (NaN)" if np.isnan(values[position]) else f"is {values[position]}"
        raise InputError(f"{cell(name, row_labels, position)} {problem}. Fill it in or leave that row out.")


def as_numbers(column: pd.Series, name: str) -> Floats:
    """Convert a column to float64, empty cells to NaN, and refuse any other cell that is not a number."""
    if types.is_complex_dtype(column) or column.dtype.kind in "mM":
        raise InputError(f"{name} holds {column.dtype} values. Convert it to real numbers or leave it out.")
    if not types.is_numeric_dtype(column):
        stray = (pd.to_numeric(column.astype(object), errors="coerce").isna() & column.notna()).to_numpy()
        if stray.any():
            position = int(stray.argmax())
            raise InputError(
                f"{cell(name, column.index, position)} holds {column.iloc[position]!r} where a number is expected. "
                "Correct the cell or leave that row out."
            )
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def is_text(column: pd.Series) -> bool:
    """Tell categories from numbers. A column that is at least half numbers is numbers with mistakes in it."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if column.dtype.kind not in _TEXT_KINDS:
        return False
    cells = column.dropna().astype(object)
    return bool(2 * pd.to_numeric(cells, errors="coerce").notna().sum() < len(cells))


def _levels(column: pd.Series, name: str) -> tuple[str, ...]:
    cells = column.dropna()
    if isinstance(column.dtype, pd.CategoricalDtype):
        return tuple(map(str, cells.cat.remove_unused_categories().cat.categories))
    levels = tuple(sorted(set(map(str, cells)), key=collation_key))
    if len(levels) > max(_FEW_LEVELS, len(cells) / 2):
        raise InputError(
            f"Column '{name}' is text with {len(levels)} different values in {len(cells)} rows, such as "
            f"{levels[0]!r}. If these are numbers, write them plainly; if they are labels, leave the column out."
        )
    is_flag = cells.astype(str).str.casefold().isin(SWITCHES).to_numpy()
    if _MOSTLY_FLAGS <= is_flag.mean() < 1:
        where = cell(f"Column '{name}'", cells.index, int(is_flag.argmin()))
        raise InputError(f"{where} holds {cells.iloc[is_flag.argmin()]!r} among TRUE and FALSE. Correct the cell.")
    spellings: dict[str, str] = {}
    for level in sorted(levels):
        plain = normalize("NFKC", level).casefold().strip(" .")
        other = spellings.setdefault(plain, level)
        if other != level:
            raise InputError(
                f"Column '{name}' holds both {other!r} and {level!r}. Spell them alike if they are one level; if "
                "they are two, rename one or make the column categorical."
            )
    return levels


def _meaning(label: str) -> str | float:
    """Return what a switch or a number is however a program spells it: TRUE or True, 2 or 2.0."""
    if label.casefold() in SWITCHES:
        return label.casefold()
    try:
        return float(label)
    except ValueError:
        return label


def level_positions(values: Iterable[object], levels: tuple[str, ...]) -> Ints:
    """Return each value's position in ``levels``, or -1."""
    labels = [str(value) for value in values]
    positions: Ints = pd.Index(levels).get_indexer(labels)
    by_meaning = {_meaning(level): position for position, level in enumerate(levels)}
    for row in np.flatnonzero(positions < 0):
        positions[row] = by_meaning.get(_meaning(labels[row]), -1)
    return positions


def _indicators(column: pd.Series, name: str, levels: tuple[str, ...], n_columns: int) -> Floats:
    """Return an indicator for each of the last ``n_columns`` levels."""
    require_finite(np.where(column.isna(), np.nan, 0.0), name, column.index)
    codes = level_positions(column, levels)
    if (codes < 0).any():
        position = int(codes.argmin())
        raise InputError(
            f"{cell(name, column.index, position)} holds the level '{column.iloc[position]}', which the fit never "
            f"saw. Its levels are: {listed(levels)}."
        )
    first = max(len(levels), 2) - n_columns
    return (codes[:, None] == np.arange(first, first + n_columns)).astype(np.float64)


def distinct_name(name: str, taken: set[str]) -> str:
    """Claim a generated name, bracketed if a user's own column already has it."""
    while name in taken:
        name = f"({name})"
    taken.add(name)
    return name


@dataclass(frozen=True, eq=False)
class Inputs:
    """The inputs of a fit and how they become columns.

    A text input has an indicator column for each level after its first, as in R's ``model.matrix``. With
    ``every_level``, one of three or more levels has a column for each, so that no level is the reference.
    """

    count: int
    given_names: tuple[str, ...] | None  # None if the columns were unnamed
    levels: dict[int, tuple[str, ...]]  # by position of the text input
    every_level: bool = False

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.given_names or tuple(f"V{j + 1}" for j in range(self.count))

    def indicated_levels(self, position: int) -> tuple[str, ...]:
        """Return the levels of an input that have a column; none for a number."""
        levels = self.levels.get(position, ())
        return levels if self.every_level and len(levels) > 2 else levels[1:]

    @cached_property
    def input_of_column(self) -> Ints:
        widths = np.ones(self.count, np.int64)
        for position in self.levels:
            widths[position] = max(len(self.indicated_levels(position)), 1)
        return np.repeat(np.arange(self.count), widths)

    @cached_property
    def first_columns(self) -> Ints:
        """Each input's first column, and last the number of columns."""
        return np.searchsorted(self.input_of_column, np.arange(self.count + 1))

    def columns(self, position: int) -> slice:
        return slice(int(self.first_columns[position]), int(self.first_columns[position + 1]))

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        taken = set(self.names)
        names: list[str] = []
        for position, name in enumerate(self.names):
            indicators = [distinct_name(f"{name}[{level}]", taken) for level in self.indicated_levels(position)]
            names.extend(indicators or [name])
        return tuple(names)

    def level_codes(self, X: Floats, position: int) -> Ints:
        """Return each encoded row's level of a text input, as a position in ``levels``."""
        indicators = X[:, self.columns(position)]
        first = max(len(self.levels[position]), 2) - indicators.shape[1]
        return (indicators @ np.arange(first, first + indicators.shape[1])).astype(np.int64)

    def matrix(self, X: Any) -> Floats:
        """Encode new rows. A DataFrame's columns are matched by name if the fit had names."""
        if self.given_names and isinstance(X, pd.Series) and set(self.names) <= set(map(str, X.index)):
            X = X.to_frame().T
        table = as_table(X, n_inputs=self.count)
        if self.given_names and (names := names_of(table)):
            positions = pd.Index(names).get_indexer(self.names)
            if (positions < 0).any():
                missing = [f"'{name}'" for name, found in zip(self.names, positions, strict=True) if found < 0]
                raise InputError(f"The table lacks {listed(missing)}. Give it a column for every input of the fit.")
            table = table.iloc[:, positions]
        if table.shape[1] != self.count:
            raise InputError(f"X has {counted(table.shape[1], 'column')}, but the fit used {self.count}.")
        return self.encode(table)

    def encode(self, table: Any) -> Floats:
        """Encode a table from ``as_table`` whose columns are these inputs, in order."""
        if is_sparse(table):
            if self.levels:
                raise InputError("The fit has text inputs, which a sparse matrix cannot hold. Pass a DataFrame.")
            for place in np.flatnonzero(~np.isfinite(table.data))[:1]:
                column = int(np.searchsorted(table.indptr, place, "right")) - 1
                require_finite(
                    table[:, [column]].toarray()[:, 0], f"Column '{self.names[column]}'", row_labels_of(table)
                )
            return table
        if not self.levels and _all_numeric(table):
            is_frame = isinstance(table, pd.DataFrame)
            matrix = table.to_numpy(np.float64, na_value=np.nan) if is_frame else table.astype(np.float64, copy=False)
        else:
            frame = pd.DataFrame(table)
            matrix = np.column_stack([self._encoded(frame.iloc[:, j], j) for j in range(self.count)])
        with np.errstate(all="ignore"):
            suspect = not np.isfinite(matrix.sum())  # quicker than testing each cell
        if suspect:
            column = int(np.isfinite(matrix).all(axis=0).argmin())
            require_finite(matrix[:, column], f"Column '{self.column_names[column]}'", row_labels_of(table))
        return matrix

    def _encoded(self, column: pd.Series, position: int) -> Floats:
        name = f"Column '{self.names[position]}'"
        if position in self.levels:
            columns = self.columns(position)
            return _indicators(column, name, self.levels[position], columns.stop - columns.start)
        if column.dtype.kind in _TEXT_KINDS:  # a file holds a switch as words
            column = column.astype(object).map(lambda value: SWITCHES.get(str(value).casefold(), value))
        return as_numbers(column, name)


def _all_numeric(table: Any) -> bool:
    dtypes = set(table.dtypes) if isinstance(table, pd.DataFrame) else {table.dtype}
    return all(dtype.kind in "biuf" for dtype in dtypes)


def is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsc")


def as_table(X: Any, n_inputs: int = 1) -> Any:
    """Return a DataFrame, a 2-D array or a CSC array. A vector is one input, or one row if there are several inputs."""
    if isinstance(X, pd.DataFrame):
        return X
    if isinstance(X, pd.Series) and n_inputs == 1:
        return X.to_frame()
    if is_sparse(X):
        from scipy.sparse import csc_array

        require_room(X.nnz + sum(X.shape), "X", "Use fewer rows or columns.")
        X = csc_array(X, dtype=np.float64, copy=True)
        X.sum_duplicates()
        return X
    if hasattr(X, "columns") and hasattr(X, "to_pandas"):
        return X.to_pandas()
    try:
        array = _unmasked(X)
    except ValueError as error:
        raise InputError("X must be a table whose rows all have the same length.") from error
    if array.ndim == 1:
        array = array[:, None] if n_inputs == 1 else array[None, :]
    if array.ndim != 2:
        raise InputError(f"X must be a table of rows and columns; got {array.ndim} dimensions.")
    return array if _all_numeric(array) else pd.DataFrame(array).infer_objects()


def _unmasked(values: Any) -> Any:
    return np.ma.filled(values.astype(np.float64), np.nan) if np.ma.isMaskedArray(values) else np.asarray(values)


def as_column(values: Any, name: str) -> Any:
    """Return a Series or a 1-D array."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        return values.iloc[:, 0]
    if isinstance(values, pd.Series):
        return values
    array = _unmasked(values)
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise InputError(f"{name} must have one value for each row; got shape {array.shape}.")
    return array.ravel()


def row_labels_of(table: Any) -> pd.Index:
    return table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(table.shape[0])


def names_of(table: Any) -> tuple[str, ...] | None:
    if not isinstance(table, pd.DataFrame) or table.columns.equals(pd.RangeIndex(table.shape[1])):
        return None
    names = tuple(map(str, table.columns.tolist()))
    if len(set(names)) < len(names):
        repeated = [f"'{name}'" for name, count in Counter(names).items() if count > 1]
        raise InputError(f"There are duplicate column names: {listed(repeated)}. Give each column its own name.")
    return names


def describe_inputs(table: Any) -> Inputs:
    """Find the names and text levels of a table from ``as_table``."""
    if table.shape[1] == 0:
        raise InputError("X has no columns. At least one input is needed.")
    inputs = Inputs(table.shape[1], names_of(table), {})
    if inputs.given_names and INTERCEPT in inputs.given_names:
        raise InputError(f"A column is named '{INTERCEPT}', but the fit adds its own. Leave it out or rename it.")
    if not _all_numeric(table):
        for position, dtype in enumerate(table.dtypes):
            if dtype.kind in _TEXT_KINDS and is_text(column := table.iloc[:, position]):
                inputs.levels[position] = _levels(column, inputs.names[position])
    return inputs
