"""Plots. Each takes ``ax``, returns the axes that it drew on, and changes no global state."""

from collections.abc import Callable
from typing import Any

from pyglmsens.analysis.validation import Validation
from pyglmsens.core.adaptive import AdaptiveFit
from pyglmsens.core.cv import CVResult
from pyglmsens.core.path import GlmnetPath
from pyglmsens.present.plots.agreement import plot_checks
from pyglmsens.present.plots.paths import plot_cv, plot_path, plot_stages

_MAIN_PLOT: dict[type, Callable[..., Any]] = {
    GlmnetPath: plot_path,
    CVResult: plot_cv,
    AdaptiveFit: plot_stages,
    Validation: plot_checks,
}


def plot(result: Any, **options: Any) -> Any:
    """Draw any result's main figure."""
    return next(_MAIN_PLOT[kind] for kind in type(result).__mro__ if kind in _MAIN_PLOT)(result, **options)
