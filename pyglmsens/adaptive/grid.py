"""The lambda grid of our own procedures, which goes as deep as the data need.

Simulators are nearly free of noise, so their small effects lie far below the point where glmnet stops.
"""

import numpy as np

from pyglmsens.base.arrays import Floats

STEPS_PER_DECADE = 10
LENGTH = 8 * STEPS_PER_DECADE + 1  # after eight decades, squared errors are at rounding level
LENGTH_WITH_LINK = 4 * STEPS_PER_DECADE + 1  # classes, counts and times are never nearly free of noise
# The walk ends once the error has clearly turned up: three steps past its least, and above that by both a
# standard error and 2%. It also ends once the error has been flat, within 0.5%, for a whole decade.
RISE_STEPS, CLEAR_RISE = 3, 0.02
FLAT_STEPS = STEPS_PER_DECADE
FLAT_CHANGE = 0.005


def deep_grid(lambda_max: float, power: float = 1.0) -> Floats:
    """Return the whole grid, for a penalty whose lambda has the units of y to this ``power``."""
    if lambda_max == 0:
        return np.zeros(1)
    return lambda_max * 10.0 ** (-power * np.arange(LENGTH) / STEPS_PER_DECADE)


def walk_length(cvm: Floats, cvsd: Floats, first_flat: int = 0) -> int | None:
    """Return how many grid points are enough, given the error at the first few, or None if more are needed.

    A flat stretch counts only from point ``first_flat`` on.
    """
    errors = cvm.tolist()
    best = 0
    for k, error in enumerate(errors):
        if error < errors[best]:
            best = k
        if k - best >= RISE_STEPS and error - errors[best] > max(cvsd[best], errors[best] * CLEAR_RISE):
            return k + 1
        # Comparing the two ends first spares most of the work.
        if k >= max(FLAT_STEPS, first_flat) and errors[k - FLAT_STEPS] <= error * (1 + FLAT_CHANGE):
            recent = errors[k - FLAT_STEPS : k + 1]
            if max(recent) <= min(recent) * (1 + FLAT_CHANGE):
                return k + 1
    return None
