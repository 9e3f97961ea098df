"""The main job: from a table of runs to a study."""

from typing import Any

from pyglmsens.analysis.dependence import dependence_notes
from pyglmsens.analysis.ranking import rank
from pyglmsens.analysis.study import Study
from pyglmsens.core import checks
from pyglmsens.core.errors import InputError
from pyglmsens.core.folds import plan_folds
from pyglmsens.core.problem import check_problem
from pyglmsens.core.random import checked_seed
from pyglmsens.data.runs import split_runs
from pyglmsens.data.terms import make_terms
from pyglmsens.models.adaptive_lasso import adaptive_task, fit_adaptive


def analyze(
    X: Any,
    y: Any,
    *,
    degree: int = 1,
    interactions: Any = False,
    nominal: Any = None,
    y_nominal: Any = None,
    n_boot: int = 100,
    inputs: Any = None,
    ignore: Any = None,
    tuning: str = "foldwise",
    nfolds: int = 10,
    seed: int | None = None,
    n_jobs: int | None = None,
    backend: str = "native",
) -> Any:
    """Say which inputs matter, by how much and how surely."""
    seed, n_boot = checked_seed(seed), checks.whole_number(n_boot, "n_boot", least=0)
    if y_nominal is not None and nominal is None:
        raise InputError("y_nominal has a meaning only together with nominal.")
    all_runs, several = split_runs(X, y, inputs=inputs, ignore=ignore)
    studies = {}
    for runs in all_runs:
        problem = check_problem(runs.X, runs.y)
        terms = make_terms(problem, degree, interactions, nominal)
        expanded = terms.expand(problem)
        task = adaptive_task(expanded, plan_folds(problem, nfolds, None, seed), tuning)
        fit = fit_adaptive(task, backend, n_jobs)
        y0 = None if nominal is None else y_nominal or terms.polynomial(fit.intercept, fit.beta)[0]
        studies[runs.response] = Study(
            response=runs.response,
            problem=problem,
            terms=terms,
            fit=fit,
            ranking=rank(task, n_boot, terms, backend, n_jobs) if n_boot else None,
            y_nominal=y0,
            options={},
            failed_runs=runs.failed,
            notes=(*runs.notes, *problem.notes, *dependence_notes(problem)),
        )
    return studies if several else studies[all_runs[0].response]
