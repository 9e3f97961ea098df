"""Shapley effects of any surrogate, with the inputs joined by a Gaussian copula.

Take the inputs in some order. Each one's normal score is what the earlier ones predict, plus something new. An input's
gain is the variance that its new part causes, after averaging over the new parts of those after it. To estimate that,
redraw its new part twice, once with the later parts kept and once with them redrawn, and halve the product of the two
changes in the response. Each point of the lattice has an order of its own.
"""

from dataclasses import dataclass

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.study.shares.dependence import RIDGE, correlations
from pyglmsens.study.shares.lattice import FEWEST_COPIES, POINTS, Parts, cube
from pyglmsens.study.shares.population import Population, quantiles
from pyglmsens.surrogate.model import Marginal

_CORRECTIONS = 6


def _root(correlation: Floats) -> Floats:
    """Return the square root of the nearest matrix of possible correlations."""
    values, vectors = np.linalg.eigh(correlation)
    root = (vectors * np.sqrt(values.clip(min=0.0))) @ vectors.T
    return root / np.linalg.norm(root, axis=0)


def _scores_of_runs(population: Population, cluster: Ints) -> Floats:
    """Find the correlations of normal scores that give these inputs those that they have in the runs."""
    from scipy import special

    runs = population.runs
    columns = np.column_stack([population.numbers(runs.X, position) for position in cluster.tolist()])
    wanted = correlations(columns, runs.weights)
    marginals = [Marginal(np.sort(column), runs.weights[column.argsort()]) for column in columns.T]
    scores = special.ndtri(np.vstack([cube(len(cluster), copy) for copy in range(FEWEST_COPIES)]))
    root = _root(wanted)
    for _ in range(_CORRECTIONS):
        drawn = np.column_stack(list(map(quantiles, marginals, special.ndtr(scores @ root).T)))
        root = _root(root.T @ root + wanted - correlations(drawn, np.ones(len(drawn))))
    return root.T @ root


def _score_correlations(population: Population, players: Ints) -> Floats:
    found = np.eye(len(players))
    space = population.space
    for cluster in population.dependence.clusters:
        inside = np.flatnonzero(np.isin(players, cluster))
        if space is None:
            found[np.ix_(inside, inside)] = _scores_of_runs(population, players[inside])
        else:
            places = [space.names.index(population.inputs.names[position]) for position in players[inside]]
            mixing = space.mixed(np.eye(len(space.names)))[:, places]
            found[np.ix_(inside, inside)] = mixing.T @ mixing
    return found + RIDGE * np.eye(len(players))


@dataclass(frozen=True, eq=False)
class _Game:
    population: Population
    players: Ints  # ascending, with every input that the surrogate uses
    correlation: Floats  # of their scores

    def _response(self, scores: Floats, rows: Floats) -> Floats:
        """Evaluate the surrogate at the scores of the inputs that it uses. ``rows`` is overwritten."""
        from scipy import special

        population = self.population
        for position, shares in zip(population.used, special.ndtr(scores).T, strict=True):
            rows[:, population.inputs.columns(position)] = quantiles(population.marginal(position), shares)
        return population.surrogate.evaluate(rows)

    def estimate(self, points: Floats) -> tuple[float, Floats]:
        from scipy import special

        first_draw, second_draw, keys = np.hsplit(points, 3)
        orders = keys.argsort(axis=1)
        new_parts = special.ndtri(np.take_along_axis(first_draw, orders, axis=1))
        redrawn = special.ndtri(np.take_along_axis(second_draw, orders, axis=1))
        factors = np.linalg.cholesky(self.correlation[orders[:, :, None], orders[:, None, :]])
        places_of_used = orders.argsort(axis=1)[:, np.isin(self.players, self.population.used)]
        loadings = np.take_along_axis(factors, places_of_used[:, :, None], axis=1)  # points, used inputs, places

        rows = np.tile(self.population.runs.X[0], (POINTS, 1))
        scores = np.einsum("pjk,pk->pj", loadings, new_parts)
        base = self._response(scores, rows)
        with_later_redrawn = scores
        before = base
        gains = np.zeros(len(self.players))
        for place in reversed(range(len(self.players))):
            step = loadings[:, :, place] * (redrawn - new_parts)[:, place, None]
            with_later_redrawn = with_later_redrawn + step
            after = self._response(with_later_redrawn, rows)
            products = (self._response(scores + step, rows) - base) * (after - before)
            gains += np.bincount(orders[:, place], products, len(gains)) / (2 * POINTS)
            before = after
        return float(gains.sum()), gains


def sampled_parts(population: Population, players: Ints) -> Parts:
    """Share out the surrogate's variance among the ``players``."""
    game = _Game(population, players, _score_correlations(population, players))
    found = population.averaged(game.estimate, 3 * len(players))
    parts = found.parts.clip(min=0.0)
    variance = max(found.variance, 0.0)
    return found._replace(variance=variance, parts=parts / (parts.sum() or 1.0) * variance)
