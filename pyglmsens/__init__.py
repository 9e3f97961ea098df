"""Which of a simulator's inputs matter, by how much and how surely, with the digits of R's glmnet."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from pyglmsens.analysis.ranking import Ranking as Ranking
    from pyglmsens.analysis.ranking import stable_ranking as stable_ranking

# Names load on first use, which keeps importing the package and the command line's --help quick.
_NAMES = {
    "core.errors": ["InputError", "FitWarning", "ConvergenceWarning"],
    "core.path": ["GlmnetPath"],
    "core.cv": ["CVResult"],
    "core.adaptive": ["AdaptiveFit"],
    "models.glmnet": ["glmnet", "cv_glmnet"],
    "models.adaptive_lasso": ["adaptive_lasso"],
    "analysis.ranking": ["stable_ranking", "Ranking"],
    "analysis.study": ["analyze", "Study"],
    "estimators": ["GlmnetRegressor", "AdaptiveLasso"],
}
_MODULE_OF = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'pyglmsens' has no attribute '{name}'")
    globals()[name] = getattr(import_module(f"pyglmsens.{_MODULE_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
