"""Every tolerance used in comparing the two engines, with its reason."""

from typing import NamedTuple


class Tolerance(NamedTuple):
    name: str
    value: float
    reason: str


EXACT = Tolerance("exact", 0.0, "Folds, resamples, selections and positions on a grid are whole numbers.")
MIRROR = Tolerance(
    "mirror", 1e-8, "Both sides take the same steps in the same order, so only rounding separates them (about 1e-13)."
)
ADAPTIVE = Tolerance(
    "adaptive", 1e-6, "Two different solvers reach one optimum; collinear inputs magnify their rounding errors."
)
ITERATED = Tolerance(
    "other families",
    1e-5,
    "The sides take different steps, so both run at a tight threshold. Coefficients get this; lambdas, errors and "
    "near-ties get a tenth of it.",
)
TIGHT_THRESH, TIGHT_MAXIT = 1e-18, 1_000_000
TIGHT_COX_THRESH = 1e-16  # R's Cox solver cannot meet a tighter one
OPTIMUM = Tolerance("optimum", 1e-9, "An exact solve meets the optimality conditions to rounding error, with room.")
TIE = Tolerance(
    "near-tie",
    1e-8,
    "A choice between two errors this close, or a coefficient this small beside the largest, is made by rounding.",
)
NOISE_FLOOR = Tolerance(
    "noise floor",
    1e-5,
    "Errors are compared as root mean squares, relative to their size plus this share of y's standard deviation, "
    "since a fit to noise-free data leaves nothing but rounding error.",
)
SWEEP_BOUND = (
    "A mirror stops, as R does, when no squared step exceeds thresh. That leaves each gradient within "
    "sqrt(thresh) for every column in the model, which is the tolerance of its distance from optimality."
)
TOLERANCES = (EXACT, MIRROR, ADAPTIVE, ITERATED, OPTIMUM, TIE, NOISE_FLOOR)
