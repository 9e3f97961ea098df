"""What every path shares: its settings, the step for one coefficient, and where it ends."""

from typing import NamedTuple

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.families.family import Stopping
from pyglmsens.runtime.jit import inlined, subkernel
from pyglmsens.solvers.lanes import Lanes, larger, reciprocal, smaller

# How solving at one lambda can end.
SOLVED, OUT_OF_ITERATIONS, TOO_MANY_COLUMNS, NO_CURVATURE = range(4)

HUGE_LAMBDA = 9.9e35  # an automatic path starts here, where only unpenalised columns are fitted
LEAST_ALPHA = 1e-3  # the largest lambda is found as if alpha were at least this


class Rules(NamedTuple):
    """The options of ``glmnet`` that kernels need."""

    alpha: float
    thresh: float
    maxit: int
    dfmax: int
    pmax: int
    fdev: float
    devmax: float
    mnlam: int
    stopping: Stopping
    screened: bool  # the gaussian family's "naive" mode, in which columns become candidates by the strong rule
    step: float  # ratio of neighbouring lambdas on an automatic path; 0 if the lambdas are given


class Penalty(NamedTuple):
    """By column, in unit scale."""

    factors: Floats  # Inf if the column is unusable
    lower: Floats
    upper: Floats


class Trace(NamedTuple):
    """A path as kernels write it down. Point k has its coefficients in ``coefficients[k, :sizes[k]]``."""

    lambdas: Floats
    explained: Floats  # the share of the null deviance
    coefficients: Floats
    sizes: Ints


@inlined
def step(pull: Lanes, norm: Lanes, l1: Lanes, l2: Lanes, lower: Lanes, upper: Lanes) -> Lanes:
    """Return a coordinate's minimiser, given its gradient at 0. It takes numbers, or eight of each as lanes."""
    thresholded = pull - larger(0.0 - l1, smaller(l1, pull))
    return larger(lower, smaller(upper, thresholded * reciprocal(norm + l2)))


@inlined
def strong_level(rules: Rules, penalty: float, previous: float) -> float:
    """Return the gradient above which a column may enter at this lambda (Tibshirani et al., 2012)."""
    return rules.alpha * (2 * penalty - previous)


@subkernel
def path_ends(rules: Rules, explained: Floats, k: int, nonzero: int) -> bool:
    """Tell whether point k is the last of an automatic path."""
    if rules.step == 0 or k + 1 < rules.mnlam:
        return False
    stopping = rules.stopping
    lag = rules.mnlam - 1 if stopping.looks_back else 1
    gain = explained[k] - (explained[k - lag] if k >= lag else 0.0)
    scale = stopping.base + stopping.slope * explained[k]
    stalled = scale != 0 and gain / scale < stopping.times * rules.fdev
    return stalled or nonzero > rules.dfmax or explained[k] > rules.devmax
