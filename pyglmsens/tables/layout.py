"""Where the table lies in a file: its separator, its header, and what is only a title or a comment."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from pyglmsens.base.errors import InputError
from pyglmsens.base.notes import option
from pyglmsens.tables.numbers import MISSING, is_number
from pyglmsens.tables.provenance import NeedsOptionError

_SAMPLE = 100  # rows that show the layout
_SEPARATORS = ("\t", ";", "|", ",", " ")  # a comma may be a decimal mark, so ties go to the others
_COMMENT = re.compile(r"\s*#(?!\d|N/A|[A-Z/0]+[!?])")  # but not a label like #3, or a spreadsheet's error
_WIDE_GAP = re.compile(r"\s{2,}|\t")
_NETLOGO_FIRST_NAME = "[run number]"


class NoHeaderError(NeedsOptionError):
    """A table starts with numbers where its names should be."""


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def has_number(self) -> bool:
        return any(map(is_number, self.cells))


@dataclass(frozen=True)
class Sheet:
    """The lines of a file that hold something, cut into cells."""

    rows: list[Row]
    comments: list[Row] = field(default_factory=list)  # with their mark; one may be the header, and some may be runs
    is_spaced: bool = False

    @property
    def width(self) -> int:
        return _usual([len(row.cells) for row in self.rows[:_SAMPLE]])


def _usual(values: Sequence[int]) -> int:
    return Counter(reversed(values)).most_common(1)[0][0]


def with_hash_comments(lines: list[str]) -> list[str]:
    """Mark a block of ``%`` lines at the top, as COMSOL writes it, as comments. One such line is a name."""
    block = list(takewhile(lambda line: line.startswith("%"), lines))
    if len(block) < 2:
        return lines
    return [f"# {line[1:]}" for line in block] + lines[len(block) :]


def _rows(lines: Iterable[str], sep: str) -> list[Row]:
    if sep == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    rows = (Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return [row for row in rows if row.filled]


def split(lines: Sequence[str], sep: str) -> Sheet:
    """Cut lines into cells, and set the comments apart."""
    comments = {k: line for k, line in enumerate(lines, 1) if _COMMENT.match(line)}
    sheet = Sheet(
        rows=_rows(("" if k in comments else line for k, line in enumerate(lines, 1)), sep),
        # Each by itself, so that a stray quotation mark cannot swallow the next.
        comments=[Row(k, row.cells) for k, line in comments.items() for row in _rows([line], sep)],
        is_spaced=sep == " ",
    )
    if sheet.is_spaced and sheet.rows:
        _keep_spaces_in_names(sheet, lines)
    return sheet


def _keep_spaces_in_names(sheet: Sheet, lines: Sequence[str]) -> None:
    """Cut a line with too many words at its wide gaps instead, if that gives a name for each column."""
    width = sheet.width
    for rows, mark in ((sheet.rows, []), (sheet.comments, ["#"])):
        for row in rows[:_SAMPLE]:
            if len(row.cells) > len(mark) + width:
                names = _WIDE_GAP.split(lines[row.line - 1].strip().removeprefix("".join(mark)).strip())
                if len(names) == width and not any(map(is_number, names)):
                    row.cells[:] = [*mark, *names]


def _uncommented(comment: Row, is_spaced: bool) -> Row:
    """Take the mark off. "# a b" is how numpy writes a header, but in "#,a,b" the mark is itself a name."""
    first, *others = comment.cells
    if first == "#":
        return Row(comment.line, others) if is_spaced else comment
    return Row(comment.line, [first[1:].strip().strip('"'), *others])


def _is_run(comment: Row, widths: set[int], is_spaced: bool) -> bool:
    """Tell a run whose first cell is #NV, ##### or #ff0000 from a comment, whose mark stands apart."""
    first, *others = comment.cells
    stands_apart = re.match(r"#+\s", first) or (is_spaced and first in ("#", "##"))
    if stands_apart or len(comment.cells) not in widths:
        return False
    is_all_errors = " " not in first and all(cell.startswith("#") for cell in others)
    return is_all_errors or comment.has_number


