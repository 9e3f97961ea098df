"""Coefficient paths, cross-validation curves and survival curves, as glmnet users know them."""

from collections.abc import Hashable, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from pyglmsens.adaptive.fit import AdaptiveFit
from pyglmsens.base import checks
from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.present.plots import canvas
from pyglmsens.present.plots.canvas import COLOURS, GREY, RED, checked, panel, panels
from pyglmsens.present.plots.path_axes import lambda_axis, legend_above_curves, show_nonzero
from pyglmsens.results.cv import CVResult, RelaxedCurves
from pyglmsens.results.path import GlmnetPath

_LONGEST_NAME = 26
_PANEL_SIZE = (6.4, 4.2)
_WIDEST_LINEAR_RANGE = 50  # of errors, as a ratio; past it the axis is logarithmic


@checked
def plot_path(
    path: GlmnetPath,
    *,
    ax: Axes | Sequence[Axes] | None = None,
    xvar: str = "lambda",
    gamma: float = 1.0,
    type_coef: str = "2norm",
    label: bool = True,
    named: int = 6,
    scales: Floats | None = None,
    leaders: Ints | None = None,
) -> Axes | list[Axes]:
    """Draw each coefficient along a path. This is ``path.plot()``.

    Parameters
    ----------
    path : GlmnetPath
    ax : Axes, or one for each panel, optional
    xvar : "lambda", "norm" or "dev"
        What to draw against: lambda, the coefficients' L1 norm, or the share of the deviance explained.
    gamma : float
        In a relaxed fit, the mix of the penalised coefficients (1) and their refit (0).
    type_coef : "2norm" or "coef"
        With several classes or responses: the length of each column's coefficients, or a panel for each class.
    label : bool
        Whether a legend names the coloured curves.
    named : int
        How many curves to colour: those that end largest. The others are grey.
    scales : (p,) array, optional
        The columns' standard deviations, to draw effects in place of coefficients.
    leaders : positions, optional
        The columns to colour, in place of the largest.

    Returns
    -------
    Axes, or a list of them if there are several panels

    Examples
    --------
    >>> import pyglmsens as gs
    >>> X = [[1, 2], [2, 1], [3, 5], [4, 3], [5, 4]]
    >>> gs.glmnet(X, [1, 3, 4, 8, 9]).plot(xvar="dev").get_xlabel()
    'Share of the deviance explained'
    """
    checks.choice(xvar, "xvar", ("lambda", "norm", "dev"))
    checks.choice(type_coef, "type_coef", ("2norm", "coef"))
    beta = path.solutions(gamma=gamma).beta
    if scales is not None:
        beta = beta * scales[:, None]
    quantity = "Coefficient" if scales is None else "Effect of one standard deviation"
    if not path.family.has_several_predictors:
        shown = [(quantity, beta)]
    elif type_coef == "2norm":
        shown = [("Length of coefficients", np.linalg.norm(beta, axis=0))]
    else:
        shown = [(f"{quantity} for {canvas.label(name)}", own) for name, own in zip(path.classes, beta, strict=True)]

    width, height = _PANEL_SIZE
    axes = panels(ax, len(shown), 1, (width, height * len(shown)))
    for one, (title, curves) in zip(axes, shown, strict=True):
        x = _path_axis(one, xvar, path, beta)
        coloured = _largest(curves, named) if leaders is None else leaders
        lines = _draw_curves(one, x, curves, coloured)
        one.set_ylabel(title)
        show_nonzero(one, x, np.count_nonzero(curves, axis=0))
        if lines and label:
            legend_above_curves(one, lines, [canvas.label(path.names[j], _LONGEST_NAME) for j in coloured])
    return axes[0] if len(axes) == 1 else axes


def _path_axis(ax: Axes, xvar: str, path: GlmnetPath, beta: Floats) -> Floats:
    if xvar == "lambda":
        return lambda_axis(ax, path.lambdas)
    if xvar == "norm":
        ax.set_xlabel("L1 norm of the coefficients")
        return np.abs(beta).reshape(-1, beta.shape[-1]).sum(axis=0)
    ax.set_xlabel("Share of the deviance explained")
    return path.dev_ratio


def _largest(curves: Floats, count: int) -> Ints:
    moving = np.flatnonzero(curves.any(axis=1))
    return moving[np.argsort(-np.abs(curves[moving, -1]), kind="stable")][:count]


def _draw_curves(ax: Axes, x: Floats, curves: Floats, coloured: Ints) -> list[Artist]:
    """Draw every curve that leaves zero, and return the coloured ones."""
    grey = np.setdiff1d(np.flatnonzero(curves.any(axis=1)), coloured)
    segments = [np.column_stack([x, curves[j]]) for j in grey]
    ax.add_collection(LineCollection(segments, colors=GREY, linewidths=0.6, alpha=0.6), autolim=False)
    ax.update_datalim([(x.min(), curves.min()), (x.max(), curves.max())])
    lines: list[Artist] = [ax.plot(x, curves[j], color=colour)[0] for j, colour in zip(coloured, cycle(COLOURS))]
    ax.autoscale_view()
    return lines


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
    show_nonzero(ax, lambdas, cv.nzero)

    handles += marks
    below = legend_above_curves(ax, handles, [str(handle.get_label()) for handle in handles])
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
        legend_above_curves(ax, named, [_curve_name(name) for name in curves.columns[: len(named)]])
    return ax


def _curve_name(column: Hashable) -> str:
    if isinstance(column, tuple) and isinstance(column[0], float):
        return canvas.label(f"{column[-1]}, λ {column[0]:.3g}", _LONGEST_NAME)
    return canvas.label(column, _LONGEST_NAME)
