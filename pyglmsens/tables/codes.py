"""Values such as -1, -999 or 1e99 that stand in a column of numbers where a run gave none."""

import re

import numpy as np

from pyglmsens.base.arrays import Floats, Ints

# As "%.5e" writes them, without trailing zeros.
_CUSTOMARY = re.compile(
    r"""
      -1e\+\d+               # -1, -1000
    | -9e\+00                # -9
    | -?9\.9+e\+(?!00)\d+    # 99, -999, 9999.9
    | 1e\+(?!0[0-8])\d+      # 1e9 and above
    | -9\.9925e\+02 | -3\.276[78]e\+04 | -?2\.14748e\+09
    """,
    re.VERBOSE,
)
_MOST_CODES = 3  # at each end of a column
_CONTINUOUS = 10  # different values

# How far a code must lie from the other values, in units of their range.
_FAR_IF_REPEATED_AND_CUSTOMARY = 1
_FAR_IF_EITHER = 2
_FAR_FROM_LEVELS = 20
_FAR_WHATEVER = 1e9


def is_customary(value: float) -> bool:
    return _CUSTOMARY.fullmatch(re.sub(r"\.?0+e", "e", f"{value:.5e}")) is not None


def may_hold_codes(lowest: Floats, highest: Floats) -> list[int]:
    """Return the inputs whose ends call for a closer look. Nearly all are cleared here, without a sort."""
    ends = np.column_stack([lowest, highest])
    with np.errstate(invalid="ignore"):
        is_possible = (ends <= -1) | (ends >= 99)
    suspects = {int(j) for j, end in np.argwhere(is_possible) if abs(ends[j, end]) >= 1e9 or is_customary(ends[j, end])}
    return sorted(suspects)


def find_codes(column: Floats, *, is_response: bool) -> list[float]:
    """Return the values at either end that look like codes.

    A continuous response does not repeat one value far from all others, so there any such value counts, 0 included.
    An input may well be 0 for "off", so there only the customary codes do.

    >>> measured = np.linspace(0.3, 0.4, 20)
    >>> find_codes(np.r_[measured, -1, -1, 1e99], is_response=True)
    [-1.0, 1e+99]
    >>> find_codes(np.r_[measured - 0.29, 0, 0, 0], is_response=True)
    []
    """
    values, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    low = _count_at_start(values, counts, is_response)
    high = _count_at_start(values[::-1], counts[::-1], is_response)
    return [*values[:low].tolist(), *values[len(values) - high :].tolist()]


def _count_at_start(values: Floats, counts: Ints, is_response: bool) -> int:
    """Return how many of the sorted values, from the first on, are codes."""
    found = 0
    for k in range(1, min(_MOST_CODES, len(values) - 2) + 1):
        others = values[k:]
        needed = [_needed_gap(values[j], counts[j], len(others), is_response) for j in range(k)]
        # The far end may hold codes too.
        far_end = others[-1 - _MOST_CODES] if len(others) >= _CONTINUOUS else others[-1]
        is_far = abs(others[0] / 2 - values[k - 1] / 2) / max(needed) > abs(far_end / 2 - others[0] / 2)
        if is_far or _is_only_negative(values[:k], others):
            found = k
    return found


def _needed_gap(value: float, count: float, n_others: int, is_response: bool) -> float:
    if n_others < _CONTINUOUS:
        return _FAR_FROM_LEVELS if is_customary(value) else np.inf
    is_usual = is_customary(value) or (is_response and value == 0)
    if is_usual and count > 1:
        return _FAR_IF_REPEATED_AND_CUSTOMARY
    if is_usual or (is_response and count > 1):
        return _FAR_IF_EITHER
    return _FAR_WHATEVER


def _is_only_negative(first: Floats, others: Floats) -> bool:
    """Tell whether customary codes are the only negative values of a quantity, as -1 is among masses up to 500."""
    if len(others) < _CONTINUOUS or others.min() < 0 or not all(value < 0 and is_customary(value) for value in first):
        return False
    # On a scale of -1, 0, 1, 2 and so on, it is one more step.
    return bool(others[0] - first[-1] > np.diff(others[:_CONTINUOUS]).min() * 1.5)
