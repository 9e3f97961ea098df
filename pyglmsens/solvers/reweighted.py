"""Every family but the gaussian, by reweighted least squares with coordinate descent inside.

These need only reach the optimum, not follow R's steps. Columns are centred by the working weights, and a step that
raises the objective is halved. While the active columns are few beside the rows, the quadratic is *compact*: it is
held as their products, which serve several lambdas, and it is solved closely enough that each lambda can start on
the line through the last two solutions. Otherwise sweeps update the working residual.
"""

import math
from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.families.likelihoods import BRESLOW, SOFTMAX, SQUARED, Observed, evaluate
from pyglmsens.runtime.jit import inlined, kernel, subkernel
from pyglmsens.solvers import blas, memory
from pyglmsens.solvers.rules import HUGE_LAMBDA, OUT_OF_ITERATIONS, SOLVED, TOO_MANY_COLUMNS, Rules, path_ends, step
from pyglmsens.solvers.training import (
    FORGOTTEN,
    GRADIENT_SLACK,
    Screen,
    TrainingSet,
    add_stored,
    columns_in_doubt,
    combine_stored,
    correlate,
    stored_dot,
    stored_moments,
    weighted_products,
)

# Thresholds relative to glmnet's, set so that by default we are the nearer to the optimum: for a sweep over the
# residual, a sweep over products, and a whole step on products.
_RESIDUAL_SWEEP, _COMPACT_SWEEP, _COMPACT_STEP = 0.05, 0.001, 0.15
_OLDEST_WEIGHTS = 12  # evaluations for which one set of products may serve
_LARGEST_COMPACT = 1000
_MOST_SWEEPS = 1000  # on one quadratic
_MOST_HALVINGS = 40
_FEWEST_BOUNDED = 300  # with fewer columns outside, computing their gradients is cheaper than bounding them

# Slots of Model.counts and Model.totals.
ACTIVE, PASSES, _SOLVED, _AGE, _COMPACT = range(5)
NULL_LOSS, _LOSS, _LAST_LAMBDA, _OLDER_LAMBDA, _TOLERANCE = range(5)


class Model(NamedTuple):
    """The solver's state. Coefficient arrays have the intercept at place 0, then the active columns, by responses."""

    data: Observed
    offset: Floats
    saturated: float
    intercept: bool
    grouped: bool
    penalty: Floats  # by column; Inf if unusable
    lower: Floats
    upper: Floats
    columns: Ints  # the active ones
    theta: Floats
    anchor: Floats  # theta at the last evaluation that lowered the objective
    older: Floats  # the solution before last
    sums: Floats  # by place: the working weights' sum of the stored column (of 1 at place 0) ...
    norms: Floats  # ... and of the squares of the centred, scaled column
    gradients: Floats  # responses by places, while compact
    products: Floats  # responses by places by places, likewise
    eta: Floats  # responses by rows, as are the next three
    pulls: Floats  # the weighted working residual, less a multiple (shifts) of the working weights
    curvatures: Floats  # as last evaluated
    weights: Floats  # the working weights in use
    flat: Floats  # two rows as long as all of those together: the row weights, and scratch
    shifts: Floats  # by response, as are the next two
    proposal: Floats
    gradient: Floats
    counts: Ints
    totals: Floats
    stop: Ints


