"""What every family's coordinate descent shares: its settings, its step, and where a path ends."""

from typing import NamedTuple

from pyglmsens.base.arrays import Floats
from pyglmsens.families.family import Stopping
from pyglmsens.runtime.jit import inlined, subkernel

SOLVED, OUT_OF_ITERATIONS, TOO_MANY_COLUMNS = 0, 1, 2
HUGE_LAMBDA = 9.9e35  # an automatic path starts here, where only unpenalised columns are fitted
MOST_EXPLAINED = 0.999
_FEWEST_LAMBDAS = 5


class Rules(NamedTuple):
    alpha: float
    thresh: float
    maxit: int
    dfmax: int
    pmax: int
    screened: bool  # the gaussian family's "naive" mode, in which columns become candidates by the strong rule
    step: float  # ratio of neighbouring lambdas on an automatic path; 0 if the lambdas are given
    stopping: Stopping


@inlined
def step(pull: float, norm: float, l1: float, l2: float, lower: float, upper: float) -> float:
    """Return a coordinate's minimiser, given its gradient at 0: soft threshold, shrink, clip."""
    return max(lower, min(upper, (pull - max(-l1, min(l1, pull))) * (1.0 / (norm + l2))))


@subkernel
def path_ends(rules: Rules, explained: Floats, k: int, nonzero: int) -> bool:
    """Tell whether point k is the last of an automatic path."""
    if rules.step == 0 or k + 1 < _FEWEST_LAMBDAS:
        return False
    scale = rules.stopping.base + rules.stopping.slope * explained[k]
    stalled = scale != 0 and (explained[k] - explained[k - rules.stopping.lag]) / scale < rules.stopping.least
    return stalled or nonzero > rules.dfmax or explained[k] > MOST_EXPLAINED
