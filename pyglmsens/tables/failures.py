"""Runs that failed: those without a response, and those that hold a code in its place."""

from collections.abc import Iterable
from numbers import Real
from statistics import NormalDist

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Bools
from pyglmsens.base.errors import InputError
from pyglmsens.base.notes import Note

Code = float | str
_CLUSTERING_LEVEL = 0.01  # the chance that runs which fail at random are said to fail in one region


def checked_codes(failed: Code | Iterable[Code] | None) -> list[Code] | None:
    """Return the values that mark a failed run as a list, or None if the caller said nothing of them."""
    if failed is None:
        return None
    codes = list(failed) if isinstance(failed, Iterable) and not isinstance(failed, str) else [failed]
    if any(isinstance(code, bool) or not isinstance(code, Real | str) for code in codes):
        raise InputError(f"failed takes the values that mark a failed run, or [] if there are none; got {failed!r}.")
    return [code.item() if isinstance(code, np.generic) else code for code in codes]


def where_runs_fail(X: pd.DataFrame, failed: Bools) -> list[Note]:
    """Say if runs fail at one end of some input, by a rank-sum test that allows for the number of inputs."""
    ranks = X.select_dtypes("number").dropna(axis=1).rank()
    spread = ranks.std() * np.sqrt((1 - failed.mean()) / failed.sum())
    scores = ((ranks[failed].mean() - ranks.mean()) / spread).dropna()
    if scores.empty or scores.abs().max() < -NormalDist().inv_cdf(_CLUSTERING_LEVEL / 2 / len(scores)):
        return []
    name = scores.abs().idxmax()
    end = "high" if scores[name] > 0 else "low"
    return [Note(f"Runs fail mostly where {name} is {end}, so the study says little about that region.")]
