"""How well a training set's fits predict the rows that it holds out."""

from pyglmsens.base.arrays import Floats
from pyglmsens.problem.options import CVOptions
from pyglmsens.solvers.design import Design, Subproblem


def rows_to_predict(design: Design, sub: Subproblem, cv: CVOptions) -> slice:
    """Return the rows whose linear predictors the measure needs."""
    return slice(0, len(design.rows)) if cv.measure.needs_training_rows and cv.grouped else sub.held_out


def judge(design: Design, sub: Subproblem, eta: Floats, cv: CVOptions) -> tuple[Floats, Floats]:
    """Score linear predictors (lambdas, responses, ``rows_to_predict``), which lack any offset.

    Return those of the held-out rows as R reports them, and their losses: a column for the fold, or one for each row.
    """
    measure = cv.measure
    rows = rows_to_predict(design, sub, cv)
    if design.problem.family.n_responses is None:
        eta = eta[:, 0]
    reported = scored = eta if design.offset is None else eta + design.offset[rows].T
    if design.problem.family.predictions_omit_offset:
        reported = eta
        scored = scored if measure.needs_training_rows else eta
    y = design.y[rows].T
    # The Cox deviance is not proportional to the weights, so they are taken as given.
    weights = design.problem.weights[design.rows[rows]]
    if rows != sub.held_out:
        return reported[..., sub.held_out], measure.of_fold(y, scored, weights, sub.held_out)[:, None]
    if measure.loss is None or cv.grouped:
        return reported, measure.of_rows(y, scored, weights)[:, None]
    return reported, measure.loss(y, scored)
