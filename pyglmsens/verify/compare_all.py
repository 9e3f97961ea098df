"""Running every procedure on both engines, and gathering what the comparisons find."""

from typing import Any

from pyglmsens.adaptive.ranking import Ranking, rank_inputs
from pyglmsens.adaptive.task import AdaptiveTask
from pyglmsens.base.errors import ConvergenceWarning, warn
from pyglmsens.methods.registry import load_engine
from pyglmsens.problem.problem import Problem
from pyglmsens.problem.tasks import CVTask
from pyglmsens.r import session
from pyglmsens.runtime.progress import announce
from pyglmsens.runtime.workers import serial_blas
from pyglmsens.surrogate.search.choice import FoundModel
from pyglmsens.surrogate.search.ranking import rank_by_search
from pyglmsens.verify import sides
from pyglmsens.verify.compare_adaptive import adaptive_findings, block_checks, run_adaptive
from pyglmsens.verify.compare_glmnet import compare_glmnet
from pyglmsens.verify.compare_ranking import ranking_findings
from pyglmsens.verify.sides import Both, Run, Side
from pyglmsens.verify.validation import Validation, python_versions

_CELLS_THAT_TAKE_SECONDS = 50_000
_OWN_SCRIPT = (
    "R has no function for the adaptive Lasso's {} tuning, so there the R side is our own script on top of glmnet. "
    "It takes nothing from the native engine, but it has the same authors."
)


def _side(runs: dict[str, Run[Any]]) -> Side:
    found = {name: run.result for name, run in runs.items()}
    seconds = {name: run.seconds for name, run in runs.items()}
    return Side(found["cv_glmnet"], found.get("adaptive_lasso"), found.get("stable_ranking"), seconds)


def _repeat_warnings(steps: dict[str, Both[Any]]) -> None:
    """Give each warning once. That a solver gave up is in the verdict instead, if it has any bearing on it."""
    caught = [warning for both in steps.values() for warning in both.native.warnings + both.r.warnings]
    for message, category in {str(warning): type(warning) for warning in caught}.items():
        if category is not ConvergenceWarning:
            warn(message, category)


@serial_blas
def compare_engines(
    task: CVTask,
    adaptive: AdaptiveTask | None,
    *,
    runs: Problem,
    n_boot: int,
    n_jobs: int | None,
    search: FoundModel | None = None,
) -> Validation:
    """Compare ``task`` and any adaptive Lasso. ``runs`` is the problem of the latter before it was given its terms.

    ``search`` is what found those terms, if anything did.
    """

    def rank(backend: str) -> Ranking:
        assert adaptive is not None
        if search is not None:
            return rank_by_search(search, n_boot, backend, n_jobs)
        return rank_inputs(adaptive, n_boot, backend, n_jobs)

    def start(step: str) -> None:
        if task.problem.X.size >= _CELLS_THAT_TAKE_SECONDS:
            announce(f"Comparing {step} with R.")

    versions = python_versions() | session.versions()
    load_engine(sides.NATIVE)
    start("cv_glmnet")
    glmnet = compare_glmnet(task, n_jobs)
    findings = glmnet.findings
    steps: dict[str, Both[Any]] = {"cv_glmnet": glmnet.runs}
    if adaptive is not None:
        start("the adaptive Lasso")
        steps["adaptive_lasso"] = run_adaptive(adaptive, n_jobs)
        findings.checks += block_checks(runs.without_unweighted_rows())
        findings.add(adaptive_findings(adaptive, steps["adaptive_lasso"], n_jobs))
        if adaptive.tuning.is_exact:
            findings.notes.append(_OWN_SCRIPT.format(adaptive.tuning.name))
    if adaptive is not None and n_boot:
        start("the ranking")
        rankings = sides.run_both(rank)
        steps["stable_ranking"] = rankings
        findings.add(ranking_findings(rankings, steps["adaptive_lasso"].native.result, n_jobs))
    elif adaptive is not None:
        findings.left_out.append("the ranking")
    _repeat_warnings(steps)
    return Validation(
        findings=tuple(findings.checks),
        left_out_of_checks=tuple(dict.fromkeys(findings.left_out)),
        native=_side({name: both.native for name, both in steps.items()}),
        r=_side({name: both.r for name, both in steps.items()}),
        r_default=glmnet.r_default,
        task=glmnet.task,
        versions=versions,
        notes=tuple(findings.notes),
    )
