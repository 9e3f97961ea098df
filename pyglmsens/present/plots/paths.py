"""Coefficient paths, cross-validation curves and survival curves, as glmnet users know them."""

import math
from collections.abc import Hashable, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from pyglmsens.adaptive.fit import AdaptiveFit
from pyglmsens.base import checks
from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.errors import InputError
from pyglmsens.base.words import listed
from pyglmsens.present.plots.canvas import COLOURS, GREY, RED, checked, label, panel, panels
from pyglmsens.results.cv import CVResult, RelaxedCurves
from pyglmsens.results.path import GlmnetPath

_SMALL_FONT = 8
_LONGEST_NAME = 26
_POINTS_PER_INCH = 72
_MOST_MARKS = 7  # along an axis
_POINTS_PER_MARK = 45
_WIDEST_LINEAR_RANGE = 50  # of errors, as a ratio; past it the axis is logarithmic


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


def _count_nonzero(ax: Axes, x: Floats, df: Ints) -> None:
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


def _legend_above_curves(ax: Axes, handles: Sequence[Artist], names: Sequence[str]) -> float:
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


@checked
def plot_path(
    path: GlmnetPath,
    *,
    ax: Axes | None = None,
    xvar: str = "lambda",
    gamma: float = 1.0,
    response: Hashable | None = None,
    named: int = 6,
    scales: Floats | None = None,
    leaders: Ints | None = None,
) -> Axes:
    """Draw each coefficient along a path. This is ``path.plot()``.

    Parameters
    ----------
    path : GlmnetPath
    ax : Axes, optional
    xvar : "lambda", "norm" or "dev"
        What to draw against: lambda, the coefficients' L1 norm, or the share of the deviance explained.
    gamma : float
        In a relaxed fit, the mix of the penalised coefficients (1) and their refit (0).
    response : label, optional
        One class or response to draw. By default a column's curve is the length of its coefficients for all.
    named : int
        How many curves to colour and name: those that end largest. The others are grey.
    scales : (p,) array, optional
        The columns' standard deviations, to draw effects in place of coefficients.
    leaders : positions, optional
        The columns to colour and name, in place of the largest.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import pyglmsens as gs
    >>> X = [[1, 2], [2, 1], [3, 5], [4, 3], [5, 4]]
    >>> gs.glmnet(X, [1, 3, 4, 8, 9]).plot(xvar="dev").get_xlabel()
    'Share of the deviance explained'
    """
    checks.choice(xvar, "xvar", ("lambda", "norm", "dev"))
    beta = path.solutions(gamma=gamma).beta
    curves, quantity = _coefficient_curves(path, beta, response)
    if scales is not None:
        curves = curves * scales[:, None]
        quantity = "Effect of one standard deviation"

    ax = panel(ax)
    if xvar == "lambda":
        x = lambda_axis(ax, path.lambdas)
    elif xvar == "norm":
        x = np.abs(beta).reshape(-1, beta.shape[-1]).sum(axis=0)
        ax.set_xlabel("L1 norm of the coefficients")
    else:
        x = path.dev_ratio
        ax.set_xlabel("Share of the deviance explained")

    moving = np.flatnonzero(curves.any(axis=1))
    if leaders is None:
        leaders = moving[np.argsort(-np.abs(curves[moving, -1]), kind="stable")][:named]
    rest = [np.column_stack([x, curves[j]]) for j in np.setdiff1d(moving, leaders)]
    ax.add_collection(LineCollection(rest, colors=GREY, linewidths=0.6, alpha=0.6), autolim=False)
    ax.update_datalim([(x.min(), curves.min()), (x.max(), curves.max())])
    lines = [ax.plot(x, curves[j], color=colour)[0] for j, colour in zip(leaders, cycle(COLOURS))]
    ax.autoscale_view()
    ax.set_ylabel(quantity)
    _count_nonzero(ax, x, path.df)
    if lines:
        _legend_above_curves(ax, lines, [label(path.names[j], _LONGEST_NAME) for j in leaders])
    return ax


def _coefficient_curves(path: GlmnetPath, beta: Floats, response: Hashable | None) -> tuple[Floats, str]:
    """Return a curve for each column, and what the curves show."""
    if not path.family.has_several_predictors:
        if response is not None:
            raise InputError("response has a meaning only for a fit with coefficients for each class or response.")
        return beta, "Coefficient"
    if response is None:
        return np.linalg.norm(beta, axis=0), "Length of coefficients"
    if response not in path.classes:
        raise InputError(f"response cannot be {response!r}. Choose from: {listed(map(repr, path.classes))}.")
    return beta[path.classes.index(response)], f"Coefficient for {label(response)}"


