"""How well a model predicts, and what it predicts."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import special

from pyglmsens.base.arrays import Floats
from pyglmsens.present.plots.canvas import GREY, RED, checked, label, panel, panels, scatter
from pyglmsens.study.diagnostics import Diagnostics
from pyglmsens.study.least_squares import LeastSquares
from pyglmsens.study.study import Study


@checked
def plot_predictions(study: Study, *, ax: Axes | None = None) -> Axes:
    """Draw each run's response against its prediction by a fit that left it out.

    Parameters
    ----------
    study : Study
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import pyglmsens as gs
    >>> cell = gs.datasets.pin_cell(runs=50)
    >>> study = gs.analyze(cell.X, cell.y, degree=1, n_boot=0, seed=1)
    >>> ax = gs.plots.plot_predictions(study)
    """
    study.require(study.problem.family.is_least_squares, "Plots of predictions")
    ax = panel(ax, (5, 4.6))
    centre = float(study.problem.y.mean())
    scatter(ax, study.held_out, study.problem.y)
    ax.axline((centre, centre), slope=1, color=GREY, linewidth=0.8, zorder=0)
    ax.set(xlabel="Held-out prediction", ylabel=f"Observed {label(study.response)}")
    return ax


def _name_extremes(ax: Axes, x: Floats, y: Floats, extremity: Floats, labels: Any) -> None:
    """Name the three most extreme rows, but for one whose label would cover another's."""
    named: list[int] = []
    for k in np.argsort(-extremity)[:3].tolist():
        is_crowded = any(abs(x[k] - x[j]) < 0.08 * np.ptp(x) and abs(y[k] - y[j]) < 0.06 * np.ptp(y) for j in named)
        if not is_crowded:
            ax.annotate(label(labels[k], 12), (x[k], y[k]), xytext=(3, 2), textcoords="offset points", fontsize=7)
            named.append(k)


def _trend(ax: Axes, x: Floats, y: Floats) -> None:
    groups = np.array_split(np.argsort(x), int(np.clip(len(x) // 12, 1, 15)))
    ax.plot([x[rows].mean() for rows in groups], [y[rows].mean() for rows in groups], color=RED, linewidth=1.2)


@checked
def plot_residuals(result: LeastSquares | Diagnostics, *, ax: Any = None) -> list[Axes]:
    """Draw the four panels of R's ``plot.lm``, on four axes, naming the three most extreme rows in each.

    Parameters
    ----------
    result : LeastSquares or Diagnostics
    ax : four Axes, optional

    Returns
    -------
    list of Axes

    Examples
    --------
    >>> import pyglmsens as gs
    >>> cell = gs.datasets.pin_cell(runs=50)
    >>> axes = gs.plots.plot_residuals(gs.least_squares(cell.X, cell.y))
    """
    fit = result.refit if isinstance(result, Diagnostics) else result
    rows = fit.influence.fillna({"standardized": 0.0, "cooks_distance": 0.0})
    fitted = rows.fitted.to_numpy()
    standardized = rows.standardized.to_numpy()
    quantiles = special.ndtri((standardized.argsort().argsort() + 0.5) / len(rows))
    contents = (
        ("Residuals against fitted", "Fitted", fitted, "Residual", rows.residual.to_numpy()),
        ("Normal Q-Q", "Normal quantile", quantiles, "Standardised residual", standardized),
        ("Scale and location", "Fitted", fitted, "√|standardised residual|", np.sqrt(np.abs(standardized))),
        ("Residuals against leverage", "Leverage", rows.leverage.to_numpy(), "Standardised residual", standardized),
    )
    axes = panels(ax, 2, 2, (9, 7))
    for one, (title, x_name, x, y_name, y) in zip(axes, contents, strict=True):
        scatter(one, x, y)
        one.set(xlabel=x_name, ylabel=y_name)
        one.set_title(title, fontsize=10)
        extremity = rows.cooks_distance.to_numpy() if one is axes[3] else np.abs(y)
        _name_extremes(one, x, y, extremity, rows.index)
        if x is fitted:
            _trend(one, x, y)
    axes[0].axhline(0, color=GREY, linewidth=0.8)
    axes[1].axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    leverage = np.linspace(1e-4, 0.999, 400)
    contour = np.sqrt(0.5 * rows.leverage.sum() * (1 - leverage) / leverage)
    axes[3].set(xlim=(0, 1.08 * rows.leverage.max()), ylim=axes[3].get_ylim())
    axes[3].locator_params(axis="x", nbins=5)
    axes[3].plot(leverage, np.column_stack([contour, -contour]), "--", color=RED, linewidth=0.8)
    return axes
