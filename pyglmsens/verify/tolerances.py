"""Every tolerance used in comparing the two engines, with its reason."""

from typing import NamedTuple


class Tolerance(NamedTuple):
    name: str
    value: float
    reason: str


EXACT = Tolerance("exact", 0.0, "Folds, resamples, selections and positions on a grid are whole numbers.")
SAME_STEPS = Tolerance(
    "same steps",
    1e-8,
    "Both sides take the same steps in the same order, so only rounding separates them (about 1e-13).",
)
SAME_OPTIMUM = Tolerance(
    "same optimum", 1e-6, "Two different solvers reach one optimum; collinear inputs magnify their rounding errors."
)
ITERATED = Tolerance(
    "tight threshold",
    1e-5,
    "For Cox and family objects the sides take different steps, so both run at a tight threshold. Coefficients and "
    "predictions get this; lambdas, errors, near-ties and the optimality conditions get a tenth of it.",
)
NEARLY_SAME_STEPS = Tolerance(
    "nearly the same steps",
    1e-5,
    "In a multinomial fit R's steps differ slightly with an offset, and with limits on groups. "
    "Lambdas, errors and near-ties get a tenth of this.",
)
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
TOLERANCES = (EXACT, SAME_STEPS, NEARLY_SAME_STEPS, SAME_OPTIMUM, ITERATED, OPTIMUM, TIE, NOISE_FLOOR)

TIGHT_THRESH = 1e-16  # R's Cox solver cannot meet a tighter one
OTHER_STEPS = (
    "Aliases, and several classes that nearly separate, can send the two sides through different steps, which end only "
    "as near the optimum as thresh demands. Their objectives may then differ by the square root of thresh, and fitted "
    "values and errors by its fourth root."
)


class Precision(NamedTuple):
    """How closely two cross-validated paths must agree."""

    coefficients: float  # and predictions
    errors: float  # and lambdas
    tie: float


BY_SAME_STEPS = Precision(SAME_STEPS.value, SAME_STEPS.value, TIE.value)
BY_NEARLY_SAME_STEPS = Precision(NEARLY_SAME_STEPS.value, NEARLY_SAME_STEPS.value / 10, NEARLY_SAME_STEPS.value / 10)
AT_SAME_OPTIMUM = Precision(SAME_OPTIMUM.value, SAME_OPTIMUM.value, TIE.value)
AT_TIGHT_THRESH = Precision(ITERATED.value, ITERATED.value / 10, ITERATED.value / 10)


def after_other_steps(thresh: float) -> Precision:
    return Precision(thresh**0.25, thresh**0.25, TIE.value)
