"""Comparing two runs of ``cv.glmnet`` that took different steps, for a cause that can be shown.

Aliases sit on the same threshold, so rounding decides whether the later one joins a fit. Where several classes nearly
separate, rounding is magnified until it can decide whether another round is taken. Both sides then stop only as near
the optimum as the threshold demands. So the strict checks are made where the cause is absent, and the whole is compared
by what all solutions share.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pyglmsens.base.words import listed
from pyglmsens.problem.options import PathOptions
from pyglmsens.problem.problem import Problem
from pyglmsens.results.path import GlmnetPath
from pyglmsens.verify import agreement, ties
from pyglmsens.verify.agreement import Pair
from pyglmsens.verify.optimality import glmnet_solutions
from pyglmsens.verify.tolerances import after_other_steps
from pyglmsens.verify.verdict import Check, Findings, Subject, any_failed, in_doubt

WITH_ALIASES, WHOLE_PATH = "with aliases", "to the end"  # what the names of the looser checks add

# Once the fit to all rows has log odds of this size, a training set can have probabilities at R's floor of 1e-9.
_NEAR_SEPARATION = 10.0
_SOLVED = (Subject.FIT, Subject.HELD_OUT)


def renamed(checks: list[Check], name: str, addition: str) -> list[Check]:
    return [replace(check, name=f"{name} {addition}{check.name.removeprefix(name)}") for check in checks]


def _predictions_explain_errors(pair: Pair) -> bool:
    """Tell whether the held-out predictions differ and, as far as can be seen, each curve is that of its own."""
    if pair.yardstick.predictions_apart(*pair.predictions, pair.ours.foldid) <= pair.precision.coefficients:
        return False
    loss = pair.ours.measure.loss
    rows = pair.problem.weighted_rows
    if loss is None:
        return True
    for cv, predictions in zip((pair.ours, pair.theirs), pair.predictions, strict=True):
        errors = np.average(loss(pair.problem.y[rows].T, predictions[rows].T), 1, pair.problem.weights[rows])
        if pair.yardstick.errors_apart(errors, cv.cvm[: pair.shared], errors) > pair.precision.errors:
            return False
    return True


def _shared_by_all_solutions(pair: Pair, options: PathOptions, strict: list[Check], doubt: str) -> list[Check]:
    """Replace the strict checks by those that hold whichever steps were taken."""
    loose = after_other_steps(options.thresh)
    ours = glmnet_solutions(pair.problem, options, pair.ours.fit)
    theirs = glmnet_solutions(pair.problem, options, pair.theirs.fit)
    unique = ties.unique_part_checks(
        pair.name, [ours], [theirs], pair.yardstick, objective_tolerance=loose.errors**2, fitted_tolerance=loose.errors
    )
    curves = agreement.curve_checks(replace(pair, precision=loose))
    if any_failed(curves) and _predictions_explain_errors(pair):
        curves = in_doubt(curves, doubt)
    kept = [check for check in strict if check.subject not in _SOLVED]
    return [*unique, *curves, *in_doubt(kept, doubt, Subject.LENGTH, Subject.CHOICE)]


def _may_be_of_steps(strict: list[Check]) -> bool:
    return any_failed(strict) and not any_failed(strict, Subject.DRAWS, Subject.LAMBDAS)


def allowing_for_aliases(
    pair: Pair, options: PathOptions, strict: list[Check], compare: Callable[[Problem], list[Check]]
) -> Findings | None:
    """Explain failures among ``strict`` by aliases, or return None. ``compare`` repeats those checks on other data."""
    aliases = ties.later_aliases(pair.problem, pair.ours.foldid) if _may_be_of_steps(strict) else []
    if not aliases:
        return None
    names = listed(pair.problem.inputs.column_names[column] for column in aliases)
    note = (
        f"These columns repeat others, on all rows or in some training set: {names}. The strict {pair.name} checks "
        "are of a second run without them. With them, objectives, fitted values and errors are compared."
    )
    doubt = "Some columns are aliases, between which glmnet chooses by rounding, and that changed the result."
    loose = renamed(_shared_by_all_solutions(pair, options, strict, doubt), pair.name, WITH_ALIASES)
    checks = compare(ties.with_zeros_in(pair.problem, aliases)) + loose
    return Findings(checks, ["how glmnet shares a coefficient among aliases"], [note])


def first_separated(problem: Problem, options: PathOptions, path: GlmnetPath) -> int | None:
    """Return the first point at which several classes nearly separate, if they do."""
    if not problem.family.only_differences_matter:
        return None
    log_odds = np.ptp(glmnet_solutions(problem, options, path).predictors(problem), axis=0).max(axis=0)
    is_separated = log_odds > _NEAR_SEPARATION
    return int(is_separated.argmax()) if is_separated.any() else None


def allowing_for_separation(pair: Pair, options: PathOptions, strict: list[Check]) -> Findings | None:
    """Explain failures among ``strict`` by classes that nearly separate, or return None."""
    count = first_separated(pair.problem, options, pair.ours.fit) if _may_be_of_steps(strict) else None
    if not count:
        return None
    note = (
        f"The classes nearly separate after {count} of {pair.shared} lambdas, and the two sides then take slightly "
        f"different steps. The strict {pair.name} checks end there. Over the whole path, objectives, fitted values "
        "and errors are compared."
    )
    doubt = "The classes nearly separate, where the two sides take different steps, and that changed the result."
    early = [check for check in agreement.path_checks(replace(pair, most=count)) if check.subject in _SOLVED]
    loose = renamed(_shared_by_all_solutions(pair, options, strict, doubt), pair.name, WHOLE_PATH)
    return Findings(early + loose, ["the coefficients where the classes nearly separate"], [note])
