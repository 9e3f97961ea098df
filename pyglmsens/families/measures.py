"""Measures of held-out predictions, as ``cv.glmnet`` defines them.

``y`` is (rows,) or (responses, rows), and the linear predictor ``eta`` has a further first axis for the lambdas.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.families import likelihoods
from pyglmsens.runtime.jit import kernel

_LEAST_PROBABILITY = 1e-5


@dataclass(frozen=True)
class Measure:
    key: str  # R's type.measure
    name: str  # as R prints it
    loss: Callable[[Floats, Floats], Floats] | None = None  # of y and eta, row by row
    score: Callable[[Floats, Floats, Floats], Floats] | None = None  # or of y, eta and weights, for rows together
    is_gain: bool = False  # whether more is better

    def of_rows(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """Return one value per lambda."""
        if self.loss is not None:
            return self.loss(y, eta) @ (weights / (weights.sum() or 1.0))
        assert self.score is not None
        return self.score(y, eta, weights)

    @property
    def needs_training_rows(self) -> bool:
        return self.score is cox_deviance

    def of_fold(self, y: Floats, eta: Floats, weights: Floats, held: slice) -> Floats:
        """Judge a fold by what it adds to the others, given all rows (Verweij and van Houwelingen, 1993)."""
        training = weights.copy()
        training[held] = 0.0
        added = self.of_rows(y, eta, weights) * weights.sum() - self.of_rows(y, eta, training) * training.sum()
        return added / (weights[held].sum() or 1.0)


def x_log_x(x: Floats) -> Floats:
    return x * np.log(np.where(x > 0, x, 1.0))


def logistic(eta: Floats) -> Floats:
    return 1 / (1 + np.exp(np.minimum(-eta, 700.0)))


def softmax(eta: Floats, axis: int = 1) -> Floats:
    odds = np.exp(eta - eta.max(axis=axis, keepdims=True))
    return odds / odds.sum(axis=axis, keepdims=True)


def by_class(shares: Floats) -> Floats:
    """Return a column for each class. A binomial response or prediction holds only the second's share."""
    return shares if shares.ndim == 2 else np.column_stack([1 - shares, shares])


def _summed(errors: Floats) -> Floats:
    return errors.sum(axis=1) if errors.ndim == 3 else errors


def squared_error(y: Floats, eta: Floats, mean: Callable[[Floats], Floats] = np.asarray, times: int = 1) -> Floats:
    error = y - mean(eta)
    error *= error
    return _summed(error if times == 1 else times * error)


def absolute_error(y: Floats, eta: Floats, mean: Callable[[Floats], Floats] = np.asarray, times: int = 1) -> Floats:
    return times * _summed(np.abs(y - mean(eta)))


def binomial_deviance(y: Floats, eta: Floats) -> Floats:
    limit = np.log(1 / _LEAST_PROBABILITY - 1)
    eta = eta.clip(-limit, limit)
    return 2 * (np.log1p(np.exp(eta)) - y * eta + (x_log_x(y) + x_log_x(1 - y)))


def multinomial_deviance(y: Floats, eta: Floats) -> Floats:
    shares = softmax(eta).clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    return 2 * _summed(x_log_x(y) - y * np.log(shares))


def poisson_deviance(y: Floats, eta: Floats) -> Floats:
    return 2 * (np.exp(np.minimum(eta, 250.0)) - y * eta + (x_log_x(y) - y))


def misclassified(y: Floats, eta: Floats) -> Floats:
    if y.ndim == 1:
        return np.where(eta > 0, 1 - y, y)
    return 1 - y[eta.argmax(axis=1), np.arange(y.shape[1])]


def cox_saturated(y: Floats, weights: Floats, efron: bool = False) -> float:
    """Return the least loss that any linear predictor can reach."""
    events = y[1] * weights > 0
    times = np.unique(y[0][events], return_inverse=True)[1]
    counts, totals = np.bincount(times), np.bincount(times, weights[events])
    log_factorials = np.append(0.0, np.log(np.arange(1, counts.max(initial=0) + 1)).cumsum())
    ties = totals @ (log_factorials[counts] / counts - np.log(counts)) if efron else 0.0
    return float(x_log_x(totals).sum() + ties)


def cox_deviance(y: Floats, eta: Floats, weights: Floats) -> Floats:
    """Breslow's deviance per unit of weight, whichever rule for ties the fit used."""
    data = likelihoods.Observed(likelihoods.BRESLOW, np.array(y, order="C"), np.argsort(y[0]))
    scratch, weights = np.empty((2, 1, len(weights))), np.array(weights)
    losses = [likelihoods.evaluate(data, np.array(one, ndmin=2), weights, *scratch) for one in eta]
    return 2 * (np.array(losses) - cox_saturated(y, weights)) / (weights.sum() or 1.0)


@kernel
def _concordant_share(ranks: Ints, groups: Ints, events: Floats, weights: Floats, tree: Floats) -> float:
    """Go back in time, keeping the weight of later rows at each rank of risk in a Fenwick tree."""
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
            later, node = later + weights[i], ranks[i] + 1
            while node < len(tree):
                tree[node] += weights[i]
                node += node & -node
        first = last
    return agreeing / pairs


def concordance(y: Floats, eta: Floats, weights: Floats) -> Floats:
    """Return Harrell's C: NaN if no pair can be compared. A row censored at an event's time counts as later."""
    groups = np.unique(-y[0], return_inverse=True)[1] * 2 + y[1].astype(np.int64)
    order = np.argsort(groups)
    rows = groups[order], (y[1] * weights)[order], weights[order]
    ranks = (np.unique(one[order], return_inverse=True)[1] for one in eta)
    return np.array([_concordant_share(one, *rows, np.zeros(len(order) + 1)) for one in ranks])


def area_under_roc(y: Floats, eta: Floats, weights: Floats) -> Floats:
    # Each row is an event and a censored row at one time, weighted by its shares of the two classes.
    shares, statuses = np.concatenate([y * weights, (1 - y) * weights]), np.repeat([1.0, 0.0], len(y))
    kept = shares > 0
    return concordance(np.array([np.ones(kept.sum()), statuses[kept]]), np.tile(eta, 2)[:, kept], shares[kept])