def find_header(sheet: Sheet) -> Row | None:
    """Return the row of names: the fullest one above the first row of numbers."""
    rows = sheet.rows[:_SAMPLE]
    for row in rows:
        if row.cells[0] == _NETLOGO_FIRST_NAME:  # above it stands a small table of the world's size
            return row
    width = sheet.width
    filled = _usual([row.filled for row in rows])
    wide = [row for row in rows if row.filled >= max(min(filled, 2), filled - 1)]
    body = [row.cells for row in wide if len(row.cells) == width][-20:]
    numeric = [j for j in range(width) if 2 * sum(is_number(cells[j]) for cells in body) >= len(body) > 0]

    def words(row: Row) -> int:
        if len(row.cells) != width:
            return len(numeric)
        return sum(not is_number(row.cells[j]) and row.cells[j] not in MISSING for j in numeric)

    first_of_numbers = next((k for k, row in enumerate(wide) if 2 * words(row) < len(numeric)), None)
    if first_of_numbers is None or (first_of_numbers == 0 and words(wide[0])):
        return wide[0]  # a table of text, or one in which most names are numbers, as in spectra
    above = wide[:first_of_numbers]
    if sheet.is_spaced:
        above.reverse()  # any title is split at its spaces, so the names are the nearer of two full rows
    above = above or _commented_headers(sheet, below=wide[0].line)
    return max(above, key=lambda row: min(row.filled, width), default=None)


def _commented_headers(sheet: Sheet, below: int) -> list[Row]:
    """Return the comments above a line that have a name for each column, the nearest first."""
    width = sheet.width
    comments = [row for row in reversed(sheet.comments) if row.line < below]
    candidates = [
        _uncommented(row, sheet.is_spaced) for row in comments if not _is_run(row, {width}, sheet.is_spaced)
    ] or [_uncommented(row, sheet.is_spaced) for row in comments]
    # jEPlus numbers its runs in a column named #, and leaves off the last values of a row if they are empty.
    return [row for row in candidates if len(row.cells) == width or (len(row.cells) > width and row.cells[0] == "#")]


def find_separator(lines: Sequence[str], of_numbers: bool) -> str:
    """Choose the separator that gives a header and the most numbers, or failing numbers, the most even rows."""
    start = next((k for k, line in enumerate(lines) if not _COMMENT.match(line)), 0)
    sample = lines[max(start - 1, 0) : start + _SAMPLE]

    def merit(sep: str) -> tuple[bool, int, bool, int]:
        try:
            sheet = split(sample, sep)
        except csv.Error:  # with the wrong separator, a long line is one cell past the parser's limit
            sheet = Sheet([])
        if not sheet.rows:
            return False, 0, False, 0
        has_header = find_header(sheet) is not None
        numbers = sum(is_number(cell) for row in sheet.rows[-10:] for cell in row.cells) if of_numbers else 0
        even_rows = [len(row.cells) for row in sheet.rows].count(sheet.width)
        return has_header and numbers > 0, numbers, has_header and sheet.width > 1, even_rows

    return max(_SEPARATORS, key=merit)


def _header(sheet: Sheet, header_line: int | None) -> Row | None:
    if header_line is None:
        return find_header(sheet)
    if header_line == 0:
        return Row(0, [f"V{j + 1}" for j in range(sheet.width)])
    rows = [*sheet.rows, *(_uncommented(row, sheet.is_spaced) for row in sheet.comments)]
    return next((row for row in rows if row.line == header_line), None)


def locate(sheet: Sheet, header_line: int | None, of_numbers: bool) -> tuple[list[str], list[Row]]:
    """Return the names and the rows of data."""
    if not sheet.rows:
        raise InputError("There are no rows of data; the file is empty.")
    header = _header(sheet, header_line)
    if header is None:
        raise NoHeaderError(
            "No line of column names was found above the numbers.",
            f"Pass {option('header_line', 0)} to call the columns V1, V2, ..., or give {option('header_line')} the "
            "number of the line with their names.",
        )
    names = header.cells
    widths = {len(names), sheet.width}
    runs = [row for row in sheet.comments if of_numbers and _is_run(row, widths, sheet.is_spaced)]
    body = [row for row in sorted([*sheet.rows, *runs]) if row.line > header.line]
    if header_line == 0:
        body = body[next(k for k, row in enumerate(body) if len(row.cells) == len(names)) :]
    if len(names) > 1:
        _drop_remarks(body, sheet.is_spaced)
    return ["", *names] if _has_row_names(body, len(names)) else names, body


def _drop_remarks(body: list[Row], is_spaced: bool) -> None:
    """Drop what stands below a table of numbers: single cells of text, or in a spaced table, words alone."""
    while len(body) > 1 and body[0].has_number and not body[-1].has_number and (is_spaced or body[-1].filled == 1):
        body.pop()


def _has_row_names(body: list[Row], n_names: int) -> bool:
    """Tell whether rows start with a label that has no name above it, as R's write.table leaves them."""
    if not all(len(row.cells) == n_names + 1 for row in body) or not any(row.cells[-1] for row in body):
        return False
    labels = {row.cells[0] for row in body if row.cells[0].isdecimal() or not is_number(row.cells[0])}
    return len(labels) == len(body)
