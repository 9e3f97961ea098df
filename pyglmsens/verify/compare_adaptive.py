"""The adaptive Lasso beside R's.

For the foldwise and paper tunings R has no such function, so its side is our own script on top of glmnet.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pyglmsens.adaptive import in_r
from pyglmsens.adaptive.engines import engine
from pyglmsens.adaptive.fit import AdaptiveFit
from pyglmsens.adaptive.lasso import fit_adaptive
from pyglmsens.adaptive.paper import PAPER
from pyglmsens.adaptive.task import AdaptiveTask
from pyglmsens.adaptive.tuning import Coefficients
from pyglmsens.adaptive.weights import first_factors, given_factors, plain_second_factors, second_factors
from pyglmsens.base.arrays import Floats
from pyglmsens.problem.options import check_path_options
from pyglmsens.problem.problem import Problem
from pyglmsens.verify import agreement, other_steps, sides, ties
from pyglmsens.verify.agreement import Pair
from pyglmsens.verify.optimality import Solutions, solutions_of, strengths_of
from pyglmsens.verify.sides import Both
from pyglmsens.verify.tolerances import AT_SAME_OPTIMUM, BY_SAME_STEPS, EXACT, OPTIMUM, SAME_OPTIMUM, TIE
from pyglmsens.verify.verdict import Check, Findings, Subject, any_failed, in_doubt

_OTHER_WEIGHTS = "The first stages chose different lambdas, so the second stages have different weights."


class Solved(NamedTuple):
    """One side's solutions in one stage."""

    whole: Solutions
    training: list[Solutions]  # by fold

    @property
    def everywhere(self) -> list[Solutions]:
        return [self.whole, *self.training]


def _pairs(task: AdaptiveTask, runs: Both[AdaptiveFit]) -> tuple[Pair, Pair]:
    ours = runs.native.result
    theirs = runs.r.result
    first = Pair(
        name="adaptive stage 1",
        problem=task.given,
        ours=ours.initial,
        theirs=theirs.initial,
        precision=AT_SAME_OPTIMUM if task.tuning.is_exact else BY_SAME_STEPS,
        r_drew_folds=task.plan.given_foldid is None,
        r_stopped=runs.r.stopped,
    )
    return first, replace(first, name="adaptive stage 2", ours=ours.cv, theirs=theirs.cv, r_drew_folds=False)


def _stage_checks(first: Pair, second: Pair) -> tuple[list[Check], list[Check]]:
    earlier = agreement.path_checks(first)
    later = agreement.path_checks(second)
    if first.ours.index_min != first.theirs.index_min and not any_failed(earlier):
        later = in_doubt(later, _OTHER_WEIGHTS)
    return earlier, later


def _strengths(problem: Problem, factors: Floats, lambdas: Floats) -> Floats:
    """In a family with a link, a grid of only 0 means that no penalised column enters any fit."""
    if lambdas[0] == 0 and not problem.family.is_least_squares:
        factors = np.where(factors > 0, np.inf, 0.0)
    return strengths_of(factors, lambdas)


def _as_solutions(
    task: AdaptiveTask, fit: AdaptiveFit, problem: Problem, first: Coefficients, second: Coefficients
) -> tuple[Solutions, Solutions]:
    """State what both stages must solve on some rows. The second's weights are worked out anew from the first."""
    gamma = task.options.gamma
    effects = first.beta * problem.column_scales()[:, None]
    if task.tuning is PAPER:
        unit = task.problem.response_scale() or 1.0
        factors = np.column_stack([plain_second_factors(problem, own / unit, gamma) for own in effects.T])
        earlier = strengths_of(given_factors(problem), unit * fit.initial.lambdas)
        later = strengths_of(factors, unit * fit.cv.lambdas)
    else:
        earlier = _strengths(problem, first_factors(problem), fit.initial.lambdas)
        later = _strengths(problem, second_factors(problem, effects[:, fit.initial.index_min], gamma), fit.cv.lambdas)
    options = check_path_options(problem)
    return solutions_of(problem, options, earlier, *first), solutions_of(problem, options, later, *second)


def _on_all_rows(task: AdaptiveTask, fit: AdaptiveFit) -> tuple[Solutions, Solutions]:
    first = fit.initial.fit
    second = fit.cv.fit
    return _as_solutions(
        task, fit, task.problem, Coefficients(first.a0, first.beta), Coefficients(second.a0, second.beta)
    )


def _solved(task: AdaptiveTask, fit: AdaptiveFit, backend: str) -> list[Solved]:
    """Return both stages, with the fits to the training sets that a result does not keep."""
    foldid = fit.foldid[task.given.weighted_rows]
    stages = [Solved(whole, []) for whole in _on_all_rows(task, fit)]
    first, second = sides.run(lambda backend: engine(backend).training_fits(task), backend).result
    for fold, coefficients in enumerate(zip(first, second, strict=True), start=1):
        problem = task.problem.on_rows(np.flatnonzero(foldid != fold))
        for stage, solutions in zip(stages, _as_solutions(task, fit, problem, *coefficients), strict=True):
            stage.training.append(solutions)
    return stages


def _optimality_check(name: str, side: str, solutions: Sequence[Solutions]) -> Check:
    return Check(
        name=f"optimality: {name}, {side}",
        subject=Subject.REFEREE,
        difference=max(one.violation() for one in solutions),
        tolerance=OPTIMUM.value,
        detail="The largest violation of the optimality conditions, in both stages.",
        meaning=f"The {side} adaptive Lasso is not at the optimum",
    )


