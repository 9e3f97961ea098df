"""Tracing a difference between the engines to a Lasso that has more than one solution.

Small designs with few levels can have more columns on the threshold than are independent. Every mix of them is then
optimal on the training rows, but each predicts the held-out rows differently.
"""

import numpy as np

from pyglmsens.adaptive.weights import first_factors
from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.problem import Problem
from pyglmsens.results.cv import CVResult
from pyglmsens.runtime.workers import Workers
from pyglmsens.solvers.design import Design
from pyglmsens.solvers.paths import ExactPath
from pyglmsens.verify.tolerances import ADAPTIVE


def _has_many_solutions(problem: Problem, rows: Ints, lambdas: Floats, factors: Floats) -> bool:
    """Tell whether, at every one of these lambdas, the columns on the threshold are dependent."""
    workers, training = Workers(), problem.on_rows(rows)
    design = Design(training, None, workers, grams="none")
    sub = design.subproblem(0, workers)
    path, (Z, y) = ExactPath(design, sub, len(lambdas), workers.stop), sub.dense()
    path.penalise(factors)
    path.solve(lambdas, slice(len(lambdas)))
    for k, level in enumerate(lambdas):
        gradient = (design.weights * (y * sub.y_scale - Z @ path.standardised(k))) @ Z
        tied = Z[:, np.abs(gradient) >= level * factors * (1 - 1e-8)]
        if not tied.size or np.linalg.matrix_rank(tied, rtol=1e-9) == tied.shape[1]:
            return False
    return True


def differ_only_where_tied(given: Problem, ours: CVResult, theirs: CVResult, tuning: str) -> bool:
    """Tell whether two first stages differ, and only on training sets and lambdas with many solutions."""
    assert ours.fit_preval is not None
    assert theirs.fit_preval is not None
    count, slack = min(len(ours.lambdas), len(theirs.lambdas)), ADAPTIVE.value * given.response_scale()
    effects = (ours.fit.beta[:, :count] - theirs.fit.beta[:, :count]) * given.column_scales()[:, None]
    predictions = ours.fit_preval[:, :count] - theirs.fit_preval[:, :count]
    if tuning == "paper":
        unit, factors = given.response_scale(), np.ones(given.n_columns)
    else:
        unit, factors = 1.0, first_factors(given)
    found = []
    for fold in range(int(ours.foldid.max()) + 1):  # 0 holds nothing out
        apart = np.abs(predictions[ours.foldid == fold] if fold else effects).max(axis=0) > slack
        if apart.any():
            rows = np.flatnonzero((ours.foldid != fold) & (ours.foldid > 0))
            found.append(_has_many_solutions(given, rows, unit * ours.lambdas[:count][apart], factors))
    return bool(found) and all(found)
