"""How far beyond the runs a surrogate can be followed.

A polynomial that fits every run well may still shoot off in a long tail, and that tail alone can then hold most of the
variance. So an input is held at the last point before the surrogate turns much steeper than it was near the runs' end.
"""

import numpy as np

from pyglmsens.base.arrays import Floats
from pyglmsens.surrogate.model import Probe

_OUTER_SHARE = 0.1  # of the runs, over which the slope at their end is taken
_STEEPER = 3.0
_DISTANCES = np.geomspace(0.02, 30, 25)  # beyond the runs, in multiples of their range


def _farthest(probe: Probe, position: int, inner: float, edge: float, beyond: Floats) -> float:
    """Follow an input from ``inner`` to the runs' ``edge``, and on through the points ``beyond``."""
    points = np.array([inner, edge, *beyond])
    with np.errstate(over="ignore", invalid="ignore"):
        changes = probe.change({position: points[:, None, None]})
        rises = np.abs(changes - changes[1]).mean(axis=1)
    slope = rises[0] / abs(edge - inner)
    is_tame = rises[2:] <= _STEEPER * slope * np.abs(beyond - edge)
    return np.copysign(np.inf, edge - inner) if is_tame.all() else float(points[1 + is_tame.argmin()])


def reach(probe: Probe, position: int, runs: Floats, nodes: Floats) -> tuple[float, float]:
    """Return the least and the greatest value at which to evaluate an input whose distribution spans ``nodes``."""
    distinct = np.unique(runs)
    outer = int(np.ceil(_OUTER_SHARE * len(distinct)))
    if len(distinct) <= outer:
        return -np.inf, np.inf
    steps = np.ptp(distinct) * _DISTANCES
    below = distinct[0] - steps
    above = distinct[-1] + steps
    return (
        _farthest(probe, position, distinct[outer], distinct[0], below[below > nodes.min()]),
        _farthest(probe, position, distinct[-1 - outer], distinct[-1], above[above < nodes.max()]),
    )
