"""Which of a simulator's inputs matter, by how much and how surely, with the digits of R's glmnet."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from pyglmsens.analysis.analyze import analyze
    from pyglmsens.analysis.assessment import assess, confusion, roc
    from pyglmsens.analysis.comparison import Comparison, compare
    from pyglmsens.analysis.diagnostics import Diagnostics
    from pyglmsens.analysis.least_squares import LeastSquares, least_squares
    from pyglmsens.analysis.ranking import Ranking, stable_ranking
    from pyglmsens.analysis.stability import StableSelection, stability_selection
    from pyglmsens.analysis.study import Study
    from pyglmsens.analysis.validation import Validation, validate
    from pyglmsens.analysis.variance import OutputDistribution
    from pyglmsens.core.adaptive import AdaptiveFit
    from pyglmsens.core.cv import CVResult
    from pyglmsens.core.errors import (
        ClusterError,
        ConvergenceWarning,
        FitWarning,
        InputError,
        RError,
        RUnavailableError,
    )
    from pyglmsens.core.fit import Fit
    from pyglmsens.core.path import GlmnetPath
    from pyglmsens.data.export import write_table
    from pyglmsens.data.files import read_table
    from pyglmsens.data.finite_differences import finite_difference_coefficients, finite_difference_design
    from pyglmsens.data.runner import run
    from pyglmsens.data.sampling import sample
    from pyglmsens.data.space import InputSpace, read_inputs
    from pyglmsens.estimators import AdaptiveLasso, GlmnetClassifier, GlmnetRegressor
    from pyglmsens.models.adaptive_lasso import adaptive_lasso
    from pyglmsens.models.ard import ard
    from pyglmsens.models.bayesian_lasso import bayesian_lasso
    from pyglmsens.models.bayesian_ridge import bayesian_ridge
    from pyglmsens.models.dantzig import dantzig
    from pyglmsens.models.glmnet import cv_glmnet, glmnet
    from pyglmsens.models.l_half import l_half
    from pyglmsens.models.lasso import elastic_net, lasso
    from pyglmsens.models.omp import omp
    from pyglmsens.models.ridge import ols, ridge

# Names load on first use, which keeps importing the package and the command line's --help quick.
_NAMES = {
    "core.errors": ["InputError", "FitWarning", "ConvergenceWarning", "RError", "RUnavailableError", "ClusterError"],
    "core.path": ["GlmnetPath"],
    "core.cv": ["CVResult"],
    "core.adaptive": ["AdaptiveFit"],
    "models.glmnet": ["glmnet", "cv_glmnet"],
    "models.adaptive_lasso": ["adaptive_lasso"],
    "analysis.ranking": ["stable_ranking", "Ranking"],
    "analysis.analyze": ["analyze"],
    "analysis.study": ["Study"],
    "analysis.validation": ["validate", "Validation"],
    "models.ridge": ["ols", "ridge"],
    "models.omp": ["omp"],
    "models.lasso": ["lasso", "elastic_net"],
    "models.dantzig": ["dantzig"],
    "models.bayesian_lasso": ["bayesian_lasso"],
    "models.bayesian_ridge": ["bayesian_ridge"],
    "models.ard": ["ard"],
    "models.l_half": ["l_half"],
    "data.space": ["InputSpace", "read_inputs"],
    "data.sampling": ["sample"],
    "data.finite_differences": ["finite_difference_design", "finite_difference_coefficients"],
    "data.runner": ["run"],
    "data.export": ["write_table"],
    "analysis.stability": ["stability_selection", "StableSelection"],
    "analysis.comparison": ["compare", "Comparison"],
    "analysis.variance": ["OutputDistribution"],
    "analysis.least_squares": ["least_squares", "LeastSquares"],
    "analysis.diagnostics": ["Diagnostics"],
    "analysis.assessment": ["assess", "confusion", "roc"],
    "core.fit": ["Fit"],
    "data.files": ["read_table"],
    "estimators": ["GlmnetRegressor", "GlmnetClassifier", "AdaptiveLasso"],
}
_SUBMODULES = {"plots": "present.plots", "datasets": "data.datasets"}
_MODULE_OF = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"pyglmsens.{_SUBMODULES[name]}")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'pyglmsens' has no attribute '{name}'")
    globals()[name] = getattr(import_module(f"pyglmsens.{_MODULE_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES, "__version__"]
