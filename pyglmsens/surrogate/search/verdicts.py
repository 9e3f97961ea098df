"""The two decisions that held-out runs make: how much kriging to blend in, and whether to leave the plane."""

import numpy as np

from pyglmsens.base.arrays import Floats
from pyglmsens.surrogate.search.candidates import Candidates
from pyglmsens.surrogate.search.finding import Found
from pyglmsens.surrogate.search.folds import Folds

KRIGING_SHARES = np.arange(21) / 20
LARGEST_ERROR = 30.0  # that counts against a formula, in multiples of the usual one by its own score
LEAST_BLEND_GAIN = 0.05  # over the formula alone, or else over kriging alone
USUAL_SHORTFALL = 4.0  # how many times worse a fold's search may score than the whole one, without having failed

# A plane gives way to a model that is better by both this share and so many standard errors of the difference.
LEAST_GAIN = 0.04
LEAST_DEVIANCE_GAIN = 0.01
STANDARD_ERRORS_OF_TERMS = 1.2  # the search has already found them unlikely to be chance
STANDARD_ERRORS_OF_OTHERS = 2.5  # kriging, or a mere change of scale
# One hard run can make the standard error as large as the difference itself, so this share is enough in any case.
CLEAR_GAIN = 0.25
CLEAR_GAIN_TIMES_RUNS = 16.0  # with few runs, the log of the ratio must also pass this over their number


def kriging_share(folds: Folds, by_fold: list[Candidates], found: Found) -> float:
    """Return kriging's share in the blend of least held-out error, or 0 or 1 if blending gains little."""
    problem = folds.problem
    unit = problem.response_scale()
    of_formula = (problem.y - folds.held_out([own.formula for own in by_fold])) / unit
    of_kriging = (problem.y - folds.held_out([own.kriging or own.formula for own in by_fold])) / unit
    # With fewer runs a search can fail where the whole one did not. Its own score shows that, and excuses the formula.
    shortfalls = np.array([own.found.expected_error for own in by_fold]) / (USUAL_SHORTFALL * found.expected_error)
    of_formula /= np.sqrt(np.maximum(shortfalls, 1))[folds.foldid - 1]
    # Nor should the one or two held-out runs that land on the wrong side of a jump outweigh an otherwise exact formula.
    largest = LARGEST_ERROR * np.sqrt(found.expected_error)
    of_formula = np.clip(of_formula, -largest, largest)
    blends = (of_formula + share * (of_kriging - of_formula) for share in KRIGING_SHARES)
    losses = np.array([problem.weights @ errors**2 for errors in blends])
    is_good_enough = losses * (1 - LEAST_BLEND_GAIN) <= losses.min()
    if is_good_enough[0]:
        return 0.0
    if is_good_enough[-1]:
        return 1.0
    return float(KRIGING_SHARES[losses.argmin()])


def beats_plane(folds: Folds, losses: Floats, plane_losses: Floats, found: Found) -> bool:
    unit = np.average(plane_losses, weights=folds.weights)
    gain, standard_error = folds.mean_and_error((plane_losses - losses) / unit)
    if gain > max(CLEAR_GAIN, 1 - np.exp(-CLEAR_GAIN_TIMES_RUNS / folds.problem.n_blocks)):
        return True
    # A deviance has its own unit, 1, and may hold a large part that no model could remove.
    least_gain = LEAST_GAIN if folds.problem.family.is_least_squares else LEAST_DEVIANCE_GAIN / max(unit, 1)
    standard_errors = STANDARD_ERRORS_OF_TERMS if found.has_higher_terms else STANDARD_ERRORS_OF_OTHERS
    return bool(gain > max(least_gain, standard_errors * standard_error))
