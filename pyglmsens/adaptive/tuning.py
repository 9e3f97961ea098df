"""What a way of choosing the adaptive Lasso's two penalties must provide. ``task.TUNINGS`` lists them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.notes import Note
from pyglmsens.problem.problem import Problem
from pyglmsens.results.cv import CVResult
from pyglmsens.runtime.workers import Workers


class Stages(NamedTuple):
    """What an engine returns for an adaptive Lasso."""

    initial: CVResult
    final: CVResult
    penalty_factor: Floats


class Coefficients(NamedTuple):
    """A path's solutions, on the scale of the input."""

    a0: Floats  # (lambdas,)
    beta: Floats  # (p, lambdas)


TrainingFits = list[list[Coefficients]]  # by stage, then by fold


class Tuned(NamedTuple):
    """A tuned fit. A resample needs only its effects, so the whole stages are assembled on request."""

    effects: Floats  # the change in y for one standard deviation of each column
    stages: Callable[[int], Stages]  # given the seed to record
    training_fits: Callable[[], TrainingFits] = list  # of an exact tuning, for a check against R


@dataclass(frozen=True)
class Tuning:
    name: str
    label: str
    solve: Callable[[Problem, float, Ints, Workers], Tuned]  # given gamma and the folds
    is_exact: bool = True  # whether both stages are solved to the optimum, or stop where cv.glmnet does
    needs_least_squares: bool = False
    refits_weights: bool = True  # whether each training set finds its own weights
    favours_first_order: bool = False
    every_level: bool = True  # whether a text input has a column for every level, or R's coding
    caveats: tuple[Note, ...] = ()
