"""Where the table lies in a file: its separator, its header, and what is only a title or a comment."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pyglmsens.base.errors import InputError
from pyglmsens.tables.numbers import MISSING, is_number

_SAMPLE = 100  # rows
_SEPARATORS = ("\t", ";", "|", ",", " ")  # a comma may be a decimal mark, so ties go to the others
_COMMENT = re.compile(r"\s*#(?!\d|N/A|[A-Z/0]+[!?])")  # but not a label like #3, or a spreadsheet's error


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


def split(lines: Sequence[str], sep: str) -> tuple[list[Row], list[Row]]:
    """Return the rows that hold something, and apart from them the comments, of which one may be the header."""

    def read(lines: Sequence[str]) -> list[Row]:
        spaced = (line.replace("\t", " ").strip() for line in lines) if sep == " " else lines
        reader = csv.reader(spaced, delimiter=sep, skipinitialspace=True)
        return [row for cells in reader if (row := Row(reader.line_num, [cell.strip() for cell in cells])).filled]

    marks = [_COMMENT.match(line) for line in lines]
    # "# a b" is how numpy writes a header, but in "#,a,b" the mark is itself a name.
    comments = [
        Row(k, row.cells)
        for k, (line, mark) in enumerate(zip(lines, marks, strict=True), 1)
        if mark
        for row in read([line if sep != " " and line[mark.end() :].startswith(sep) else line[mark.end() :].lstrip()])
    ]
    return read(["" if mark else line for line, mark in zip(lines, marks, strict=True)]), comments


def _usual(values: Sequence[int]) -> int:
    return Counter(reversed(values)).most_common(1)[0][0]


def find_header(rows: list[Row], comments: list[Row], spaced: bool = False) -> Row | None:
    """Return the row of names: the fullest one above the first row of numbers."""
    rows = rows[:_SAMPLE]
    width, filled = _usual([len(row.cells) for row in rows]), _usual([row.filled for row in rows])
    wide = [row for row in rows if row.filled >= max(min(filled, 2), filled - 1)]
    body = [row.cells for row in wide if len(row.cells) == width][-20:]
    numeric = [j for j in range(width) if 2 * sum(is_number(cells[j]) for cells in body) >= len(body) > 0]

    def words(row: Row) -> int:
        cells = [row.cells[j] for j in numeric] if len(row.cells) == width else ["?"] * len(numeric)
        return sum(not is_number(cell) and cell not in MISSING for cell in cells)

    first = next((k for k, row in enumerate(wide) if 2 * words(row) < len(numeric)), None)
    if first is None or (first == 0 and words(wide[0])):
        return wide[0]  # a table of text, or one in which most names are numbers, as in spectra
    # Any title is split at its spaces, so there the names are taken to be the nearer of two full rows.
    above = wide[:first][:: -1 if spaced else 1]
    above = above or [row for row in reversed(comments) if row.line < wide[0].line and len(row.cells) == width]
    return max(above, key=lambda row: min(row.filled, width), default=None)


def find_separator(lines: Sequence[str], of_numbers: bool) -> str:
    """Choose the separator that gives a header and the most numbers, or failing numbers, the most even rows."""
    start = next((k for k, line in enumerate(lines) if not _COMMENT.match(line)), 0)
    sample = lines[max(start - 1, 0) : start + _SAMPLE]

    def merit(sep: str) -> tuple[bool, int, bool, int]:
        try:
            rows, comments = split(sample, sep)
        except csv.Error:  # with the wrong separator, a long line is one cell past the parser's limit
            rows = []
        if not rows:
            return False, 0, False, 0
        widths = [len(row.cells) for row in rows]
        width, header = _usual(widths), find_header(rows, comments, sep == " ")
        numbers = sum(map(is_number, (cell for row in rows[-10:] for cell in row.cells))) * of_numbers
        return bool(header and numbers), numbers, bool(header) and width > 1, widths.count(width)

    return max(_SEPARATORS, key=merit)


def locate(rows: list[Row], comments: list[Row], header_line: int | None, spaced: bool) -> tuple[list[str], list[Row]]:
    """Return the names and the rows of data."""
    if not rows:
        raise InputError("There are no rows of data; the file is empty.")
    width = _usual([len(row.cells) for row in rows[:_SAMPLE]])
    if header_line == 0:
        header: Row | None = Row(
            next(r.line for r in rows if len(r.cells) == width) - 1, [f"V{j + 1}" for j in range(width)]
        )
    elif header_line is None:
        header = find_header(rows, comments, spaced)
    else:
        header = next((row for row in (*rows, *comments) if row.line == header_line), None)
    if header is None:
        raise InputError(
            "No line of column names was found above the numbers. Pass --header-line 0 to call the columns V1, V2, "
            "..., or give --header-line the number of the line with their names."
        )
    names, body = header.cells, [row for row in rows if row.line > header.line]
    # Remarks below the table are a single cell of text, or in a spaced table, words alone.
    while (
        len(body) > 1
        and len(names) > 1
        and (spaced or body[-1].filled == 1)
        and not any(map(is_number, body[-1].cells))
    ):
        if not any(map(is_number, body[0].cells)):
            break
        body.pop()
    # R's write.table leaves the row names without a header.
    one_more = all(len(row.cells) == len(names) + 1 for row in body) and any(row.cells[-1] for row in body)
    labels = {row.cells[0] for row in body if row.cells[0].isdecimal() or not is_number(row.cells[0])}
    return ["", *names] if one_more and len(labels) == len(body) else names, body
