"""Comparing two runs of ``cv.glmnet`` on columns that repeat one another.

Aliases sit on the same threshold, so rounding decides whether the later one joins a fit. The two sides then take
different steps toward different solutions, and stop only as near to them as the threshold demands.
"""

from collections.abc import Callable
from dataclasses import replace

from pyglmsens.base.words import listed
from pyglmsens.problem.options import PathOptions
from pyglmsens.problem.problem import Problem
from pyglmsens.verify import agreement, ties
from pyglmsens.verify.agreement import Pair
from pyglmsens.verify.optimality import glmnet_solutions
from pyglmsens.verify.verdict import Check, Findings, Subject, any_failed, in_doubt

_DOUBT = "Some columns are aliases, between which glmnet chooses by rounding, and that changed a choice of lambda."


def renamed(checks: list[Check], name: str) -> list[Check]:
    """Mark checks as those of the run that holds the aliases."""
    return [replace(check, name=f"{name} with aliases{check.name.removeprefix(name)}") for check in checks]


def _shared_by_all_solutions(pair: Pair, options: PathOptions, strict: list[Check]) -> list[Check]:
    """Replace the strict checks by those that hold whichever alias is used."""
    name = f"{pair.name} with aliases"
    loose = options.thresh**0.25
    ours = glmnet_solutions(pair.problem, options, pair.ours.fit)
    theirs = glmnet_solutions(pair.problem, options, pair.theirs.fit)
    unique = ties.unique_part_checks(
        name, [ours], [theirs], pair.yardstick, objective_tolerance=loose**2, fitted_tolerance=loose
    )
    curves = agreement.curve_checks(replace(pair, name=name, precision=pair.precision._replace(errors=loose)))
    kept = renamed([check for check in strict if check.subject not in (Subject.FIT, Subject.HELD_OUT)], pair.name)
    return [*unique, *curves, *in_doubt(kept, _DOUBT, Subject.LENGTH, Subject.CHOICE)]


def allowing_for_aliases(
    pair: Pair, options: PathOptions, strict: list[Check], compare: Callable[[Problem], list[Check]]
) -> Findings | None:
    """Explain failures among ``strict`` by aliases, or return None. ``compare`` repeats those checks on other data."""
    if not any_failed(strict) or any_failed(strict, Subject.DRAWS, Subject.LAMBDAS):
        return None
    aliases = ties.later_aliases(pair.problem, pair.ours.foldid)
    if not aliases:
        return None
    names = listed(pair.problem.inputs.column_names[column] for column in aliases)
    note = (
        f"These columns repeat others, on all rows or in some training set: {names}. The strict {pair.name} checks "
        "are of a second run without them. With them, objectives, fitted values and errors are compared."
    )
    checks = compare(ties.with_zeros_in(pair.problem, aliases)) + _shared_by_all_solutions(pair, options, strict)
    return Findings(checks, ["how glmnet shares a coefficient among aliases"], [note])
