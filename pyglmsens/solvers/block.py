"""Sweeps of coordinate descent that get their gradients from the candidates' products with each other.

``block[k, a]`` is the product of the columns at places k and a, for active a. An active row keeps only those with later
places. ``partial[k]`` is the gradient if coefficient k and all that its row keeps were 0. So a sweep reads one
triangle, once: a row first gives its own gradient what the later places contribute, and then carries its own change to
them. Rows are padded with zeros to whole cache lines.

``settings`` repeats each active place's norm, penalty factor and limits, so that eight can be loaded at once. At other
places the limits are 0.
"""

from pyglmsens.base.arrays import Floats
from pyglmsens.runtime.jit import inlined, merged
from pyglmsens.solvers import blas, lanes
from pyglmsens.solvers.candidates import FACTOR, LOWER, NORM, UPPER, Descent, enters, move
from pyglmsens.solvers.lanes import Lanes, load, store
from pyglmsens.solvers.memory import LANES, unsigned, variable
from pyglmsens.solvers.rules import step
from pyglmsens.solvers.tiles import COLUMNS_TOGETHER, correlate_each
from pyglmsens.solvers.training import TrainingSet, products, weigh_column

_SAME = 1e-15  # two ways to a gradient agree if they differ by no larger share of it
_MOST_IN_CACHE = 500  # active columns, whose triangle fills 1 MB


@inlined
def _line_of(place: int) -> int:
    """Return the first place in the same cache line."""
    return place & -LANES


@merged
def add_waiting(train: TrainingSet, state: Descent, first: int, gradients: Floats) -> None:
    """Fill the rows of the new candidates, from this place on."""
    block = state.block
    active = state.tally.active
    stop = state.tally.candidates
    if len(train.gram):
        for k in range(first, stop):
            products(train, state.column[k], state.column, active, block[k])
    else:
        for top in range(first, stop, COLUMNS_TOGETHER):
            weighted = state.weighted[: min(COLUMNS_TOGETHER, stop - top)]
            for k in range(len(weighted)):
                weigh_column(train, state.column[top + k], weighted[k])
            correlate_each(train, weighted, state.column, active, block[top:])
    for k in range(first, stop):
        if active % LANES:
            store(block, (k, _line_of(active)), lanes.load_first(block, (k, _line_of(active)), active % LANES))
        state.partial[k] = gradients[state.column[k]] + blas.dot_lines(block, k, state.theta, 0, active)


@merged
def add_active(train: TrainingSet, state: Descent, new: int, old: int) -> None:
    """Add a column for the candidate that has just changed places with another, to be the last active one."""
    block = state.block
    candidates = state.tally.candidates
    j = state.column[new]
    state.settings[NORM, new] = state.norms[j]
    state.settings[FACTOR, new] = state.penalty.factors[j]
    state.settings[LOWER, new] = state.penalty.lower[j]
    state.settings[UPPER, new] = state.penalty.upper[j]
    if new % LANES == 0:
        for k in range(max(candidates, new + LANES)):
            store(block, (k, new), lanes.zeros())
    own = state.partial[old] - blas.dot_lines(block, old, state.theta, 0, new)
    state.partial[old] = state.partial[new]
    state.partial[new] = own
    for k in range(new):
        block[k, unsigned(new)] = block[unsigned(old), k]
    for k in range(0, new, LANES):
        store(block, (old, k), load(block, (new, k)))
    store(block, (new, _line_of(new)), lanes.zeros())
    waiting = candidates - new - 1
    products(train, j, state.column[new + 1 :], waiting, train.scratch)
    for k in range(waiting):
        block[unsigned(new + 1 + k), unsigned(new)] = train.scratch[k]


@inlined
def pull_at(state: Descent, k: int) -> float:
    """Return the gradient that the candidate at place k would have if its own coefficient were 0."""
    active = state.tally.active
    first = _line_of(k) if k < active else 0
    return state.partial[unsigned(k)] - blas.dot_lines(state.block, k, state.theta, first, active)


@inlined
def visit(state: Descent, first: int, l1: float, l2: float) -> int:
    """Step the candidates from this visit on. Return the first visit to one that has to become active, or the end."""
    active = state.tally.active
    count = state.tally.candidates
    for position in range(first, count):
        j = unsigned(state.visits[unsigned(position)])
        k = state.place[j]
        pull = pull_at(state, k)
        if k < active:
            undo = move(state, j, unsigned(k), pull, l1, l2)
            blas.add_lines(state.block, k, undo, state.partial, _line_of(k), active)
        elif enters(state, j, pull, l1, l2):
            return position
    return count


