"""Ranking inputs by how often the adaptive Lasso selects them in resamples of the runs (Lin and Yu's "Sadapt")."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pyglmsens.adaptive.engines import Resampled, engine
from pyglmsens.adaptive.task import AdaptiveTask, adaptive_task, tuning_named
from pyglmsens.base.arrays import Bools, Floats, Ints, TableLike, VectorLike
from pyglmsens.base.checks import whole_number
from pyglmsens.base.limits import require_room
from pyglmsens.base.notes import Kind, Note
from pyglmsens.base.result import Result
from pyglmsens.base.summary import MOST_ROWS_SHOWN, Summary, number
from pyglmsens.base.words import counted
from pyglmsens.problem.folds import plan_block_folds
from pyglmsens.problem.preparation import BlocksLike, check_and_prepare
from pyglmsens.problem.problem import NONE, Problem, warn_of_constant_response
from pyglmsens.runtime.workers import serial_blas


@serial_blas
def whole_effects(problem: Problem, effects: Floats) -> Floats:
    """Return the standard deviation of all that each input's columns add, given ``effects`` as resamples by columns.

    Powers of one input can be large and cancel, so the sum of their sizes would overstate it.
    """
    columns, places = np.nonzero((problem.owners != NONE) & effects.any(axis=0)[:, None])
    owners = problem.owners[columns, places]
    sizes = np.zeros((len(effects), problem.run_inputs.count))
    is_alone = np.bincount(owners)[owners] == 1
    sizes[:, owners[is_alone]] = np.abs(effects[:, columns[is_alone]])
    shares = problem.weights / problem.weights.sum()
    for owner in np.unique(owners[~is_alone]):
        own = columns[owners == owner]
        centred = problem.X[:, own] - shares @ problem.X[:, own]
        added = (centred / np.sqrt(shares @ centred**2)) @ effects[:, own].T
        sizes[:, owner] = np.sqrt(shares @ added**2)
    return sizes


def frequency_table(sizes: Floats, names: tuple[str, ...]) -> pd.DataFrame:
    """Rank by how often ``sizes`` (resamples by names) is nonzero, and then by its mean."""
    sizes = sizes if len(sizes) else np.zeros((1, len(names)))
    frequency = (sizes > 0).mean(axis=0)
    mean_size = sizes.mean(axis=0)
    order = np.lexsort((-mean_size, -frequency))
    columns = {
        "rank": np.arange(1, len(order) + 1),
        "frequency": frequency[order],
        "frequency_se": np.sqrt(frequency * (1 - frequency) / len(sizes))[order],
        "mean_abs_effect": mean_size[order],
    }
    return pd.DataFrame(columns, index=pd.Index(names, name="name")[order])


def frequency_cells(table: pd.DataFrame) -> list[str]:
    return [f"{f:.2f} ± {se:.2f}" for f, se in zip(table.frequency, table.frequency_se, strict=True)]


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Result):
    """The adaptive Lasso on bootstrap resamples.

    Attributes
    ----------
    table : DataFrame
        The inputs, best first: ``rank``, ``frequency``, its Monte Carlo error ``frequency_se``, and
        ``mean_abs_effect``, the mean standard deviation of all that the input adds.
    term_table : DataFrame
        The same for each term or level.
    selections : (n_boot, inputs) array of bool
        Whether each resample selected each input. Any of its terms or levels counts.
    effects : (n_boot, terms) array
        The change in y for one standard deviation of each term.
    resamples : (n_boot, n) array
        The rows that each resample drew, from 0; with blocks, the blocks.
    fitted : (n_boot,) array of bool
        A resample with too few events to fit has no effects, and does not count in the frequencies.

    Examples
    --------
    >>> import pyglmsens as gs
    >>> X = gs.sample({"a": (0, 1), "b": (0, 1), "c": (0, 1)}, 40, seed=1)
    >>> gs.stable_ranking(X, X.c - 3 * X.b, n_boot=10, seed=1).selections.sum(axis=0).tolist()
    [0, 10, 10]
    """

    effects: Floats
    resamples: Ints
    fitted: Bools
    task: AdaptiveTask

    @property
    def seed(self) -> int:
        return self.task.plan.seed

    @property
    def n_boot(self) -> int:
        return len(self.effects)

    @cached_property
    def _sizes(self) -> Floats:
        sizes = whole_effects(self.task.problem, self.effects)
        sizes.flags.writeable = False
        return sizes

    @property
    def selections(self) -> Bools:
        return self._sizes > 0

    @property
    def table(self) -> pd.DataFrame:
        return frequency_table(self._sizes[self.fitted], self.task.problem.run_inputs.names)

    @property
    def term_table(self) -> pd.DataFrame:
        return frequency_table(np.abs(self.effects[self.fitted]), self.task.problem.inputs.column_names)

    @property
    def notes(self) -> tuple[Note, ...]:
        if self.fitted.all():
            return ()
        cause = "With so few runs or so rare an outcome"
        return (Note(f"{cause}, only {self.fitted.sum()} of the resamples could be fitted and counted.", Kind.FIT),)

    def summary(self) -> Summary:
        shown = self.table.head(MOST_ROWS_SHOWN)
        table = {
            "input": list(shown.index),
            "frequency": frequency_cells(shown),
            "mean |effect of 1 sd|": [number(size) for size in shown.mean_abs_effect],
        }
        hidden = self.task.problem.run_inputs.count - len(shown)
        more = [f"{hidden} more are in .table."] if hidden else []
        settings = f"{self.task.options.tuning} tuning, seed {self.seed}"
        heading = f"Stable ranking over {counted(self.n_boot, 'resample')} ({settings})"
        return Summary([heading], [table], (*more, *self.notes, *self.task.given.notes))


def ranking_of(task: AdaptiveTask, fits: Sequence[Resampled]) -> Ranking:
    nothing = np.zeros(task.problem.n_columns)
    drawn = np.array([fit.drawn for fit in fits])
    return Ranking(
        effects=np.array([nothing if fit.effects is None else fit.effects for fit in fits]),
        resamples=task.given.weighted_rows[drawn] if task.problem.blocks is None else drawn,
        fitted=np.array([fit.effects is not None for fit in fits]),
        task=task,
    )


def rank_inputs(task: AdaptiveTask, n_boot: int, backend: str, n_jobs: int | None) -> Ranking:
    require_room(n_boot * sum(task.problem.X.shape), f"{n_boot:,} resamples", "Lower n_boot.")
    return ranking_of(task, engine(backend).bootstrap(task, n_boot, n_jobs))


def stable_ranking(
    X: TableLike,
    y: VectorLike,
    *,
    n_boot: int = 100,
    tuning: str = "foldwise",
    gamma: float = 1.0,
    family: str = "gaussian",
    weights: VectorLike | None = None,
    offset: VectorLike | None = None,
    penalty_factor: VectorLike | Mapping[str, float] | None = None,
    blocks: BlocksLike = None,
    nfolds: int = 10,
    foldid: VectorLike | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    backend: str = "native",
) -> Ranking:
    """Rank inputs by the share of bootstrap resamples in which the adaptive Lasso selects them.

    Ties go to the larger mean effect. Resamples draw whole blocks, and copies of one always share a fold. A frequency
    is not a p-value.

    Parameters
    ----------
    n_boot : int
        The number of resamples.
    X, y, tuning, gamma, family, weights, offset, penalty_factor, blocks, nfolds, foldid, seed, n_jobs, backend
        As for :func:`adaptive_lasso`. With ``foldid``, rows keep their folds in every resample.

    Returns
    -------
    Ranking

    Examples
    --------
    >>> import numpy as np, pyglmsens as gs
    >>> X = np.random.RandomState(0).normal(size=(60, 200))
    >>> ranking = gs.stable_ranking(X, X[:, 0] - 2 * X[:, 5], n_boot=20, seed=1)
    >>> ranking.table.frequency.head(3).tolist(), list(ranking.table.index[:2])
    ([1.0, 1.0, 0.0], ['V6', 'V1'])
    """
    n_boot = whole_number(n_boot, "n_boot", least=1)
    problem = check_and_prepare(
        X,
        y,
        weights=weights,
        offset=offset,
        family=family,
        sparse=True,
        blocks=blocks,
        penalty_factor=penalty_factor,
        every_level=tuning_named(tuning).every_level,
    )
    task = adaptive_task(problem, plan_block_folds(problem, nfolds, foldid, seed), tuning, gamma)
    warn_of_constant_response(problem)
    return rank_inputs(task, n_boot, backend, n_jobs)
