"""How results show themselves: as text, and as a table in a notebook."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from pyglmsens.base.words import printable

Table = dict[str, list[str]]  # cells by column; the first column labels the rows
MOST_ROWS_SHOWN = 20


@dataclass(frozen=True, repr=False)
class Summary:
    heading: Sequence[str]
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()

    def text(self) -> str:
        blocks = [map(_wrapped, self.heading), *map(_aligned, self.tables), map(_wrapped, self.notes)]
        return "\n\n".join(filter(None, map("\n".join, blocks)))

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        body = _tagged("p", self.heading) + "".join(map(_html_table, self.tables)) + _tagged("p", self.notes)
        # The classes stop MathJax from reading a name such as $a$ as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _wrapped(text: str) -> str:
    return textwrap.fill(printable(text), 100, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)


def _aligned(table: Table) -> list[str]:
    columns = []
    for position, (header, body) in enumerate(table.items()):
        cells = [printable(cell) for cell in (header, *body)]
        width = max(map(len, cells))
        columns.append([cell.rjust(width) if position else cell.ljust(width) for cell in cells])
    # R's tables have no header over their row labels, and one space between columns.
    gap = " " if "" in table else "  "
    return [gap.join(row).rstrip() for row in zip(*columns, strict=True)]


def _tagged(tag: str, cells: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells)


def _html_table(table: Table) -> str:
    rows = "".join(f"<tr>{_tagged('td', row)}</tr>" for row in zip(*table.values(), strict=True))
    return f"<table><thead><tr>{_tagged('th', table)}</tr></thead><tbody>{rows}</tbody></table>"


def _r_round(value: float, decimals: int) -> float:
    """Round as R does: to the nearer neighbour as doubles measure it, and to the even one on a tie."""
    if not math.isfinite(value) or decimals > 300:
        return value
    scale = 10.0**decimals
    below = math.floor(value * scale)
    return min((below, below + 1), key=lambda whole: (abs(value - whole / scale), whole % 2)) / scale


def r_column(values: Iterable[float], digits: int) -> list[str]:
    """Format a column as glmnet prints it.

    Digits that are negligible beside the largest value are dropped. Then all values get just enough digits, in
    fixed notation unless scientific is narrower.
    """
    values = [float(value) for value in values]
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0.0)
    values = [_r_round(value, max(0, round(digits - math.log10(largest or 1.0)))) for value in values]
    finite = [value for value in values if math.isfinite(value)] or [0.0]
    decimals = figures = 0
    for value in finite:
        mantissa, exponent = f"{abs(value):.{digits - 1}e}".split("e")
        needed = max(len(mantissa.rstrip("0")) - 2, 0)
        figures = max(figures, needed)
        decimals = max(decimals, needed - int(exponent))
    fixed = f".{decimals}f"
    scientific = f".{figures}e"
    widths = [max(len(format(value, style)) for value in finite) for style in (fixed, scientific)]
    style = fixed if widths[0] <= widths[1] else scientific
    return [format(value + 0.0, style).replace("inf", "Inf") for value in values]


def number(value: float, digits: int = 4) -> str:
    """Format one number for reading: ``digits`` significant digits, without an exponent in the everyday range."""
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e7 else f"{value + 0.0:.{digits}g}"


def percent(share: float) -> str:
    """Format a share with enough decimals to show how far it is from 100%."""
    decimals = min(6, max(1, math.ceil(-math.log10(max(1 - share, 1e-12))) - 1))
    return f"{100 * share:.{decimals}f}%"
