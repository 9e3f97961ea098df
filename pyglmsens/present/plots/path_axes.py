"""Axes for curves along a path: the lambdas below, the number of coefficients on top, and room for a legend."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from pyglmsens.base.arrays import Floats, Ints

_SMALL_FONT = 8
_POINTS_PER_INCH = 72
_MOST_MARKS = 7  # along an axis
_POINTS_PER_MARK = 45


def lambda_axis(ax: Axes, lambdas: Floats) -> Floats:
    """Set up an axis along which the penalty falls, and return the lambdas as they can be drawn on it."""
    drawn = np.where(np.isfinite(lambdas), lambdas, 0.0)
    positive = drawn[drawn > 0]
    if len(positive) == len(drawn):
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(_round_values(decades=np.ptp(np.log10(drawn)), room=_room_for_marks(ax)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(ticker.NullFormatter())
    elif len(positive):
        ax.set_xscale("symlog", linthresh=positive.min())
        ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_inverted(True)
    ax.set_xlabel("λ")
    return drawn


def _size_in_points(ax: Axes) -> Floats:
    return np.array(ax.bbox.size) * _POINTS_PER_INCH / ax.figure.dpi


def _room_for_marks(ax: Axes) -> int:
    return int(np.clip(_size_in_points(ax)[0] // _POINTS_PER_MARK, 2, _MOST_MARKS))


def _round_values(decades: float, room: int) -> ticker.Locator:
    """Choose a few labelled marks for a logarithmic axis. matplotlib's own overprint if it spans under a decade."""
    if decades < 0.7:
        return ticker.MaxNLocator(max(room - 3, 2), steps=[1, 2, 5, 10])
    for leading_digits in (1, 2, 5), (1, 3):
        if decades * len(leading_digits) <= room - 1:
            return ticker.LogLocator(subs=leading_digits, numticks=_MOST_MARKS)
    return ticker.LogLocator(numticks=room + 1)


def show_nonzero(ax: Axes, x: Floats, df: Ints) -> None:
    """Show the number of nonzero coefficients along the top, at points that are far enough apart to read."""
    if ax.get_xscale() == "symlog":
        return  # a secondary axis cannot follow the scale of a path that reaches 0
    places = np.log(x) if ax.get_xscale() == "log" else x
    least_gap = np.ptp(places) / _room_for_marks(ax)
    marks: list[int] = []
    for point in np.argsort(places, kind="stable"):
        if not marks or places[point] - places[marks[-1]] > least_gap:
            marks.append(point)
    top = ax.secondary_xaxis("top")
    top.set_xticks(x[marks], [str(count) for count in df[marks]], fontsize=_SMALL_FONT)
    top.set_xticks([], minor=True)
    top.set_xlabel("Nonzero coefficients", fontsize=_SMALL_FONT)


def legend_above_curves(ax: Axes, handles: Sequence[Artist], names: Sequence[str]) -> float:
    """Make room for a legend at the top of the axes, and return the share of the height that is left below it.

    Inside the axes, it cannot be cut off by a figure that the caller laid out.
    """
    width, height = _size_in_points(ax)
    column_width = _SMALL_FONT * (0.6 * max(map(len, names)) + 3)  # its letters, and the sample of its line
    n_columns = int(np.clip(width // column_width, 1, len(names)))
    n_rows = math.ceil(len(names) / n_columns)
    below = max(0.5, 1 - _SMALL_FONT * (1.7 * n_rows + 1.2) / height)

    scale = ax.yaxis.get_transform()
    bottom, top = scale.transform(ax.get_ylim())
    ax.set_ylim(*scale.inverted().transform([bottom, bottom + (top - bottom) / below]))
    legend = ax.legend(
        handles,
        names,
        loc="upper left",
        ncols=n_columns,
        fontsize=_SMALL_FONT,
        frameon=False,
        handlelength=1.4,
        handletextpad=0.5,
        columnspacing=1.0,
    )
    legend.set_in_layout(False)
    return below
