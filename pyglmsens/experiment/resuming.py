"""Reading the runner's file back, also after a kill or a spreadsheet, and checking that it is from this design."""

import csv
import io
import math
import re
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from pathlib import Path
from unicodedata import normalize

from pyglmsens.base.errors import InputError
from pyglmsens.base.words import listed
from pyglmsens.experiment.outputs import Entry, free_name, tidy_name
from pyglmsens.tables.export import unguarded
from pyglmsens.tables.journal import ERROR, RUN, SECONDS
from pyglmsens.tables.numbers import MISSING, read_number

_SEPARATOR = re.compile(rf'"?{RUN}"?([,;\t|])')
# A spreadsheet saves what its cells show: 9 decimals, or 6 digits and an exponent.
_DECIMALS_KEPT = 9
_DIGITS_KEPT_WITH_EXPONENT = 6
_ROUNDING = 1e-8  # relative


def read_entries(path: Path, names: Sequence[str], rows: Sequence[Sequence[object]]) -> tuple[list[str], list[Entry]]:
    """Return the names of the file's outputs, and its whole entries. ``names`` and ``rows`` are the design's."""
    try:
        return _entries(path, names, rows)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except csv.Error as error:
        raise InputError(f"{path} cannot be resumed, and is untouched: {error}.") from error


def _entries(path: Path, names: Sequence[str], rows: Sequence[Sequence[object]]) -> tuple[list[str], list[Entry]]:
    separator, header, lines = _split(path)
    leading = [RUN, *map(_comparable, names), ERROR]
    if list(map(_comparable, header[: len(leading)])) != leading or header[-1] != SECONDS:
        raise _other_design(path, f"its columns are not {RUN}, the inputs, {ERROR}, the outputs and {SECONDS}")
    outputs = [free_name(tidy_name(name), leading) for name in header[len(leading) : -1]]
    lines = _whole_lines(path, lines, len(header))
    has_commas = any("," in cell for cells in lines.values() for cell in cells[len(leading) :])
    decimal = "," if has_commas and separator != "," else "."
    entries = []
    for line, cells in lines.items():
        run, *values, seconds = (_number(cell, decimal, path, line) for cell in (cells[0], *cells[len(leading) :]))
        *inputs, error = cells[1 : len(leading)]
        if not (run.is_integer() and 1 <= run <= len(rows)):
            raise _other_design(path, f"it holds run {run:g}, and the design has {len(rows)}")
        for name, stored, value in zip(names, inputs, rows[int(run) - 1], strict=True):
            if not _is_same(stored, value):
                raise _other_design(path, f"run {run:g} has other inputs, as '{name}' is {stored} and not {value}")
        found = {name: value for name, value in zip(outputs, values, strict=True) if not math.isnan(value)}
        entries.append(Entry(int(run), found, "" if error in MISSING else error, seconds))
    return list(dict.fromkeys(outputs)), entries


def _other_design(path: Path, cause: str) -> InputError:
    return InputError(f"{path} was not made from this design: {cause}. It is untouched; choose another file.")


def _split(path: Path) -> tuple[str, list[str], dict[int, list[str]]]:
    """Return the separator, the header, and the other cells by line. Nothing is guessed, since the layout is ours."""
    # A kill can leave half a character at the very end, and a power cut can leave zeros.
    text = path.read_bytes().decode("utf-8-sig", errors="replace").rstrip("\0")
    start = _SEPARATOR.match(text)
    if start is None:
        raise _other_design(path, f"its first column is not {RUN}")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=start[1])
    filled = {}
    for cells in filter(any, reader):
        filled[reader.line_num] = [unguarded(cell.strip()) for cell in cells]
    return start[1], filled.pop(min(filled)), filled


def _whole_lines(path: Path, lines: dict[int, list[str]], width: int) -> dict[int, list[str]]:
    """Drop the one line that a kill may have cut short."""
    if too_long := [line for line, cells in lines.items() if any(cells[width:])]:
        raise InputError(f"{path} has more values than names on lines {listed(too_long)}. Mend or delete those lines.")
    cut = [line for line, cells in lines.items() if len(cells) < width or cells[width - 1] in MISSING]
    if len(cut) > 1:
        raise InputError(f"{path} has no {SECONDS} on lines {listed(cut)}. Fill it in, or delete those lines.")
    return {line: cells[:width] for line, cells in lines.items() if line not in cut}


def _number(cell: str, decimal: str, path: Path, line: int) -> float:
    number = math.nan if cell in MISSING else read_number(cell, decimal)
    if number is None:
        raise InputError(f"{path}, line {line} holds '{cell}' where a number is expected. Mend or delete that line.")
    return number


def _comparable(text: object) -> str:
    return normalize("NFC", tidy_name(text))


def _is_same(stored: str, value: object) -> bool:
    written = str(value)
    if stored == written or _comparable(stored).casefold() == _comparable(written).casefold():
        return True
    if stored in MISSING:
        return written in MISSING or value is None
    number = read_number(written.strip(), ".")
    if number is None:
        return False
    readings = [reading for decimal in ".," if (reading := read_number(stored, decimal)) is not None]
    return any(math.isclose(reading, number, rel_tol=_ROUNDING, abs_tol=_slack(stored)) for reading in readings)


def _slack(stored: str) -> float:
    """Return how far a spreadsheet can have moved a number that it wrote like this."""
    try:
        number = Decimal(stored.replace(",", "."))
    except InvalidOperation:
        return 0.0
    has_exponent = "e" in stored.lower()
    coarsest_place = number.adjusted() + 1 - _DIGITS_KEPT_WITH_EXPONENT if has_exponent else -_DECIMALS_KEPT
    last_place = min(int(number.as_tuple().exponent), coarsest_place)
    return 0.501 * 10.0**last_place  # half a unit, and a little for the rounding of the comparison
