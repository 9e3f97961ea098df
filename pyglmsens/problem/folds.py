"""Cross-validation folds and bootstrap resamples, drawn as R draws them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyglmsens.base.arrays import Ints
from pyglmsens.base.checks import whole_number
from pyglmsens.base.errors import InputError, warn
from pyglmsens.base.limits import require_room
from pyglmsens.base.notes import option
from pyglmsens.problem.blocks import numbered
from pyglmsens.problem.problem import Problem
from pyglmsens.problem.random import RRandom, checked_seed
from pyglmsens.problem.responses import per_row

USUAL_FOLDS, FEWEST_FOLDS = 10, 3


@dataclass(frozen=True, eq=False)
class Resample:
    drawn: Ints  # blocks, with repeats. An independent row is a block of its own
    rows: Ints  # the distinct rows, ascending
    counts: Ints  # how often each was drawn
    foldid: Ints  # one fold per distinct row: copies split across folds would leak

    def training_data(self, problem: Problem) -> Problem | None:
        """Return the weighted distinct rows, or None if they hold too little of some outcome to cross-validate."""
        own = problem.on_rows(self.rows, self.counts)
        return None if self.foldid.max() < 2 or own.obstacle(self.foldid) else own


@dataclass(frozen=True, eq=False)
class FoldPlan:
    """Either fixed folds or how to draw some."""

    nfolds: int
    foldid: Ints | None  # 1 to nfolds, all in use
    seed: int
    blocks: Ints | None = None  # as in Problem
    is_dealt: bool = False  # whether foldid is not the user's, but was drawn to spread a rare outcome out

    @property
    def given_foldid(self) -> Ints | None:
        """The user's own folds. R draws any others for itself."""
        return None if self.is_dealt else self.foldid

    def draw(self, n_rows: int) -> Ints:
        """Return each row's fold. Without blocks, these are the folds of ``cv.glmnet`` after ``set.seed(seed)``."""
        return self._folds_of(np.arange(n_rows), RRandom(self.seed))

    def draw_resamples(self, n_rows: int, n_boot: int) -> list[Resample]:
        """Draw each resample and then its folds, all from one stream."""
        stream = RRandom(self.seed)
        blocks = np.arange(n_rows) if self.blocks is None else self.blocks
        n_blocks = int(blocks.max()) + 1
        resamples = []
        for _ in range(n_boot):
            drawn = stream.resample(n_blocks)
            counts = np.bincount(drawn, minlength=n_blocks)[blocks]
            rows = np.flatnonzero(counts)
            resamples.append(Resample(drawn, rows, counts[rows], self._folds_of(rows, stream)))
        return resamples

    def _folds_of(self, rows: Ints, stream: RRandom) -> Ints:
        if self.foldid is not None:
            return _numbered_folds(self.foldid[rows])
        if self.blocks is None:
            return stream.permutation(len(rows)) % self.nfolds + 1
        blocks = numbered(self.blocks[rows])
        return stream.permutation(int(blocks.max()) + 1)[blocks] % self.nfolds + 1

    def on_rows(self, rows: Ints) -> "FoldPlan":
        """Return the plan for a problem that keeps only ``rows``."""
        blocks = None if self.blocks is None else numbered(self.blocks[rows])
        if self.foldid is not None:
            return replace(_given_folds(self.foldid[rows], self.seed), blocks=blocks, is_dealt=self.is_dealt)
        n_blocks = len(rows) if blocks is None else int(blocks.max()) + 1
        return replace(self, nfolds=min(self.nfolds, n_blocks), blocks=blocks)


def _numbered_folds(labels: ArrayLike) -> Ints:
    return pd.factorize(np.asarray(labels), sort=True)[0].astype(np.int64) + 1


def _given_folds(labels: ArrayLike, seed: int) -> FoldPlan:
    foldid = _numbered_folds(labels)
    if foldid.min() == 0:
        raise InputError(f"foldid has no label at position {foldid.argmin()}. Give every row a fold.")
    if foldid.max() < FEWEST_FOLDS:
        raise InputError(f"foldid must name at least {FEWEST_FOLDS} folds; got {foldid.max()}.")
    return FoldPlan(int(foldid.max()), foldid, seed)


