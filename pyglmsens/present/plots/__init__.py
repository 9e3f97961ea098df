"""Plots. Each takes ``ax``, returns the axes that it drew on, and changes no global state."""

from collections.abc import Callable
from typing import Any

from pyglmsens.adaptive.fit import AdaptiveFit
from pyglmsens.adaptive.ranking import Ranking
from pyglmsens.present.plots.agreement import plot_checks
from pyglmsens.present.plots.comparison import plot_comparison, plot_design, plot_roc
from pyglmsens.present.plots.curves import plot_curves, plot_pair
from pyglmsens.present.plots.effects import (
    plot_interactions,
    plot_ranking,
    plot_reference,
    plot_stability,
    plot_tornado,
)
from pyglmsens.present.plots.paths import plot_cv, plot_path, plot_stages, plot_survival
from pyglmsens.present.plots.residuals import plot_predictions, plot_residuals
from pyglmsens.present.plots.responses import plot_responses
from pyglmsens.present.plots.shares import plot_distribution, plot_shares, plot_sobol
from pyglmsens.results.cv import CVResult
from pyglmsens.results.fit import Fit
from pyglmsens.results.path import GlmnetPath
from pyglmsens.study.comparison import Comparison
from pyglmsens.study.curves import Curves
from pyglmsens.study.diagnostics import Diagnostics
from pyglmsens.study.least_squares import LeastSquares
from pyglmsens.study.output import OutputDistribution
from pyglmsens.study.shares.tables import Shares
from pyglmsens.study.stability import StableSelection
from pyglmsens.study.study import Study
from pyglmsens.verify.validation import Validation

__all__ = [
    "plot",
    "plot_checks",
    "plot_comparison",
    "plot_curves",
    "plot_cv",
    "plot_design",
    "plot_distribution",
    "plot_interactions",
    "plot_pair",
    "plot_path",
    "plot_predictions",
    "plot_ranking",
    "plot_reference",
    "plot_residuals",
    "plot_responses",
    "plot_roc",
    "plot_shares",
    "plot_sobol",
    "plot_stability",
    "plot_stages",
    "plot_survival",
    "plot_tornado",
]

_MAIN_PLOT: dict[type, Callable[..., Any]] = {
    GlmnetPath: plot_path,
    CVResult: plot_cv,
    AdaptiveFit: plot_stages,
    Fit: plot_tornado,
    Ranking: plot_ranking,
    StableSelection: plot_stability,
    Study: plot_tornado,
    Shares: plot_shares,
    Curves: plot_curves,
    OutputDistribution: plot_distribution,
    LeastSquares: plot_residuals,
    Diagnostics: plot_residuals,
    Comparison: plot_comparison,
    Validation: plot_checks,
}


def plot(result: Any, **options: Any) -> Any:
    """Draw any result's main figure.

    Parameters
    ----------
    result : any result of this package
    **options
        Those of the plot that suits it, such as ``ax``.

    Returns
    -------
    Axes, or a list of them

    Examples
    --------
    >>> import pyglmsens as gs
    >>> cell = gs.datasets.pin_cell(runs=50)
    >>> ax = gs.plots.plot(gs.cv_glmnet(cell.X, cell.y, seed=1))
    """
    return next(_MAIN_PLOT[kind] for kind in type(result).__mro__ if kind in _MAIN_PLOT)(result, **options)
