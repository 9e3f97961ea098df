"""A test for effects of any shape that a found surrogate has learnt.

In runs that a surrogate never saw, an inert input's true value predicts no better than one taken from another run. The
weight of the true value among such swaps therefore has the mean 1, and so has its product over a fold's runs, and the
mean of those over the folds. The chance of reaching 1 / p is then at most p, by Markov's inequality.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.problem import Problem
from pyglmsens.study.inference.background import MOST_CANDIDATES
from pyglmsens.study.inference.neighbours import Pool
from pyglmsens.study.inference.regression import as_regression
from pyglmsens.study.inference.shapes import are_coarse, normal_scores
from pyglmsens.surrogate.model import Surrogate

if TYPE_CHECKING:
    from pyglmsens.surrogate.search.choice import FoundModel

_SWAPS = 9
_MOST_RUNS = 600
_MOST_INPUTS = 40
_TAIL_FREEDOM = 3.0  # errors are weighed by this t distribution, so that one bad prediction cannot decide
_SCALES = (1.0, 4.0)  # times the median error. The wider one suits an input whose effect is small beside some errors
_LEAST_ERROR = 1e-10  # beside the response's spread


class _Donors:
    """Draws, for each run, other runs whose value of an input it could as well have had."""

    def __init__(self, runs: Problem, seed: int) -> None:
        self._runs = runs
        self._seed = seed
        plain = replace(runs, weights=np.ones(runs.n_rows))
        self._regression = as_regression(plain, np.zeros(runs.n_columns))
        self._scores = normal_scores(self._regression, self._regression.columns)
        owners = runs.inputs.input_of_column
        self._pool = Pool(self._scores[:MOST_CANDIDATES], owners[:MOST_CANDIDATES], runs.n_rows)

    def draw(self, position: int) -> Ints | None:
        """Return swaps by runs, or None for an input with few values that depends on others."""
        columns = self._runs.inputs.columns(position)
        scores = self._scores[columns]
        own, n_neighbours = self._pool.own_parts(scores, np.full(len(scores), position))
        drawn = np.random.RandomState(self._seed % 2**32).randint(self._runs.n_rows, size=(_SWAPS, self._runs.n_rows))
        if not n_neighbours.any():
            return drawn
        if are_coarse(self._regression, scores).any():
            return None
        order = np.argsort(scores[0], kind="stable")
        ordered = scores[0][order]
        wanted = scores[0] - own[0] + own[0][drawn]
        return order[np.searchsorted((ordered[1:] + ordered[:-1]) / 2, wanted)]


def _errors_with_swaps(surrogate: Surrogate, runs: Problem, rows: Ints, position: int, donors: Ints) -> Floats:
    """Return the errors at some runs: a row for the input's true values, and then one for each swap."""
    columns = runs.inputs.columns(position)
    X = np.tile(runs.X[rows], (1 + len(donors), 1))
    X[len(rows) :, columns] = runs.X[donors.ravel(), columns]
    return runs.response[rows] - surrogate.evaluate(X).reshape(-1, len(rows))


def _log_evidence(errors: Floats, scale: float) -> float:
    fits = -(_TAIL_FREEDOM + 1) / 2 * np.log1p((errors / scale) ** 2 / _TAIL_FREEDOM)
    return float((fits[0] - np.logaddexp.reduce(fits) + np.log(len(errors))).sum())


def swap_p_values(found: "FoundModel", wanted: Ints, seed: int) -> Floats:
    """Return a p-value for every input, which is 1 unless it is ``wanted`` and the folds' surrogates use it."""
    problem = found.problem
    p_values = np.ones(problem.inputs.count)
    if found.is_plane or not problem.family.is_least_squares:
        return p_values
    uses = np.zeros(problem.inputs.count, np.int64)
    for surrogate in found.fold_surrogates:
        uses[surrogate.used_inputs] += 1
    wanted = wanted[uses[wanted] > 0]
    wanted = wanted[np.argsort(-uses[wanted], kind="stable")[:_MOST_INPUTS]]
    if not len(wanted):
        return p_values

    # One run from each block, since the product over runs needs them independent.
    rows = problem.weighted_rows
    rows = rows[np.unique(problem.block_of_row[rows], return_index=True)[1]]
    rows = np.sort(np.random.RandomState(seed % 2**32).permutation(rows)[:_MOST_RUNS])
    runs = replace(problem.on_rows(rows), blocks=None)
    errors = runs.y - found.held_out[rows]
    typical = max(float(np.median(np.abs(errors))), _LEAST_ERROR * runs.response_scale())
    folds = [np.flatnonzero(found.foldid[rows] == k + 1) for k in range(len(found.fold_surrogates))]
    donors = _Donors(runs, seed)
    for position in wanted.tolist():
        if (drawn := donors.draw(position)) is None:
            continue
        evidence = np.zeros((len(folds), len(_SCALES)))
        for out, own, surrogate in zip(evidence, folds, found.fold_surrogates, strict=True):
            if len(own) and position in surrogate.used_inputs:
                swapped = _errors_with_swaps(surrogate, runs, own, position, drawn[:, own])
                out[:] = [_log_evidence(swapped, typical * scale) for scale in _SCALES]
        p_values[position] = np.exp(min(np.log(evidence.size) - np.logaddexp.reduce(evidence, axis=None), 0.0))
    return p_values
