"""The dual simplex method for one program: the least sum(|b|) with |c - Gb| <= level, for a symmetric G.

A basis is some columns whose b is free to move, each with its sign, and as many tight rows, each with the sign of its
c - Gb. Only the inverse of G[rows, columns] is kept, so a pivot costs the size of the basis times the width of G.
A general solver works on all of G, which is dense, and takes many times as long.

The dual program seeks the greatest c'u - level * sum(|u|) with |Gu| <= 1, where u is zero outside the tight rows.
Those limits do not depend on the level, so the best basis at one level is a start for the next.
"""

import math
from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.jit import kernel, merged
from pyglmsens.solvers import blas

_PRIMAL_SLACK = 1e-12
_DUAL_SLACK = 1e-11
_LARGEST_GAP = 1e-5  # between the two objectives. It is near 1e-13 unless the basis is all but singular
_LEAST_PIVOT = 1e-12  # as a share of the largest change along the edge
_PIVOTS_PER_INVERSION = 300  # updates of the inverse gather rounding errors
_DELICATE = 1e5  # an inverse with entries this large is renewed after every pivot
_MOST_PIVOTS_PER_COLUMN = 50  # at one level; more would mean that rounding has led into a cycle
_MOST_SOLVES = 4  # on nearly dependent columns, each corrects the error of the last
_STUCK = -1


class Basis(NamedTuple):
    gram: Floats
    pulls: Floats  # c
    inverse: Floats  # of G[rows, columns], so indexed by a column's place and then a row's
    size: Ints
    rows: Ints
    columns: Ints
    row_signs: Floats  # for every row of G; 0 outside the basis
    column_signs: Floats  # likewise
    theta: Floats  # b, by the places of the columns
    slack: Floats  # c - Gb
    level_reached: Floats  # the last level at which the basis is known to be optimal
    theta_reached: Floats  # b at that level, for every column
    slack_reached: Floats  # and c - Gb
    dual: Floats  # u, by the places of the rows
    dual_products: Floats  # Gu
    edge: Floats  # the direction in which u moves
    edge_products: Floats  # G times that
    places: Ints  # 0, 1, 2, ...
    given: Floats  # scratch for a vector that the inverse multiplies
    solved: Floats  # and for the product


@merged
def _find_primal(basis: Basis, level: float) -> float:
    """Set b and c - Gb. Return how far rounding has left the tight rows from their limits."""
    size = basis.size[0]
    p = len(basis.pulls)
    for j in range(p):
        basis.theta[j] = 0.0
        basis.slack[j] = basis.pulls[j]
    solves = 0
    while True:
        error = 0.0
        for k in range(size):
            row = basis.rows[k]
            basis.given[k] = level * basis.row_signs[row] - basis.slack[row]
            error = max(error, abs(basis.given[k]))
        if error <= _PRIMAL_SLACK or solves == _MOST_SOLVES:
            return error
        blas.dot_rows(basis.inverse, basis.places, size, basis.given, size, basis.solved)
        blas.add(basis.solved, -1.0, basis.theta, size)
        blas.add_rows(basis.gram, basis.columns, basis.solved, size, 0, p, basis.slack)
        solves += 1


@merged
def _first_violation(basis: Basis, level: float, tolerance: float) -> tuple[int, int]:
    """Move the point reached towards the basis's solution at ``level``, as far as it stays feasible.

    Return the row that would then pass its limit, or else the place of the coefficient that would change its sign.
    The other is -1, and both are at the optimum. Any violation would do, but the first takes the fewest pivots.
    """
    size = basis.size[0]
    p = len(basis.pulls)
    share = 1.0
    row = place = -1
    for i in range(p):
        excess = abs(basis.slack[i]) - level
        if excess > tolerance and basis.row_signs[i] == 0:
            room = max(basis.level_reached[0] - math.copysign(1.0, basis.slack[i]) * basis.slack_reached[i], tolerance)
            if room < share * (room + excess):
                share = room / (room + excess)
                row = i
    for k in range(size):
        column = basis.columns[k]
        excess = -basis.column_signs[column] * basis.theta[k]
        if excess > tolerance:
            room = max(basis.column_signs[column] * basis.theta_reached[column], tolerance)
            if room < share * (room + excess):
                share = room / (room + excess)
                row = -1
                place = k
    basis.level_reached[0] += share * (level - basis.level_reached[0])
    for i in range(p):
        basis.slack_reached[i] += share * (basis.slack[i] - basis.slack_reached[i])
    for k in range(size):
        column = basis.columns[k]
        basis.theta_reached[column] += share * (basis.theta[k] - basis.theta_reached[column])
    return row, place


