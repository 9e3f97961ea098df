"""Cox's partial likelihood, with its gradient and Hessian, in time proportional to the number of rows.

Going back in time through a stratum, each row makes a *move* into the risk set at its stop time, and one out of it
at its start time. The running sum of the moves' risks is then the risk at every time. Each *term* of the likelihood
is the logarithm of that sum at one place. Under Efron's rule tied events leave a share at a time, which mixes the
sum after their moves with the sum before them.

Risks are held relative to a *reference* that follows the largest linear predictor so far. So nothing overflows, and
no risk set rounds to 0, however well the inputs order the times.
"""

import math

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.families import elementary
from pyglmsens.families.kernels import Layout, Rows
from pyglmsens.runtime.jit import inlined, kernel, subkernel

TIME, STATUS, START, STRATUM = range(4)  # the response's columns; the last two may be absent

# Rows of Layout.y. By move: its row's weight, negative if it leaves; its event's weight; 0 if it opens a stratum, or
# else 1. By term: its weight, and the share of the tied events that has left.
_SIGNED_WEIGHT, _EVENT_WEIGHT, _CONTINUES, _TERM_WEIGHT, _SHARE_LEFT = range(5)
# Rows of Layout.positions: the numbers of moves and of terms; each move's row; each term's last move, and the last
# before its events.
_COUNTS, _ROW, _AFTER, _BEFORE = range(4)
# Rows of Layout.memo. By move: the reference, the factor that brings the last move's sum to it, the risk, and the
# cumulative hazard. By term: the risk set's total, and the factor that brings the sum before to the sum after.
_REFERENCE, _CARRY, _RISK, _HAZARD, _TOTAL, _RESCALE, _SUMS, _SCRATCH = range(8)

_LARGEST_RISE = 50.0  # of a linear predictor above the reference
_LEAST_SHARE = 1e-16  # of a row's weight, that a risk set holds after rows with far larger risks have left it


@kernel
def _find_terms(moves: Floats, efron: bool, layout: Layout) -> None:
    """Fill in the terms. ``moves`` has the sorted moves' times and strata as its rows."""
    numbers = layout.y
    positions = layout.positions
    count = moves.shape[1]
    terms = 0
    tied = 0
    weight = 0.0
    for k in range(count):
        numbers[_CONTINUES, k] = k > 0 and moves[1, k] == moves[1, k - 1]
        tied += numbers[_EVENT_WEIGHT, k] > 0
        weight += numbers[_EVENT_WEIGHT, k]
        is_last_at_time = k + 1 == count or moves[0, k + 1] != moves[0, k] or moves[1, k + 1] != moves[1, k]
        if not (tied and is_last_at_time):
            continue
        steps = tied if efron else 1
        for step in range(steps):
            numbers[_TERM_WEIGHT, terms] = weight / steps
            numbers[_SHARE_LEFT, terms] = step / steps
            positions[_AFTER, terms] = k
            # Where the events open their stratum there is no move before them, which is marked by the move after.
            positions[_BEFORE, terms] = k - tied if numbers[_CONTINUES, k - tied + 1] else k
            terms += 1
        tied = 0
        weight = 0.0
    positions[_COUNTS, 0] = count
    positions[_COUNTS, 1] = terms


def lay_out(y: Floats, weights: Floats, efron: bool) -> Layout:
    """Find the moves and the terms. At one time, rows leave first and events come last."""
    rows = np.flatnonzero(weights)
    times = y[rows, TIME]
    statuses = y[rows, STATUS]
    signed_weights = weights[rows]
    strata = np.zeros(len(rows))
    if y.shape[1] > START:
        leaving = rows[y[rows, START] >= times.min(initial=np.inf)]
        rows = np.append(rows, leaving)
        times = np.append(times, y[leaving, START])
        statuses = np.append(statuses, np.full(len(leaving), -1.0))
        signed_weights = np.append(signed_weights, -weights[leaving])
        strata = y[rows, STRATUM]
    order = np.lexsort((statuses, -times, strata))

    width = max(len(rows), 2)
    layout = Layout(np.zeros((5, width)), np.zeros((4, width), np.int64), np.zeros((8, width)))
    layout.positions[_ROW, : len(rows)] = rows[order]
    layout.y[_SIGNED_WEIGHT, : len(rows)] = signed_weights[order]
    layout.y[_EVENT_WEIGHT, : len(rows)] = (signed_weights * (statuses > 0))[order]
    _find_terms(np.array([times[order], strata[order]]), efron, layout)
    return layout


def saturated(rows: Rows) -> float:
    """Return the loss when each time's events have equal risks, and far more than the rest of their risk set."""
    terms = slice(rows.positions[_COUNTS, 1])
    weights = rows.y[_TERM_WEIGHT, terms]
    after = rows.positions[_AFTER, terms]
    tied_weights = np.bincount(after, weights)[after]
    return float(weights @ np.log(tied_weights * (1 - rows.y[_SHARE_LEFT, terms])))


@inlined
def _at(positions: Ints, k: int) -> np.uint64:
    return np.uint64(positions[k])  # unsigned indices spare a check for negative ones


