"""Coefficient paths and cross-validation curves, as glmnet users know them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from pyglmsens.adaptive.fit import AdaptiveFit
from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.present.plots.canvas import COLOURS, GREY, RED, checked, label, panel, panels
from pyglmsens.results.cv import CVResult
from pyglmsens.results.path import GlmnetPath


def lambda_axis(ax: Axes, lambdas: Floats) -> Floats:
    """Set up an axis along which the penalty falls, and return the lambdas as they can be drawn on it."""
    drawn = np.where(np.isfinite(lambdas), lambdas, 0.0)
    if (drawn > 0).all():
        ax.set_xscale("log")
    elif (drawn > 0).any():
        ax.set_xscale("symlog", linthresh=drawn[drawn > 0].min())
    ax.xaxis.set_inverted(True)
    ax.set_xlabel("λ")
    return drawn


def _count_nonzero(ax: Axes, lambdas: Floats, df: Ints) -> None:
    if ax.get_xscale() != "log":
        return  # a secondary axis cannot follow the scale of a path that reaches 0
    marks = np.unique(np.linspace(0, len(df) - 1, 7).round().astype(int))
    top = ax.secondary_xaxis("top")
    top.set_xticks(lambdas[marks], [str(count) for count in df[marks]], fontsize=8)
    top.set_xticks([], minor=True)
    top.set_xlabel("Nonzero coefficients", fontsize=8)


@checked
def plot_path(
    path: GlmnetPath,
    *,
    ax: Axes | None = None,
    named: int = 6,
    scales: Floats | None = None,
    leaders: Ints | None = None,
) -> Axes:
    """Draw each coefficient against lambda. The ``named`` largest are coloured and the others grey.

    With ``scales``, coefficients are multiplied by them. ``leaders`` chooses the columns to colour.
    """
    ax = panel(ax)
    beta = path.beta if path.beta.ndim == 2 else np.linalg.norm(path.beta, axis=0)
    beta = beta if scales is None else beta * scales[:, None]
    lambdas, moving = lambda_axis(ax, path.lambdas), np.flatnonzero(beta.any(axis=1))
    if leaders is None:
        leaders = moving[np.argsort(-np.abs(beta[moving, -1]), kind="stable")][:named]
    rest = [np.column_stack([lambdas, beta[j]]) for j in np.setdiff1d(moving, leaders)]
    ax.add_collection(LineCollection(rest, colors=GREY, linewidths=0.6, alpha=0.6), autolim=False)
    ax.update_datalim([(lambdas[0], beta.min()), (lambdas[-1], beta.max())])
    lines = [ax.plot(lambdas, beta[j], color=COLOURS[k % len(COLOURS)])[0] for k, j in enumerate(leaders)]
    ax.autoscale_view()
    if lines:
        ax.legend(lines, [label(path.names[j], 26) for j in leaders], fontsize=7, framealpha=0.7, edgecolor="none")
    ax.set_ylabel(
        "Effect of one standard deviation"
        if scales is not None
        else "Coefficient"
        if path.beta.ndim == 2
        else "Length of coefficients"
    )
    _count_nonzero(ax, lambdas, path.df)
    return ax


@checked
def plot_cv(cv: CVResult, *, ax: Axes | None = None) -> Axes:
    """Draw the cross-validated error with its standard error, and mark ``lambda.min`` and ``lambda.1se``."""
    ax = panel(ax)
    lambdas = lambda_axis(ax, cv.lambdas)
    ax.errorbar(lambdas, cv.cvm, cv.cvsd, fmt=".", color=RED, ecolor=GREY, elinewidth=0.8, markersize=4)
    for name, point, style in (("lambda.min", cv.index_min, "--"), ("lambda.1se", cv.index_1se, ":")):
        ax.axvline(lambdas[point], color="black", linestyle=style, linewidth=0.9, label=name)
    for gamma, cvm, colour in (
        zip(cv.relaxed.gammas, cv.relaxed.cvm, COLOURS[2:] * 9, strict=False) if cv.relaxed else ()
    ):
        ax.plot(lambdas, cvm, color=colour, linewidth=1, label=f"gamma {gamma:g}")
    if 0 < 50 * cv.cvm.min() < cv.cvm.max():
        ax.set_yscale("log")
    ax.set_ylabel(cv.measure.name)
    ax.legend(fontsize=8, frameon=False)
    _count_nonzero(ax, lambdas, cv.nzero)
    return ax


@checked
def plot_stages(fit: AdaptiveFit, *, ax: Any = None, named: int = 6) -> list[Axes]:
    """Draw the Lasso's and the adaptive Lasso's paths side by side, on two axes, with the chosen lambdas."""
    axes = panels(ax, 1, 2, (10, 4.2))
    leaders = np.argsort(-np.abs(fit.effects), kind="stable")[: min(named, np.count_nonzero(fit.effects))]
    for one, stage, title in zip(axes, (fit.initial, fit.cv), ("Lasso", "Adaptive Lasso"), strict=True):
        plot_path(stage.fit, ax=one, scales=fit.scales, leaders=leaders)
        one.axvline(stage.lambda_min, color="black", linestyle="--", linewidth=0.9)
        one.set_title(title, fontsize=10)
    if legend := axes[1].get_legend():
        legend.remove()
    axes[1].set_ylabel("")
    return axes