def _own_checks(task: AdaptiveTask, side: str, fit: AdaptiveFit, stages: list[Solved], pair: Pair) -> list[Check]:
    """Check one side by itself: its training sets are solved, and its errors are those of these solutions."""
    distances = [
        ties.distance_from_own_fits(task.problem, cv, stage.training, pair.yardstick, equal_folds=task.tuning is PAPER)
        for cv, stage in zip((fit.initial, fit.cv), stages, strict=True)
    ]
    errors = Check(
        name=f"adaptive: own errors, {side}",
        subject=Subject.REFEREE,
        difference=max(distances),
        tolerance=SAME_OPTIMUM.value,
        detail="Both CV curves and their standard errors, beside those worked out anew from this side's fits.",
        meaning=f"The {side} cross-validated errors do not follow from that side's own fits",
    )
    training = [solutions for stage in stages for solutions in stage.training]
    return [_optimality_check("training sets", side, training), errors]


def _with_several_solutions(checks: list[Check]) -> Findings:
    """Leave out what rests on which solution was found, and doubt the results that it has changed."""
    rests_on_it = (Subject.HELD_OUT, Subject.LENGTH)
    kept = [check for check in checks if not any_failed([check], *rests_on_it)]
    left_out = ["the adaptive Lasso's held-out errors, which depend on a choice among equally good solutions"]
    return Findings(in_doubt(kept, ties.SEVERAL), left_out if len(kept) < len(checks) else [])


def _traced(task: AdaptiveTask, runs: Both[AdaptiveFit], stages: Sequence[list[Check]]) -> Findings:
    """Find out whether the sides differ because a problem has several solutions, and check each by itself."""
    ours = _solved(task, runs.native.result, sides.NATIVE)
    theirs = _solved(task, runs.r.result, sides.R)
    pairs = _pairs(task, runs)
    own = _own_checks(task, "native", runs.native.result, ours, pairs[0])
    own += _own_checks(task, "R", runs.r.result, theirs, pairs[0])
    findings = Findings()
    for position, pair in enumerate(pairs):
        both = ours[position].everywhere, theirs[position].everywhere
        has_other_weights = position > 0 and pairs[0].ours.index_min != pairs[0].theirs.index_min
        if has_other_weights or ties.coefficients_apart(*both, pair.yardstick) <= pair.precision.coefficients:
            findings.checks += stages[position]
            continue
        unique = ties.unique_part_checks(
            pair.name, *both, pair.yardstick, objective_tolerance=OPTIMUM.value, fitted_tolerance=TIE.value
        )
        rest = [check for stage in stages[position:] for check in stage]
        findings.add(Findings(rest) if any_failed(unique) else _with_several_solutions(rest))
        findings.checks += unique
        break
    findings.checks += own
    return findings


def _exact_findings(task: AdaptiveTask, runs: Both[AdaptiveFit]) -> Findings:
    earlier, later = _stage_checks(*_pairs(task, runs))
    all_agree = all(check.passed for check in earlier + later)
    can_be_traced = not all_agree and not any_failed(earlier, Subject.DRAWS, Subject.LAMBDAS)
    findings = _traced(task, runs, (earlier, later)) if can_be_traced else Findings(earlier + later)
    ours = _optimality_check("adaptive", "native", _on_all_rows(task, runs.native.result))
    theirs = _optimality_check("adaptive", "R", _on_all_rows(task, runs.r.result))
    if any_failed([ours, theirs]):
        findings.checks = agreement.with_blame(findings.checks, ours.difference, theirs.difference)
    findings.checks += [ours, theirs]
    return findings


def _recipe_findings(task: AdaptiveTask, runs: Both[AdaptiveFit], n_jobs: int | None) -> Findings:
    """The glmnet tuning is two calls of ``cv.glmnet``, the second with weights from the first."""

    def strict_checks_on(given: Problem) -> list[Check]:
        other = replace(task, given=given, problem=given.without_unweighted_rows())
        earlier, later = _stage_checks(*_pairs(other, run_adaptive(other, n_jobs)))
        return earlier + later

    first, second = _pairs(task, runs)
    earlier, later = _stage_checks(first, second)
    options = check_path_options(task.given).with_factors(given_factors(task.given))
    findings = other_steps.allowing_for_aliases(first, options, earlier, strict_checks_on)
    if findings is None:
        return Findings(earlier + later)
    doubt = "Some columns are aliases, between which glmnet chooses by rounding, so the second stage's weights differ."
    findings.checks += in_doubt(other_steps.renamed(later, second.name, other_steps.WITH_ALIASES), doubt)
    return findings


def run_adaptive(task: AdaptiveTask, n_jobs: int | None) -> Both[AdaptiveFit]:
    return sides.run_both(lambda backend: fit_adaptive(task, backend, n_jobs))


def adaptive_findings(task: AdaptiveTask, runs: Both[AdaptiveFit], n_jobs: int | None) -> Findings:
    return _exact_findings(task, runs) if task.tuning.is_exact else _recipe_findings(task, runs, n_jobs)


def block_checks(problem: Problem) -> list[Check]:
    """Have R find the dependent runs for itself, unless the caller named them."""
    if problem.blocks_given:
        return []
    check = Check(
        name="adaptive: blocks",
        subject=Subject.DRAWS,
        difference=int(np.count_nonzero(in_r.find_blocks(problem) != problem.block_of_row)),
        tolerance=EXACT.value,
        detail="Rows in another block of dependent runs.",
        meaning="R finds other blocks of dependent runs",
    )
    return [check]
