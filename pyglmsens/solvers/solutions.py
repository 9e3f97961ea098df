"""One training set's path as R's ``glmnet`` would return it, for any family."""

from dataclasses import dataclass, replace

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.families.likelihoods import SOFTMAX, SQUARED
from pyglmsens.problem.options import PathOptions
from pyglmsens.results.path import GlmnetPath
from pyglmsens.solvers import descent, memory, reweighted, rules
from pyglmsens.solvers.design import Design, Subproblem
from pyglmsens.solvers.training import new_screen


@dataclass(frozen=True, eq=False)
class Solved:
    """Standardised solutions. The middle axis of ``effects`` and the last of ``levels`` are for the responses."""

    sub: Subproblem
    lambdas: Floats
    columns: Ints
    effects: Floats  # (lambdas, responses, columns)
    levels: Floats  # the linear predictor at the columns' centres
    explained: Floats
    null_deviance: float  # per unit of weight
    passes: int
    status: int = rules.SOLVED

    def as_path(self, design: Design, relaxed: "Solved | None" = None) -> GlmnetPath:
        problem = design.problem
        a0, beta = self.sub.coefficients(self.columns, self.effects, self.levels)
        if problem.family.n_responses is None:
            a0, beta = a0[0] * (not problem.family.is_cox), beta[0]
        nulldev, refit = self.null_deviance * float(problem.weights.sum()), relaxed.as_path(design) if relaxed else None
        fitted = self.lambdas, a0, beta, self.explained, nulldev, self.passes
        return GlmnetPath(*fitted, problem.inputs, problem.family, problem.offset is not None, refit)


def _rules(design: Design, sub: Subproblem, options: PathOptions) -> rules.Rules:
    step, stopping = 0.0, design.problem.family.stopping
    if options.lambdas is None:
        ratio = options.lambda_min_ratio
        if ratio is None:
            ratio = 0.01 if len(design.rows) - (sub.stop - sub.start) < len(options.penalty_factor) else 1e-4
        step = max(ratio, 1e-6) ** (1 / max(options.nlambda - 1, 1))
    if not (options.lower_limits.all() and options.upper_limits.all()):
        stopping = stopping._replace(least=0.0)  # a sign constraint can hold the fit still for a while
    limits = options.thresh, options.maxit, options.dfmax, options.pmax
    return rules.Rules(options.alpha, *limits, options.type_gaussian == "naive", step, stopping)


def _limits(sub: Subproblem, options: PathOptions, unit: float) -> tuple[Floats, Floats, Floats]:
    penalty = sub.usable(options.rescaled_factors)
    to_unit = np.where(np.isinf(penalty), 1.0, sub.scales[:-1] / unit)
    return penalty, options.lower_limits * to_unit, options.upper_limits * to_unit


def _filled(path: Floats, sizes: Ints, width: int) -> Floats:
    return np.where(np.arange(width) < sizes[:, None], path[: len(sizes), :width], 0.0)


def _solve_gaussian(design: Design, sub: Subproblem, options: PathOptions, stop: Ints) -> Solved:
    unit, given = sub.y_scale or 1.0, options.lambdas
    state = descent.new_descent(sub.train, *_limits(sub, options, unit), stop)
    lambdas = np.empty(options.nlambda) if given is None else given / unit
    explained, sizes = np.zeros(len(lambdas)), np.zeros(len(lambdas), np.int64)
    path, settings = memory.matrix(len(lambdas), len(state.penalty)), _rules(design, sub, options)
    count, status = descent.follow_path(
        sub.train, new_screen(sub.train), state, settings, lambdas, explained, path, sizes
    )
    if given is None and count > 2:
        lambdas[0] = lambdas[1] * (lambdas[1] / lambdas[2])
    lambdas = np.full(1, np.inf) if count == 0 else lambdas[:count] * unit if given is None else given[:count].copy()
    count, active = len(lambdas), state.counts[descent.ACTIVE]
    effects, levels = _filled(path, sizes[:count], active)[:, None] * unit, np.full((count, 1), sub.centres[-1])
    totals = sub.y_scale**2, int(state.counts[descent.PASSES])
    return Solved(sub, lambdas, state.column[:active], effects, levels, explained[:count], *totals, status)


