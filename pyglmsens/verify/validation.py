"""Running both engines on the same data, and the verdict."""

import platform
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyglmsens import __version__
from pyglmsens.adaptive.fit import AdaptiveFit
from pyglmsens.adaptive.lasso import adaptive_task, fit_adaptive
from pyglmsens.adaptive.ranking import Ranking, rank
from pyglmsens.adaptive.task import AdaptiveTask
from pyglmsens.base import checks
from pyglmsens.base.arrays import Ints
from pyglmsens.base.errors import InputError, collected_warnings
from pyglmsens.base.output import FilePath
from pyglmsens.base.result import Result
from pyglmsens.base.summary import Summary, number
from pyglmsens.base.words import counted
from pyglmsens.families.family import family_named
from pyglmsens.methods.registry import load_engine
from pyglmsens.mirror.glmnet import cross_validate, cv_task, fit_path
from pyglmsens.problem.folds import FoldPlan, honest_folds
from pyglmsens.problem.options import check_path_options
from pyglmsens.problem.problem import Problem, check_problem
from pyglmsens.problem.tasks import CVTask, PathTask
from pyglmsens.r import session
from pyglmsens.results.cv import CVResult
from pyglmsens.runtime.workers import serial_blas
from pyglmsens.study.study import Study
from pyglmsens.surrogate.terms import Terms, make_terms
from pyglmsens.tables.runs import one_response
from pyglmsens.verify import agreement, optimality
from pyglmsens.verify.agreement import Check, Yardstick
from pyglmsens.verify.tolerances import ITERATED, OPTIMUM, TIGHT_COX_THRESH, TIGHT_MAXIT, TIGHT_THRESH


def python_versions() -> dict[str, str]:
    import numba

    libraries = {"NumPy": np.__version__, "numba": numba.__version__, "pandas": pd.__version__}
    return {"pyglmsens": __version__, "Python": platform.python_version(), **libraries}


