"""Inputs and responses that come in two tables: reading the pair, and matching their runs."""

from collections.abc import Collection
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Ints
from pyglmsens.base.errors import InputError
from pyglmsens.base.notes import option
from pyglmsens.base.output import FilePath
from pyglmsens.problem.columns import is_text
from pyglmsens.tables.files import read_file
from pyglmsens.tables.labels import has_label_name, is_label
from pyglmsens.tables.layout import NoHeaderError
from pyglmsens.tables.numbers import is_number
from pyglmsens.tables.provenance import Reading

_FEWEST_TO_MATCH = 5  # whole numbers that two columns must share before it is no accident


def read_one_of_two(path: FilePath, reading: Reading) -> pd.DataFrame:
    """Read the inputs or the responses, with a header or without.

    A lone file must say which, since a first line of numbers may be names. Here the other file's length is a check.
    """
    found = replace(reading, header_line=reading.header_line or None)
    try:
        table = read_file(path, found)
    except NoHeaderError:
        if reading.header_line:
            raise
        table = read_file(path, replace(reading, header_line=0))
        # This is how pandas names columns, and both files may have such a line.
        if reading.header_line is None and table.shape[1] > 1 and table.iloc[0].tolist() == [*range(table.shape[1])]:
            raise
        return table
    if reading.header_line == 0 and any(map(is_number, table.columns)):
        return read_file(path, reading)
    return table


def joined(
    inputs: pd.DataFrame, outputs: pd.DataFrame, wanted: Collection[str], ignored: Collection[str]
) -> pd.DataFrame:
    """Put each run's outputs beside its inputs: by labels that both tables have, or else by position.

    The ``wanted`` columns are responses, whatever they look like. The ``ignored`` ones raise no doubt about the order.
    """
    own_labels = _labels(inputs, wanted)
    their_labels = _labels(outputs, wanted)
    rows = _rows_by_label(own_labels, their_labels)
    if rows is None:
        _require_same_order(inputs, outputs, own_labels, skipped={*wanted, *ignored})
        outputs = _by_position(outputs, len(inputs))
    else:
        outputs = outputs.reset_index(drop=True).reindex(rows)
    outputs = outputs.set_axis(inputs.index)
    shared = [name for name in outputs.columns if name in inputs.columns]
    for name in shared:
        agree = (outputs[name] == inputs[name]) | outputs[name].isna()
        if not agree.all() and (rows is None or name not in their_labels):
            raise InputError(f"Both tables have a column '{name}', with other values. Rename one, or align the rows.")
    return pd.concat([inputs, outputs.drop(columns=shared)], axis=1)


def _labels(table: pd.DataFrame, wanted: Collection[str]) -> dict[str, pd.Series]:
    """Return the columns that number or name the runs, and the index if it is more than a position."""
    names = [name for name in table.columns if name not in wanted]
    labels = {name: table[name] for name in names if has_label_name(name) or is_label(table[name])}
    index = table.index
    if index.nlevels == 1 and index.name != "line" and (index.name is not None or index.dtype.kind not in "iuf"):
        labels.setdefault(str(index.name or "index"), index.to_series())
    return labels


class _Match(NamedTuple):
    name: str
    rows: Ints  # of the outputs, for each row of the inputs; -1 for a run that they lack


def _rows_by_label(own_labels: dict[str, pd.Series], their_labels: dict[str, pd.Series]) -> Ints | None:
    matches = []
    unusable = []
    for (own_name, own), (their_name, theirs) in product(own_labels.items(), their_labels.items()):
        can_match = own.is_unique and theirs.is_unique and theirs.isin(own).all()
        has_same_name = own_name.casefold() == their_name.casefold()
        # Under two names, numbers must be the very same ones: one table may count from 0 and the other from 1.
        are_run_numbers = has_label_name(own_name) and has_label_name(their_name) and len(own) == len(theirs)
        if can_match and (has_same_name or is_text(own) or (are_run_numbers and not _is_position(own, theirs))):
            matches.append(_Match(own_name, pd.Index(theirs).get_indexer(own)))
        elif has_same_name:
            unusable.append(own_name)
    # Row numbers that a program added on saving always agree, and so show nothing.
    telling = [match for match in matches if not np.array_equal(match.rows, np.arange(len(match.rows)))]
    if unusable and not telling:
        raise InputError(f"A value of '{unusable[0]}' is repeated, or the responses have one that the inputs lack.")
    for match in telling[1:]:
        if not np.array_equal(match.rows, telling[0].rows):
            raise InputError(f"'{telling[0].name}' and '{match.name}' match the runs in different ways. Delete one.")
    return (telling or matches)[0].rows if matches else None


def _is_position(*labels: pd.Series) -> bool:
    """Tell whether any of these only numbers the rows as they were saved."""
    return any(str(label.name).startswith("Unnamed: ") and label.is_monotonic_increasing for label in labels)


def _require_same_order(
    inputs: pd.DataFrame, outputs: pd.DataFrame, own_labels: dict[str, pd.Series], skipped: Collection[str]
) -> None:
    """Refuse to match by position where some label says that the order differs."""
    for name, column in outputs.items():
        if name in skipped:
            continue
        twins = [own_name for own_name, own in own_labels.items() if is_reordered(pd.Index(own), pd.Index(column))]
        if twins and twins[0] not in skipped and len(column) >= _FEWEST_TO_MATCH:
            cause = f"The responses' '{name}' holds the inputs' '{twins[0]}' in another order. Give both one name"
        elif _is_out_of_order(column) and not any(np.array_equal(own, column) for own in own_labels.values()):
            cause = f"The responses are not in the order of '{name}'. Give the inputs that column too"
        else:
            continue
        raise InputError(f"{cause} to match runs by it, or pass {option('ignore', [name])} to match them by position.")
    if is_reordered(inputs.index, outputs.index):
        raise InputError(
            "X and responses have the same index labels in another order. Use responses.loc[X.index] to match them by "
            "label, or reset both indexes to match them by position."
        )


def is_reordered(own: pd.Index, theirs: pd.Index) -> bool:
    return bool(len(own) == len(theirs) and own.is_unique and own.isin(theirs).all() and not own.equals(theirs))


def _is_out_of_order(column: pd.Series) -> bool:
    """Tell whether run numbers do not rise. Those in case1, case10, case2 count too."""
    if not (has_label_name(column.name) or is_label(column)):
        return False
    if is_text(column):
        column = pd.to_numeric(column.astype(str).str.extract(r"^\D*(\d+)\D*$")[0])
    return bool(column.dtype.kind in "iuf" and column.notna().all() and not column.is_monotonic_increasing)


def _by_position(outputs: pd.DataFrame, n_runs: int) -> pd.DataFrame:
    if len(outputs) == n_runs:
        return outputs
    # In a file of one column, a failed run is an empty line.
    if outputs.index.name == "line" and len(outputs) and outputs.index[-1] - outputs.index[0] + 1 == n_runs:
        return outputs.reindex(range(outputs.index[0], outputs.index[-1] + 1))
    raise InputError(
        f"There are {n_runs} rows of inputs but {len(outputs)} of responses. Give both a header and a run number, or "
        "write NA for each failed run."
    )
