"""Cross-validation folds and bootstrap resamples, drawn as R draws them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyglmsens.base.arrays import Ints
from pyglmsens.base.checks import whole_number
from pyglmsens.base.errors import InputError, warn
from pyglmsens.base.limits import require_room
from pyglmsens.problem.problem import Problem
from pyglmsens.problem.random import RRandom, checked_seed
from pyglmsens.problem.responses import per_row


@dataclass(frozen=True, eq=False)
class Resample:
    drawn: Ints  # (n,) rows, with repeats
    rows: Ints  # the distinct rows, ascending
    counts: Ints  # how often each was drawn
    foldid: Ints  # one fold per distinct row: copies split across folds would leak

    def training_data(self, problem: Problem) -> Problem | None:
        """Return the weighted distinct rows, or None if they hold too little of some outcome to cross-validate."""
        own = problem.on_rows(self.rows, self.counts)
        return None if self.foldid.max() < 2 or own.obstacle(self.foldid) else own


@dataclass(frozen=True, eq=False)
class FoldPlan:
    """Either the user's own folds or how to draw some."""

    nfolds: int
    foldid: Ints | None  # 1 to nfolds, all in use
    seed: int

    def draw(self, n_rows: int) -> Ints:
        """Return each row's fold, as ``cv.glmnet`` assigns them after ``set.seed(seed)``."""
        return self._folds_of(np.arange(n_rows), RRandom(self.seed))

    def draw_resamples(self, n_rows: int, n_boot: int) -> list[Resample]:
        """Draw each resample and then its folds, all from one stream."""
        stream = RRandom(self.seed)
        resamples = []
        for _ in range(n_boot):
            drawn = stream.resample(n_rows)
            counts = np.bincount(drawn)
            rows = np.flatnonzero(counts)
            resamples.append(Resample(drawn, rows, counts[rows], self._folds_of(rows, stream)))
        return resamples

    def _folds_of(self, rows: Ints, stream: RRandom) -> Ints:
        if self.foldid is not None:
            return _numbered(self.foldid[rows])
        return stream.permutation(len(rows)) % self.nfolds + 1

    def on_rows(self, rows: Ints) -> "FoldPlan":
        """Return the plan for a problem that keeps only ``rows``."""
        if self.foldid is None:
            return replace(self, nfolds=min(self.nfolds, len(rows)))
        return _given_folds(self.foldid[rows], self.seed)


def _numbered(labels: ArrayLike) -> Ints:
    return pd.factorize(np.asarray(labels), sort=True)[0].astype(np.int64) + 1


def _given_folds(labels: ArrayLike, seed: int) -> FoldPlan:
    foldid = _numbered(labels)
    if foldid.min() == 0:
        raise InputError(f"foldid has no label at position {foldid.argmin()}. Give every row a fold.")
    if foldid.max() < 3:
        raise InputError(f"foldid must name at least 3 folds; got {foldid.max()}.")
    return FoldPlan(int(foldid.max()), foldid, seed)


def _require_room_for_folds(plan: FoldPlan, cells_each: int) -> None:
    """The usual ten are allowed for any data."""
    require_room((plan.nfolds - 10) * cells_each, f"{plan.nfolds} folds", "Use fewer.")


def plan_folds(problem: Problem, nfolds: int, foldid: ArrayLike | None, seed: int | None) -> FoldPlan:
    """Check the fold options. Labels of any kind are numbered from 1 in sorted order."""
    seed = checked_seed(seed)
    nfolds = whole_number(nfolds, "nfolds", least=3)
    if foldid is not None:
        plan = _given_folds(per_row(foldid, "foldid", problem.row_labels), seed)
        plan.on_rows(problem.weighted_rows)  # refuses folds that zero weights leave too few of
    else:
        plan = FoldPlan(min(nfolds, problem.n_rows), None, seed)
    if foldid is None and problem.n_rows < nfolds:
        warn(f"There are only {problem.n_rows} rows for {nfolds} folds, so cross-validation leaves out one at a time.")
    _require_room_for_folds(plan, 2 * problem.n_rows + 8 * problem.n_columns)
    return plan


def honest_folds(problem: Problem, nfolds: int | None, foldid: ArrayLike | None, seed: int | None) -> FoldPlan:
    """Plan folds for our own procedures, which unlike R keep a repeated run's copies together and rare events apart."""
    plan, copies = plan_folds(problem, 10 if nfolds is None else nfolds, foldid, seed), problem.copies
    _require_room_for_folds(plan, min(problem.X.shape) ** 2 // 2)  # each keeps a triangular factor
    if foldid is not None:
        return plan
    if copies is not None:
        return _given_folds(plan.draw(problem.n_distinct)[copies], plan.seed)
    if not problem.family.is_gaussian and problem.obstacle(plan.draw(problem.n_rows)):
        shuffled, events = RRandom(plan.seed).permutation(problem.n_rows), np.atleast_2d(problem.y.T)[-1] > 0
        dealt = shuffled[np.argsort(events[shuffled], kind="stable")]
        return _given_folds(np.argsort(dealt) % plan.nfolds, plan.seed)
    return plan


def shuffled_rows(problem: Problem, stream: RRandom) -> Ints:
    """Return the rows in random order with copies side by side, so that a cut does not part them."""
    if problem.copies is None:
        return stream.permutation(problem.n_rows)
    return np.argsort(stream.permutation(problem.n_distinct)[problem.copies], kind="stable")


def require_trainable(problem: Problem, plan: FoldPlan) -> None:
    if not problem.family.is_gaussian and (cause := problem.obstacle(plan.draw(problem.n_rows))):
        cure = "It needs more such rows, or a foldid that spreads them out."
        raise InputError(f"Cross-validation is impossible, because {cause}. {cure}")
