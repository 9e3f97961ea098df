"""What the regression methods share: their public signature, and the way from unit scale to a ``Fit``."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyglmsens.adaptive.lockstep import Lockstep, Stage
from pyglmsens.base.arrays import Floats
from pyglmsens.problem.folds import FoldPlan, honest_folds
from pyglmsens.problem.problem import Problem, check_problem, warn_of_constant_response
from pyglmsens.results.cv import mean_and_error
from pyglmsens.results.fit import Fit
from pyglmsens.runtime.workers import Workers, start_workers
from pyglmsens.solvers.design import Design, Subproblem


@dataclass(frozen=True, eq=False)
class Job:
    """One method's work on one problem."""

    label: str
    problem: Problem
    plan: FoldPlan
    workers: Workers

    def training_sets(self, *, grams: bool = True) -> Lockstep:
        return Lockstep(self.problem, self.plan.draw(self.problem.n_rows), self.workers, grams=grams)

    @cached_property
    def whole(self) -> Subproblem:
        """All rows in unit scale, for methods that need no folds."""
        return Design(self.problem, None, self.workers, grams="none").subproblem(0, self.workers)

    def fit(
        self, whole: Subproblem, theta: Floats, held_out: Floats, folds: Any, tuned: Mapping[str, float], **more: Any
    ) -> Fit:
        """Assemble the result from a dense unit-scale solution. ``folds`` is None for leave-one-out predictions."""
        problem = self.problem
        a0, beta = whole.coefficients(np.arange(len(theta)), theta[None] * whole.y_scale, whole.centres[-1])
        groups = np.arange(problem.n_rows) if folds is None else folds - 1
        sizes = np.bincount(groups).astype(np.float64)
        cvm, cvsd = mean_and_error(np.bincount(groups, (problem.y - held_out) ** 2)[None] / sizes, sizes)
        return Fit(
            method=self.label,
            intercept=float(a0[0]),
            beta=beta[:, 0],
            scales=np.where(np.isinf(whole.scales), 0.0, whole.scales)[:-1],
            inputs=problem.inputs,
            held_out=held_out,
            cv_error=float(cvm[0]),
            cv_error_se=float(cvsd[0]),
            seed=self.plan.seed,
            tuned=dict(tuned),
            notes=(*problem.notes, *more.pop("notes", ())),
            **more,
        )

    def fit_of_stage(self, sets: Lockstep, stage: Stage, tuned: Mapping[str, float]) -> Fit:
        whole, best = stage.paths[-1], stage.best
        theta = whole.standardised(best) / (whole.sub.y_scale or 1.0)
        return self.fit(whole.sub, theta, sets.held_out(stage, slice(best, best + 1))[:, 0], sets.foldid, tuned)

    def refits(self, sets: Lockstep, solve: Callable[[Floats, Floats, int], Floats]) -> Floats:
        """Return held-out predictions from ``solve(Z, y, fold)`` on each fold's training set."""
        held_out, everything = np.empty(self.problem.n_rows), np.arange(self.problem.n_columns)

        def predict(fold: int) -> None:
            sub = sets.subs[fold]
            theta = solve(*sub.dense(), fold) if sub.y_scale else np.zeros(len(everything))
            held_out[sets.design.rows[sub.start : sub.stop]] = sets.design.predict(
                sub, everything, theta[None] * sub.y_scale, sub.centres[-1]
            )[0]

        self.workers.map(predict, range(sets.design.n_folds), "Cross-validating")
        return held_out


@dataclass(frozen=True)
class Method:
    label: str
    solve: Callable[[Job], Fit]
    nfolds: int | None = 10  # None: leave-one-out, in closed form

    def plan(self, problem: Problem, nfolds: int | None, foldid: ArrayLike | None, seed: int | None) -> FoldPlan:
        return honest_folds(problem, (self.nfolds or 3) if nfolds is None else nfolds, foldid, seed)

    def run(self, problem: Problem, plan: FoldPlan, n_jobs: int | None) -> Fit:
        warn_of_constant_response(problem)
        with start_workers(n_jobs, problem.X.size) as workers:
            return self.solve(Job(self.label, problem, plan, workers))

    def __call__(
        self,
        X: Any,
        y: ArrayLike,
        nfolds: int | None = None,
        foldid: ArrayLike | None = None,
        seed: int | None = None,
        n_jobs: int | None = None,
    ) -> Fit:
        problem = check_problem(X, y)
        return self.run(problem, self.plan(problem, nfolds, foldid, seed), n_jobs)
