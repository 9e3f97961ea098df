"""The native engine and R overlaid, each beside its differences."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pyglmsens.adaptive.ranking import Ranking
from pyglmsens.base.arrays import Floats
from pyglmsens.present.plots.canvas import (
    BLUE,
    GREEN,
    ORANGE,
    RED,
    checked,
    count_title,
    height_for,
    name_rows,
    panel,
    panels,
)
from pyglmsens.present.plots.paths import lambda_axis
from pyglmsens.results.cv import CVResult
from pyglmsens.verify.validation import Validation

_NOTHING = 1e-17  # where a difference of exactly 0 is drawn
_R_MARKS: dict[str, Any] = {
    "marker": "o",
    "linestyle": "",
    "markersize": 3.5,
    "fillstyle": "none",
    "color": RED,
    "markeredgewidth": 0.6,
}


def _overlay(
    ax: Any, lambdas: Floats, ours: Floats, theirs: Floats, size: Floats, quantity: str, tolerance: float
) -> list[Axes]:
    """Draw rows of ``ours`` as lines and of ``theirs`` as circles, and their largest difference."""
    left, right = panels(ax, 1, 2, (10, 3.8))
    x = lambda_axis(left, lambdas)
    shown = np.argsort(-np.abs(ours).max(axis=1))[:20]
    lines = left.plot(x, ours[shown].T, color=BLUE, linewidth=0.9)
    marks = left.plot(x, theirs[shown].T, markevery=max(1, len(x) // 30), **_R_MARKS)
    left.legend([lines[0], marks[0]], ["native", "R"], fontsize=8, frameon=False)
    left.set_ylabel(quantity)
    difference = np.abs(ours - theirs).max(axis=0) / np.where(size > 0, size, 1.0)
    right.semilogy(lambda_axis(right, lambdas), np.maximum(difference, _NOTHING), ".", color=BLUE, markersize=4)
    right.axhline(tolerance, color="black", linestyle="--", linewidth=0.9, label="tolerance")
    right.set(ylabel="Relative difference", ylim=(_NOTHING / 5, 100 * max(tolerance, difference.max())))
    right.legend(fontsize=8, frameon=False, loc="upper right")
    return [left, right]


def overlay_paths(ours: CVResult, theirs: CVResult, scales: Floats, tolerance: float, *, ax: Any = None) -> list[Axes]:
    count = min(len(ours.lambdas), len(theirs.lambdas))
    effects = [(cv.fit.beta[..., :count] * scales[:, None]).reshape(-1, count) for cv in (ours, theirs)]
    size = np.full(count, np.abs(effects[0]).max())
    return _overlay(ax, ours.lambdas[:count], effects[0], effects[1], size, "Standardised coefficient", tolerance)


def overlay_curves(ours: CVResult, theirs: CVResult, tolerance: float, *, ax: Any = None) -> list[Axes]:
    count = min(len(ours.lambdas), len(theirs.lambdas))
    cvm = ours.cvm[:count]
    axes = _overlay(ax, ours.lambdas[:count], cvm[None], theirs.cvm[None, :count], cvm, ours.measure.name, tolerance)
    if 0 < 50 * cvm.min() < cvm.max():
        axes[0].set_yscale("log")
    return axes


def overlay_frequencies(ours: Ranking, theirs: Ranking, *, ax: Any = None, top: int = 15) -> list[Axes]:
    left, right = panels(ax, 1, 2, (10, height_for(top)))
    native = ours.table.frequency
    r = theirs.table.frequency[native.index]
    rows = name_rows(left, native.index[:top])
    left.barh(rows, native.iloc[:top], color=BLUE, alpha=0.6, label="native")
    left.plot(r.iloc[:top], rows, "o", fillstyle="none", color=RED, label="R")
    left.set(xlabel="Selection frequency", xlim=(0, 1.05))
    left.legend(fontsize=8, loc="lower right")
    count_title(left, len(rows), len(native), "inputs")
    right.plot(np.arange(1, len(native) + 1), (native - r).to_numpy(), ".", color=BLUE)
    reach = max(0.1, 1.2 * (native - r).abs().max())
    right.set(xlabel="Rank", ylabel="Frequency, native less R", ylim=(-reach, reach))
    return [left, right]


@checked
def plot_checks(validation: Validation, *, ax: Axes | None = None) -> Axes:
    """Draw each check's difference beside its tolerance. Exact agreement lies at the left edge."""
    checks = validation.checks
    ax = panel(ax, (7, height_for(len(checks))))
    rows = name_rows(ax, checks.index)
    colours = checks.verdict.map({"pass": GREEN, "near-tie": ORANGE, "FAIL": RED})
    ax.scatter(checks.difference.clip(_NOTHING, 1e3), rows, c=list(colours), label="difference")
    ax.plot(checks.tolerance.clip(_NOTHING), rows, "|", color="black", markersize=9, label="tolerance")
    ax.set(xscale="log", xlabel="Difference between native and R")
    ax.legend(fontsize=8)
    return ax
