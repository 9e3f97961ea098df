"""A design that a user hands in, as a table or a file."""

from os import PathLike
from typing import TypeAlias

import pandas as pd
from numpy.typing import ArrayLike

from pyglmsens.base.errors import InputError
from pyglmsens.base.output import FilePath
from pyglmsens.problem.columns import as_numbers, as_table, is_text, names_of
from pyglmsens.tables.files import read_table
from pyglmsens.tables.provenance import from_files, provenance_of

DesignLike: TypeAlias = pd.DataFrame | ArrayLike | FilePath

SWITCHES = {"true": True, "false": False}
_MOST_MIXED_LEVELS = 10  # such as 1, 2 and auto; a column with more is numbers with a mistake among them
_MORE_THAN_A_NUMBER = r"0\d+|.*%"  # such as 007 and 10%


def as_design(design: DesignLike, *, as_written: bool = False) -> pd.DataFrame:
    """Return a table with named columns.

    In a file, True and False are switches and 10% is 0.1, unless it is to be taken ``as_written``.
    """
    table = _read(design, as_written) if isinstance(design, str | PathLike) else as_table(design)
    if table.shape[1] == 0:
        raise InputError("The design has no columns. At least one input is needed.")
    names = names_of(table) or [f"V{position + 1}" for position in range(table.shape[1])]
    return from_files(pd.DataFrame(table).set_axis(names, axis=1), provenance_of(table).files)


def _read(path: FilePath, as_written: bool) -> pd.DataFrame:
    table = read_table(path)
    for name, cells in read_table(path, as_text=True).items():
        if name not in table or cells.isna().any():
            continue
        written = cells.astype(str)
        holds_text = table[name].dtype.kind == "O"
        if holds_text and not is_text(table[name]) and written.nunique() > _MOST_MIXED_LEVELS:
            as_numbers(table[name], f"In {path}, '{name}'")  # which names the cell that is not a number
        if not as_written and written.str.casefold().isin(SWITCHES).all():
            table[name] = written.str.casefold().map(SWITCHES)
        elif holds_text or (as_written and written.str.fullmatch(_MORE_THAN_A_NUMBER).any()):
            table[name] = written
    return table
