"""What our own procedures do to checked data, and the mirrors do not: find blocks, and treat all levels alike."""

from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Floats, Ints, TableLike, VectorLike
from pyglmsens.base.errors import InputError
from pyglmsens.base.limits import require_room
from pyglmsens.base.notes import option
from pyglmsens.base.words import suggestion
from pyglmsens.problem.blocks import find_blocks, find_sparse_blocks, numbered
from pyglmsens.problem.columns import cell
from pyglmsens.problem.per_column import per_column
from pyglmsens.problem.problem import FEWEST_ROWS, Problem, check_problem
from pyglmsens.problem.responses import per_row

BlocksLike: TypeAlias = VectorLike | str | bool | None

# With an even number of equally common levels, the Lasso has a range of solutions. Penalising the first run's level a
# little more picks one, whatever the levels are called.
TIE_BREAK = 1.001


def _values_by_input(problem: Problem) -> list[Floats]:
    """Return one vector for each input that tells runs apart. An alias would make one change look like two."""
    inputs = problem.inputs
    redundancy = problem.redundancy
    is_useful = np.ones(problem.n_columns, np.bool_)
    is_useful[[*redundancy.constant, *redundancy.later_aliases]] = False
    positions = np.unique(inputs.input_of_column[is_useful]).tolist()
    if len(positions) == 1 and len(inputs.levels.get(positions[0], ())) > 2:
        return []  # a level that is held out cannot be predicted from the others
    columns = problem.X.T
    return [
        inputs.level_codes(problem.X, i).astype(np.float64) if i in inputs.levels else columns[inputs.first_columns[i]]
        for i in positions
    ]


def _found_blocks(problem: Problem) -> Ints | None:
    used = problem.without_unweighted_rows()
    found = find_sparse_blocks(used.X) if used.is_sparse else find_blocks(_values_by_input(used))
    if found is None:
        return None
    blocks = np.zeros(problem.n_rows, np.int64)  # rows of zero weight go before anything is drawn
    blocks[problem.weighted_rows] = found
    return blocks


def _given_blocks(labels: Any, problem: Problem) -> Ints:
    blocks = numbered(per_row(labels, "blocks", problem.row_labels))
    if blocks.min() < 0:
        where = cell("blocks", problem.row_labels, int(blocks.argmin()))
        raise InputError(f"{where} is empty. Give every run a label, and an independent run one of its own.")
    count = len(np.unique(blocks[problem.weighted_rows]))
    if count < FEWEST_ROWS:
        raise InputError(
            f"Cross-validation needs at least {FEWEST_ROWS} blocks; got {count}. If the runs within them are "
            f"independent, make that column an input and leave out {option('blocks')}."
        )
    return blocks


def with_blocks(problem: Problem, blocks: BlocksLike = None) -> Problem:
    """Tie dependent runs together: by their labels, not at all (False), or as X shows (None)."""
    if blocks is None or blocks is True:
        return problem.with_rows_described(blocks=_found_blocks(problem), blocks_given=False)
    if blocks is False:
        return problem.with_rows_described(blocks=None, blocks_given=True)
    return problem.with_rows_described(blocks=_given_blocks(blocks, problem), blocks_given=True)


def with_every_level(problem: Problem) -> Problem:
    """Give each level of a text input a column, in the order of the runs, so that no result depends on their names."""
    inputs = problem.inputs
    codes = {i: inputs.level_codes(problem.X, i) for i, levels in inputs.levels.items() if len(levels) > 2}
    if inputs.every_level or not codes:
        return problem
    require_room(problem.n_rows * (problem.n_columns + len(codes)), "X's indicators", "Merge the rare levels of text.")
    levels = dict(inputs.levels)
    parts = np.split(problem.X, inputs.first_columns[1:-1], axis=1)
    for position, own in codes.items():
        order = pd.unique(own)
        levels[position] = tuple(inputs.levels[position][code] for code in order)
        parts[position] = own[:, None] == order
    inputs = replace(inputs, levels=levels, every_level=True)
    factors = np.ones(len(inputs.input_of_column))
    factors[inputs.first_columns[list(codes)]] = TIE_BREAK
    return replace(problem, X=np.hstack(parts, dtype=np.float64), inputs=inputs, penalty_factor=factors)


def with_penalty_factor(problem: Problem, penalty_factor: Any) -> Problem:
    if penalty_factor is None:
        return problem
    factors = per_column(penalty_factor, "penalty_factor", problem.inputs, 1.0)
    if (factors < 0).any():
        raise InputError("penalty_factor cannot be negative. Use 0 to force an input in, and Inf to leave it out.")
    if problem.penalty_factor is not None:
        factors = factors * problem.penalty_factor
    return replace(problem, penalty_factor=factors)


def prepared(
    problem: Problem, *, blocks: BlocksLike = None, penalty_factor: Any = None, every_level: bool = True
) -> Problem:
    """Turn a problem from ``check_problem`` into one for our own procedures."""
    if every_level:
        problem = with_every_level(problem)
    return with_blocks(with_penalty_factor(problem, penalty_factor), blocks)


def check_and_prepare(
    X: TableLike,
    y: VectorLike,
    *,
    blocks: BlocksLike = None,
    penalty_factor: Any = None,
    every_level: bool = True,
    **data: Any,
) -> Problem:
    """Do both steps. A column that ``blocks`` names is no input. ``data`` is for ``check_problem``."""
    if isinstance(blocks, str):
        if not isinstance(X, pd.DataFrame):
            raise InputError("blocks can name a column only if X is a DataFrame. Pass a label for each run.")
        if blocks not in X.columns:
            raise InputError(f"There is no column '{blocks}' for blocks. {suggestion(blocks, map(str, X.columns))}")
        X, blocks = X.drop(columns=blocks), X[blocks]
    return prepared(check_problem(X, y, **data), blocks=blocks, penalty_factor=penalty_factor, every_level=every_level)
