"""How results show themselves: as text, and as a table in a notebook."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Summary:
    heading: Sequence[str]
    table: dict[str, list[str]] = field(default_factory=dict)  # cells by column; the first column labels the rows
    notes: Sequence[str] = ()

    def text(self) -> str:
        columns = [[printable(cell) for cell in (header, *cells)] for header, cells in self.table.items()]
        padded = []
        for position, cells in enumerate(columns):
            width = max(map(len, cells))
            padded.append([cell.rjust(width) if position else cell.ljust(width) for cell in cells])
        rows = [self._gap.join(row).rstrip() for row in zip(*padded, strict=True)] if columns else []
        notes = [
            textwrap.fill(printable(note), 100, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)
            for note in self.notes
        ]
        blocks = ([printable(line) for line in self.heading], rows, notes)
        return "\n\n".join("\n".join(block) for block in blocks if block)

    @property
    def _gap(self) -> str:
        # R's tables have no header over their row labels, and one space between columns.
        return " " if "" in self.table else "  "

    def html(self) -> str:
        def tagged(tag: str, cells: Iterable[str]) -> str:
            return "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells)

        rows = "".join(f"<tr>{tagged('td', row)}</tr>" for row in zip(*self.table.values(), strict=True))
        table = f"<table><thead><tr>{tagged('th', self.table)}</tr></thead><tbody>{rows}</tbody></table>"
        # The classes stop MathJax from reading a name such as $a$ as mathematics.
        body = tagged("p", self.heading) + (table if rows else "") + tagged("p", self.notes)
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


class Result:
    """Base of the frozen results: arrays are read-only, and ``summary`` decides how the result is shown."""

    def summary(self) -> Summary:
        raise NotImplementedError

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def __repr__(self) -> str:
        return self.summary().text()

    def _repr_html_(self) -> str:
        return self.summary().html()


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
        figures, decimals = max(figures, needed), max(decimals, needed - int(exponent))
    fixed, scientific = f".{decimals}f", f".{figures}e"
    widths = [max(len(format(value, style)) for value in finite) for style in (fixed, scientific)]
    style = fixed if widths[0] <= widths[1] else scientific
    return [format(value + 0.0, style).replace("inf", "Inf") for value in values]


def number(value: float, digits: int = 4) -> str:
    """Format one number for reading: ``digits`` significant digits, without an exponent in the everyday range."""
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e7 else f"{value + 0.0:.{digits}g}"
