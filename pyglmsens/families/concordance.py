"""The share of pairs of rows that predictions put in the right order: Harrell's C, and the area under a ROC curve."""

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.families.risk_sets import START, STATUS, TIME
from pyglmsens.runtime.jit import kernel


@kernel
def _concordant_share(ranks: Ints, groups: Ints, events: Floats, weights: Floats, tree: Floats) -> float:
    """Go back in time, keeping the weight of the rows at risk at each rank of the prediction in a Fenwick tree."""
    agreeing = pairs = later = 0.0
    first = 0
    while first < len(ranks):
        last = first
        while last < len(ranks) and groups[last] == groups[first]:
            last += 1
        for i in range(first, last):
            pairs += events[i] * later
            for end in (ranks[i], ranks[i] + 1):  # below this rank, and up to it: a tie counts half
                while end > 0:
                    agreeing += events[i] * tree[end] / 2
                    end -= end & -end
        for i in range(first, last):
            later += weights[i]
            node = ranks[i] + 1
            while node < len(tree):
                tree[node] += weights[i]
                node += node & -node
        first = last
    return agreeing / pairs


def concordance(y: Floats, eta: Floats, weights: Floats) -> Floats:
    """Return Harrell's C: NaN if no pair can be compared. As in R, pairs may span strata.

    A row censored at an event's time counts as later, and one that starts at or after that time is not compared.
    """
    rows = np.arange(len(weights))
    times = y[TIME]
    statuses = y[STATUS]
    if len(y) > START:
        # At its start, a row is taken out again by a censored row of the opposite weight.
        rows = np.tile(rows, 2)
        times = np.append(times, y[START])
        statuses = np.append(statuses, np.zeros(len(weights)))
        weights = np.append(weights, -weights)
    groups = np.unique(-times, return_inverse=True)[1] * 2 + statuses.astype(np.int64)
    order = np.argsort(groups)
    rows = rows[order]
    groups = groups[order]
    events = (statuses * weights)[order]
    weights = weights[order]
    shares = np.empty(len(eta))
    for k, one in enumerate(eta):
        ranks = np.unique(one[rows], return_inverse=True)[1]
        shares[k] = _concordant_share(ranks, groups, events, weights, np.zeros(len(order) + 1))
    return shares


def area_under_roc(y: Floats, eta: Floats, weights: Floats) -> Floats:
    # Each row is an event and a censored row at one time, weighted by its shares of the two classes.
    shares = np.concatenate([y * weights, (1 - y) * weights])
    statuses = np.repeat([1.0, 0.0], len(y))
    kept = shares > 0
    return concordance(np.array([np.ones(kept.sum()), statuses[kept]]), np.tile(eta, 2)[:, kept], shares[kept])
