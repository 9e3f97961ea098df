"""Survival curves from a Cox model's linear predictors and the rows that it was fitted to."""

from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.errors import InputError
from pyglmsens.base.limits import require_room
from pyglmsens.base.words import listed
from pyglmsens.families.cox import START, STATUS, STRATUM, TIME
from pyglmsens.problem.problem import Problem
from pyglmsens.problem.responses import labels_per_row


def stratum_numbers(strata: Any, known: tuple[Any, ...], row_labels: pd.Index) -> Ints:
    """Number the strata of new rows as the fit did."""
    if bool(known) != (strata is not None):
        cure = "strata, so pass strata= for these rows" if known else "no strata, so leave them out"
        raise InputError(f"The fit has {cure}.")
    if not known:
        return np.zeros(len(row_labels), np.int64)
    labels = labels_per_row(strata, "strata", row_labels)
    numbers = pd.Index(known).get_indexer(labels.astype(object))
    if (numbers < 0).any():
        unknown = labels.iloc[int(numbers.argmin())]
        raise InputError(f"The fit never saw the stratum '{unknown}'. Its strata are: {listed(known)}.")
    return numbers


def survival_curves(problem: Problem, fitted: Floats, wanted: Floats, strata: Ints) -> pd.DataFrame:
    """Return the chance of outlasting each observed time, for each ``wanted`` linear predictor in its stratum.

    ``fitted`` holds the linear predictors of the problem's own rows.
    """
    rows = problem.weighted_rows
    y = problem.y[rows]
    fitted = fitted[rows]
    has_more = y.shape[1] > STRATUM
    start = y[:, START] if has_more else np.zeros(len(y))
    stratum = y[:, STRATUM] if has_more else np.zeros(len(y))

    times = np.unique(y[np.isin(stratum, strata), TIME])
    require_room(len(times) * len(wanted), "The survival curves", "Ask for fewer rows at a time.")
    hazards = np.empty((len(times), len(wanted)))
    for number in np.unique(strata):
        own = stratum == number
        if not own.any():
            raise InputError(f"The stratum '{problem.family.strata[number]}' has no row with a weight above zero.")
        reference = fitted[own].max()  # keeps the exponentials in range
        weights = problem.weights[rows[own]]
        risks = weights * np.exp(fitted[own] - reference)
        baseline = _baseline_hazard(times, y[own], start[own], weights, risks)
        asked = strata == number
        with np.errstate(divide="ignore", over="ignore"):
            hazards[:, asked] = np.exp(np.log(baseline)[:, None] + (wanted[asked] - reference))
    return pd.DataFrame(np.exp(-hazards), index=pd.Index(times, name="time"))


def _baseline_hazard(times: Floats, y: Floats, start: Floats, weights: Floats, risks: Floats) -> Floats:
    """Return the cumulative hazard of a row of risk 1.

    Tied events leave the risk set a share at a time (Efron's rule). R does so whichever rule the fit used.
    """
    last = np.searchsorted(times, y[:, TIME])
    first = np.searchsorted(times, start, side="right")
    at_risk = _covering_sums(first, last, risks, len(times))

    events = np.flatnonzero(y[:, STATUS])
    events = events[np.argsort(last[events])]
    when = last[events]
    tied = np.bincount(when)[when]
    tied_weight = np.bincount(when, weights[events])[when]
    tied_risk = np.bincount(when, risks[events])[when]
    already_gone = np.arange(len(when)) - np.searchsorted(when, when)
    steps = tied_weight / tied / (at_risk[when] - tied_risk * already_gone / tied)
    return np.bincount(when, steps, minlength=len(times)).cumsum()


def _covering_sums(first: Ints, last: Ints, values: Floats, length: int) -> Floats:
    """Sum, at each position, the values whose range ``first`` to ``last`` covers it.

    Each range is split into aligned blocks whose sizes are powers of 2, so nothing is ever subtracted. A running
    total would lose the small risks of early rows beside the large ones of rows that start later.
    """
    sums = np.zeros(length)
    blocks = np.arange(length)
    end = last + 1
    while (is_open := first < end).any():
        from_first = is_open & (first % 2 == 1)
        from_end = is_open & (end % 2 == 1)
        sums += np.bincount(first[from_first], values[from_first], minlength=length)[blocks]
        sums += np.bincount(end[from_end] - 1, values[from_end], minlength=length)[blocks]
        first = (first + 1) // 2
        end = end // 2
        blocks = blocks // 2
    return sums