class Reweighted:
    """A fit by reweighted least squares that can be led further down its path."""

    def __init__(self, design: Design, sub: Subproblem, options: PathOptions, stop: Ints) -> None:
        self._design, self._sub, self._rules = design, sub, _rules(design, sub, options)
        family, n, weights = design.problem.family, len(design.rows), sub.train.weights
        y, responses = design.y, family.n_responses or 1
        # With standardize_response, each response is divided by its standard deviation.
        self._units = np.ones(responses)
        if options.standardize_response:
            self._units = np.sqrt(weights[:n] @ (y - weights[:n] @ y) ** 2)
            self._units[self._units == 0] = 1.0
            y = y / self._units
        observed, offset = family.observed(y), memory.vectors(responses, n)
        data = observed._replace(y=memory.vectors(len(observed.y), n))
        data.y[:, :n], offset[:, :n] = observed.y, 0.0 if design.offset is None else (design.offset / self._units).T
        levels = family.null_levels(y, weights[:n]) * options.intercept
        # A Cox model has no intercept, but its columns are centred as if it had.
        description = family.saturated(y, weights[:n]), options.intercept, family.grouped
        self._model = reweighted.new_model(
            sub.train, data, offset, levels, description, _limits(sub, options, 1.0), stop
        )
        self._screen = new_screen(sub.train, responses)
        self.lambda_max = reweighted.start(sub.train, self._screen, self._model, self._rules)

    def automatic_lambdas(self, count: int) -> Floats:
        return self.lambda_max * self._rules.step ** np.arange(count if self.lambda_max else 1)

    def follow(self, lambdas: Floats) -> Solved:
        model, sub, family = self._model, self._sub, self._design.problem.family
        explained, sizes = np.zeros(len(lambdas)), np.zeros(len(lambdas), np.int64)
        path = memory.matrix(len(lambdas), model.theta.size)
        count, status = reweighted.follow_path(
            sub.train, self._screen, model, self._rules, lambdas, explained, path, sizes
        )
        lambdas = lambdas[:count] if count else np.full(1, np.inf)
        count, active = len(lambdas), model.counts[reweighted.ACTIVE]
        theta = (
            _filled(path, sizes[:count], (active + 1) * len(self._units)).reshape(count, active + 1, -1) * self._units
        )
        columns, levels, effects = model.columns[:active].copy(), theta[:, 0], theta[:, 1:].transpose(0, 2, 1)
        if family.kind == SOFTMAX:
            # An unpenalised column's coefficients are free to shift too.
            unlimited = np.isinf(model.lower[columns]) & np.isinf(model.upper[columns])
            free = (lambdas[:, None] == 0) | (model.penalty[columns] == 0)
            effects = effects - effects.mean(axis=1, keepdims=True) * (free & unlimited)[:, None]
        # Where intercepts are free to shift, R reports Cox's as 0, and makes those of the classes sum to 0.
        if family.is_cox or family.kind == SOFTMAX:
            levels = levels - (levels - effects @ (sub.centres / sub.scales)[columns]).mean(axis=1, keepdims=True)
        null_deviance = 2 * float(model.totals[reweighted.NULL_LOSS] - model.saturated)
        if family.kind == SQUARED:  # R reports this one centred and unscaled, whatever the options
            y, weights = self._design.y, sub.train.weights[: len(self._design.rows)]
            y = y if self._design.offset is None else y - self._design.offset
            null_deviance = float((weights @ (y - weights @ y) ** 2).sum())
        passes = int(model.counts[reweighted.PASSES])
        return Solved(sub, lambdas, columns, effects, levels, explained[:count], null_deviance, passes, status)


def solve_path(design: Design, sub: Subproblem, options: PathOptions, stop: Ints) -> Solved:
    if design.problem.family.is_gaussian:
        return _solve_gaussian(design, sub, options, stop)
    fit = Reweighted(design, sub, options, stop)
    return fit.follow(fit.automatic_lambdas(options.nlambda) if options.lambdas is None else options.lambdas.copy())


def relax(design: Design, solved: Solved, options: PathOptions, stop: Ints) -> Solved:
    """Refit each distinct set of columns without a penalty. A set that is too large borrows the last refit."""
    effects, levels, explained = solved.effects.copy(), solved.levels.copy(), solved.explained.copy()
    largest, refits = len(design.rows) - (solved.sub.stop - solved.sub.start) - 3, {}
    places = np.zeros(len(options.penalty_factor), np.int64)
    places[solved.columns] = np.arange(len(solved.columns))
    supports = solved.effects.any(axis=1)
    fitted = np.flatnonzero(supports.sum(axis=1) <= largest)
    for k in fitted[supports[fitted].any(axis=1)]:
        if (key := supports[k].tobytes()) not in refits:
            factors = np.full(len(places), np.inf)
            factors[solved.columns[supports[k]]] = 1.0
            refits[key] = solve_path(
                design, solved.sub, replace(options, penalty_factor=factors, lambdas=np.zeros(1)), stop
            )
        refit = refits[key]
        if refit.status == rules.SOLVED:
            effects[k], levels[k], explained[k] = 0.0, refit.levels[0], refit.explained[0]
            effects[k][:, places[refit.columns]] = refit.effects[0]
    source = np.arange(len(supports))
    if len(fitted):
        source[supports.sum(axis=1) > largest] = fitted[-1]
    return replace(solved, effects=effects[source], levels=levels[source], explained=explained[source])