@merged
def _add_row(basis: Basis, row: int) -> None:
    """Border the basis with a row, and in the last place a column that stands for that row's excess."""
    size = basis.size[0]
    last = basis.inverse[size]
    for k in range(size):
        basis.given[k] = -basis.gram[row, basis.columns[k]]
        basis.inverse[k, size] = 0.0
        last[k] = 0.0
    blas.add_rows(basis.inverse, basis.places, basis.given, size, 0, size, last)
    last[size] = 1.0
    basis.rows[size] = row
    basis.row_signs[row] = math.copysign(1.0, basis.slack[row])
    basis.dual[size] = 0.0
    basis.size[0] = size + 1


@merged
def _find_edge(basis: Basis, place: int, sign: float) -> float:
    """Set the direction of u that keeps Gu still on all columns but the one at ``place``. Return its largest entry."""
    size = basis.size[0]
    p = len(basis.pulls)
    largest = 0.0
    for k in range(size):
        basis.edge[k] = sign * basis.inverse[place, k]
        largest = max(largest, abs(basis.edge[k]))
    for j in range(p):
        basis.edge_products[j] = 0.0
    blas.add_rows(basis.gram, basis.rows, basis.edge, size, 0, p, basis.edge_products)
    return largest


@merged
def _room_and_speed(basis: Basis, candidate: int) -> tuple[float, float]:
    """Say how far a limit of the dual program is, and how fast the edge nears it.

    The first p candidates are columns, where |Gu| may reach 1. The others are places of rows, where u may reach 0.
    """
    k = candidate - len(basis.pulls)
    if k >= 0:
        sign = basis.row_signs[basis.rows[k]]
        return sign * basis.dual[k], -sign * basis.edge[k]
    slope = basis.edge_products[candidate]
    speed = abs(slope) if basis.column_signs[candidate] == 0 else 0.0
    return 1.0 - math.copysign(1.0, slope) * basis.dual_products[candidate], speed


@merged
def _follow_edge(basis: Basis, least_speed: float) -> int:
    """Move u to the first limit, and return that candidate, or -1 if there is none.

    Of limits that are met almost at once, the fastest makes the soundest pivot (Harris, 1973).
    """
    size = basis.size[0]
    p = len(basis.pulls)
    furthest = np.inf
    for candidate in range(p + size):
        room, speed = _room_and_speed(basis, candidate)
        if speed > least_speed:
            furthest = min(furthest, (max(room, 0.0) + _DUAL_SLACK) / speed)
    chosen = -1
    fastest = least_speed
    step = 0.0
    for candidate in range(p + size):
        room, speed = _room_and_speed(basis, candidate)
        if speed > fastest and room / speed <= furthest:
            chosen = candidate
            fastest = speed
            step = max(room, 0.0) / speed
    blas.add(basis.edge, step, basis.dual, size)
    blas.add(basis.edge_products, step, basis.dual_products, p)
    return chosen


@merged
def _eliminate(basis: Basis, place: int) -> None:
    """Update the inverse for a new column at ``place``, whose product with the old inverse is in ``solved``."""
    size = basis.size[0]
    pivot_row = basis.inverse[place]
    for k in range(size):
        pivot_row[k] /= basis.solved[place]
    for k in range(size):
        if k != place:
            blas.add(pivot_row, -basis.solved[k], basis.inverse[k], size)


@merged
def _enter_column(basis: Basis, place: int, column: int) -> None:
    size = basis.size[0]
    for k in range(size):
        basis.given[k] = basis.gram[column, basis.rows[k]]
    blas.dot_rows(basis.inverse, basis.places, size, basis.given, size, basis.solved)
    _eliminate(basis, place)
    basis.columns[place] = column
    basis.column_signs[column] = math.copysign(1.0, basis.edge_products[column])


