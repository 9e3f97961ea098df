"""An estimate, an interval and a p-value for every term, selected or not."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.problem import NONE, Problem
from pyglmsens.runtime.workers import serial_blas
from pyglmsens.study.inference.background import MOST_CANDIDATES, fit_background
from pyglmsens.study.inference.neighbours import Pool, sharpened
from pyglmsens.study.inference.regression import Regression, as_regression, batches
from pyglmsens.study.inference.scores import score
from pyglmsens.study.inference.searched import held_out_noise

if TYPE_CHECKING:
    from pyglmsens.study.study import Study

LEVEL = 0.95

# With so many independent runs for each term, or with a link so many events, all terms are fitted without a penalty.
_RUNS_FOR_EACH_TERM = 3
_EVENTS_FOR_EACH_TERM = 10
_NEWTON_STEPS = 4
_SHAPES_TRIED = 3  # about how many a search tries for each input in a term


class _Estimates(NamedTuple):
    """By term, on the scale of the fit's coefficients."""

    values: Floats
    margins: Floats
    p_values: Floats


def _reference_levels(expanded: Problem, coefficients: Floats) -> Ints:
    """Where every level has a column, return the one with which the others are compared: that nearest to 0."""
    inputs = expanded.run_inputs
    references = []
    for position, levels in inputs.levels.items():
        own = inputs.columns(position)
        if own.stop - own.start == len(levels):
            references.append(own.start + np.abs(coefficients[own]).argmin())
    return np.array(references, np.int64)


def _silent_aliases(expanded: Problem, coefficients: Floats) -> Ints:
    """Return all of each group of aliases but the first to which the fit gives credit."""
    groups = [sorted(group, key=lambda j: coefficients[j] == 0) for group in expanded.redundancy.aliases]
    return np.array([j for group in groups for j in group[1:]], np.int64)


def _has_room_for_all(expanded: Problem, regression: Regression) -> bool:
    count = np.count_nonzero(regression.columns.any(axis=1))
    events = expanded.family.events(expanded.y[expanded.weighted_rows])
    if events is not None and _EVENTS_FOR_EACH_TERM * count > events.sum():
        return False
    return bool(count <= min(regression.n_independent / _RUNS_FOR_EACH_TERM, MOST_CANDIDATES))


def _estimate(study: "Study", regression: Regression, *, unpenalised: bool) -> _Estimates:
    count = len(regression.columns)
    background = fit_background(replace(regression, is_forced=regression.is_forced | unpenalised))
    free = background.free
    used = background.used
    pool = Pool(regression.columns[background.candidates], background.candidates, regression.n_independent)
    widening = 1 + background.unseen_freedom / max(used.freedom, 1)
    least_noise = max(regression.unit_noise, held_out_noise(study, background))
    found = _Estimates(*np.empty((3, count)))
    for batch in batches(count, regression.n_runs):
        columns = regression.columns[batch]
        probes = columns if unpenalised else sharpened(columns, pool.own_parts(columns, batch)[0])
        scores = score(
            background,
            probes=free.unexplained(probes) + free.owed_to_each(batch, probes),
            directions=used.unexplained(columns) + used.owed_to_each(batch, columns),
            residuals=background.residual + used.owed_to_each(batch, background.fitted),
            spent=(free.places(batch) == NONE).astype(np.float64),
            least_noise=least_noise,
        )
        scores = scores.widened(widening)
        found.values[batch] = scores.estimates * regression.to_coefficients[batch]
        found.margins[batch] = scores.margins(LEVEL) * regression.to_coefficients[batch]
        found.p_values[batch] = scores.p_values
    return found


def _estimates(study: "Study", left_out: Ints) -> _Estimates:
    expanded = study.expanded
    regression = as_regression(expanded, study.fit.beta).without_columns(left_out)
    unpenalised = _has_room_for_all(expanded, regression)
    found = _estimate(study, regression, unpenalised=unpenalised)
    if unpenalised and not expanded.family.is_least_squares:
        for _ in range(_NEWTON_STEPS):
            regression = as_regression(expanded, np.nan_to_num(found.values)).without_columns(left_out)
            found = _estimate(study, regression, unpenalised=True)
    return found


def _rivals(study: "Study") -> Floats:
    """Return among about how many each term was picked: 1 unless a search added it."""
    rivals = np.ones(study.expanded.n_columns)
    if study.search is not None:
        n_columns = study.problem.n_columns
        sizes = np.count_nonzero(study.expanded.owners[n_columns:] != NONE, axis=1)
        rivals[n_columns:] = special.binom(n_columns, sizes) * _SHAPES_TRIED**sizes
    return rivals


@serial_blas
def term_intervals(study: "Study") -> pd.DataFrame:
    """Return a row for every term: an ``estimate``, the ``lower`` and ``upper`` end at 95%, and a ``p_value``.

    The estimate has the scale of ``study.coefficients.estimate``, but is not shrunk. An interval holds 0 exactly when
    the p-value is 0.05 or more. A constant or an alias, of which the runs say nothing, has NaN and the p-value 1.
    """
    references = _reference_levels(study.expanded, study.fit.beta)
    found = _estimates(study, np.concatenate([references, _silent_aliases(study.expanded, study.fit.beta)]))
    found.values[references] = 0.0
    found.margins[references] = 0.0
    units = study.terms.to_estimates / (study.y_nominal or 1.0)
    estimates = found.values * units
    lower = estimates - found.margins * np.abs(units)
    upper = estimates + found.margins * np.abs(units)

    # A term that a search could have found by chance keeps 0 in its interval.
    p_values = np.minimum(found.p_values * _rivals(study), 1.0)
    may_be_zero = p_values >= 1 - LEVEL
    table = {
        "estimate": estimates,
        "lower": np.where(may_be_zero, np.minimum(lower, 0.0), lower),
        "upper": np.where(may_be_zero, np.maximum(upper, 0.0), upper),
        "p_value": p_values,
    }
    return pd.DataFrame(table, index=pd.Index(study.terms.names, name="term"))
