"""How much each input moves the response, and which way. Both are read off a surrogate's predictions."""

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Floats
from pyglmsens.problem.columns import SWITCHES
from pyglmsens.problem.problem import Problem
from pyglmsens.surrogate.listing import column_means
from pyglmsens.surrogate.model import Probe, Surrogate

_ONE_WAY = 0.5  # an input has a direction if its average slope is this share of the average size of its slopes
_SLOPE_INTERVALS = 10
_MOST_RUNS = 4000
_MOST_RUNS_FOR_SLOPES = 300
_DIRECTIONS = {1: "rises", -1: "falls", 0: "mixed"}
NO_DIRECTION = "none"  # of an input that the model does not use


def spread_rows(problem: Problem, most: int) -> Problem:
    """Keep at most so many rows, chosen without regard to any order in the design."""
    if problem.n_rows <= most:
        return problem
    return problem.on_rows(np.sort(np.random.RandomState(0).permutation(problem.n_rows)[:most]))


def _sign_of_slope(probe: Probe, position: int, x: Floats, weights: Floats) -> int:
    """Move an input through its quantiles in every run. Return 0 if the slopes mostly cancel."""
    nodes = np.unique(np.quantile(x, np.linspace(0, 1, _SLOPE_INTERVALS + 1), method="nearest"))
    slopes = np.diff(probe.change({position: nodes[:, None, None]}), axis=0) / np.diff(nodes)[:, None]
    net = slopes.sum(axis=0) @ weights
    total = np.abs(slopes).sum(axis=0) @ weights
    return int(np.sign(net)) if abs(net) >= _ONE_WAY * total else 0


def _is_switch(levels: tuple[str, ...]) -> bool:
    """A file holds False and True as words."""
    return [SWITCHES.get(level.casefold()) for level in levels] == [False, True]


def _of_any_surrogate(surrogate: Surrogate, problem: Problem) -> tuple[Floats, Floats]:
    inputs = problem.inputs
    means = column_means(problem)
    many = spread_rows(problem, _MOST_RUNS)
    few = spread_rows(problem, _MOST_RUNS_FOR_SLOPES)
    for_sizes = surrogate.probe(many.X)
    for_slopes = surrogate.probe(few.X)
    sizes, signs = np.zeros((2, inputs.count))
    for position in surrogate.used_inputs.tolist():
        columns = inputs.columns(position)
        added = for_sizes.change({position: means[None, None, columns]})[0]
        scale = np.abs(added).max() or 1.0  # squares of tiny effects would vanish
        sizes[position] = scale * np.sqrt(np.cov(added / scale, aweights=many.weights, ddof=0))
        if position not in inputs.levels or _is_switch(inputs.levels[position]):  # other levels have no order
            signs[position] = _sign_of_slope(for_slopes, position, problem.X[:, columns.start], few.weights)
    return sizes, signs


def input_effects(surrogate: Surrogate, problem: Problem) -> pd.DataFrame:
    """Return each input's ``effect`` and ``direction``, and whether it is ``selected``.

    The effect is the standard deviation of what the input adds: each run's prediction, less that with the input at its
    mean. It is negative if the response falls.
    """
    problem = problem.without_unweighted_rows()
    inputs = problem.inputs
    if surrogate.slopes is None or inputs.levels:
        sizes, signs = _of_any_surrogate(surrogate, problem)
    else:
        sizes = np.abs(surrogate.slopes) * problem.column_scales()
        signs = np.sign(surrogate.slopes)
    selected = np.isin(np.arange(inputs.count), surrogate.used_inputs)
    table = {
        "effect": np.where(signs < 0, -sizes, sizes),
        "direction": np.where(selected, [_DIRECTIONS[sign] for sign in signs], NO_DIRECTION),
        "selected": selected,
    }
    return pd.DataFrame(table, index=pd.Index(inputs.names, name="name"))
