"""Array types used in annotations."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]

# Values that differ by less than this, relative to their size, are equal up to rounding.
ROUNDING = 8 * float(np.finfo(np.float64).eps)
