"""A study as plain least squares on columns of length 1, whatever its family, weights, offset and units."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pyglmsens.base.arrays import ROUNDING, Bools, Floats, Ints
from pyglmsens.problem.blocks import numbered
from pyglmsens.problem.problem import Problem

_CELLS_AT_ONCE = 2**20
_LEAST_NOISE = 1e-10  # beside the response's spread. Smaller residuals are rounding error
_LEAST_CURVATURE = 1e-12  # beside the largest
_NEAR = 0.05  # as a share of a column's range
_NEWTON_STEPS = 20
_LARGEST_NEWTON_STEP = 1.0


def lengths(vectors: Floats) -> Floats:
    return np.sqrt(dots(vectors, vectors))


def dots(first: Floats, second: Floats) -> Floats:
    """Return the inner product of each row with its counterpart."""
    return np.einsum("...i,...i->...", first, second)


def batches(count: int, size_of_each: int) -> list[Ints]:
    """Split the positions of many vectors, so that the arrays made for one batch stay small."""
    step = max(1, _CELLS_AT_ONCE // size_of_each)
    return [np.arange(first, min(first + step, count)) for first in range(0, count, step)]


@dataclass(frozen=True, eq=False, kw_only=True)
class Regression:
    """Every vector is centred, and multiplied by the roots of the runs' weights."""

    columns: Floats  # (terms, runs), each of length 1 or else 0
    y: Floats
    roots: Floats  # their squares have the mean 1
    to_coefficients: Floats  # by term: from a coefficient of its column here to one of the study's fit
    fitted: Floats  # the coefficients of the study's fit, on the scale here
    is_forced: Bools
    blocks: Ints | None
    least_residual: float  # a shorter residual is rounding error
    unit_noise: float  # in a family with a link, the noise that it implies; else 0

    @property
    def n_runs(self) -> int:
        return len(self.y)

    @cached_property
    def constant(self) -> Floats:
        """The intercept's column."""
        return self.roots / np.sqrt(self.n_runs)

    def centred(self, values: Floats) -> Floats:
        """Turn plain values by run into vectors like the columns, but of any length."""
        weighted = values * self.roots
        return weighted - np.multiply.outer(weighted @ self.constant, self.constant)

    def block_sums(self, vectors: Floats) -> Floats:
        if self.blocks is None:
            return vectors
        order = np.argsort(self.blocks, kind="stable")
        starts = np.flatnonzero(np.diff(self.blocks[order], prepend=-1))
        return np.add.reduceat(vectors[..., order], starts, axis=-1)

    def design_effect(self, multiplier: Floats) -> float:
        """Return how many times the blocks raise the variance of a typical column's product with ``multiplier``."""
        if self.blocks is None:
            return 1.0
        products = self.columns[batches(*self.columns.shape)[0]] * multiplier
        alone = np.square(products).sum()
        return max(1.0, float(np.square(self.block_sums(products)).sum() / alone)) if alone else 1.0

    @cached_property
    def n_independent(self) -> float:
        """About how many independent runs would cover the inputs' space as well."""
        return self.n_runs / self.design_effect(np.ones(self.n_runs))

    def without_columns(self, chosen: Ints) -> "Regression":
        columns = self.columns.copy()
        columns[chosen] = 0.0
        return replace(self, columns=columns)


def _with_best_level(problem: Problem, eta: Floats) -> Floats:
    """Shift a linear predictor so that its residuals sum to 0."""
    for _ in range(_NEWTON_STEPS):
        pulls, curvatures = problem.family.gradient(problem.y, eta, problem.weights)
        eta = eta + np.clip(pulls.sum() / curvatures.sum(), -_LARGEST_NEWTON_STEP, _LARGEST_NEWTON_STEP)
    return eta


def tempering(problem: Problem, coefficients: Floats, least_information: float) -> float:
    """Return what to multiply a fit by, so that it keeps a share of the information that the null model has.

    Where inputs separate two classes a fit is certain of nearly every run, and no residual is left to test.
    """
    if problem.family.is_least_squares:
        return 1.0
    problem = problem.without_unweighted_rows()
    offset = 0.0 if problem.offset is None else problem.offset
    effects = _centred_effects(problem, coefficients)

    def information(factor: float) -> float:
        eta = _with_best_level(problem, factor * effects + offset)
        return float(problem.family.gradient(problem.y, eta, problem.weights)[1].sum())

    needed = least_information * information(0.0)
    factor = 1.0
    while information(factor) < needed:
        factor *= 0.8
    return factor


