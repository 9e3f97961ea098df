"""Numbers as people, spreadsheets and Fortran write them."""

import re
from collections.abc import Iterable
from unicodedata import normalize

import pandas as pd

from pyglmsens.core.errors import InputError
from pyglmsens.data.export import unguarded

_EXPONENT = r"(?:[eEdD][+-]?\d+)?"
_GROUPING = {".": ",", ",": "."}
_SPACES = "\u00a0\u202f\u2009 '\u2019"  # also used between thousands


def _pattern(decimal: str) -> re.Pattern[str]:
    mark, group = re.escape(decimal), f"[{_GROUPING[decimal]}{_SPACES}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)"
    return re.compile(rf"[+-]?(?:{whole}(?:{mark}\d*)?|{mark}\d+){_EXPONENT}\s?%?")


_NUMBER = {decimal: _pattern(decimal) for decimal in _GROUPING}
_TO_PLAIN = {
    decimal: str.maketrans({decimal: ".", "d": "e", "D": "e"} | dict.fromkeys(group + _SPACES + "%"))
    for decimal, group in _GROUPING.items()
}


def _tidy(text: str) -> str:
    return text.strip().replace("\u2212", "-")


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(_tidy(text)) for pattern in _NUMBER.values())


def decimal_mark(cells: Iterable[tuple[int, str]], usual: str | None) -> str:
    """Tell the decimal mark from (line, text) cells. ``usual`` settles it if no cell has a comma."""
    doubtful = None
    for line, text in cells:
        readings = [decimal for decimal, pattern in _NUMBER.items() if pattern.fullmatch(_tidy(text))]
        if len(readings) == 1:
            return readings[0]
        if readings and doubtful is None and ("," in text or ("." in text and usual is None)):
            doubtful = line, text
    if doubtful:
        raise InputError(
            f"Line {doubtful[0]} holds '{doubtful[1]}', and nothing shows whether that mark is a decimal one or "
            "separates thousands. Name the decimal mark with --decimal . or --decimal , (decimal= in Python)."
        )
    return "."


def read_numbers(column: pd.Series, decimal: str | None, missing: Iterable[str]) -> pd.Series:
    """Convert the cells of a text column that are numbers, and trim the others. Without ``decimal``, all are text."""
    empty = set(missing)

    def read(cell: object) -> object:
        if not isinstance(cell, str):
            return cell if decimal or pd.isna(cell) else str(cell)
        text = _tidy(cell)
        if decimal and _NUMBER[decimal].fullmatch(text):
            return float(text.translate(_TO_PLAIN[decimal])) / (100 if text.endswith("%") else 1)
        return float("nan") if text in empty else normalize("NFC", unguarded(cell.strip()))

    return column.astype(object).map(read).infer_objects()
