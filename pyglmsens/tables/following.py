"""How closely one column follows from some others, judged by a small greedy fit."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Floats

_MOST_CAUSES = 12
_MOST_TERMS = 25
_EXACT = 1e-9  # a share of variance that is only rounding
_COLLINEAR = 1e-7
_SLIGHT = 0.05
_FAR_BETTER = 0.1
_ROUNDED_MIXTURE = 0.02  # the share of variance that rounding may leave of shares that sum to a constant
_CLEARLY_BETTER = 0.6  # a fit must leave less than this share of what another leaves
_BEYOND_CHANCE = 15  # and gain this much in the information criterion


class Forms(NamedTuple):
    """Columns as they are, as ranks and as normal scores, each standardized."""

    raw: Floats
    ranks: Floats
    scores: Floats
    spreads: Floats  # of the raw values

    @classmethod
    def of(cls, values: Floats) -> Self:
        from scipy.special import ndtri

        shares = (pd.DataFrame(values).rank().to_numpy() - 0.5) / len(values)
        raw = standardized(values)
        return cls(raw, standardized(shares), standardized(ndtri(shares)), (values * raw).mean(axis=0))

    def take(self, columns: list[int]) -> "Forms":
        return Forms(*(form[..., columns] for form in self))


@dataclass(frozen=True)
class Following:
    """How one column follows from some others."""

    explained: float = 0.0  # a share of its variance
    n_causes: int = 0  # 1 unless several explain it clearly better than the best of them
    is_curved: bool = False  # clearly beyond a linear fit of normal scores, which is all that correlated sampling gives
    is_alias: bool = False  # an exact linear combination
    is_mixture: bool = False  # the last of some shares that sum to a constant


class _Fit(NamedTuple):
    terms: list[int]
    left: float  # the share of variance
    criterion: float

    def beats(self, other: "_Fit") -> bool:
        return self.left < _CLEARLY_BETTER * other.left and self.criterion < other.criterion - _BEYOND_CHANCE


def following(column: Forms, others: Forms, levels: Floats, n_fresh: int) -> Following:
    """Fit a column by a few terms in others, and in the indicators of text ``levels``. ``n_fresh`` rows count."""
    n_others = others.raw.shape[1]
    causes = others.take(_forward(others.scores, column.scores[:, 0], _MOST_CAUSES)[0])
    terms, made_of = _terms(causes, levels)
    n_candidates = terms.shape[1] + n_others

    def fit(terms: Floats, target: Floats) -> _Fit:
        return _best_fit(terms, target[:, 0], n_fresh, n_candidates)

    of_scores = fit(terms, column.scores)
    of_values = fit(terms, column.raw)
    best, target = (of_scores, column.scores) if of_scores.left < of_values.left else (of_values, column.raw)
    used = {cause for k in best.terms for cause in made_of[k]}
    singles = [fit(terms[:, [made == (cause,) for made in made_of]], target) for cause in used]
    linear = fit(np.column_stack([causes.scores, levels]), column.scores)
    # The raw values of a skewed column are easier to explain than its scores, so they must win by far.
    is_curved = of_scores.beats(linear) or (of_values.beats(linear) and of_values.left < _FAR_BETTER * linear.left)
    slopes, left = _in_units(column, causes)
    is_mixture = left < _ROUNDED_MIXTURE and np.allclose(slopes, -1, atol=_SLIGHT)
    return Following(
        explained=1 - best.left,
        n_causes=len(used) if all(best.beats(single) for single in singles) else min(len(used), 1),
        is_curved=is_curved,
        is_alias=is_mixture or left < _EXACT,
        is_mixture=is_mixture,
    )


def standardized(values: Floats) -> Floats:
    largest = np.abs(values).max(axis=0)
    scaled = values / np.where(largest > 0, largest, 1)  # so that squares neither overflow nor vanish
    centred = scaled - scaled.mean(axis=0)
    spread = centred.std(axis=0)
    return np.asarray(centred / np.where(spread > 1e-14, spread, np.inf))


def _in_units(column: Forms, causes: Forms) -> tuple[Floats, float]:
    """Return the slopes of a linear fit that are not slight, in the columns' own units, and the variance left."""
    slopes = np.linalg.lstsq(causes.raw, column.raw[:, 0], rcond=None)[0]
    left = np.var(column.raw[:, 0] - causes.raw @ slopes)
    is_used = np.abs(slopes) > _SLIGHT
    return slopes[is_used] * column.spreads[0] / causes.spreads[is_used], float(left)


def _terms(causes: Forms, levels: Floats) -> tuple[Floats, list[tuple[int, ...]]]:
    """Return curves in each cause and products of pairs, and which causes each is made of."""
    raw, ranks, scores, _ = causes
    n_causes = raw.shape[1]
    curves = [raw, ranks, scores, raw**2, ranks**2, ranks**3, ranks**4]
    pairs = list(combinations(range(n_causes), 2))
    products = [raw[:, a] * raw[:, b] for a, b in pairs]
    made_of: list[tuple[int, ...]] = [(j,) for _ in curves for j in range(n_causes)]
    made_of += pairs
    made_of += [(n_causes,)] * levels.shape[1]
    return standardized(np.column_stack([*curves, *products, levels])), made_of


def _forward(terms: Floats, target: Floats, n_steps: int) -> tuple[list[int], list[float]]:
    """Add the best term, again and again. Return the terms, and the variance left at the start and after each."""
    n_rows, n_terms = terms.shape
    agreement = terms.T @ target / n_rows
    remaining = np.ones(n_terms)  # each term's variance apart from those chosen
    factors = np.zeros((0, n_terms))  # the rows of a Cholesky factor
    order: list[int] = []
    left = [1.0]
    while len(order) < n_steps and left[-1] > _EXACT and remaining.max(initial=0) > _COLLINEAR:
        gains = np.where(remaining > _COLLINEAR, agreement**2 / np.maximum(remaining, _COLLINEAR), -1)
        best = int(gains.argmax())
        scale = np.sqrt(remaining[best])
        factor = (terms.T @ terms[:, best] / n_rows - factors.T @ factors[:, best]) / scale
        agreement = agreement - factor * agreement[best] / scale
        remaining = remaining - factor**2
        remaining[best] = 0
        factors = np.vstack([factors, factor])
        order.append(best)
        left.append(max(left[-1] - gains[best], _EXACT))
    return order, left


def _best_fit(terms: Floats, target: Floats, n_fresh: int, n_candidates: int) -> _Fit:
    """Keep the terms that earn their place, by the extended Bayesian information criterion."""
    order, left = _forward(terms, target, min(_MOST_TERMS, n_fresh // 3))
    price = np.log(n_fresh) + 1.5 * np.log(n_candidates)
    criteria = n_fresh * np.log(left) + price * np.arange(len(left))
    size = int(criteria.argmin())
    return _Fit(order[:size], float(left[size] * (n_fresh - 1) / (n_fresh - 1 - size)), float(criteria[size]))
