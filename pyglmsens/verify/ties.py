"""What can still be checked where the Lasso has more than one solution. It needs neither engine.

Aliases, and small designs with few levels, can put more columns on the threshold than are independent. Every mix of
them is then optimal. All have one objective and the same fitted values, but each predicts held-out rows in its own way.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse, special

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.problem import Problem
from pyglmsens.problem.redundancy import find_redundancy
from pyglmsens.results.cv import CVResult
from pyglmsens.verify.distances import Yardstick, largest, relative
from pyglmsens.verify.losses import loss_and_gradient
from pyglmsens.verify.optimality import Solutions
from pyglmsens.verify.verdict import Check, Subject

SEVERAL = (
    "The Lasso has several solutions on these runs, as is common in small designs with few levels. Each side found "
    "one, with the same objective and fitted values, but they lead to different results."
)

_MOST_CELLS_MADE_DENSE = 10**7
_SUREST_LOG_ODDS = special.logit(1 - 1e-5)  # cv.glmnet trusts no held-out probability further


def dense_if_small(problem: Problem) -> Problem:
    is_small = problem.n_rows * problem.n_columns <= _MOST_CELLS_MADE_DENSE
    return replace(problem, X=problem.X.toarray()) if problem.is_sparse and is_small else problem


def later_aliases(problem: Problem, foldid: Ints) -> list[int]:
    """Return the columns that repeat an earlier one, on all rows or on those that some fold trains on."""
    X = dense_if_small(problem).X
    rows = problem.weighted_rows
    training_sets = [rows, *(rows[foldid[rows] != fold] for fold in np.unique(foldid[rows]))]
    return sorted({column for own in training_sets for column in find_redundancy(X, own).later_aliases})


def with_zeros_in(problem: Problem, columns: list[int]) -> Problem:
    """Keep columns out of every fit, without a change to the others' penalties."""
    kept = np.ones(problem.n_columns)
    kept[columns] = 0.0
    return replace(problem, X=sparse.csc_array(problem.X * kept) if problem.is_sparse else problem.X * kept)


def _first(solutions: Solutions, count: int) -> Solutions:
    return replace(
        solutions,
        strengths=solutions.strengths[:, :count],
        a0=solutions.a0[:, :count],
        beta=solutions.beta[..., :count],
    )


def _at_shared_lambdas(ours: Solutions, theirs: Solutions) -> tuple[Solutions, Solutions]:
    count = min(ours.a0.shape[1], theirs.a0.shape[1])
    return _first(ours, count), _first(theirs, count)


def _shares_at_risk(problem: Problem) -> Floats:
    """A row that is at risk at no event plays no part in the loss, so nothing pins its predictor down."""
    eta = np.sin(np.arange(problem.n_rows, dtype=np.float64))[None, :, None]  # any that leaves no gradient 0 by chance
    weights = problem.weights * (loss_and_gradient(problem, eta, problem.weights)[1].ravel() != 0)
    return weights / (weights.sum() or 1.0)


def _fitted_values_apart(ours: Solutions, theirs: Solutions, yardstick: Yardstick) -> float:
    """Return the root mean square difference of the linear predictors, relative to their spread."""
    problem = ours.problem
    shares = ours.shares if problem.family.has_intercept else _shares_at_risk(problem)
    predictors = ours.predictors(problem)
    differences = predictors - theirs.predictors(problem)
    if problem.family.only_differences_matter:
        differences -= differences.mean(axis=0)
    if not problem.family.has_intercept:
        differences -= (shares @ differences)[:, None]
    spread = np.sqrt(shares @ (predictors - (shares @ predictors)[:, None]) ** 2)
    beyond_rounding = np.maximum(np.sqrt(shares @ differences**2) - yardstick.rounding, 0.0)
    return relative(beyond_rounding, np.zeros(1), max(largest(spread), yardstick.y_scale))


def _objectives_apart(ours: Solutions, theirs: Solutions, yardstick: Yardstick) -> float:
    objectives = ours.objectives()
    beyond_rounding = np.maximum(np.abs(objectives - theirs.objectives()) - yardstick.rounding * yardstick.y_scale, 0.0)
    return relative(beyond_rounding, np.zeros(1), max(largest(objectives), yardstick.floor**2))


def coefficients_apart(ours: Sequence[Solutions], theirs: Sequence[Solutions], yardstick: Yardstick) -> float:
    """Compare the two sides' solutions to the same problems, and return the largest difference."""
    pairs = map(_at_shared_lambdas, ours, theirs)
    return max(yardstick.effects_apart(yardstick.effects(a.beta), yardstick.effects(b.beta)) for a, b in pairs)


def unique_part_checks(
    name: str,
    ours: Sequence[Solutions],
    theirs: Sequence[Solutions],
    yardstick: Yardstick,
    *,
    objective_tolerance: float,
    fitted_tolerance: float,
) -> list[Check]:
    """Compare what all solutions of a problem share, for each of some problems."""
    pairs = list(map(_at_shared_lambdas, ours, theirs))
    where = "On all rows and on every training set" if len(pairs) > 1 else "Along the path"
    objective = Check(
        name=f"{name}: objective",
        subject=Subject.REFEREE,
        difference=max(_objectives_apart(*pair, yardstick) for pair in pairs),
        tolerance=objective_tolerance,
        detail=f"{where}, relative to its largest value.",
        meaning="The two sides' coefficients are not equally good solutions",
    )
    fitted = replace(
        objective,
        name=f"{name}: fitted values",
        difference=max(_fitted_values_apart(*pair, yardstick) for pair in pairs),
        tolerance=fitted_tolerance,
        detail=f"{where}, as a root mean square relative to their spread.",
    )
    return [objective, fitted]


def distance_from_own_fits(
    problem: Problem, cv: CVResult, training: Sequence[Solutions], yardstick: Yardstick, *, equal_folds: bool
) -> float:
    """Work out a cross-validated deviance anew from one side's fit to each training set, and compare it with ``cv``."""
    errors = []
    fold_weights = []
    for fold, solutions in enumerate(training, start=1):
        is_held = cv.foldid[cv.foldid > 0] == fold
        eta = solutions.predictors(problem)
        if problem.family.has_classes:
            eta = eta.clip(-_SUREST_LOG_ODDS, _SUREST_LOG_ODDS)
        # What a fold adds to the loss of the other rows. For Cox that is the only measure there is.
        added = loss_and_gradient(problem, eta, problem.weights)[0]
        added -= loss_and_gradient(problem, eta, problem.weights * ~is_held)[0]
        fold_weights.append(problem.weights[is_held].sum())
        errors.append(2 * added / fold_weights[-1])
    weights = None if equal_folds else fold_weights
    cvm: Floats = np.average(errors, axis=0, weights=weights)
    variance = np.average((np.array(errors) - cvm) ** 2, axis=0, weights=weights) / max(len(errors) - 1, 1)
    if len(cvm) != len(cv.cvm):
        return np.inf
    return max(yardstick.errors_apart(cvm, cv.cvm, cvm), yardstick.errors_apart(np.sqrt(variance), cv.cvsd, cvm))
