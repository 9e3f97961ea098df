"""One training set's path as R's ``glmnet`` would return it, for any family."""

from dataclasses import replace

import numpy as np

from pyglmsens.base.arrays import Ints
from pyglmsens.problem.options import PathOptions
from pyglmsens.solvers import descent
from pyglmsens.solvers.candidates import new_descent
from pyglmsens.solvers.design import Design, Subproblem
from pyglmsens.solvers.family_fit import FamilyFit
from pyglmsens.solvers.rules import SOLVED
from pyglmsens.solvers.screening import new_screen
from pyglmsens.solvers.solutions import Solved, coefficients_in, new_trace, penalty_for, reported_lambdas, rules_for


def _least_squares_path(design: Design, sub: Subproblem, options: PathOptions, stop: Ints) -> Solved:
    unit = sub.y_scale or 1.0
    given = options.lambdas
    state = new_descent(sub.train, penalty_for(sub, options.rescaled_factors, options, unit), stop)
    trace = new_trace(np.empty(options.nlambda) if given is None else given / unit, len(state.place))
    count, status = descent.follow_path(sub.train, new_screen(sub.train), state, rules_for(design, sub, options), trace)
    if given is None:
        lambdas = reported_lambdas(trace.lambdas, count, is_automatic=True) * unit
    else:
        lambdas = reported_lambdas(given, count, is_automatic=False)
    count = len(lambdas)
    active = state.tally["active"]
    return Solved(
        sub=sub,
        lambdas=lambdas,
        columns=state.column[:active],
        effects=coefficients_in(trace, count, active, unit)[:, None],
        levels=np.full((count, 1), sub.centres[-1]),
        explained=trace.explained[:count],
        null_deviance=sub.y_scale**2,
        passes=int(state.tally["passes"]),
        status=status,
    )


def solve_path(design: Design, sub: Subproblem, options: PathOptions, stop: Ints) -> Solved:
    if design.problem.family.is_least_squares:
        return _least_squares_path(design, sub, options, stop)
    lambdas = np.empty(options.nlambda) if options.lambdas is None else options.lambdas
    return FamilyFit(design, sub, options, stop).follow(lambdas)


def relax(design: Design, solved: Solved, options: PathOptions, stop: Ints) -> Solved:
    """Refit each distinct set of columns without a penalty. A set that is too large borrows the last refit."""
    relaxed = replace(
        solved, effects=solved.effects.copy(), levels=solved.levels.copy(), explained=solved.explained.copy()
    )
    largest = options.most_refitted(design.training_rows(solved.sub))
    places = np.zeros(len(options.penalty_factor), np.int64)
    places[solved.columns] = np.arange(len(solved.columns))
    supports = solved.effects.any(axis=1)
    sizes = supports.sum(axis=1)

    refits: dict[bytes, Solved] = {}
    for k in np.flatnonzero((sizes > 0) & (sizes <= largest)):
        key = supports[k].tobytes()
        if key not in refits:
            factors = np.full(len(places), np.inf)
            factors[solved.columns[supports[k]]] = 1.0
            unpenalised = replace(options.with_factors(factors), lambdas=np.zeros(1))
            refits[key] = solve_path(design, solved.sub, unpenalised, stop)
        refit = refits[key]
        if refit.status == SOLVED:
            relaxed.effects[k] = 0.0
            relaxed.effects[k][:, places[refit.columns]] = refit.effects[0]
            relaxed.levels[k] = refit.levels[0]
            relaxed.explained[k] = refit.explained[0]

    fitted = np.flatnonzero(sizes <= largest)
    if len(fitted):
        for values in (relaxed.effects, relaxed.levels, relaxed.explained):
            values[sizes > largest] = values[fitted[-1]]
    return relaxed