@subkernel
def _find_risks(rows: Rows) -> float:
    """Fill in each move's reference, carry and risk. Return the events' weighted sum of relative predictors."""
    moves = rows.positions[_COUNTS, 0]
    eta = rows.eta[0]
    references = rows.memo[_REFERENCE]
    carries = rows.memo[_CARRY]
    risks = rows.memo[_RISK]
    reference = 0.0
    for k in range(moves):
        value = eta[_at(rows.positions[_ROW], k)]
        carries[k] = rows.y[_CONTINUES, k]
        if carries[k] == 0:
            reference = value
        elif value > reference + _LARGEST_RISE:
            carries[k] = math.exp(reference - value)
            reference = value
        references[k] = reference
        risks[k] = value - reference
    signed_weights = rows.y[_SIGNED_WEIGHT]
    event_weights = rows.y[_EVENT_WEIGHT]
    of_events = 0.0
    for k in range(moves):
        of_events += event_weights[k] * (risks[k] + references[k])
    for k in range(moves):
        risks[k] = signed_weights[k] * elementary.exp(risks[k])
    return of_events


@inlined
def _sum_for_term(rows: Rows, t: int) -> float:
    sums = rows.memo[_SUMS]
    share = rows.y[_SHARE_LEFT, t]
    after = sums[_at(rows.positions[_AFTER], t)]
    before = sums[_at(rows.positions[_BEFORE], t)]
    return (1 - share) * after + share * rows.memo[_RESCALE, t] * before


@subkernel
def _find_totals(rows: Rows) -> float:
    """Fill in each term's risk set. Return the weighted sum of their logarithms."""
    moves = rows.positions[_COUNTS, 0]
    terms = rows.positions[_COUNTS, 1]
    references = rows.memo[_REFERENCE]
    totals = rows.memo[_TOTAL]
    weights = rows.y[_TERM_WEIGHT]
    running = 0.0
    for k in range(moves):
        running = running * rows.memo[_CARRY, k] + rows.memo[_RISK, k]
        rows.memo[_SUMS, k] = running
    logarithms = 0.0
    for t in range(terms):
        after = _at(rows.positions[_AFTER], t)
        before = _at(rows.positions[_BEFORE], t)
        rise = references[after] - references[before]
        rescale = math.exp(-rise) if rise else 1.0
        rows.memo[_RESCALE, t] = 0.0 if before == after else rescale
        total = _sum_for_term(rows, t)
        totals[t] = total if total > 0 else _LEAST_SHARE * weights[t]
        logarithms += weights[t] * references[after]
    for t in range(terms):
        logarithms += weights[t] * elementary.log(totals[t])
    return logarithms


@inlined
def _clear(values: Floats) -> None:
    for k in range(len(values)):
        values[k] = 0.0


@inlined
def _deposit(rows: Rows, t: int, amount: float, out: Floats) -> None:
    """Credit a term's amount to the two moves whose sums make up its risk set."""
    share = rows.y[_SHARE_LEFT, t]
    out[_at(rows.positions[_AFTER], t)] += amount * (1 - share)
    out[_at(rows.positions[_BEFORE], t)] += amount * share * rows.memo[_RESCALE, t]


@kernel
def loss(rows: Rows, response: int) -> float:
    """Return the negative logarithm of the partial likelihood."""
    of_events = _find_risks(rows)
    logarithms = _find_totals(rows)
    hazards = rows.memo[_HAZARD]
    spreads = rows.memo[_SCRATCH]
    pulls = rows.pulls[0]
    curvatures = rows.curvatures[0]
    for values in (hazards, spreads, pulls, curvatures):
        _clear(values)
    for t in range(rows.positions[_COUNTS, 1]):
        inverse = 1 / rows.memo[_TOTAL, t]
        rate = rows.y[_TERM_WEIGHT, t] * inverse
        _deposit(rows, t, rate, hazards)
        staying = (1 - rows.y[_SHARE_LEFT, t]) ** 2
        spreads[_at(rows.positions[_AFTER], t)] += rate * inverse * staying
        spreads[_at(rows.positions[_BEFORE], t)] += rate * inverse * (1 - staying) * rows.memo[_RESCALE, t] ** 2
    hazard = spread = carry = 0.0
    for k in range(rows.positions[_COUNTS, 0] - 1, -1, -1):
        hazard = hazard * carry + hazards[k]
        spread = spread * (carry * carry) + spreads[k]
        hazards[k] = hazard
        carry = rows.memo[_CARRY, k]
        i = _at(rows.positions[_ROW], k)
        risk = rows.memo[_RISK, k]
        pulls[i] += rows.y[_EVENT_WEIGHT, k] - risk * hazard
        curvatures[i] += risk * (hazard - abs(risk) * spread)
    return logarithms - of_events


@kernel
def bend(rows: Rows, direction: Floats, out: Floats) -> None:
    """Multiply by the whole Hessian. Its diagonal alone makes slow progress once the inputs order the times well."""
    moves = rows.positions[_COUNTS, 0]
    risks = rows.memo[_RISK]
    means = rows.memo[_SCRATCH]
    _clear(means)
    _clear(out)
    running = 0.0
    for k in range(moves):
        running = running * rows.memo[_CARRY, k] + risks[k] * direction[_at(rows.positions[_ROW], k)]
        rows.memo[_SUMS, k] = running
    for t in range(rows.positions[_COUNTS, 1]):
        _deposit(rows, t, rows.y[_TERM_WEIGHT, t] * _sum_for_term(rows, t) / rows.memo[_TOTAL, t] ** 2, means)
    running = carry = 0.0
    for k in range(moves - 1, -1, -1):
        running = running * carry + means[k]
        carry = rows.memo[_CARRY, k]
        i = _at(rows.positions[_ROW], k)
        out[i] += risks[k] * (rows.memo[_HAZARD, k] * direction[i] - running)
