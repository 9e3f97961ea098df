"""Methods side by side, and the designs that feed them."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

from pyglmsens.base.errors import InputError
from pyglmsens.present.plots.canvas import BLUE, COLOURS, GREY, checked, label, panel, panels, scatter
from pyglmsens.study.comparison import Comparison
from pyglmsens.tables.names import find_columns


def _styles(comparison: Comparison) -> dict[str, dict[str, Any]]:
    looks = cycle({"color": colour, "linestyle": line} for line in ("-", "--") for colour in COLOURS)
    return {
        method: look | {"label": method} for method, look in zip(comparison.table.method.unique(), looks, strict=False)
    }


@checked
def plot_comparison(comparison: Comparison, *, ax: Any = None) -> list[Axes]:
    """Draw error, model size and time against the number of runs, on three axes.

    Parameters
    ----------
    comparison : Comparison
    ax : three Axes, optional

    Returns
    -------
    list of Axes

    Examples
    --------
    >>> import pyglmsens as gs
    >>> cell = gs.datasets.pin_cell(runs=50)
    >>> found = gs.compare(cell.X, cell.y, methods="lasso", sizes=[20, 35], repeats=1, seed=1)
    >>> axes = gs.plots.plot_comparison(found)
    """
    axes = panels(ax, 1, 3, (11, 3.8))
    means = comparison.table.groupby(["method", "n"]).mean().dropna(subset="rmse")
    error = ("mape", "Mean absolute error, %") if means.mape.notna().all() else ("rmse", "Root mean squared error")
    sizes = comparison.table.n.unique()
    for one, (column, title) in zip(
        axes, (error, ("n_selected", "Terms selected"), ("seconds", "Seconds")), strict=True
    ):
        for method, style in _styles(comparison).items():
            if method in means.index:
                one.plot(means.loc[method, column], marker="o", markersize=4, **style)
        one.set(xscale="log", xlabel="Runs", ylabel=title, yscale="log" if means[column].min() > 0 else "linear")
        one.set_xticks(sizes, map(str, sizes), fontsize=8)
        one.set_xticks([], minor=True)
        if one.get_yscale() == "log":  # 6, not 6 times 10 to the 0
            one.yaxis.set_major_locator(
                LogLocator(subs=(1, 2, 5)) if np.ptp(np.log10(means[column])) > 0.7 else MaxNLocator(5)
            )
            one.yaxis.set_major_formatter("{x:g}")
            one.yaxis.set_minor_formatter("")
    axes[-1].legend(fontsize=8, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return axes


@checked
def plot_roc(comparison: Comparison, *, ax: Axes | None = None, n: int | None = None) -> Axes:
    """Draw each ranking's ROC curve at ``n`` runs, the fewest by default, averaged over the repeats.

    Parameters
    ----------
    comparison : Comparison
        One that was given a reference.
    ax : Axes, optional
    n : int, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import pyglmsens as gs
    >>> X = gs.sample(dict.fromkeys("abcd", (0, 1)), 40, seed=1)
    >>> found = gs.compare(X, 2 * X.a, methods="lasso", reference={"a": 2}, repeats=1, seed=1)
    >>> ax = gs.plots.plot_roc(found)
    """
    roc = comparison.roc[comparison.roc.n == (comparison.table.n.min() if n is None else n)]
    if roc.empty:
        raise InputError("There is no ROC curve at this size. It needs a reference with relevant and irrelevant terms.")
    ax = panel(ax, (5, 4.6))
    rates = np.linspace(0, 1, 501)
    for method, style in _styles(comparison).items():
        curves = [np.interp(rates, one.fpr, one.tpr) for _, one in roc[roc.method == method].groupby("repeat")]
        ax.plot([0, *rates], [0, *np.mean(curves, axis=0)], **style)
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
    ax.set(xlabel="False positive rate", ylabel="True positive rate")
    ax.set_title(f"{roc.n.iloc[0]} runs", fontsize=10)
    ax.legend(fontsize=8, frameon=False, loc="lower right")
    return ax


def plot_design(design: pd.DataFrame, *, ax: Any = None, inputs: Any = None) -> list[Axes]:
    """Draw every pair of the named inputs, or of the first four, on a square grid of axes.

    Parameters
    ----------
    design : DataFrame
    ax : as many Axes as the square of the inputs, optional
    inputs : names, optional

    Returns
    -------
    list of Axes

    Examples
    --------
    >>> import pyglmsens as gs
    >>> axes = gs.plots.plot_design(gs.sample({"a": (0, 1), "b": (2, 5)}, 30, seed=1))
    """
    table = pd.DataFrame(design).rename(columns=str).select_dtypes("number")
    names = list(table.columns[:4]) if inputs is None else find_columns(inputs, table, "plot")
    count = len(names)
    axes = panels(ax, count, count, (1.9 * count + 1, 1.9 * count + 0.5))
    for position, one in enumerate(axes):
        row, column = divmod(position, count)
        if row == column:
            one.hist(table[names[row]], bins=12, color=BLUE, alpha=0.7)
            one.set_yticks([])
        elif row > column:
            scatter(one, table[names[column]], table[names[row]])
        one.set_visible(row >= column)
        one.tick_params(labelsize=7, labelbottom=row == count - 1, labelleft=column == 0)
        one.set_xlabel(label(names[column], 20) if row == count - 1 else "", fontsize=8)
        one.set_ylabel(label(names[row], 20) if column == 0 < row else "", fontsize=8)
    return axes
