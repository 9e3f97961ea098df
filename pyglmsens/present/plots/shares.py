"""Shares of the variance, and the response's distribution."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from pyglmsens.base.arrays import Floats
from pyglmsens.base.errors import InputError
from pyglmsens.present.plots import canvas
from pyglmsens.present.plots.canvas import BLUE, GREY, ORANGE, SKY, checked, label
from pyglmsens.study.output import OutputDistribution
from pyglmsens.study.shares.tables import Shares
from pyglmsens.study.study import Study

_FEWEST_ROWS = 5  # so that one bar does not fill the plot
_VISIBLE = 5e-4  # a smaller share has no row
_FEWEST_BINS = 10
_MOST_BINS = 40
_HIDDEN_TAIL = 0.001  # of the draws at each end, which would leave the rest of a histogram in a few bins


def _legend_above(ax: Axes) -> None:
    ax.legend(fontsize=8, frameon=False, loc="lower right", bbox_to_anchor=(1, 1), ncols=4, borderaxespad=0.2)


def _share_rows(table: pd.DataFrame, column: str, top: int, ax: Axes | None) -> tuple[Axes, pd.DataFrame, Floats]:
    """Lay out a row for each of the largest shares, and draw one more for what is unexplained."""
    if column not in table or "unexplained" not in table.attrs:
        raise InputError("This table is not of the kind that the plot draws. Pass the study itself.")
    ranked = table[table[column] > _VISIBLE].sort_values(column, ascending=False, kind="stable")
    shown = ranked.head(top)
    ax = canvas.panel(ax, (6.8, canvas.height_for(len(shown) + 1)))
    rows = canvas.name_rows(ax, [*shown.index, "(unexplained)"])
    ax.set_ylim(max(len(rows), _FEWEST_ROWS) - 0.4, -0.6)
    ax.barh(rows[-1], table.attrs["unexplained"], color=GREY, height=0.7)
    ax.xaxis.set_major_formatter(PercentFormatter(1.0))
    ax.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
    left_out = f" (the largest {len(shown)} of {np.count_nonzero(table[column])})" if len(ranked) > top else ""
    ax.set_xlabel(f"Share of the variance{left_out}")
    return ax, shown, rows[:-1]


def _intervals(ax: Axes, rows: Floats, lower: pd.Series, upper: pd.Series, name: str) -> None:
    ax.hlines(rows, lower, upper, color="black", linewidth=0.9, label=name)


@checked
def plot_shares(shares: Study | Shares | pd.DataFrame, *, ax: Axes | None = None, top: int = 15) -> Axes:
    """Draw each input's share of the variance with its 95% interval, and the unexplained share.

    Parameters
    ----------
    shares : Study, or what its ``shares()`` or ``shapley()`` returns
    ax : Axes, optional
    top : int
        The most inputs to show.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import pyglmsens as gs
    >>> X = gs.sample({"a": (0, 1), "b": (0, 1)}, 40, seed=1)
    >>> ax = gs.plots.plot_shares(gs.analyze(X, 2 * X.a + X.b, degree=1, n_boot=0, seed=1))
    """
    found = shares.shares() if isinstance(shares, Study) else shares
    table = found.table if isinstance(found, Shares) else found
    is_total = isinstance(found, Shares) and found.kind == "total"
    ax, shown, rows = _share_rows(table, "share", top, ax)
    if len(shown):
        ax.barh(rows, shown.share, color=SKY, height=0.7, label="total Sobol' index" if is_total else "Shapley effect")
        _intervals(ax, rows, shown.lower, shown.upper, "95% interval")
        _legend_above(ax)
    ax.set_xlim(left=0)
    return ax


@checked
def plot_sobol(indices: Study | pd.DataFrame, *, ax: Axes | None = None, top: int = 15) -> Axes:
    """Draw first-order and total Sobol' indices with their 95% intervals, and the unexplained share.

    Parameters
    ----------
    indices : Study, or what its ``sobol()`` returns
    ax : Axes, optional
    top : int
        The most inputs to show.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import pyglmsens as gs
    >>> X = gs.sample({"a": (0, 1), "b": (0, 1)}, 40, seed=1)
    >>> ax = gs.plots.plot_sobol(gs.analyze(X, X.a * X.b, interactions=True, n_boot=0, seed=1))
    """
    ax, shown, rows = _share_rows(indices.sobol() if isinstance(indices, Study) else indices, "total", top, ax)
    if len(shown):
        ax.barh(rows - 0.2, shown.total, color=SKY, height=0.4, label="total")
        ax.barh(rows + 0.2, shown["first"], color=ORANGE, height=0.4, label="first order")
        _intervals(ax, rows - 0.2, shown.total_lower, shown.total_upper, "95% interval")
        _intervals(ax, rows + 0.2, shown.first_lower, shown.first_upper, "")
        _legend_above(ax)
    ax.set_xlim(left=0)
    return ax


def _densities(values: Floats, weights: Floats, edges: Floats) -> Floats:
    """What lies beyond the edges still counts in the whole."""
    return np.histogram(values, edges, weights=weights)[0] / weights.sum() / np.diff(edges)


@checked
def plot_distribution(output: OutputDistribution, *, ax: Axes | None = None) -> Axes:
    """Draw the response's histogram with its central 90%, and that of the runs beside it.

    Parameters
    ----------
    output : OutputDistribution
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import pyglmsens as gs
    >>> X = gs.sample({"a": (0, 1), "b": (0, 1)}, 40, seed=1)
    >>> ax = gs.plots.plot_distribution(gs.analyze(X, X.a + X.b, degree=1, n_boot=0, seed=1).propagate())
    """
    ax = canvas.panel(ax)
    low, high = np.quantile(output.samples, [_HIDDEN_TAIL, 1 - _HIDDEN_TAIL])
    ends = (min(low, output.runs.min()), max(high, output.runs.max()))
    edges = np.histogram_bin_edges(output.runs, int(np.clip(len(output.runs) ** 0.5, _FEWEST_BINS, _MOST_BINS)), ends)
    finer = edges if output.is_from_runs else np.linspace(edges[0], edges[-1], 2 * len(edges) - 1)
    of_model = _densities(output.samples, np.ones(len(output.samples)), finer)
    ax.stairs(of_model, finer, fill=True, color=SKY, label="model")
    ax.stairs(_densities(output.runs, output.weights, edges), edges, color="black", linewidth=1.0, label="runs")
    for end, name in zip(np.quantile(output.samples, [0.05, 0.95]), ("5% and 95%", None), strict=True):
        ax.axvline(end, color=BLUE, linestyle="--", linewidth=0.9, label=name)
    ax.set(xlabel=label(output.response), ylabel="Density")
    ax.locator_params(axis="x", nbins=6)
    _legend_above(ax)
    return ax
