"""Array types used in annotations."""

from typing import TYPE_CHECKING, TypeAlias, Union

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from pandas import DataFrame, Series
    from scipy.sparse import sparray, spmatrix

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]

# What users may pass as X, and as anything that has a value or a few for each row.
TableLike: TypeAlias = Union[ArrayLike, "DataFrame", "sparray", "spmatrix"]
VectorLike: TypeAlias = Union[ArrayLike, "Series", "DataFrame"]

# Values that differ by less than this, relative to their size, are equal up to rounding.
ROUNDING = 8 * float(np.finfo(np.float64).eps)
