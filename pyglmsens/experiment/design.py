"""A design that a user hands in, as a table or a file."""

from collections.abc import Collection
from os import PathLike
from typing import TypeAlias

import pandas as pd
from numpy.typing import ArrayLike

from pyglmsens.base.errors import InputError
from pyglmsens.base.output import FilePath
from pyglmsens.problem.columns import SWITCHES, as_numbers, as_table, is_text, names_of
from pyglmsens.tables.files import read_without_options
from pyglmsens.tables.journal import MOST_MIXED_LEVELS
from pyglmsens.tables.provenance import from_files, provenance_of

DesignLike: TypeAlias = pd.DataFrame | ArrayLike | FilePath

_SPREADSHEET_ERROR = r"#[A-Z/0]+[!?]|#{3,}"  # such as #DIV/0!
_MORE_THAN_A_NUMBER = r"0\d+|.*%"  # such as 007 and 10%


def as_design(design: DesignLike, *, as_written: bool = False, text: Collection[str] = ()) -> pd.DataFrame:
    """Return a table with named columns.

    In a file, True and False are switches and 10% is 0.1, unless it is to be taken ``as_written``. The columns
    named in ``text`` always are.
    """
    table = _read(design, as_written, text) if isinstance(design, str | PathLike) else as_table(design)
    if table.shape[1] == 0:
        raise InputError("The design has no columns. At least one input is needed.")
    names = names_of(table) or [f"V{position + 1}" for position in range(table.shape[1])]
    return from_files(pd.DataFrame(table).set_axis(names, axis=1), provenance_of(table).files)


def _read(path: FilePath, as_written: bool, text: Collection[str]) -> pd.DataFrame:
    table = read_without_options(path)
    for name, cells in read_without_options(path, as_text=True).items():
        if name not in table or cells.isna().any():
            continue
        written = cells.astype(str)
        holds_text = table[name].dtype.kind == "O"
        if name not in text and holds_text and _is_numbers_with_a_mistake(table[name], written):
            as_numbers(table[name], f"In {path}, '{name}'")  # which names the cell that is not a number
        if name in text:
            table[name] = written
        elif not as_written and written.str.casefold().isin(SWITCHES).all():
            table[name] = written.str.casefold().map(SWITCHES)
        elif holds_text or (as_written and written.str.fullmatch(_MORE_THAN_A_NUMBER).any()):
            table[name] = written
    return table


def _is_numbers_with_a_mistake(column: pd.Series, written: pd.Series) -> bool:
    if is_text(column):
        return False
    return bool(written.nunique() > MOST_MIXED_LEVELS or written.str.fullmatch(_SPREADSHEET_ERROR).any())
