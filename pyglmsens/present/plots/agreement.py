"""The native engine and R overlaid, each beside its differences."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pyglmsens.adaptive.ranking import Ranking
from pyglmsens.base.arrays import Floats
from pyglmsens.present.plots import canvas
from pyglmsens.present.plots.canvas import BLUE, GREEN, ORANGE, RED
from pyglmsens.present.plots.path_axes import lambda_axis
from pyglmsens.results.cv import CVResult
from pyglmsens.verify import verdict
from pyglmsens.verify.validation import Validation

_NOTHING = 1e-17  # where a difference of exactly 0 is drawn
_HUGE = 1e3  # and where an infinite one is
_MOST_PATHS = 20
_MARKS_ON_A_PATH = 30
_RANGE_FOR_LOG_SCALE = 50
_R_MARKS: dict[str, Any] = {
    "marker": "o",
    "linestyle": "",
    "markersize": 3.5,
    "fillstyle": "none",
    "color": RED,
    "markeredgewidth": 0.6,
}
_COLOURS = {verdict.PASS: GREEN, verdict.NEAR_TIE: BLUE, verdict.INCONCLUSIVE: ORANGE, verdict.FAIL: RED}


def _draw_both(ax: Axes, lambdas: Floats, ours: Floats, theirs: Floats) -> None:
    """Draw rows of ``ours`` as lines and of ``theirs`` as circles."""
    x = lambda_axis(ax, lambdas)
    shown = np.argsort(-np.abs(ours).max(axis=1))[:_MOST_PATHS]
    lines = ax.plot(x, ours[shown].T, color=BLUE, linewidth=0.9)
    marks = ax.plot(x, theirs[shown].T, markevery=max(1, len(x) // _MARKS_ON_A_PATH), **_R_MARKS)
    ax.legend([lines[0], marks[0]], ["native", "R"], fontsize=8, frameon=False)


def _draw_differences(ax: Axes, lambdas: Floats, differences: Floats, tolerance: float | None) -> None:
    differences = np.nan_to_num(differences).clip(_NOTHING, _HUGE)
    ax.semilogy(lambda_axis(ax, lambdas), differences, ".", color=BLUE, markersize=4)
    ax.set(ylabel="Relative difference", ylim=(_NOTHING / 5, 100 * max(tolerance or 0.0, differences.max())))
    if tolerance is not None:
        ax.axhline(tolerance, color="black", linestyle="--", linewidth=0.9, label="tolerance")
        ax.legend(fontsize=8, frameon=False, loc="upper right")


def overlay_paths(
    ours: CVResult, theirs: CVResult, scales: Floats, tolerance: float | None, *, ax: Sequence[Axes] | None = None
) -> list[Axes]:
    left, right = canvas.panels(ax, 1, 2, (10, 3.8))
    count = min(len(ours.lambdas), len(theirs.lambdas))
    native, r = ((cv.fit.beta[..., :count] * scales[:, None]).reshape(-1, count) for cv in (ours, theirs))
    _draw_both(left, ours.lambdas[:count], native, r)
    left.set_ylabel("Standardised coefficient")
    differences = np.abs(native - r).max(axis=0) / (np.abs(native).max() or 1.0)
    _draw_differences(right, ours.lambdas[:count], differences, tolerance)
    return [left, right]


def overlay_curves(
    ours: CVResult, theirs: CVResult, tolerance: float | None, *, ax: Sequence[Axes] | None = None
) -> list[Axes]:
    left, right = canvas.panels(ax, 1, 2, (10, 3.8))
    count = min(len(ours.lambdas), len(theirs.lambdas))
    native = ours.cvm[:count]
    r = theirs.cvm[:count]
    _draw_both(left, ours.lambdas[:count], native[None], r[None])
    left.set_ylabel(ours.measure.name)
    if 0 < _RANGE_FOR_LOG_SCALE * native.min() < native.max():
        left.set_yscale("log")
    _draw_differences(right, ours.lambdas[:count], np.abs(native - r) / np.where(native > 0, native, 1.0), tolerance)
    return [left, right]


def overlay_frequencies(
    ours: Ranking, theirs: Ranking, *, ax: Sequence[Axes] | None = None, top: int = 15
) -> list[Axes]:
    left, right = canvas.panels(ax, 1, 2, (10, canvas.height_for(top)))
    native = ours.table.frequency
    r = theirs.table.frequency[native.index]
    rows = canvas.name_rows(left, native.index[:top])
    left.barh(rows, native.iloc[:top], color=BLUE, alpha=0.6, label="native")
    left.plot(r.iloc[:top], rows, "o", fillstyle="none", color=RED, label="R")
    left.set(xlabel="Selection frequency", xlim=(0, 1.05))
    left.legend(fontsize=8, loc="lower right")
    canvas.count_title(left, len(rows), len(native), "inputs")
    right.plot(np.arange(1, len(native) + 1), (native - r).to_numpy(), ".", color=BLUE)
    reach = max(0.1, 1.2 * (native - r).abs().max())
    right.set(xlabel="Rank", ylabel="Frequency, native less R", ylim=(-reach, reach))
    return [left, right]


@canvas.checked
def plot_checks(validation: Validation, *, ax: Axes | None = None) -> Axes:
    """Draw each check's difference beside its tolerance. Exact agreement lies at the left edge.

    A pass is green, a near-tie blue, an inconclusive check orange and a failure red.

    Parameters
    ----------
    validation : Validation
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import pyglmsens as gs  # needs R
    >>> X = gs.sample({"a": (0, 1), "b": (0, 1)}, 40, seed=1)
    >>> plot_checks(gs.validate(X, X.a**2, n_boot=0, seed=1)).get_xlabel()
    'Difference between native and R'
    """
    checks = validation.checks
    ax = canvas.panel(ax, (7, canvas.height_for(len(checks))))
    rows = canvas.name_rows(ax, checks.index)
    ax.scatter(checks.difference.clip(_NOTHING, _HUGE), rows, c=list(checks.verdict.map(_COLOURS)), label="difference")
    ax.plot(checks.tolerance.clip(_NOTHING), rows, "|", color="black", markersize=9, label="tolerance")
    ax.set(xscale="log", xlabel="Difference between native and R")
    ax.legend(fontsize=8)
    return ax