def new_model(
    train: TrainingSet,
    data: Observed,
    offset: Floats,
    levels: Floats,
    description: tuple[float, bool, bool],
    limits: tuple[Floats, Floats, Floats],
    stop: Ints,
) -> Model:
    """``description`` is the saturated loss and the two flags; ``limits`` the penalty factors and the bounds."""
    p, n, responses = len(limits[0]), len(train.weights), len(levels)
    by_place, by_row = np.zeros((5, p + 1, responses)), memory.vectors(4 * responses, n).reshape(4, responses, n)
    by_place[0, 0] = levels
    flat = np.tile(train.weights, (2, responses))
    room = min(p, n // 2, _LARGEST_COMPACT) if len(train.data) else 0
    compact = (
        memory.vectors(responses, room),
        memory.matrix(responses * room, room).reshape(responses, room, memory.padded(room)),
    )
    small = (*np.zeros((3, responses)), np.zeros(5, np.int64), np.zeros(5), stop)
    return Model(data, offset, *description, *limits, np.zeros(p, np.int64), *by_place, *compact, *by_row, flat, *small)  # type: ignore[call-arg]


@subkernel
def _objective(train: TrainingSet, model: Model, l1: float, l2: float) -> float:
    """Evaluate the family at the present coefficients."""
    active, theta, penalty = model.counts[ACTIVE], model.theta, 0.0
    for c in range(len(model.eta)):
        level = theta[0, c]
        for a in range(active):
            train.scratch[a] = theta[a + 1, c] * train.factors[model.columns[a]]
            level -= train.scratch[a] * train.means[model.columns[a]]
        eta = model.eta[c]
        for i in range(len(train.weights)):
            eta[i] = level + model.offset[c, i]
        combine_stored(train, model.columns, train.scratch, active, 0, len(eta), eta)
        model.shifts[c] = 0.0
    for a in range(active):
        sizes = squares = 0.0
        for c in range(len(model.eta)):
            sizes, squares = sizes + abs(theta[a + 1, c]), squares + theta[a + 1, c] ** 2
        if squares:
            penalty += model.penalty[model.columns[a]] * (
                l1 * (math.sqrt(squares) if model.grouped else sizes) + l2 * squares / 2
            )
    model.totals[_LOSS] = evaluate(model.data, model.eta, train.weights, model.pulls, model.curvatures)
    return model.totals[_LOSS] + penalty


@subkernel
def _measure(train: TrainingSet, model: Model, first: int, joint: bool) -> None:
    """Find the sums and norms of the active columns from place ``first`` on, under the working weights."""
    active = model.counts[ACTIVE]
    model.counts[_COMPACT] = active <= model.products.shape[1] and len(train.data) > 0
    for a in range(first, active + 1):
        j = model.columns[a - 1]
        for c in range(len(model.eta)):
            if joint and c:
                model.sums[a, c], model.norms[a, c] = model.sums[a, 0], model.norms[a, 0]
                continue
            total, squares = stored_moments(train, j, model.weights[c])
            centred = squares - total * total / model.sums[0, c] if model.intercept else squares
            model.sums[a, c], model.norms[a, c] = total, max(centred, 1e-12 * squares) * train.factors[j] ** 2
    for c in range((1 if joint else len(model.eta)) if model.counts[_COMPACT] else 0):
        block, sums = model.products[c], model.sums[1:, c]
        weighted_products(train, model.columns, first - 1, active, model.weights[c], block)
        for a in range(first - 1, active):
            centre = sums[a] / model.sums[0, c] if model.intercept else 0.0
            for b in range(a):
                scale = train.factors[model.columns[a]] * train.factors[model.columns[b]]
                block[a, b] = block[b, a] = (block[a, b] - centre * sums[b]) * scale
            block[a, a] = model.norms[a + 1, c]


@subkernel
def _reweigh(train: TrainingSet, model: Model, joint: bool) -> None:
    """Take up the last curvatures. Responses that step jointly share each row's largest."""
    for c in range(len(model.eta)):
        weights, total = model.weights[c], 0.0
        for i in range(len(train.weights)):
            weights[i] = model.curvatures[c, i]
        for other in range(len(model.eta) if joint else 0):
            for i in range(len(train.weights)):
                weights[i] = max(weights[i], model.curvatures[other, i])
        for i in range(len(train.weights)):
            total += weights[i]
        model.sums[0, c] = total
    model.counts[_AGE] = 0
    _measure(train, model, 1, joint)


@subkernel
def _step_intercepts(model: Model) -> float:
    largest = 0.0
    for c in range(len(model.eta) if model.intercept else 0):
        total = 0.0
        for i in range(model.pulls.shape[1]):
            total += model.pulls[c, i]
        change = total / model.sums[0, c]
        model.theta[0, c] += change
        model.shifts[c] = -change
        model.totals[_LOSS] -= total * change / 2
        largest = max(largest, total * change)
    return largest


@inlined
def _group_step(model: Model, j: int, norm: float, l1: float, l2: float) -> None:
    """Replace the pulls in ``model.proposal`` by the minimiser under a penalty on their length, within the limits."""
    pulls, lower, upper, squares = model.proposal, model.lower[j], model.upper[j], 0.0
    for c in range(len(pulls)):
        pulls[c] = 0.0 if (pulls[c] < 0 and lower == 0) or (pulls[c] > 0 and upper == 0) else pulls[c]
        squares += pulls[c] ** 2
    shrink = max(1 - l1 / math.sqrt(squares), 0.0) / (norm + l2) if squares else 0.0
    low, high, clipped = 0.0, shrink, False
    for c in range(len(pulls)):
        clipped |= not lower <= pulls[c] * shrink <= upper
    for _ in range(60 if clipped and l1 else 0):
        shrink, squares = (low + high) / 2, 0.0
        for c in range(len(pulls)):
            squares += max(lower, min(upper, pulls[c] * shrink)) ** 2
        low, high = (shrink, high) if shrink * (norm + l2 + l1 / math.sqrt(squares)) < 1 else (low, shrink)
    for c in range(len(pulls)):
        pulls[c] = max(lower, min(upper, pulls[c] * shrink))


@subkernel
def _sweep(train: TrainingSet, model: Model, l1: float, l2: float, joint: bool, all_of_them: bool) -> float:
    """Step each active coefficient, or those not at 0, with the intercepts following. Return the largest step."""
    largest, theta, responses, compact = 0.0, model.theta, len(model.eta), model.counts[_COMPACT]
    for a in range(1, model.counts[ACTIVE] + 1):
        j = model.columns[a - 1]
        factor, penalty = train.factors[j], model.penalty[j]
        if not (all_of_them or compact) and blas.dot(theta[a], theta[a], responses) == 0:
            continue
        for c in range(responses):
            if not (all_of_them or compact or model.grouped) and theta[a, c] == 0:
                model.gradient[c] = 0.0
            elif compact:
                model.gradient[c] = model.gradients[c, a - 1]
            else:
                model.gradient[c] = factor * (stored_dot(train, j, model.pulls[c]) + model.shifts[c] * model.sums[a, c])
            model.proposal[c] = model.gradient[c] + model.norms[a, c] * theta[a, c]
        if model.grouped:
            _group_step(model, j, model.norms[a, 0], l1 * penalty, l2 * penalty)
        for c in range(responses):
            norm, new = model.norms[a, c], model.proposal[c]
            if not model.grouped:
                new = step(new, norm, l1 * penalty, l2 * penalty, model.lower[j], model.upper[j])
            change = new - theta[a, c]
            if change == 0:
                continue
            theta[a, c] = new
            if compact:
                blas.add(model.products[0 if joint else c, a - 1], -change, model.gradients[c], model.counts[ACTIVE])
            else:
                add_stored(train, j, -change * factor, model.weights[c], model.pulls[c])
            if model.intercept:
                centre = model.sums[a, c] / model.sums[0, c]
                model.shifts[c] += change * factor * centre
                theta[0, c] -= change * factor * (centre - train.means[j])
            model.totals[_LOSS] -= change * (model.gradient[c] - change * norm / 2)
            largest = max(largest, norm * change * change)
    return largest


@subkernel
def _gradients(train: TrainingSet, screen: Screen, model: Model, level: float) -> int:
    """Find the size of each outside gradient that may exceed its bar, from the working residual."""
    n, p = len(train.weights), len(model.penalty)
    for c in range(len(model.eta)):
        for i in range(n):
            model.pulls[c, i] += model.shifts[c] * model.weights[c, i]
        model.shifts[c] = 0.0
    if p - model.counts[ACTIVE] < _FEWEST_BOUNDED:
        count = 0
        for j in range(p):
            screen.found[count], screen.stamps[j] = j, FORGOTTEN
            count += screen.bars[j] < math.inf
    else:
        for c in range(len(model.eta)):
            residual = model.flat[1, c * n :]
            for i in range(n):
                residual[i] = model.pulls[c, i] / (train.weights[i] + 1e-300)
        count = columns_in_doubt(train, screen, model.flat[1], model.flat[0], level)
    for c in range(len(model.eta)):
        correlate(train, model.pulls[c], screen.found, count, train.scratch)
        for k in range(count):
            j, size = screen.found[k], abs(train.scratch[k])
            so_far = screen.gradients[j] if c else 0.0
            screen.gradients[j] = math.sqrt(so_far**2 + size**2) if model.grouped else max(so_far, size)
    return count


@subkernel
def _admit(train: TrainingSet, screen: Screen, model: Model, level: float, joint: bool) -> int:
    before = model.counts[ACTIVE]
    for k in range(_gradients(train, screen, model, level)):
        j = screen.found[k]
        if screen.gradients[j] > level * screen.bars[j] + GRADIENT_SLACK * math.sqrt(train.norms[j]):
            model.columns[model.counts[ACTIVE]], screen.bars[j] = j, math.inf
            model.counts[ACTIVE] += 1
    _measure(train, model, before + 1, joint)
    return model.counts[ACTIVE] - before


@subkernel
def _move(target: Floats, source: Floats, share: float, places: int) -> None:
    """Move ``target`` this share of the way to ``source``."""
    for a in range(places):
        for c in range(target.shape[1]):
            target[a, c] = source[a, c] if share == 1 else target[a, c] + share * (source[a, c] - target[a, c])


@subkernel
def _balance_classes(model: Model, l1: float, l2: float) -> None:
    """Shift each column's coefficients together where that lowers the penalty. The softmax does not notice."""
    for a in range(1, model.counts[ACTIVE] + 1):
        j, theta = model.columns[a - 1], model.theta[a]
        least, best = math.inf, 0.0
        for k in range(-1, len(theta) if model.penalty[j] > 0 else 0):
            shift, cost = theta[k] if k >= 0 else 0.0, 0.0
            for value in theta:
                allowed = model.lower[j] <= value - shift <= model.upper[j]
                cost += l1 * abs(value - shift) + l2 * (value - shift) ** 2 / 2 if allowed else math.inf
            if cost < least * (1 - 1e-12):
                least, best = cost, shift
        for c in range(len(theta)):
            theta[c] -= best


@subkernel
def _step_size(model: Model) -> float:
    """Return the largest squared move from the anchor."""
    largest = 0.0
    for a in range(1, model.counts[ACTIVE] + 1):
        for c in range(len(model.eta)):
            largest = max(largest, model.norms[a, c] * (model.theta[a, c] - model.anchor[a, c]) ** 2)
    return largest


@subkernel
def _solve(train: TrainingSet, screen: Screen, model: Model, rules: Rules, penalty: float, tolerance: float) -> int:
    """Solve at one lambda, or with Inf fit the intercepts alone."""
    counts, is_null, is_squared = model.counts, penalty == math.inf, model.data.kind == SQUARED
    l1, l2 = (0.0, 0.0) if is_null else (penalty * rules.alpha, penalty * (1 - rules.alpha))
    # A ridge's optimum sums to 0 over the classes, which shared weights preserve.
    joint, least, halvings, rounds, last_step = model.grouped or rules.alpha == 0, math.inf, 0, 0, math.inf
    while counts[PASSES] <= rules.maxit and not model.stop[0]:
        objective = _objective(train, model, l1, l2)
        if not objective <= least + 1e-13 * (1 + abs(least)) and halvings < _MOST_HALVINGS:
            _move(model.theta, model.anchor, 0.5, counts[ACTIVE] + 1)
            halvings, counts[_AGE] = halvings + 1, _OLDEST_WEIGHTS
            continue
        stale = counts[_AGE] >= _OLDEST_WEIGHTS if counts[_COMPACT] and not is_null else rounds != 1 or halvings > 0
        if model.sums[0, 0] == 0 or (stale and not is_squared):
            _reweigh(train, model, joint)
        least, halvings = objective, 0
        counts[_AGE] += 1
        _move(model.anchor, model.theta, 1.0, counts[ACTIVE] + 1)
        step_size = _step_intercepts(model)
        # A compact quadratic has no residual to check later, so every evaluation is used for that.
        if (rounds == 0 or counts[_COMPACT]) and not is_null:
            _admit(train, screen, model, l1, joint)
        rounds += 1
        for c in range(len(model.eta) if counts[_COMPACT] else 0):
            correlate(train, model.pulls[c], model.columns, counts[ACTIVE], model.gradients[c])
        largest = _sweep(train, model, l1, l2, joint, True)
        counts[PASSES] += 1
        enough = tolerance * (_COMPACT_SWEEP if counts[_COMPACT] else _RESIDUAL_SWEEP)
        if (
            not counts[_COMPACT]
            and max(step_size, largest) < enough
            and (is_null or not _admit(train, screen, model, l1, joint))
        ):
            return SOLVED
        # The quadratic is only a model, so there is no use in solving it far better than it fits.
        enough = max(enough, 0.0 if is_squared else largest * (1e-5 if counts[_COMPACT] else 1e-2))
        for _ in range(_MOST_SWEEPS):
            if largest < enough or model.stop[0]:
                break
            counts[PASSES] += not counts[_COMPACT]  # a pass is one over the data
            largest = _sweep(train, model, l1, l2, joint, False)
        step_size = max(step_size, _step_size(model))
        if model.data.kind == SOFTMAX and not joint and penalty < HUGE_LAMBDA:
            _balance_classes(model, l1, l2)
        if counts[_COMPACT] and step_size < tolerance * _COMPACT_STEP:
            return SOLVED
        if step_size > (0.7 if model.data.kind == SOFTMAX else 0.1) * last_step:
            counts[_AGE] += _OLDEST_WEIGHTS // 3
        last_step = step_size
    return OUT_OF_ITERATIONS


@subkernel
def _extrapolate(model: Model, penalty: float) -> None:
    """Go on from the last solution as it came from the one before, in log lambda, without changing any sign."""
    last, older, ahead = model.totals[_LAST_LAMBDA], model.totals[_OLDER_LAMBDA], 0.0
    if model.counts[_COMPACT] and model.counts[_SOLVED] > 1 and 0 < penalty < last < older:
        ahead = min(math.log(penalty / last) / math.log(last / older), 1.0)
    for a in range(model.counts[ACTIVE] + 1):
        j = model.columns[max(a - 1, 0)]
        for c in range(len(model.eta)):
            now = model.theta[a, c]
            guess = now + ahead * (now - model.older[a, c])
            if a:
                guess = max(model.lower[j], min(model.upper[j], guess)) if guess * now > 0 else 0.0
            model.older[a, c], model.theta[a, c] = now, guess
    model.totals[_OLDER_LAMBDA], model.totals[_LAST_LAMBDA] = last, penalty


@kernel
def start(train: TrainingSet, screen: Screen, model: Model, rules: Rules) -> float:
    """Fit the null model and then the unpenalised columns. Return the smallest lambda that selects no other."""
    for j in range(len(model.penalty)):
        screen.bars[j] = model.penalty[j]
    scale = abs(_objective(train, model, 0.0, 0.0) - model.saturated)
    _solve(train, screen, model, rules, math.inf, 1e-24 * scale)
    model.totals[NULL_LOSS] = _objective(train, model, 0.0, 0.0)
    model.totals[_TOLERANCE] = 2 * rules.thresh * (model.totals[NULL_LOSS] - model.saturated)
    # Small steps say less for the softmax, whose weights overstate its curvature. R itself is looser for Cox.
    model.totals[_TOLERANCE] *= 0.2 if model.data.kind == SOFTMAX else 30.0 if model.data.kind >= BRESLOW else 1.0
    # For ridge, R takes the gradients before the unpenalised columns are fitted.
    if rules.alpha > 0:
        _solve(train, screen, model, rules, HUGE_LAMBDA, min(model.totals[_TOLERANCE], 1e-16 * scale))
        _objective(train, model, 0.0, 0.0)
    largest = 0.0
    for k in range(_gradients(train, screen, model, 0.0)):
        j = screen.found[k]
        if model.penalty[j] > 0 and screen.gradients[j] > GRADIENT_SLACK * math.sqrt(train.norms[j]):
            largest = max(largest, screen.gradients[j] / model.penalty[j])
    return largest / max(rules.alpha, 1e-3)


@kernel
def follow_path(
    train: TrainingSet,
    screen: Screen,
    model: Model,
    rules: Rules,
    lambdas: Floats,
    explained: Floats,
    path: Floats,
    sizes: Ints,
) -> tuple[int, int]:
    """Solve at each lambda after ``start``, and fill ``path[k, :sizes[k]]`` with the rows of the coefficients.

    Return the number of points solved and why the path ended. It can be called again with smaller lambdas.
    """
    counts, totals, responses = model.counts, model.totals, len(model.eta)
    for k in range(len(lambdas)):
        penalty = HUGE_LAMBDA if rules.step > 0 and k == 0 else lambdas[k]
        _extrapolate(model, lambdas[k])
        if _solve(train, screen, model, rules, penalty, totals[_TOLERANCE]) != SOLVED:
            return k, OUT_OF_ITERATIONS
        counts[_SOLVED] += 1
        nonzero = 0
        for a in range(counts[ACTIVE] + 1):
            for c in range(responses):
                path[k, a * responses + c] = model.theta[a, c]
            nonzero += a > 0 and blas.dot(model.theta[a], model.theta[a], responses) > 0
        if nonzero > rules.pmax:
            return k, TOO_MANY_COLUMNS
        sizes[k] = (counts[ACTIVE] + 1) * responses
        explained[k] = (totals[NULL_LOSS] - totals[_LOSS]) / (totals[NULL_LOSS] - model.saturated) if nonzero else 0.0
        if path_ends(rules, explained, k, nonzero):
            return k + 1, SOLVED
    return len(lambdas), SOLVED
