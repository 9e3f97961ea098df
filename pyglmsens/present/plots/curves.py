"""The response against each leading input, and over the strongest pair."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from pandas.api.types import is_numeric_dtype

from pyglmsens.base.arrays import Floats
from pyglmsens.base.errors import InputError
from pyglmsens.present.plots import canvas
from pyglmsens.present.plots.canvas import BLUE, SKY, checked, label
from pyglmsens.study.curves import Curves
from pyglmsens.study.study import Study

_MOST_COLUMNS = 3
_MOST_DOTS = 1500
_JITTER = 0.15  # of the gap between two levels
_CHARACTERS_PER_INCH = 12
_RUNS = "#6B7480"
_MARGIN = 0.06  # of the vertical range
_MOST_LEVEL_LABELS = 20


def curve_grid(count: int) -> tuple[int, int]:
    """Return the rows and columns of panels for so many curves."""
    columns = 2 if count == 4 else min(count, _MOST_COLUMNS)
    return -(-count // columns), columns


def _is_discrete(points: pd.Index, of_runs: pd.Series) -> bool:
    return bool(of_runs.isin(points).all())


def _places(points: pd.Index, of_runs: pd.Series) -> tuple[Floats, Floats]:
    """Return where the points and the runs go on an axis. Runs at the same level are spread a little."""
    if not _is_discrete(points, of_runs):
        return points.to_numpy(), of_runs.to_numpy()
    places = points.to_numpy() if is_numeric_dtype(points) else np.arange(len(points), dtype=np.float64)
    gap = np.diff(places).min() if len(places) > 1 else 1.0
    jitter = np.random.RandomState(0).uniform(-_JITTER, _JITTER, len(of_runs))
    return places, places[points.get_indexer(of_runs)] + gap * jitter


def _mark_axis(ax: Axes, which: str, points: pd.Index, places: Floats) -> None:
    axis = ax.xaxis if which == "x" else ax.yaxis
    axis.set_label_text(label(points.name, 28))
    if is_numeric_dtype(points) and len(points) > 4:
        ax.locator_params(axis="x" if which == "x" else "y", nbins=5)
        return
    step = -(-len(points) // _MOST_LEVEL_LABELS)
    labels = [f"{point:g}" if is_numeric_dtype(points) else label(point, 14) for point in points[::step]]
    room = _CHARACTERS_PER_INCH * ax.bbox.width / ax.figure.dpi
    is_crowded = which == "x" and len(labels) * (max(map(len, labels)) + 1) > room
    axis.set_ticks(places[::step], labels, rotation=90 if is_crowded else 0, fontsize=8)


def _some(count: int) -> slice:
    return slice(None, None, -(-count // _MOST_DOTS))


def _draw_curve(ax: Axes, curves: Curves, name: str) -> None:
    curve = curves[name]
    places, of_runs = _places(curve.index, curves.runs[name])
    some = _some(len(of_runs))
    if curves.observed is None:
        ax.plot(of_runs[some], np.zeros(len(of_runs))[some], "|", color=_RUNS, transform=ax.get_xaxis_transform())
    else:
        size = np.interp(len(of_runs), [30, 600], [6.5, 3])
        ax.plot(of_runs[some], curves.observed[some], ".", color=_RUNS, markersize=size, alpha=0.55, mew=0, zorder=2)
    if _is_discrete(curve.index, curves.runs[name]):
        ax.vlines(places, curve.lower, curve.upper, color=SKY, linewidth=5, zorder=3)
        ax.plot(places, curve["mean"], "o-" if is_numeric_dtype(curve.index) else "o", color=BLUE, zorder=4)
        ax.margins(x=0.5 / len(places))
    else:
        ax.fill_between(places, curve.lower, curve.upper, color=SKY, alpha=0.5, linewidth=0, zorder=1)
        ax.plot(places, curve["mean"], color=BLUE, linewidth=1.6, zorder=4)
    _mark_axis(ax, "x", curve.index, places)


def _set_common_scale(ax: Axes, curves: Curves) -> None:
    """One scale for all panels shows which inputs matter more. A band may leave it where runs are few."""
    means = curves.table["mean"].to_numpy()
    if curves.observed is None:
        ax.set_yscale("log", base=2)
        ax.yaxis.set_major_formatter("{x:g}")
        ax.set_ylim(means.min() / 2, means.max() * 2)
        return
    shown = np.concatenate([means, curves.observed])
    margin = _MARGIN * (np.ptp(shown) or abs(shown[0]) or 1.0)
    ax.set_ylim(shown.min() - margin, shown.max() + margin)


@checked
def plot_curves(curves: Study | Curves, *, ax: Axes | Sequence[Axes] | None = None) -> list[Axes]:
    """Draw the mean response against each leading input, with its 95% band and the runs behind it.

    Parameters
    ----------
    curves : Study, or what its ``curves()`` returns
    ax : a sequence of Axes, optional
        At least one for each curve. Any more are hidden.

    Returns
    -------
    list of Axes

    Examples
    --------
    >>> import pyglmsens as gs
    >>> X = gs.sample({"a": (-1, 1), "b": (0, 1)}, 40, seed=1)
    >>> len(gs.plots.plot_curves(gs.analyze(X, X.a**2 + X.b, degree=2, n_boot=0, seed=1)))
    2
    """
    found = curves.curves() if isinstance(curves, Study) else curves
    count = len(found.names)
    rows, columns = curve_grid(count)
    wanted = rows * columns if ax is None else max(count, np.size(np.asarray(ax, dtype=object)))
    if ax is None:
        axes = canvas.panels(None, rows, columns, (max(4.8, 0.6 + 2.6 * columns), max(3.2, 2.5 * rows)))
    else:
        axes = canvas.panels(ax, 1, wanted, (0, 0))
    for one, name in zip(axes, found.names, strict=False):
        _draw_curve(one, found, name)
    for one in axes[:count]:
        _set_common_scale(one, found)
        place = one.get_subplotspec()
        if place is None or place.is_first_col():
            one.set_ylabel(label(found.response, 28))
        else:
            one.tick_params(labelleft=False)
    for spare in axes[count:]:
        spare.set_visible(False)
    return axes[:count]


@checked
def plot_pair(curves: Study | Curves, *, ax: Axes | None = None) -> Axes:
    """Map the mean response over the two inputs that interact most, with a dot for each run.

    Parameters
    ----------
    curves : Study, or what its ``curves()`` returns
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import pyglmsens as gs
    >>> X = gs.sample({"a": (0, 2), "b": (0, 1)}, 40, seed=1)
    >>> ax = gs.plots.plot_pair(gs.analyze(X, X.a * X.b, interactions=True, n_boot=0, seed=1))
    """
    found = curves.curves() if isinstance(curves, Study) else curves
    pair = found.pair
    if pair is None:
        raise InputError("A map needs two inputs that are in the fit. Use plot_curves.")
    ax = canvas.panel(ax, (6, 4.6))
    across, runs_across = _places(pair.columns, found.runs[pair.columns.name])
    up, runs_up = _places(pair.index, found.runs[pair.index.name])
    image: ScalarMappable
    if any(_is_discrete(points, found.runs[points.name]) for points in pair.axes):
        image = ax.pcolormesh(across, up, pair, shading="nearest", cmap="viridis")
    else:
        image = ax.contourf(across, up, pair, levels=12, cmap="viridis")
    some = _some(len(runs_up))
    size = 2 if len(runs_up) > 400 else 3.5
    ax.plot(runs_across[some], runs_up[some], "o", color="white", markersize=size, mec="black", mew=0.3, alpha=0.7)
    _mark_axis(ax, "x", pair.columns, across)
    _mark_axis(ax, "y", pair.index, up)
    ax.figure.colorbar(image, ax=ax, label=label(found.response))
    return ax
