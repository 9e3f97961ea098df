"""The stable ranking beside R's. R draws and fits the resamples; both tables are then counted by the same code."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pyglmsens.adaptive.fit import AdaptiveFit
from pyglmsens.adaptive.ranking import Ranking, whole_effects
from pyglmsens.adaptive.task import AdaptiveTask
from pyglmsens.base.arrays import Floats
from pyglmsens.base.words import counted, listed
from pyglmsens.problem.folds import FoldPlan
from pyglmsens.runtime.workers import Workers
from pyglmsens.surrogate.search.ranking import SearchedRanking, search_resample
from pyglmsens.verify.agreement import support_gap
from pyglmsens.verify.compare_adaptive import adaptive_findings, run_adaptive
from pyglmsens.verify.distances import Yardstick, relative
from pyglmsens.verify.sides import Both
from pyglmsens.verify.tolerances import EXACT, SAME_OPTIMUM, TIE
from pyglmsens.verify.verdict import Check, Findings, Subject, any_failed, in_doubt


def _compared_effects(ranking: Ranking) -> Floats:
    """A resample that searches for its own terms may use some that ``effects`` has no column for."""
    if isinstance(ranking, SearchedRanking):
        return np.hstack([ranking.effects, ranking.input_sizes])
    return ranking.effects


def _resample_task(ranking: Ranking, position: int) -> AdaptiveTask | None:
    task = ranking.task
    resample = task.plan.draw_resamples(task.problem.n_rows, position + 1)[position]
    if isinstance(ranking, SearchedRanking) and ranking.model.logs is not None:
        whole = ranking.model.problem.without_unweighted_rows()
        searched = search_resample(whole, ranking.model.logs, resample, Workers())
        return None if searched is None else searched[1]
    problem = resample.training_data(task.problem)
    if problem is None:
        return None
    return AdaptiveTask(problem, problem, task.options, FoldPlan(int(resample.foldid.max()), resample.foldid, 0))


def _repeats(refit: AdaptiveFit, ranking: Ranking, position: int, yardstick: Yardstick) -> bool:
    assert refit.task is not None
    found = refit.effects
    expected = ranking.effects[position]
    if isinstance(ranking, SearchedRanking):
        found = whole_effects(refit.task.problem, refit.effects[None])[0]
        expected = ranking.input_sizes[position]
    return yardstick.effects_apart(found, expected) <= SAME_OPTIMUM.value


def _doubt_by_refitting(ours: Ranking, theirs: Ranking, position: int, yardstick: Yardstick, n_jobs: int | None) -> str:
    """Compare whole fits to one resample, and return why they may rightly differ, or "" if they may not."""
    task = _resample_task(ours, position)
    if task is None:
        return ""
    runs = run_adaptive(task, n_jobs)
    if not (
        _repeats(runs.native.result, ours, position, yardstick) and _repeats(runs.r.result, theirs, position, yardstick)
    ):
        return ""
    checks = adaptive_findings(task, runs, n_jobs).checks
    if any_failed(checks):
        return ""
    doubts = (check.doubt for check in checks if not check.passed)
    return next(doubts, "Two lambdas have the same error, and rounding chose between them.")


def _order_check(ours: Ranking, theirs: Ranking) -> Check:
    table = ours.table
    other = theirs.table
    moved = table.index != other.index
    # Inputs may swap places only if they are level on both counts.
    counts = table[["frequency", "mean_abs_effect"]]
    sizes = np.array([1.0, table.mean_abs_effect.max()])
    return Check(
        name="ranking: rank order",
        subject=Subject.CHOICE,
        difference=int(np.count_nonzero(moved)),
        tolerance=EXACT.value,
        detail="Inputs in another place.",
        meaning="The two sides rank the inputs in different orders",
        gap=relative(counts.to_numpy()[moved], counts.loc[other.index[moved]].to_numpy(), sizes),
        tie=TIE.value,
    )


def ranking_checks(ours: Ranking, theirs: Ranking, yardstick: Yardstick, doubt_of: Callable[[int], str]) -> list[Check]:
    """Compare two rankings. ``doubt_of(position)`` says why that resample's fits may rightly differ, if they may."""
    effects = list(zip(_compared_effects(ours), _compared_effects(theirs), strict=True))
    apart = np.array([yardstick.effects_apart(*pair) for pair in effects])
    gaps = np.array([support_gap(*pair, yardstick) for pair in effects])
    gaps[ours.fitted != theirs.fitted] = np.inf
    selects_others = np.flatnonzero(gaps > 0)
    which = f" They are numbers {listed(selects_others + 1)}." if len(selects_others) else ""

    draws = Check(
        name="ranking: resamples",
        subject=Subject.DRAWS,
        difference=int(np.count_nonzero(ours.resamples != theirs.resamples)),
        tolerance=EXACT.value,
        detail="Draws that differ.",
        meaning="R drew other resamples from the same seed",
    )
    sizes = Check(
        name="ranking: effects",
        subject=Subject.FIT,
        difference=apart.max(),
        tolerance=SAME_OPTIMUM.value,
        detail="In each resample, relative to its largest.",
        meaning="On the same resample the two sides find different effects",
    )
    sets = Check(
        name="ranking: selected sets",
        subject=Subject.FIT,
        difference=len(selects_others),
        tolerance=EXACT.value,
        detail=f"Of {counted(ours.n_boot, 'resample')}, those that select differently.{which}",
        meaning="On the same resample the two sides select different columns",
        gap=gaps.max(),
        tie=TIE.value,
    )
    frequencies = replace(
        sets,
        name="ranking: frequencies",
        difference=(ours.table.frequency - theirs.table.frequency).abs().max(),
        detail="The largest difference.",
    )
    checks = [sizes, sets, frequencies]
    if not isinstance(ours, SearchedRanking):  # whose resamples R is handed
        checks.insert(0, draws)
    if len(ours.table) > 1:
        order = _order_check(ours, theirs)
        # An effect of the size of rounding counts in a frequency, and so can move an input.
        only_rounding = sizes.passed and len(selects_others) > 0 and sets.passed
        checks.append(replace(order, gap=gaps.max()) if only_rounding else order)

    doubt = ""
    differing = np.flatnonzero((apart > sizes.tolerance) | (gaps > sets.tie))
    for position in differing.tolist():
        doubt = doubt_of(position)
        if not doubt:
            return checks
    if not doubt:
        return checks
    return in_doubt(
        checks, f"The fits differ in {counted(len(differing), 'resample')}. {doubt}", Subject.FIT, Subject.CHOICE
    )


def ranking_findings(runs: Both[Ranking], fit: AdaptiveFit, n_jobs: int | None) -> Findings:
    """Compare the rankings that go with ``fit``."""
    ours = runs.native.result
    theirs = runs.r.result
    yardstick = Yardstick(ours.task.problem, fit.cv.measure, fit.initial.fit)

    def doubt_of(position: int) -> str:
        return _doubt_by_refitting(ours, theirs, position, yardstick, n_jobs)

    return Findings(ranking_checks(ours, theirs, yardstick, doubt_of))
