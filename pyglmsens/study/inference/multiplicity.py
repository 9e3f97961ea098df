"""Allowing for the number of tests."""

import numpy as np

from pyglmsens.base.arrays import Bools, Floats


def holm(p_values: Floats) -> Floats:
    """Return family-wise p-values, which hold however the tests depend on each other (Holm, 1979)."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def discoveries(p_values: Floats, rate: float) -> Bools:
    """Mark the most tests among which the expected share of false ones is ``rate`` (Benjamini and Hochberg, 1995)."""
    ordered = np.sort(p_values)
    passes = ordered <= rate * np.arange(1, len(ordered) + 1) / max(len(ordered), 1)
    return p_values <= ordered[passes].max(initial=-1.0)
