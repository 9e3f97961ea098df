"""The types of the mirrors' arguments."""

from typing import TYPE_CHECKING, TypeAlias, TypedDict, Union

from numpy.typing import ArrayLike

from pyglmsens.problem.exclusion import Exclude
from pyglmsens.problem.per_column import PerColumn

if TYPE_CHECKING:
    from statsmodels.genmod.families import Family as GLMFamily

FamilyLike: TypeAlias = Union[str, "GLMFamily"]


class PathKeywords(TypedDict, total=False):
    """The options of ``glmnet`` that ``cv_glmnet`` passes on."""

    alpha: float
    penalty_factor: PerColumn | None
    exclude: Exclude | None
    lambdas: ArrayLike | None
    nlambda: int
    lambda_min_ratio: float | None
    standardize: bool
    intercept: bool
    lower_limits: PerColumn | None
    upper_limits: PerColumn | None
    dfmax: int | None
    pmax: int | None
    thresh: float
    maxit: int
    fdev: float
    devmax: float
    mnlam: int
    type_gaussian: str | None
    type_logistic: str
    standardize_response: bool
    relax: bool
    maxp: int | None