@dataclass(frozen=True, eq=False)
class Side:
    """What one engine found."""

    cv: CVResult
    adaptive: AdaptiveFit | None  # None in families that have no adaptive Lasso
    ranking: Ranking | None
    seconds: dict[str, float]


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Result):
    """The native engine beside R's glmnet."""

    findings: tuple[Check, ...]
    native: Side
    r: Side
    task: CVTask
    versions: dict[str, str]
    response: str = "y"
    notes: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()

    @property
    def seed(self) -> int:
        return self.task.plan.seed

    @property
    def checks(self) -> pd.DataFrame:
        """A row for each check: ``difference``, ``tolerance``, ``verdict``, ``passed``, any ``gap``, and ``detail``."""
        rows = {
            one.name: {
                "difference": float(one.difference),
                "tolerance": one.tolerance,
                "verdict": one.verdict,
                "passed": one.verdict != "FAIL",
                "gap": np.nan if one.gap is None or one.verdict == "pass" else one.gap,
                "detail": one.detail,
            }
            for one in self.findings
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("check")

    @property
    def outcome(self) -> str:
        """``"passed"``, ``"failed"`` or ``"inconclusive"``."""
        verdicts = {one.verdict for one in self.findings}
        if "FAIL" in verdicts:
            return "failed"
        return "inconclusive" if "inconclusive" in verdicts else "passed"

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    @property
    def verdict(self) -> str:
        """The outcome in a sentence."""
        verdicts = [one.verdict for one in self.findings]
        sides = f"pyglmsens and R's glmnet {self.versions['glmnet']}"
        if not self.passed:
            return f"FAILED: {sides} disagree in {verdicts.count('FAIL')} of {len(verdicts)} checks."
        ties = verdicts.count("near-tie")
        but = f", apart from {counted(ties, 'near-tie')} that rounding decided" if ties else ""
        return f"PASSED: {sides} agree in all {len(verdicts)} checks{but}."

    def report(self, path: FilePath) -> Path:
        """Write a self-contained HTML report, and return its path."""
        from pyglmsens.present.reports import write_report

        return write_report(self, path)

    def summary(self) -> Summary:
        found, problem = self.checks, self.task.problem
        table = {
            "check": list(found.index),
            "difference": [number(value, 2) for value in found.difference],
            "tolerance": [number(value, 2) for value in found.tolerance],
            "verdict": list(found.verdict),
        }
        remarks = [
            f"{row.Index} ({row.verdict}, by {number(row.difference, 2)}). {row.detail}"
            + (f" The gap is {number(row.gap, 2)}." if np.isfinite(row.gap) else "")
            for row in found[found.verdict != "pass"].itertuples()
        ]
        scope = f"{self.response}: {problem.n_rows} rows, {counted(problem.n_columns, 'column')}, seed {self.seed}"
        return Summary([self.verdict, scope], [table], (*remarks, *self.notes))


def _run(
    task: CVTask, adaptive: AdaptiveTask | None, terms: Terms, n_boot: int, backend: str, n_jobs: int | None
) -> Side:
    load_engine(backend)
    seconds = {}

    def timed(name: str, function: Any, *arguments: Any) -> Any:
        start = time.perf_counter()
        result = function(*arguments, backend, n_jobs)
        seconds[name] = time.perf_counter() - start
        return result

    cv = timed("cv_glmnet", cross_validate, task)
    if adaptive is None:
        return Side(cv, None, None, seconds)
    fit = timed("adaptive_lasso", fit_adaptive, adaptive)
    return Side(cv, fit, timed("stable_ranking", rank, adaptive, n_boot, terms) if n_boot else None, seconds)


def _optimality_checks(name: str, side: Side, task: CVTask) -> list[Check]:
    exact = OPTIMUM.value if task.problem.family.is_gaussian else ITERATED.value / 10

    def sweep_bound(thresh: float, path: CVResult) -> float:
        return max(exact, thresh**0.5 * max(1, int(path.fit.df.max())))

    detail = "The largest violation of the optimality conditions."
    mirror = optimality.mirror_violation(task.problem, task.options, side.cv.fit)
    found = [Check(f"optimality: glmnet, {name}", mirror, sweep_bound(task.options.thresh, side.cv), detail)]
    if (fit := side.adaptive) and fit.task:
        loose = fit.task.options.tuning == "glmnet"
        tolerance = sweep_bound(check_path_options(task.problem).thresh, fit.initial) if loose else exact
        found.append(Check(f"optimality: adaptive, {name}", optimality.adaptive_violation(fit), tolerance, detail))
    return found


def _training_set_checks(task: CVTask, foldid: Ints) -> list[Check]:
    """Show which side stopped short of the optimum in the fits that cross-validation does not keep."""
    problems = [task.problem.on_rows(np.flatnonzero(foldid != fold)) for fold in np.unique(foldid)]
    detail, found = "The largest violation of the optimality conditions in any training set.", []
    for name, backend in (("native", "native"), ("R", "r")):
        with collected_warnings():
            paths = [fit_path(PathTask(problem, task.options), backend) for problem in problems]
        worst = max(map(optimality.mirror_violation, problems, repeat(task.options), paths))
        bound = max(ITERATED.value / 10, task.options.thresh**0.5 * max(path.df.max() for path in paths))
        found.append(Check(f"optimality: training sets, {name}", worst, bound, detail))
    return found


def _refitted(task: AdaptiveTask, b: int, n_jobs: int | None) -> list[Check]:
    resample = task.plan.draw_resamples(task.problem.n_rows, b + 1)[b]
    problem = task.problem.on_rows(resample.rows, resample.counts)
    one = AdaptiveTask(problem, problem, task.options, FoldPlan(int(resample.foldid.max()), resample.foldid, 0))
    with collected_warnings():
        ours, theirs = (fit_adaptive(one, backend, n_jobs) for backend in ("native", "r"))
    return agreement.adaptive_checks(ours, theirs, Yardstick(problem, problem.family.measure(), ours.initial.fit))


def _mirror_checks(ours: CVResult, theirs: CVResult, task: CVTask, n_jobs: int | None) -> list[Check]:
    yardstick = Yardstick(task.problem, task.cv.measure, ours.fit)
    found = agreement.mirror_checks(ours, theirs, yardstick)
    copies = task.problem.redundancy.later_aliases
    if not copies or all(one.verdict != "FAIL" for one in found):
        return found
    # In R, rounding decides whether an alias joins the fit, which then takes other steps. Try without that tie.
    factors = task.options.penalty_factor.copy()
    factors[copies] = np.inf
    untied = replace(task, options=task.options.with_factors(factors))
    ours, theirs = (cross_validate(untied, backend, n_jobs) for backend in ("native", "r"))
    if any(one.verdict == "FAIL" for one in agreement.mirror_checks(ours, theirs, yardstick)):
        return found
    return agreement.excused(found, 0.0, "Aliases tie exactly; with one of each group, both sides agree.")


@serial_blas
def compare_engines(
    task: CVTask, terms: Terms, tuning: str, gamma: float, n_boot: int, n_jobs: int | None
) -> Validation:
    problem, adaptive = task.problem, None
    if not problem.family.is_gaussian and tuning != "foldwise":
        raise InputError("Outside the gaussian family only the foldwise tuning is solved closely enough to compare.")
    if problem.family.n_responses is None:
        y, family = problem.response if problem.family.is_gaussian else problem.y, family_named(problem.family.name)
        plain = replace(problem, y=y, offset=None, family=replace(family, classes=problem.family.classes))
        plan = honest_folds(plain, max(task.plan.nfolds, 3), task.plan.foldid, task.plan.seed)
        adaptive = adaptive_task(plain, plan, tuning, gamma)
    versions = python_versions() | session.versions()
    native, r = (_run(task, adaptive, terms, n_boot, backend, n_jobs) for backend in ("native", "r"))
    findings = _mirror_checks(native.cv, r.cv, task, n_jobs)
    if not problem.family.is_gaussian and any(one.verdict == "FAIL" for one in findings):
        findings += _training_set_checks(task, native.cv.foldid)
    if adaptive and native.adaptive and r.adaptive:
        yardstick = Yardstick(problem, problem.family.measure(), native.adaptive.initial.fit)
        findings += agreement.adaptive_checks(native.adaptive, r.adaptive, yardstick)
        if native.ranking and r.ranking:
            findings += agreement.ranking_checks(
                native.ranking, r.ranking, yardstick, lambda b: _refitted(adaptive, b, n_jobs)
            )
    findings += _optimality_checks("native", native, task) + _optimality_checks("R", r, task)
    return Validation(tuple(findings), native, r, task, versions)


def _tight(problem: Problem) -> dict[str, Any]:
    thresh = TIGHT_COX_THRESH if problem.family.is_cox else TIGHT_THRESH
    return {} if problem.family.is_gaussian else {"thresh": thresh, "maxit": TIGHT_MAXIT}


def validate_study(study: Study, n_boot: int, n_jobs: int | None) -> Validation:
    nfolds, tuning = study.options["nfolds"] or 10, study.options["tuning"]
    task = cv_task(study.terms.expand(study.problem), nfolds=nfolds, seed=study.seed, **_tight(study.problem))
    result = compare_engines(task, study.terms, tuning, 1.0, n_boot, n_jobs)
    return replace(result, response=study.response, sources=study.sources)


def validate(
    X: Any,
    y: Any,
    *,
    n_boot: int = 20,
    tuning: str = "foldwise",
    gamma: float = 1.0,
    family: str = "gaussian",
    type_multinomial: str = "ungrouped",
    cox_ties: str = "breslow",
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    degree: int = 1,
    interactions: Any = False,
    steps: Mapping[str, float] | None = None,
    inputs: Any = None,
    ignore: Any = None,
    n_jobs: int | None = None,
    **cv_options: Any,
) -> Validation:
    """Run ``cv_glmnet``, ``adaptive_lasso`` and ``stable_ranking`` natively and in R, and measure every difference.

    R is given the data, the options and the seed, and nothing that the native engine computed. Without R this
    raises ``RUnavailableError``.

    Parameters
    ----------
    X, y, degree, interactions, steps, inputs, ignore
        As for :func:`analyze`, for one response.
    n_boot : int
        Resamples to compare; 0 skips the ranking.
    tuning, gamma
        As for :func:`adaptive_lasso`.
    family, type_multinomial, cox_ties, weights, offset, n_jobs, **cv_options
        As for :func:`cv_glmnet`, ``seed`` included. The adaptive Lasso shares the weights and folds.
        Families other than the gaussian are compared at a tight threshold, unless you set ``thresh``.
    """
    checks.known_options("validate", cv_options, cv_task, check_path_options, validate)
    n_boot = checks.whole_number(n_boot, "n_boot", least=0)
    kind = family_named(family, type_multinomial, cox_ties)
    runs = one_response(X, y, inputs=inputs, ignore=ignore, joint=family not in ("gaussian", "poisson"))
    problem = check_problem(runs.X, runs.y, weights=weights, offset=offset, family=kind, sparse=True)
    terms = make_terms(problem, degree, interactions, None, steps)
    result = compare_engines(
        cv_task(terms.expand(problem), **_tight(problem) | cv_options), terms, tuning, gamma, n_boot, n_jobs
    )
    return replace(result, response=runs.response, notes=(*runs.notes, *problem.notes), sources=runs.sources)