def _require_room_for_folds(plan: FoldPlan, cells_each: int) -> None:
    """The usual number is allowed for any data."""
    require_room((plan.nfolds - USUAL_FOLDS) * cells_each, f"{plan.nfolds} folds", "Use fewer.")


def plan_folds(problem: Problem, nfolds: int, foldid: ArrayLike | None, seed: int | None) -> FoldPlan:
    """Check the fold options, and plan R's folds of rows. Labels of any kind are numbered from 1 in sorted order."""
    seed = checked_seed(seed)
    nfolds = whole_number(nfolds, "nfolds", least=FEWEST_FOLDS)
    if foldid is not None:
        plan = _given_folds(per_row(foldid, "foldid", problem.row_labels), seed)
        plan.on_rows(problem.weighted_rows)  # refuses folds that zero weights leave too few of
    else:
        plan = FoldPlan(min(nfolds, problem.n_rows), None, seed)
    if foldid is None and problem.n_rows < nfolds:
        warn(f"There are only {problem.n_rows} rows for {nfolds} folds, so cross-validation leaves out one at a time.")
    _require_room_for_folds(plan, 2 * problem.n_rows + 8 * problem.n_columns)
    return plan


def plan_block_folds(
    problem: Problem, nfolds: int | None = None, foldid: ArrayLike | None = None, seed: int | None = None
) -> FoldPlan:
    """Plan folds for our own procedures, which unlike R keep each block together and rare events apart."""
    plan = plan_folds(problem, USUAL_FOLDS if nfolds is None else nfolds, foldid, seed)
    _require_room_for_folds(plan, min(problem.X.shape) ** 2 // 2)  # each keeps a triangular factor
    plan = replace(plan, blocks=problem.blocks)
    rows = problem.weighted_rows
    used = problem.without_unweighted_rows()
    used_plan = plan.on_rows(rows)
    if used_plan.foldid is not None:
        _check_blocks_are_whole(used, used_plan.foldid)
        return plan
    if not used.obstacle(used_plan.draw(used.n_rows)):
        return replace(plan, nfolds=used_plan.nfolds)
    dealt = np.ones(problem.n_rows, np.int64)
    dealt[rows] = _dealt_by_outcome(used, used_plan)
    return replace(plan, nfolds=used_plan.nfolds, foldid=dealt, is_dealt=True)


def _check_blocks_are_whole(problem: Problem, foldid: Ints) -> None:
    pieces = np.unique(problem.block_of_row * (foldid.max() + 1) + foldid)
    if len(pieces) == problem.n_blocks:
        return
    if problem.blocks_given:
        raise InputError("foldid puts runs of one block into different folds. Keep each block in one, or drop foldid.")
    warn(
        "foldid parts runs that repeat or differ in only one input, so the reported error may be too low. Leave the "
        f"folds to be drawn, or pass {option('blocks', False)} if the runs are independent."
    )


def _dealt_by_outcome(problem: Problem, plan: FoldPlan) -> Ints:
    """Deal out, as cards, first the shuffled blocks without an event and then those with one."""
    blocks = problem.block_of_row
    has_event = np.bincount(blocks, problem.family.events(problem.y)) > 0
    shuffled = RRandom(plan.seed).permutation(problem.n_blocks)
    dealt = shuffled[np.argsort(has_event[shuffled], kind="stable")]
    return np.argsort(dealt)[blocks] % plan.nfolds + 1


def shuffled_rows(problem: Problem, stream: RRandom) -> Ints:
    """Return the rows with the blocks in random order, each block's rows side by side."""
    if problem.blocks is None:
        return stream.permutation(problem.n_rows)
    return np.argsort(stream.permutation(problem.n_blocks)[problem.blocks], kind="stable")


def cut_between_blocks(problem: Problem, rows: Ints, count: int) -> tuple[Ints, Ints]:
    """Cut rows from ``shuffled_rows`` in two, as near to ``count`` as leaves every block whole."""
    edges = np.flatnonzero(np.diff(problem.block_of_row[rows])) + 1
    cut = edges[np.abs(edges - count).argmin()]
    return rows[:cut], rows[cut:]


def require_trainable(problem: Problem, plan: FoldPlan) -> None:
    if not problem.family.is_least_squares and (cause := problem.obstacle(plan.draw(problem.n_rows))):
        cure = "It needs more such rows, or a foldid that spreads them out."
        raise InputError(f"Cross-validation is impossible, because {cause}. {cure}")