@merged
def _release_row(basis: Basis, place: int, row_place: int) -> None:
    """Take out a row, and the column at ``place``. The last of each fill the gaps."""
    last = basis.size[0] - 1
    for k in range(last + 1):
        basis.solved[k] = basis.inverse[k, row_place]
    _eliminate(basis, place)
    for k in range(last + 1):
        basis.inverse[place, k] = basis.inverse[last, k]
    for k in range(last):
        basis.inverse[k, row_place] = basis.inverse[k, last]
    basis.row_signs[basis.rows[row_place]] = 0.0
    basis.rows[row_place] = basis.rows[last]
    basis.dual[row_place] = basis.dual[last]
    basis.columns[place] = basis.columns[last]
    basis.size[0] = last


@kernel
def _pivot(basis: Basis, level: float) -> int:
    """Pivot until the basis is optimal or its inverse is due to be renewed. Return the count, or ``_STUCK``."""
    p = len(basis.pulls)
    for count in range(_PIVOTS_PER_INVERSION):
        error = _find_primal(basis, level)
        row, place = _first_violation(basis, level, _PRIMAL_SLACK + 2 * error)
        if row >= 0:
            place = basis.size[0]
            _add_row(basis, row)
            sign = basis.row_signs[row]
        elif place >= 0:
            sign = -basis.column_signs[basis.columns[place]]
            basis.column_signs[basis.columns[place]] = 0.0
        else:
            return count
        largest = _find_edge(basis, place, sign)
        candidate = _follow_edge(basis, _LEAST_PIVOT * largest)
        if candidate < 0:
            return _STUCK
        if candidate < p:
            _enter_column(basis, place, candidate)
        else:
            _release_row(basis, place, candidate - p)
        if largest > _DELICATE:
            return count + 1
    return _PIVOTS_PER_INVERSION


def empty_basis(gram: Floats, pulls: Floats) -> Basis:
    """Return the basis of b = 0, which is optimal at any level from max(|c|) up."""
    p = len(pulls)
    return Basis(
        gram=gram,
        pulls=pulls,
        inverse=np.zeros((p, p)),
        size=np.zeros(1, np.int64),
        rows=np.zeros(p, np.int64),
        columns=np.zeros(p, np.int64),
        row_signs=np.zeros(p),
        column_signs=np.zeros(p),
        theta=np.zeros(p),
        slack=np.zeros(p),
        level_reached=np.abs(pulls).max(keepdims=True),
        theta_reached=np.zeros(p),
        slack_reached=pulls.copy(),
        dual=np.zeros(p),
        dual_products=np.zeros(p),
        edge=np.zeros(p),
        edge_products=np.zeros(p),
        places=np.arange(p),
        given=np.zeros(p),
        solved=np.zeros(p),
    )


def _renew(basis: Basis) -> None:
    """Compute afresh what pivots only update."""
    size = basis.size[0]
    tight = basis.gram[basis.rows[:size]]
    columns = basis.columns[:size]
    inverse = basis.inverse[:size, :size] = np.linalg.inv(tight[:, columns])
    dual = basis.dual[:size]
    drift = basis.column_signs[columns] - (dual @ tight)[columns]
    # A drift this small is harmless, while a delicate inverse would turn its correction into a leap.
    if np.abs(drift).max(initial=0.0) > 10 * _DUAL_SLACK:
        dual += drift @ inverse
    basis.dual_products[:] = dual @ tight


def _is_proven(basis: Basis, level: float) -> bool:
    """Say whether b is feasible, and u shows that no other b can be shorter."""
    size = basis.size[0]
    dual = basis.dual[:size] / max(1.0, np.abs(basis.dual_products).max())
    bound = basis.pulls[basis.rows[:size]] @ dual - level * np.abs(dual).sum()
    length = np.abs(basis.theta[:size]).sum()
    is_feasible = np.abs(basis.slack).max() <= level + 100 * _PRIMAL_SLACK
    return bool(is_feasible and length - bound <= _LARGEST_GAP * max(length, 1.0))


def solve(basis: Basis, level: float, stop: Ints) -> tuple[Ints, Floats] | None:
    """Return the columns and coefficients of the optimum, or None if rounding puts it out of reach."""
    pivots = 0
    while pivots <= _MOST_PIVOTS_PER_COLUMN * len(basis.pulls):
        count = _pivot(basis, level)
        pivots += count
        if count == _STUCK or stop[0]:
            return None
        if count == 0:
            size = basis.size[0]
            return (basis.columns[:size], basis.theta[:size]) if _is_proven(basis, level) else None
        try:
            _renew(basis)
        except np.linalg.LinAlgError:
            return None
    return None
