"""Finite differences in two of the pin cell's inputs, from long runs, as a check on the reference."""

from pathlib import Path

import numpy as np
import pandas as pd

import pyglmsens as gs
from pyglmsens.datasets import triga

OUTPUTS = Path(__file__).with_suffix(".csv")
_MOVED = ("uranium_share", "enrichment")
_STEP = 0.2  # the noise in a second difference falls with its square
FIXED = {name: value for name, value in triga.NOMINAL.items() if name not in _MOVED}


def design() -> pd.DataFrame:
    return gs.finite_difference_design({name: triga.NOMINAL[name] for name in _MOVED}, step=_STEP)


def coefficients() -> pd.DataFrame:
    """Return the estimates, and standard errors from moving each run in turn by its own standard deviation."""
    runs = pd.read_csv(OUTPUTS)
    estimate, *moved = (
        gs.finite_difference_coefficients(design(), runs.k + shift).estimate for shift in (0, *np.diag(runs.k_sd))
    )
    return pd.DataFrame({"estimate": estimate, "std_error": np.linalg.norm(np.subtract(moved, [estimate]), axis=0)})
