"""The outputs that a program leaves: a JSON object, a table of one row, or one number.

Nobody looks at each run, so this is stricter than :func:`read_table`, which would find a table in a log or in a line
that was cut short.
"""

import csv
import json
import re
from pathlib import Path

from pyglmsens.base.words import counted
from pyglmsens.experiment.outputs import number_in
from pyglmsens.tables.numbers import MISSING, read_number

_JSON_START = re.compile(r"^[ \t]*\{", re.MULTILINE)
_SEPARATORS = "\t;,|"


def parse_outputs(text: str, path: Path) -> object:
    """Raise ``ValueError`` if the text is none of those. A banner may come before a JSON object or a table."""
    if start := _JSON_START.search(text):
        return json.loads(text[start.start() :])
    lines = [line for line in text.splitlines() if line.strip()]
    if len(lines) == 1 and (number := _number(lines[0].strip())) is not None:
        return number
    if len(lines) == 1:
        raise ValueError("it has only one line")
    return _one_row(lines[-2].lstrip("# "), lines[-1], is_csv=path.suffix.lower() == ".csv")


def _one_row(header: str, row: str, *, is_csv: bool) -> dict[str, float]:
    separator = next((one for one in _SEPARATORS if one in header), None)
    if separator is None:
        separator = "," if is_csv and len(row.split()) == 1 else " "
    names = _cells(header, separator)
    cells = _cells(row, separator)
    if any(_number(name) is not None for name in names if name not in MISSING):
        raise ValueError("it has several rows or no names")
    if len(names) != len(cells):
        raise ValueError(f"it has {counted(len(names), 'name')} above {counted(len(cells), 'value')}")
    if len(set(names)) < len(names):
        raise ValueError("it repeats a name")
    numbers = {name: _number(cell) for name, cell in zip(names, cells, strict=True) if name}
    if separator == " " and None in numbers.values():
        raise ValueError("its last line holds words")
    return {name: number for name, number in numbers.items() if number is not None}


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _number(cell: str) -> float | None:
    if cell in MISSING:
        return float("nan")
    # A program may follow its locale's decimal mark, but does not group thousands.
    return read_number(cell, ",") if "," in cell else number_in(cell)