def _centred_effects(problem: Problem, coefficients: Floats) -> Floats:
    effects = problem.X @ coefficients
    return effects - np.average(effects, weights=problem.weights)


def _working_response(problem: Problem, coefficients: Floats) -> tuple[Floats, Floats]:
    """Return the response and weights of the least squares that stand in for the family's loss near a fit."""
    if problem.family.is_least_squares:
        return problem.response, problem.weights
    effects = _centred_effects(problem, coefficients)
    eta = effects
    if problem.offset is not None:
        eta = eta + problem.offset - np.average(problem.offset, weights=problem.weights)
    eta = _with_best_level(problem, eta + problem.family.null_levels(problem.y, problem.weights)[0])
    # Weights may count runs, but small ones do not stand for less than a run each.
    weights = problem.weights / min(problem.weights.mean(), 1.0)
    pulls, curvatures = problem.family.gradient(problem.y, eta, weights)
    curvatures = np.maximum(curvatures, _LEAST_CURVATURE * curvatures.max())
    return effects + pulls / curvatures, curvatures


def _unit_vectors(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return each row centred, weighted and of length 1, and what it was divided by: Inf if it is constant."""
    vectors = np.subtract(values, values[:, :1], order="C")
    spreads = np.abs(vectors).max(axis=1)
    spreads[spreads <= ROUNDING * np.abs(values[:, 0])] = np.inf
    vectors /= spreads[:, None]  # so that squares stay within range
    vectors -= (vectors @ weights / weights.sum())[:, None]
    vectors *= np.sqrt(weights)
    sizes = np.where(np.isfinite(spreads), lengths(vectors), 1.0)
    vectors /= sizes[:, None]
    return vectors, spreads * sizes


def _are_replicates(X: Floats, blocks: Ints) -> bool:
    firsts = np.unique(blocks, return_index=True)[1]
    return bool((np.abs(X - X[firsts[blocks]]) <= _NEAR * np.ptp(X, axis=0)).all())


def _block_means(values: Floats, weights: Floats, blocks: Ints) -> Floats:
    """Average the rows of each block. Values that are all equal stay exactly as they are."""
    firsts = values[np.unique(blocks, return_index=True)[1]]
    shifts = np.zeros(firsts.shape)
    np.add.at(shifts, blocks, (values - firsts[blocks]) * (weights / np.bincount(blocks, weights)[blocks])[:, None])
    return firsts + shifts


def as_regression(problem: Problem, coefficients: Floats) -> Regression:
    """Restate a problem near a fit to it. Blocks of identical runs become their means, which are independent."""
    problem = problem.without_unweighted_rows()
    X = problem.X
    response, weights = _working_response(problem, coefficients)
    blocks = None if problem.blocks is None else numbered(problem.blocks)
    if blocks is not None and _are_replicates(X, blocks):
        X = _block_means(X, weights, blocks)
        response = _block_means(response[:, None], weights, blocks)[:, 0]
        weights = np.bincount(blocks, weights)
        blocks = None
    shares = weights / weights.mean()
    columns, column_sizes = _unit_vectors(X.T, shares)
    (y,), (y_size,) = _unit_vectors(response[None], shares)
    if np.isinf(y_size):
        y_size = np.abs(response).max() or 1.0
    rounding = ROUNDING * np.sqrt(len(y)) * np.abs(response).max() / y_size
    return Regression(
        columns=columns,
        y=y,
        roots=np.sqrt(shares),
        to_coefficients=y_size / column_sizes,
        fitted=coefficients * np.nan_to_num(column_sizes, posinf=0.0) / y_size,
        is_forced=np.zeros(len(columns), np.bool_) if problem.penalty_factor is None else problem.penalty_factor == 0,
        blocks=blocks,
        least_residual=max(_LEAST_NOISE, float(rounding)),
        unit_noise=0.0 if problem.family.is_least_squares else float(1 / np.sqrt(weights.mean()) / y_size),
    )
