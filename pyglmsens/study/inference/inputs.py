"""Whether each input has any effect at all: a slope, a curve, a product with others, or differing levels."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.workers import serial_blas
from pyglmsens.study.inference.background import Background, fit_background, normal_limit
from pyglmsens.study.inference.lacking import fits_lacking, without_own_inputs
from pyglmsens.study.inference.multiplicity import discoveries, holm
from pyglmsens.study.inference.neighbours import Pool, sharpened
from pyglmsens.study.inference.regression import as_regression, batches, lengths, tempering
from pyglmsens.study.inference.scores import score
from pyglmsens.study.inference.searched import held_out_noise
from pyglmsens.study.inference.shapes import MOST_PARTNERS, Shapes
from pyglmsens.study.inference.swaps import swap_p_values

if TYPE_CHECKING:
    from pyglmsens.study.study import Study

FALSE_DISCOVERY_RATE = 0.1

# How an input's chance of a false alarm is shared among its tests. Most effects that are hard to see are slopes.
_SLOPE = 0.9
_CURVE = 0.03
_PRODUCT = 0.04
_SWAP = 0.03

_SETTLED = 1e-8  # a p-value below this needs no further test
_CLEAR_BY_CHANCE = 0.01  # that any inert column shapes the weights of a family with a link
_LEAST_INFORMATION = 0.5


class _ColumnTests:
    """Tests each of the inputs' own columns against the residual of a fit that lacks every term of its input."""

    def __init__(self, background: Background, study: "Study") -> None:
        expanded = study.expanded
        self._background = background
        regression = background.regression
        self._input_of_column = expanded.run_inputs.input_of_column
        first_order = background.candidates[background.candidates < len(self._input_of_column)]
        clarity = np.zeros(expanded.run_inputs.count + 1)  # NONE picks the last
        np.maximum.at(clarity, expanded.owners[background.used.members], background.clarity[:, None])
        pulls = np.abs(regression.columns[first_order] @ background.residual)
        first_order = first_order[np.lexsort([-pulls, -clarity[self._input_of_column[first_order]]])]
        self._pool = Pool(regression.columns[first_order], self._input_of_column[first_order], regression.n_independent)
        self._shapes = Shapes(background, self._pool)
        self._fits = fits_lacking(background, expanded.owners)
        self._in_formula = np.unique(expanded.owners[study.fit.beta != 0])
        self._least_noise = held_out_noise(study, background)

    def p_values(self, chosen: Ints) -> Floats:
        """Return the least of each column's p-values, each over its share of the chance."""
        background = self._background
        inputs = self._input_of_column[chosen]
        columns = background.regression.columns[chosen]
        own, n_neighbours = self._pool.own_parts(columns, inputs)
        sharp = sharpened(columns, own)
        probes = without_own_inputs(sharp, inputs, self._fits, background)
        shared = without_own_inputs(columns - own, inputs, self._fits, background)
        residuals = np.tile(background.residual, (len(chosen), 1))
        spent = np.where(n_neighbours > 0, 2.0, 1.0)
        for position in self._fits.keys() & set(inputs.tolist()):
            rows = inputs == position
            fit = self._fits[position]
            residuals[rows] = fit.residual
            spent[rows] += background.free.freedom - fit.freedom
        # A found formula's other terms were picked to suit this input's, so even without those it is not forgotten.
        noise = np.maximum(lengths(residuals), background.regression.least_residual) / np.sqrt(background.free.freedom)
        widening = np.where(np.isin(inputs, self._in_formula), np.maximum(self._least_noise / noise, 1.0), 1.0)
        slopes = (
            score(background, probes, probes, residuals, spent=spent, shared=shared).widened(widening).tail_p_values
        )
        curves, products = self._shapes.p_values(columns, inputs, n_neighbours, residuals, widening)
        return np.array([slopes / _SLOPE, curves / _CURVE, products / _PRODUCT]).min(axis=0)


def _tested_near(study: "Study", coefficients: Floats) -> tuple[Floats, Background]:
    """Return each column's p-value, and the background. With a link, these coefficients set the runs' weights."""
    problem = study.problem
    later_aliases = np.array(problem.redundancy.later_aliases, np.int64)
    background = fit_background(as_regression(study.expanded, coefficients).without_columns(later_aliases))
    p_values = np.ones(problem.n_columns)
    if (background.candidates < problem.n_columns).any():
        tests = _ColumnTests(background, study)
        for batch in batches(problem.n_columns, max(problem.n_rows, min(problem.n_columns, MOST_PARTNERS))):
            p_values[batch] = tests.p_values(batch)
    for first, *later in problem.redundancy.aliases:
        p_values[later] = p_values[first]
    return p_values, background


def _tested_with_link(study: "Study") -> Floats:
    """Test near the null model, and then near the effects that are beyond doubt, so that no inert input has a say."""
    kept = np.zeros(study.expanded.n_columns)
    near_null, background = _tested_near(study, kept)
    clear = background.used.members[background.clarity > normal_limit(_CLEAR_BY_CHANCE / len(kept))]
    kept[clear] = study.fit.beta[clear]
    if not kept.any():
        return near_null
    p_values = _tested_near(study, kept * tempering(study.expanded, kept, _LEAST_INFORMATION))[0]
    # An input that shapes the weights takes them away from the very runs that show it best.
    shapes_weights = np.isin(study.problem.inputs.input_of_column, study.expanded.owners[kept != 0])
    return np.where(shapes_weights, np.minimum(p_values, near_null), p_values)


@serial_blas
def input_tests(study: "Study") -> pd.DataFrame:
    """Return a row for each input, in their own order.

    ``p_value`` is for that input alone, ``p_family`` allows for all that were tested, and ``matters`` marks those that
    pass at a false discovery rate of 10%.
    """
    inputs = study.problem.inputs
    starts = inputs.first_columns[:-1]
    is_least_squares = study.problem.family.is_least_squares
    by_column = _tested_near(study, study.fit.beta)[0] if is_least_squares else _tested_with_link(study)
    p_values = np.minimum.reduceat(by_column, starts) * np.diff(inputs.first_columns)
    if study.search is not None:
        unsettled = np.flatnonzero(p_values > _SETTLED)
        p_values = np.minimum(p_values, swap_p_values(study.search, unsettled, study.seed) / _SWAP)
    p_values = np.minimum(p_values, 1.0)

    is_tested = ~np.isin(np.arange(inputs.count), study.problem.constant_inputs)
    table = pd.DataFrame({"p_value": p_values, "p_family": 1.0, "matters": False}, pd.Index(inputs.names, name="name"))
    table.loc[is_tested, "p_family"] = holm(p_values[is_tested])
    table.loc[is_tested, "matters"] = discoveries(p_values[is_tested], FALSE_DISCOVERY_RATE)
    return table
