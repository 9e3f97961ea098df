"""Numbers as people, spreadsheets and Fortran write them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from pyglmsens.base.notes import option
from pyglmsens.tables.export import unguarded
from pyglmsens.tables.provenance import NeedsOptionError

MISSING = frozenset(("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "-nan", "NULL", "null", "<NA>"))
_NOT_FINITE = re.compile(r"([+-]?(?:inf|infinity|nan))(?:\(\w*\))?", re.IGNORECASE | re.ASCII)  # MSVC prints -nan(ind)
_SPACES = "\u00a0\u202f\u2009 '\u2019"  # also used between thousands
_OTHER = {".": ",", ",": "."}


def _number(decimal: str) -> str:
    mark, group = re.escape(decimal), f"[{_OTHER[decimal]}{_SPACES}]"
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"
    return rf"[+\-\u2212]?(?:{whole}(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eEdD][+\-\u2212]?[0-9]+)? ?%?"


_NUMBER = {decimal: re.compile(_number(decimal)) for decimal in _OTHER}
# These two search a column that is joined into lines.
_READS_ONLY_WITH = {
    mark: re.compile(rf"^(?!{_number(other)}$){_number(mark)}$", re.MULTILINE) for mark, other in _OTHER.items()
}
_READS_EITHER_WAY = {
    mark: re.compile(rf"^[+\-\u2212]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}} ?%?$", re.MULTILINE) for mark in _OTHER
}
_TO_PLAIN = {
    decimal: str.maketrans({decimal: ".", "d": "e", "D": "e", "\u2212": "-"} | dict.fromkeys(group + _SPACES + "%"))
    for decimal, group in _OTHER.items()
}


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def decimal_mark(columns: Sequence[Sequence[str]], lines: Sequence[int], doubt_points: bool) -> str:
    """Tell the decimal mark from all the cells. Without ``doubt_points``, 1.234 is a decimal unless commas are."""
    texts = ["\0".join(column).replace("\n", " ").replace("\0", "\n") for column in columns]
    commas = [text for text in texts if "," in text]
    has_comma = any(_READS_ONLY_WITH[","].search(text) for text in commas)
    if not (commas or doubt_points):
        return "."
    if has_comma != any(_READS_ONLY_WITH["."].search(text) for text in texts if "." in text):
        return "," if has_comma else "."
    for mark in ",." if doubt_points or has_comma else ",":
        for found in filter(None, map(_READS_EITHER_WAY[mark].search, texts)):
            line = lines[found.string.count("\n", 0, found.start())]
            raise NeedsOptionError(
                f"Line {line} holds '{found[0]}', and the file does not show whether that mark is a decimal one or "
                "separates thousands.",
                f"Name the decimal mark with {option('decimal', '.')} or {option('decimal', ',')}.",
            )
    return "."


def read_number(text: str, decimal: str) -> float | None:
    """Return a cell's value. ``decimal`` settles only what reads both ways."""
    for mark in (decimal, _OTHER[decimal]):
        if _NUMBER[mark].fullmatch(text):
            return float(text.translate(_TO_PLAIN[mark])) / (100 if text.endswith("%") else 1)
    return None


def read_column(cells: Sequence[str], decimal: str | None) -> Any:
    """Convert the cells that are numbers, and tidy the others. Without ``decimal``, all are text."""
    if decimal is None:
        return _as_array(map(_read_text, cells))
    joined = "\n".join(cells)
    if joined.isascii() and "_" not in joined and _OTHER[decimal] not in joined:
        plain = cells if decimal == "." else [cell.replace(",", ".") for cell in cells]
        for dtype in (np.int64, np.float64):
            with suppress(ValueError, OverflowError):
                return np.array(plain, dtype=dtype)
    numbers = [read_number(cell, decimal) for cell in cells]
    has_numbers = any(number is not None for number in numbers)
    if has_numbers or all(cell in MISSING or _NOT_FINITE.fullmatch(cell) for cell in cells):
        # Among words, "Inf" and "Nan" are words too.
        for k, cell in enumerate(cells):
            if numbers[k] is None and (word := _NOT_FINITE.fullmatch(cell)):
                numbers[k] = float(word[1])
    return _as_array(
        _read_text(cell) if number is None else number for cell, number in zip(cells, numbers, strict=True)
    )


def _read_text(cell: str) -> str | float:
    return np.nan if cell in MISSING else normalize("NFC", unguarded(cell))


def _as_array(values: Iterable[str | float]) -> Any:
    return pd.Series(values, dtype=object).infer_objects().to_numpy()
