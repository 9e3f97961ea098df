"""Which files a table came from, and how they were read."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, Self

import pandas as pd

from pyglmsens.base.errors import InputError


class NeedsOptionError(InputError):
    """A file leaves open something that an option of :func:`read_table` settles. It is made of a finding and a cure."""

    def __str__(self) -> str:
        return " ".join(self.args)


@dataclass(frozen=True)
class Reading:
    """The options of :func:`read_table`. What is None is told from the file."""

    sep: str | None = None
    decimal: str | None = None
    header_line: int | None = None
    sheet: str | None = None
    encoding: str | None = None

    def given(self) -> dict[str, Any]:
        """Return the options that are set, by name."""
        return {name: value for name, value in asdict(self).items() if value is not None}


@dataclass(frozen=True)
class Provenance:
    """The files behind some data, which no output may replace, and the options that the first was read with."""

    files: tuple[str, ...] = ()  # absolute paths
    reading: Reading = field(default_factory=Reading)
    is_as_read: bool = False  # no caller has had the chance to cut or change the data


class TableFromFile(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame that knows its files, as do the tables that are cut or joined from it."""

    _metadata: ClassVar[list[str]] = ["_provenance"]
    _provenance = Provenance()

    @property
    def _constructor(self) -> type["TableFromFile"]:
        return TableFromFile

    def __finalize__(self, other: Any, method: str | None = None, **options: Any) -> Self:
        super().__finalize__(other, method, **options)
        if method in ("concat", "merge"):
            # Each release of pandas has its own name for the tables that were joined.
            joined = getattr(other, "input_objs", None) or getattr(other, "objs", None) or (other.left, other.right)
            self._provenance = provenance_of(*joined)
        return self


def provenance_of(*tables: object) -> Provenance:
    """Return the files behind any of these, which need not be tables."""
    known = [table._provenance for table in tables if isinstance(table, TableFromFile)]
    if not known:
        return Provenance()
    files = dict.fromkeys(file for provenance in known for file in provenance.files)
    is_as_read = len(known) == len(tables) and all(provenance.is_as_read for provenance in known)
    return Provenance(tuple(files), known[0].reading, is_as_read)


def from_files(table: pd.DataFrame, files: Iterable[str], reading: Reading | None = None) -> TableFromFile:
    """Return the same table, marked as coming from these files: just as they are, if ``reading`` says how."""
    marked = TableFromFile(table, copy=False)
    marked.attrs = table.attrs
    marked._provenance = Provenance(tuple(files), reading or Reading(), is_as_read=reading is not None)
    return marked
