"""Each family's loss, gradient and working weights, as kernels.

Arrays are responses by rows. ``w`` weighs the rows, and a row of weight 0 plays no part.
"""

import math
from typing import NamedTuple

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.jit import kernel, subkernel

SQUARED, LOGISTIC, POISSON, SOFTMAX, BRESLOW, EFRON = range(6)
_LEAST_CURVATURE = 1e-10


class Observed(NamedTuple):
    kind: int
    y: Floats  # for Cox: times, then statuses
    order: Ints  # for Cox: the rows by rising time


@subkernel
def _squared(y: Floats, eta: Floats, w: Floats, pulls: Floats, curvatures: Floats) -> float:
    loss = 0.0
    for c in range(len(eta)):
        for i in range(len(w)):
            error = y[c, i] - eta[c, i]
            pulls[c, i], curvatures[c, i] = w[i] * error, w[i]
            loss += w[i] * error * error / 2
    return loss


@subkernel
def _logistic(y: Floats, eta: Floats, w: Floats, pulls: Floats, curvatures: Floats) -> float:
    # Logarithms are dear, so rows of equal weight share one.
    loss, product, weight = 0.0, 1.0, 0.0
    for i in range(len(w)):
        if w[i] == 0:
            pulls[i] = curvatures[i] = 0.0
            continue
        odds = math.exp(-abs(eta[i]))
        likelier = 1 / (1 + odds)
        pulls[i] = w[i] * (y[i] - (likelier if eta[i] > 0 else odds * likelier))
        curvatures[i] = w[i] * max(odds * likelier * likelier, _LEAST_CURVATURE)
        if w[i] != weight or product > 1e100:
            loss, product, weight = loss + weight * math.log(product), 1.0, w[i]
        product *= 1 + odds
        loss += w[i] * (max(eta[i], 0.0) - y[i] * eta[i])
    return loss + weight * math.log(product)


@subkernel
def _poisson(y: Floats, eta: Floats, w: Floats, pulls: Floats, curvatures: Floats) -> float:
    loss = 0.0
    for i in range(len(w)):
        mean = math.exp(min(eta[i], 250.0)) if w[i] else 0.0
        pulls[i], curvatures[i] = w[i] * (y[i] - mean), w[i] * mean
        loss += w[i] * (mean - y[i] * eta[i])
    return loss


@subkernel
def _softmax(y: Floats, eta: Floats, w: Floats, pulls: Floats, curvatures: Floats) -> float:
    loss, classes, product, weight = 0.0, len(eta), 1.0, 0.0
    for i in range(len(w)):
        top, total = -math.inf, 0.0
        for c in range(classes):
            top = max(top, eta[c, i])
        for c in range(classes):
            pulls[c, i] = math.exp(eta[c, i] - top) if w[i] and eta[c, i] < top else 1.0
            total += pulls[c, i]
        if w[i] != weight or product > 1e100:
            loss, product, weight = loss + weight * math.log(product), 1.0, w[i]
        product *= total
        for c in range(classes):
            share = pulls[c, i] / total
            loss -= w[i] * y[c, i] * (eta[c, i] - top)
            # Enlarged, so that all classes can step at once without overshooting.
            pulls[c, i], curvatures[c, i] = (
                w[i] * (y[c, i] - share),
                w[i] * max(1.5 * share * (1 - share), _LEAST_CURVATURE),
            )
    return loss + weight * math.log(product)


@subkernel
def _cox(data: Observed, eta: Floats, w: Floats, pulls: Floats, curvatures: Floats) -> float:
    time, status, order = data.y[0], data.y[1], data.order
    top, at_risk, loss = -math.inf, 0.0, 0.0
    for i in order:
        top = max(top, eta[i]) if w[i] else top
    # Until the second pass replaces them, pulls hold each row's risk, and curvatures that of it and all later rows.
    for k in range(len(order) - 1, -1, -1):
        i = order[k]
        pulls[i] = w[i] * math.exp(max(eta[i] - top, -300.0)) if w[i] else 0.0
        at_risk += pulls[i]
        curvatures[i] = at_risk
    hazard = spread = 0.0
    first = 0
    while first < len(order):
        last, events, weight, risk = first, 0, 0.0, 0.0
        while last < len(order) and time[order[last]] == time[order[first]]:
            i = order[last]
            if status[i] * w[i] > 0:
                events, weight, risk = events + 1, weight + w[i], risk + pulls[i]
                loss -= w[i] * (eta[i] - top)
            last += 1
        # Under Efron's rule, tied events leave the risk set a share at a time.
        own_hazard, own_spread, steps = hazard, spread, events if data.kind == EFRON else min(events, 1)
        for step in range(steps):
            left, share = curvatures[order[first]] - risk * step / steps, 1 - step / steps
            loss += weight / steps * math.log(left)
            rate = weight / (steps * left)
            hazard, spread = hazard + rate, spread + rate / left
            own_hazard, own_spread = own_hazard + rate * share, own_spread + rate / left * share * share
        for k in range(first, last):
            i = order[k]
            expected = pulls[i] * (own_hazard if status[i] else hazard)
            curvatures[i] = max(
                expected - pulls[i] ** 2 * (own_spread if status[i] else spread), w[i] * _LEAST_CURVATURE
            )
            pulls[i] = w[i] * status[i] - expected
        first = last
    return loss


@kernel
def evaluate(data: Observed, eta: Floats, w: Floats, pulls: Floats, curvatures: Floats) -> float:
    """Return the loss. Fill ``pulls`` with its negative gradient, and ``curvatures`` with working weights."""
    if data.kind == SQUARED:
        return _squared(data.y, eta, w, pulls, curvatures)
    if data.kind == LOGISTIC:
        return _logistic(data.y[0], eta[0], w, pulls[0], curvatures[0])
    if data.kind == POISSON:
        return _poisson(data.y[0], eta[0], w, pulls[0], curvatures[0])
    if data.kind == SOFTMAX:
        return _softmax(data.y, eta, w, pulls, curvatures)
    return _cox(data, eta[0], w, pulls[0], curvatures[0])