@inlined
def _step_strip(state: Descent, top: int, old: Lanes, pulls: Lanes, l1: float, l2: float) -> tuple[Lanes, Lanes]:
    """Step eight neighbouring places in turn. Return their coefficients, and the pulls that each met in its turn.

    Each step waits for the one before, so the wait is kept short by supposing that none reaches or leaves 0 or a
    limit, which makes it linear. That is checked afterwards.
    """
    settings = state.settings
    norms = load(settings, (NORM, top))
    lasso = l1 * load(settings, (FACTOR, top))
    ridge = l2 * load(settings, (FACTOR, top))
    lower = load(settings, (LOWER, top))
    upper = load(settings, (UPPER, top))

    slopes = lanes.where_nonzero(old, lanes.reciprocal(norms + ridge))
    supposed = old - step(pulls, norms, lasso, ridge, lower, upper)
    met = pulls
    for r in range(LANES - 1):
        row = load(state.block, (top + r, top))
        undo = lanes.lane(supposed, r)
        supposed -= undo * (row * slopes)
        met += undo * row
    new = step(met, norms, lasso, ridge, lower, upper)
    miss = (old - new - supposed) * norms
    if not lanes.any_above(miss * miss, _SAME**2 * met * met):
        return new, met

    for r in range(LANES):  # each round settles one more lane
        new = step(pulls, norms, lasso, ridge, lower, upper)
        pulls += lanes.lane(old - new, r) * load(state.block, (top + r, top))
    return new, pulls


@inlined
def _carry_to_line(state: Descent, top: int, undo: Lanes, line: int) -> None:
    sums = load(state.partial, line)
    for r in range(LANES):
        sums += lanes.lane(undo, r) * load(state.block, (top + r, line))
    store(state.partial, line, sums)


@inlined
def _later_part(state: Descent, top: int, stop: int) -> Lanes:
    """Return what the later places take off the gradients of a strip."""
    return blas.dot8(state.block, blas.strip(top), state.theta, top, _line_of(stop + LANES - 1))


@inlined
def _carry(state: Descent, top: int, undo: Lanes, stop: int) -> Lanes:
    """Carry a strip's changes to later strips, and return the next strip's ``_later_part``."""
    below = top + LANES
    if stop > _MOST_IN_CACHE:
        # Go back over the lines that were read last, and then fetch few rows at a time.
        i = _line_of(stop - 1)
        while i >= below:
            _carry_to_line(state, top, undo, i)
            i = lanes.next_line(i - 2 * LANES)
        return _later_part(state, below, stop)

    # One job waits for the steps and the other for the cache, so in one loop each hides the other.
    block = state.block
    a = b = c = d = e = f = g = h = lanes.zeros()
    i = below
    while i < stop:
        _carry_to_line(state, top, undo, i)
        part = load(state.theta, i)
        a += load(block, (below, i)) * part
        b += load(block, (below + 1, i)) * part
        c += load(block, (below + 2, i)) * part
        d += load(block, (below + 3, i)) * part
        e += load(block, (below + 4, i)) * part
        f += load(block, (below + 5, i)) * part
        g += load(block, (below + 6, i)) * part
        h += load(block, (below + 7, i)) * part
        i = lanes.next_line(i)
    return lanes.totals((a, b, c, d, e, f, g, h))


@inlined
def sweep_active(state: Descent, l1: float, l2: float) -> None:
    """Step each active column in order of entry, in strips of eight."""
    active = state.tally.active
    theta = state.theta
    partial = state.partial
    largest = explained = lanes.zeros()
    later = _later_part(state, variable(0), active)
    for top in range(0, active, LANES):
        old = load(theta, top)
        new, pulls = _step_strip(state, top, old, load(partial, top) - later, l1, l2)
        undo = old - new
        store(theta, top, new)
        store(partial, top, pulls + later)
        later = _carry(state, top, undo, active)
        norms = load(state.settings, (NORM, top))
        explained -= undo * (2.0 * pulls - norms * (new + old))
        largest = lanes.larger(largest, norms * undo * undo)
    state.tally.explained += lanes.total(explained)
    for r in range(LANES):
        state.tally.largest = lanes.larger(state.tally.largest, lanes.lane(largest, r))
