"""Choosing among a few hundred candidate terms, by adding, dropping and swapping one at a time.

A study does this thousands of times, so it is compiled and works on the candidates' products alone. Sweeping that
matrix on a term (Goodnight, 1979) moves the term into or out of the least-squares fit, and leaves what any next move
would gain in plain sight.

The score of k terms on n runs is ``log(unexplained) - mean cost * log(1 - k / n)``, and lower is better. With a cost of
2 it is the logarithm of generalised cross-validation. Terms picked from thousands must cost more than that.
"""

import math
from typing import NamedTuple

from pyglmsens.base.arrays import Bools, Floats, Ints
from pyglmsens.runtime.jit import kernel, subkernel

_LEAST_PIVOT = 1e-7  # a term of which less than this share is new repeats those in the fit
_LEAST_GAIN = 1e-6  # within it the earlier candidate wins, so that rounding never decides
_WORST_SWAP = 1.3  # a swap that raises the unexplained share more than this is not worth scoring
_NO_TERM = -1


class Selection(NamedTuple):
    """The candidates, and which of them are in the fit."""

    products: Floats  # of the centred candidates and last the response, each of length 1; swept on those chosen
    chosen: Bools
    costs: Floats
    owners: Ints  # (candidates, factors): the inputs in each, filled up with -1
    uses: Ints  # by input, how many chosen terms hold it


class Rules(NamedTuple):
    runs: float
    input_cost: float  # paid once for each input in the fit
    cost_share: float  # below 1, terms get in more easily
    negligible: float  # added to the unexplained share, so that nothing is gained by going far below it
    most_terms: int
    most_additions: int


@subkernel
def _count_uses(selection: Selection, term: int, change: int) -> None:
    for owner in selection.owners[term]:
        if owner >= 0:
            selection.uses[owner] += change


@subkernel
def _move(selection: Selection, term: int) -> None:
    """Take a term in, or out if it is in."""
    products = selection.products
    sign = -1 if selection.chosen[term] else 1
    pivot_row = products[term]
    inverse = 1.0 / pivot_row[term]
    for a in range(len(products)):
        if a != term:
            row = products[a]
            ratio = row[term] * inverse
            for b in range(len(products)):
                row[b] -= ratio * pivot_row[b]
            row[term] = sign * ratio
    for b in range(len(products)):
        pivot_row[b] *= sign * inverse
    pivot_row[term] = -inverse
    selection.chosen[term] = sign > 0
    _count_uses(selection, term, sign)


@subkernel
def _price(selection: Selection, rules: Rules, term: int) -> float:
    """Return a term's cost, with that of any input that no other chosen term holds."""
    own_use = 1 if selection.chosen[term] else 0
    price = selection.costs[term]
    for owner in selection.owners[term]:
        if owner >= 0 and selection.uses[owner] == own_use:
            price += rules.input_cost
    return price


@subkernel
def _score(rules: Rules, unexplained: float, cost: float, size: int) -> float:
    penalty = -rules.cost_share * cost / max(size, 1) * math.log(1 - size / rules.runs)
    return math.log(max(unexplained, 0.0) + rules.negligible) + penalty


@subkernel
def _best_single(selection: Selection, rules: Rules, cost: float, size: int, change: int) -> int:
    """Return the term that is best to add (``change`` 1) or to drop (-1), if any improves the score."""
    products = selection.products
    last = len(products) - 1
    best = _NO_TERM
    to_beat = _score(rules, products[last, last], cost, size)
    for term in range(last):
        can_move = selection.chosen[term] if change < 0 else products[term, term] > _LEAST_PIVOT
        if can_move:
            unexplained = products[last, last] - products[last, term] ** 2 / products[term, term]
            score = _score(rules, unexplained, cost + change * _price(selection, rules, term), size + change)
            if score < to_beat - _LEAST_GAIN:
                best = term
                to_beat = score
    return best


@subkernel
def _best_swap(selection: Selection, rules: Rules, cost: float, size: int) -> tuple[int, int]:
    """Return the terms to drop and to add in its place, if any pair improves the score."""
    products = selection.products
    last = len(products) - 1
    best = (_NO_TERM, _NO_TERM)
    to_beat = _score(rules, products[last, last], cost, size)
    bound = _WORST_SWAP * products[last, last] + rules.negligible
    for old in range(last):
        if not selection.chosen[old]:
            continue
        cost_without = cost - _price(selection, rules, old)
        unexplained_without = products[last, last] - products[last, old] ** 2 / products[old, old]
        _count_uses(selection, old, -1)
        for new in range(last):
            ratio = products[old, new] / products[old, old]
            pivot = products[new, new] - ratio * products[old, new]
            if selection.chosen[new] or pivot <= _LEAST_PIVOT:
                continue
            unexplained = unexplained_without - (products[last, new] - ratio * products[last, old]) ** 2 / pivot
            if unexplained < bound:
                score = _score(rules, unexplained, cost_without + _price(selection, rules, new), size)
                if score < to_beat - _LEAST_GAIN:
                    best = (old, new)
                    to_beat = score
        _count_uses(selection, old, 1)
    return best


@kernel
def improve(selection: Selection, rules: Rules, n_starting: int) -> float:
    """Take in the first ``n_starting`` candidates, move until no move pays, and return the score."""
    products = selection.products
    last = len(products) - 1
    for term in range(n_starting):
        if products[term, term] > _LEAST_PIVOT**1.5:
            _move(selection, term)
    additions = 0
    moves_left = 4 * last  # every move lowers the score, so only rounding could make them cycle
    while True:
        size = 0
        cost = 0.0
        for term in range(last):
            if selection.chosen[term]:
                size += 1
                cost += selection.costs[term]
        for uses in selection.uses:
            if uses > 0:
                cost += rules.input_cost
        new = _NO_TERM
        old = _best_single(selection, rules, cost, size, -1)
        if old == _NO_TERM and size < rules.most_terms and additions < rules.most_additions:
            new = _best_single(selection, rules, cost, size, 1)
            additions += new != _NO_TERM
        if old == _NO_TERM and new == _NO_TERM:
            old, new = _best_swap(selection, rules, cost, size)
        if (old == _NO_TERM and new == _NO_TERM) or moves_left == 0:
            return _score(rules, products[last, last], cost, size)
        moves_left -= 1
        if old != _NO_TERM:
            _move(selection, old)
        if new != _NO_TERM:
            _move(selection, new)
