"""What the regression methods share: their public signature, and the way from unit scale to a ``Fit``."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pyglmsens.adaptive.lockstep import Lockstep, Stage
from pyglmsens.base.arrays import Floats, Ints, TableLike, VectorLike
from pyglmsens.base.errors import InputError
from pyglmsens.base.notes import Kind, Note, option
from pyglmsens.problem.folds import FEWEST_FOLDS, USUAL_FOLDS, FoldPlan, plan_block_folds
from pyglmsens.problem.preparation import BlocksLike, check_and_prepare
from pyglmsens.problem.problem import Problem, warn_of_constant_response
from pyglmsens.results.cv import mean_and_error
from pyglmsens.results.fit import Fit
from pyglmsens.runtime.workers import Workers, start_workers
from pyglmsens.solvers.design import Design, Subproblem

Solve = Callable[[Floats, Floats, int], Floats]  # from a fold's columns, response and number to its coefficients


@dataclass(frozen=True, eq=False)
class Job:
    """One method's work on one problem."""

    label: str
    problem: Problem
    plan: FoldPlan
    workers: Workers

    @cached_property
    def foldid(self) -> Ints:
        return self.plan.draw(self.problem.n_rows)

    def training_sets(self, *, grams: bool = True) -> Lockstep:
        return Lockstep(self.problem, self.foldid, self.workers, grams=grams)

    @cached_property
    def whole(self) -> Subproblem:
        """All rows in unit scale, for methods that need no folds."""
        return Design(self.problem, None, self.workers, grams="none").subproblem(0, self.workers)

    def fit(
        self,
        whole: Subproblem,
        theta: Floats,
        held_out: Floats,
        *,
        tuned: Mapping[str, float],
        leaves_one_out: bool = False,
        posterior: pd.DataFrame | None = None,
        notes: Sequence[str] = (),
    ) -> Fit:
        """Assemble the result from a dense unit-scale solution, and each row's prediction by a fit without it."""
        problem = self.problem
        a0, beta = whole.coefficients(np.arange(len(theta)), theta[None] * whole.y_scale, whole.centres[-1])
        groups = np.arange(problem.n_rows) if leaves_one_out else self.foldid - 1
        sizes = np.bincount(groups).astype(np.float64)
        losses = np.bincount(groups, (problem.y - held_out) ** 2) / sizes
        cvm, cvsd = mean_and_error(losses[None], sizes)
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
            posterior=posterior,
            notes=(*problem.notes, *(Note(text, Kind.FIT) for text in notes)),
        )

    def fit_of_stage(
        self, sets: Lockstep, stage: Stage, tuned: Mapping[str, float] | None = None, notes: Sequence[str] = ()
    ) -> Fit:
        """Assemble the result from a cross-validated grid. By default what was tuned is its lambda."""
        whole = stage.paths[-1].sub
        best = stage.best
        held_out = sets.held_out(stage, slice(best, best + 1))[:, 0]
        tuned = tuned or {"lambda": float(stage.lambdas[best])}
        return self.fit(whole, stage.effects / (whole.y_scale or 1.0), held_out, tuned=tuned, notes=notes)

    def refits(self, sets: Lockstep, solve: Solve) -> Floats:
        """Return held-out predictions from ``solve`` on each training set; a column for each, if it gives several."""
        everything = np.arange(self.problem.n_columns)

        def predict(fold: int) -> Floats:
            sub = sets.subs[fold]
            theta = solve(*sub.dense(), fold).T
            return sets.design.predict(sub, everything, theta * sub.y_scale, sub.centres[-1]).T

        by_fold = np.concatenate(self.workers.map(predict, range(sets.design.n_folds), "Cross-validating"))
        return by_fold[np.argsort(sets.design.rows)]

    def judged_in_closed_form(self, residuals: Callable[[], Floats], solve: Solve) -> tuple[Floats, bool]:
        """Return held-out predictions, and whether they leave one row out.

        ``residuals`` gives the leave-one-out residuals in unit scale. With blocks those would leak, so folds are used.
        """
        if self.problem.blocks is not None:
            return self.refits(self.training_sets(grams=False), solve), False
        return (self.problem.y - self.whole.y_scale * residuals().T).T, True


@dataclass(frozen=True)
class Method:
    label: str
    solve: Callable[[Job], Fit]
    nfolds: int | None = USUAL_FOLDS  # None: leave-one-out in closed form, unless there are blocks

    def run(
        self,
        problem: Problem,
        *,
        nfolds: int | None = None,
        foldid: VectorLike | None = None,
        seed: int | None = None,
        n_jobs: int | None = None,
    ) -> Fit:
        """Fit a prepared problem."""
        forces_inputs = problem.penalty_factor is not None and not problem.penalty_factor.all()
        if (problem.weights != 1).any() or problem.offset is not None or forces_inputs:
            raise InputError(
                f"{self.label} takes no weights, offset or unpenalised inputs. Leave out {option('method')} to use "
                "the adaptive Lasso, which does."
            )
        if nfolds is None:
            nfolds = self.nfolds or max(FEWEST_FOLDS, min(USUAL_FOLDS, problem.n_blocks))
        plan = plan_block_folds(problem, nfolds, foldid, seed)
        warn_of_constant_response(problem)
        with start_workers(n_jobs, problem.X.size) as workers:
            return self.solve(Job(self.label, problem, plan, workers))

    def __call__(
        self,
        X: TableLike,
        y: VectorLike,
        *,
        blocks: BlocksLike,
        nfolds: int | None = None,
        foldid: VectorLike | None = None,
        seed: int | None,
        n_jobs: int | None,
    ) -> Fit:
        return self.run(check_and_prepare(X, y, blocks=blocks), nfolds=nfolds, foldid=foldid, seed=seed, n_jobs=n_jobs)
