"""Stability selection on complementary halves (Shah and Samworth, 2013)."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from pyglmsens.adaptive import grid
from pyglmsens.base import checks
from pyglmsens.base.arrays import Bools, Floats, Ints, TableLike, VectorLike
from pyglmsens.base.errors import InputError
from pyglmsens.base.limits import require_room
from pyglmsens.base.result import Result
from pyglmsens.base.summary import MOST_ROWS_SHOWN, Summary, number
from pyglmsens.base.words import counted
from pyglmsens.problem.columns import Inputs
from pyglmsens.problem.preparation import BlocksLike, check_and_prepare
from pyglmsens.problem.problem import Problem, warn_of_constant_response
from pyglmsens.problem.random import RRandom, checked_seed
from pyglmsens.runtime.workers import Workers, share_out
from pyglmsens.solvers.design import Design
from pyglmsens.solvers.paths import ExactPath

_BISECTIONS = 12
_ROUNDING_SLACK = 1e-9


@dataclass(frozen=True, eq=False, repr=False)
class StableSelection(Result):
    """The inputs that most halves of the runs select, with a bound on how many are expected to be false.

    Attributes
    ----------
    selected : list of str
    table : DataFrame
        Each input's ``frequency``, and whether it is ``selected``.
    expected_false : float

    Examples
    --------
    >>> import numpy as np, pyglmsens as gs
    >>> X = np.random.RandomState(0).normal(size=(80, 50))
    >>> gs.stability_selection(X, X[:, 0], n_pairs=5, seed=1).expected_false
    1.0
    """

    frequencies: Floats  # by input
    inputs: Inputs
    threshold: float
    q: int  # the most inputs that one half may select
    n_pairs: int
    seed: int
    notes: tuple[str, ...] = ()

    @property
    def expected_false(self) -> float:
        """The bound on the expected number of irrelevant inputs among those selected."""
        return self.q**2 / ((2 * self.threshold - 1) * self.inputs.count)

    @property
    def table(self) -> pd.DataFrame:
        table = pd.DataFrame({"frequency": self.frequencies}, index=pd.Index(self.inputs.names, name="name"))
        return table.assign(selected=table.frequency >= self.threshold).sort_values(
            "frequency", ascending=False, kind="stable"
        )

    @property
    def selected(self) -> list[str]:
        return [
            name for name, share in zip(self.inputs.names, self.frequencies, strict=True) if share >= self.threshold
        ]

    def summary(self) -> Summary:
        shown = self.table.head(MOST_ROWS_SHOWN)
        heading = [
            f"Stability selection: {len(self.selected)} of {counted(self.inputs.count, 'input')}, of which at most "
            f"{number(self.expected_false, 2)} are expected to be false",
            f"Each of {2 * self.n_pairs} halves chose up to {self.q}; threshold {self.threshold}; seed {self.seed}",
        ]
        table = {
            "input": list(shown.index),
            "frequency": [f"{share:.2f}" for share in shown.frequency],
            "selected": ["yes" if chosen else "" for chosen in shown.selected],
        }
        return Summary(heading, [table], self.notes)


def _first_inputs(problem: Problem, q: int, rows: Ints, workers: Workers) -> Bools:
    """Return the inputs in the Lasso just before it first holds more than q."""
    design = Design(problem.on_rows(rows), None, workers, grams="none")
    path = ExactPath(design, design.subproblem(0, workers), 1, workers.stop)

    def support(level: float) -> Bools:
        path.solve(np.array([level]), slice(1))
        return np.bincount(problem.inputs.input_of_column, path.standardised(0) != 0) > 0

    chosen = np.zeros(problem.inputs.count, np.bool_)
    above = path.lambda_max()
    for below in grid.deep_grid(above):
        if (found := support(below)).sum() > q:
            break
        chosen = found
        above = below
    for _ in range(_BISECTIONS):
        if chosen.sum() == q:
            break
        if (found := support(middle := (above + below) / 2)).sum() > q:
            below = middle
        else:
            chosen = found
            above = middle
    return chosen


def _complementary_halves(problem: Problem, stream: RRandom) -> list[Ints]:
    """Return two sets of rows with equally many blocks."""
    shuffled = stream.permutation(problem.n_blocks)
    half = problem.n_blocks // 2
    return [np.flatnonzero(np.isin(problem.block_of_row, shuffled[first : first + half])) for first in (0, half)]


def stability_selection(
    X: TableLike,
    y: VectorLike,
    *,
    max_false: float = 1.0,
    threshold: float = 0.75,
    n_pairs: int = 50,
    blocks: BlocksLike = None,
    seed: int | None = None,
    n_jobs: int | None = None,
) -> StableSelection:
    """Select inputs so that at most ``max_false`` irrelevant ones are expected among them.

    The runs are split in two ``n_pairs`` times, and the Lasso picks its first q inputs on each half. Those picked in
    at least a share ``threshold`` of the halves are selected. The bound, ``q**2 / ((2 * threshold - 1) * p)``, holds
    if no irrelevant input is picked more often than the average input. Raise ``max_false`` to let q grow.

    Parameters
    ----------
    max_false : float
    threshold : float
        Above 0.5 and at most 1.
    n_pairs : int
    X, y, blocks, seed, n_jobs
        As for :func:`adaptive_lasso`, with a dense X and a continuous y. The halves are of whole blocks.

    Returns
    -------
    StableSelection

    Examples
    --------
    >>> import numpy as np, pyglmsens as gs
    >>> X = np.random.RandomState(0).normal(size=(80, 100))
    >>> gs.stability_selection(X, X[:, 0] - X[:, 1], n_pairs=10, seed=1).selected
    ['V1', 'V2']
    """
    problem = check_and_prepare(X, y, blocks=blocks)
    seed = checked_seed(seed)
    n_pairs = checks.whole_number(n_pairs, "n_pairs", least=1)
    p = problem.inputs.count
    if not 0.5 < checks.real_number(threshold, "threshold") <= 1:
        raise InputError(f"threshold must be above 0.5 and at most 1; got {threshold}.")
    allowed = checks.positive_number(max_false, "max_false") * (2 * threshold - 1) * p
    q = min(int(allowed**0.5 + _ROUNDING_SLACK), p, problem.n_rows // 2 - 1)
    if q < 1:
        raise InputError(
            f"With {counted(p, 'input')} and {problem.n_rows} runs nothing can meet that bound. Raise max_false."
        )
    require_room(n_pairs * (problem.n_rows + p), f"{n_pairs:,} pairs of halves", "Lower n_pairs.")
    warn_of_constant_response(problem)
    stream = RRandom(seed)
    halves = [half for _ in range(n_pairs) for half in _complementary_halves(problem, stream)]
    chosen = share_out(partial(_first_inputs, problem, q), halves, n_jobs, problem.X.size, "Halving")
    return StableSelection(np.mean(chosen, axis=0), problem.inputs, threshold, q, n_pairs, seed, problem.notes)