@checked
def plot_cv(cv: CVResult, *, ax: Axes | None = None, se_bands: bool = True) -> Axes:
    """Draw the cross-validated error, and mark ``lambda.min`` and ``lambda.1se``. This is ``cv.plot()``.

    Parameters
    ----------
    cv : CVResult
        A relaxed one has a curve for each gamma.
    ax : Axes, optional
    se_bands : bool
        Whether to show the standard errors.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np
    >>> import pyglmsens as gs
    >>> random = np.random.RandomState(0)
    >>> X = random.normal(size=(100, 3))
    >>> gs.cv_glmnet(X, X[:, 0] + random.normal(size=100), seed=1).plot().get_ylabel()
    'Mean-Squared Error'
    """
    ax = panel(ax)
    lambdas = lambda_axis(ax, cv.lambdas)
    handles: list[Artist] = []
    if cv.relaxed is None:
        errors = cv.cvsd if se_bands else None
        ax.errorbar(lambdas, cv.cvm, errors, fmt=".", color=RED, ecolor=GREY, elinewidth=0.8, markersize=4)
        chosen = [cv.index_min, cv.index_1se]
    else:
        handles += _draw_mixes(ax, lambdas, cv.relaxed, se_bands)
        chosen = [cv.relaxed.index("min")[1], cv.relaxed.index("1se")[1]]
    marks = [
        ax.axvline(lambdas[chosen[0]], color="black", linestyle="--", linewidth=0.9, label="lambda.min"),
        ax.axvline(lambdas[chosen[1]], color="black", linestyle=":", linewidth=0.9, label="lambda.1se"),
    ]
    if 0 < _WIDEST_LINEAR_RANGE * cv.cvm.min() < cv.cvm.max():
        ax.set_yscale("log")
    ax.set_ylabel(cv.measure.name)
    _count_nonzero(ax, lambdas, cv.nzero)

    handles += marks
    below = _legend_above_curves(ax, handles, [str(handle.get_label()) for handle in handles])
    for mark in marks:
        mark.set_ydata([0, below])
    return ax


def _draw_mixes(ax: Axes, lambdas: Floats, mixes: RelaxedCurves, se_bands: bool) -> list[Artist]:
    lines: list[Artist] = []
    for gamma, cvm, cvsd, colour in zip(mixes.gammas, mixes.cvm, mixes.cvsd, cycle(COLOURS)):
        lines += ax.plot(lambdas, cvm, color=colour, linewidth=1.2, label=f"gamma {gamma:g}")
        if se_bands:
            ax.fill_between(lambdas, cvm - cvsd, cvm + cvsd, color=colour, alpha=0.1, linewidth=0)
    return lines


@checked
def plot_stages(fit: AdaptiveFit, *, ax: Sequence[Axes] | None = None, named: int = 6) -> list[Axes]:
    """Draw the Lasso's and the adaptive Lasso's paths side by side, with the chosen lambdas. This is ``fit.plot()``.

    Parameters
    ----------
    fit : AdaptiveFit
    ax : two Axes, optional
    named : int
        How many curves to colour and name: those with the largest effects in the fit.

    Returns
    -------
    list of two Axes

    Examples
    --------
    >>> import numpy as np
    >>> import pyglmsens as gs
    >>> random = np.random.RandomState(0)
    >>> X = random.normal(size=(100, 3))
    >>> fit = gs.adaptive_lasso(X, X[:, 0] + random.normal(size=100), seed=1)
    >>> [ax.get_title() for ax in fit.plot()]
    ['Lasso', 'Adaptive Lasso']
    """
    axes = panels(ax, 1, 2, (10, 4.2))
    leaders = np.argsort(-np.abs(fit.effects), kind="stable")[: min(named, np.count_nonzero(fit.effects))]
    for one, stage, title in zip(axes, (fit.initial, fit.cv), ("Lasso", "Adaptive Lasso"), strict=True):
        plot_path(stage.fit, ax=one, scales=fit.scales, leaders=leaders)
        lowest, highest = one.dataLim.intervaly
        one.vlines(stage.lambda_min, lowest, highest, color="black", linestyle="--", linewidth=0.9)
        one.set_title(title, fontsize=10)
    if legend := axes[1].get_legend():
        legend.remove()
    axes[1].set_ylabel("")
    return axes


@checked
def plot_survival(curves: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw survival curves as steps. The first eight are coloured and named, and any others are grey.

    Parameters
    ----------
    curves : DataFrame
        From the ``survfit`` of a Cox model.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import pyglmsens as gs
    >>> time_and_status = [[9, 0], [7, 1], [8, 1], [3, 1], [2, 1]]
    >>> path = gs.glmnet([[1], [2], [3], [4], [5]], time_and_status, family="cox", lambdas=[0.2])
    >>> len(gs.plots.plot_survival(path.survfit([[1], [4]], s=0.2)).lines)
    2
    """
    ax = panel(ax)
    times = np.append(0.0, curves.index)
    survival = np.vstack([np.ones(curves.shape[1]), curves])
    lines = ax.plot(times, survival, drawstyle="steps-post", color=GREY, linewidth=0.6)
    named = lines[: len(COLOURS)]
    for line, colour in zip(named, COLOURS, strict=False):
        line.set(color=colour, linewidth=1.4, zorder=3)
    ax.set(xlabel="Time", ylabel="Chance of no event so far", xlim=(0, None), ylim=(0, 1.02))
    ax.set_yticks(np.linspace(0, 1, 6))
    if len(lines) > 1:
        _legend_above_curves(ax, named, [_curve_name(name) for name in curves.columns[: len(named)]])
    return ax


def _curve_name(column: Hashable) -> str:
    if isinstance(column, tuple) and isinstance(column[0], float):
        return label(f"{column[-1]}, λ {column[0]:.3g}", _LONGEST_NAME)
    return label(column, _LONGEST_NAME)
