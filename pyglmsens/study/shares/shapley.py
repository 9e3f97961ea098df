"""Shapley effects (Owen, 2014): shares of the variance that add up, however the inputs depend on each other."""

from collections.abc import Iterable

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.study.shares.dependence import correlations, independent_runs, plane_parts, precision, standardised
from pyglmsens.study.shares.lattice import Parts
from pyglmsens.study.shares.population import Population, variance_of
from pyglmsens.study.shares.shapley_linear import linear_parts
from pyglmsens.study.shares.shapley_sampled import sampled_parts
from pyglmsens.study.shares.sobol import closed_form

_MOST_SAMPLED = 20  # inputs; the work grows as their square
_MOST_FROM_RUNS = 400
_RUNS_PER_INPUT = 2  # with fewer, correlations are mostly chance
_ALIAS = 0.999


def _players(population: Population, among: Ints, room: int) -> Ints:
    """Choose the used inputs and their aliases, and while there is room those most correlated with them."""
    closeness = population.dependence.closeness[among]
    priority = np.where(np.isin(among, population.used), np.inf, closeness)
    count = max(room, int((priority > _ALIAS).sum()))
    return np.sort(among[np.argsort(-priority, kind="stable")[:count]])


def _room_in_runs(population: Population) -> int:
    return min(_MOST_FROM_RUNS, int(independent_runs(population.runs) / _RUNS_PER_INPUT))


def _columns(population: Population, X: Floats, players: Ints, added: Floats) -> Floats:
    """Return a column for each player: what it adds to the response if it is used, and else its own values."""
    of_used = dict(zip(population.used, added.T, strict=True))
    return np.column_stack([of_used[j] if j in of_used else population.numbers(X, j) for j in players.tolist()])


def _given_effect(population: Population, position: int) -> float:
    """Return a plane's change for one standard deviation of an input."""
    slopes = population.surrogate.slopes
    assert slopes is not None
    if not (own := slopes[population.inputs.columns(position)]).any():
        return 0.0
    values, weights = population.marginal(position)
    added = values @ own
    return float(np.copysign(variance_of(added, weights) ** 0.5, added[-1] - added[0]))


def _of_plane(population: Population) -> Iterable[tuple[Ints, Parts]]:
    """Independent clusters do not affect each other's shares of a plane, so each is a game of its own."""
    alone = np.setdiff1d(population.surrogate.used_inputs, population.dependence.members)
    variances = np.array([_given_effect(population, position) ** 2 for position in alone.tolist()])
    yield alone, Parts(float(variances.sum()), variances, np.zeros(len(alone)))
    runs = population.runs
    added = plane_parts(population.surrogate, runs.X)
    for cluster in population.dependence.clusters:
        players = cluster if population.space else _players(population, cluster, _room_in_runs(population))
        effects = np.array([_given_effect(population, position) for position in players.tolist()])
        if population.space is None:
            correlation = correlations(_columns(population, runs.X, players, added), runs.weights)
            yield players, linear_parts(correlation, np.abs(effects), independent_runs(runs))
        else:
            assert population.space.correlation is not None
            names = [population.inputs.names[position] for position in players]
            yield players, linear_parts(population.space.correlation.loc[names, names].to_numpy(), effects)


def _of_wide_surrogate(population: Population, among: Ints) -> tuple[Ints, Parts]:
    """Approximate the surrogate by a plane in what each input adds: a prediction, less that at the input's mean."""
    rows, weights = population.joint
    means = np.average(rows, axis=0, weights=weights)
    probe = population.surrogate.probe(rows)
    moves = ({j: means[None, None, population.inputs.columns(j)]} for j in population.used)
    added = np.column_stack([probe.change(move)[0] for move in moves])
    players = _players(population, among, _room_in_runs(population))
    columns = _columns(population, rows, players, added)

    scaled = standardised(np.column_stack([added, probe.base]), weights)
    products = scaled.T @ scaled
    effects = np.zeros(len(players))
    effects[np.isin(players, population.used)] = precision(products[:-1, :-1]) @ products[:-1, -1]
    n_rows = len(rows) if population.space else independent_runs(population.runs)
    found = linear_parts(correlations(columns, weights), effects, n_rows)
    variance = variance_of(probe.base, weights)
    return players, found._replace(variance=variance, parts=found.parts / (found.variance or 1.0) * variance)


def _games(population: Population) -> Iterable[tuple[Ints, Parts]]:
    if population.surrogate.slopes is not None or not population.used:
        yield from _of_plane(population) if population.used else ()
    elif (components := closed_form(population)) is not None:
        for positions, part in components.items():
            count = len(positions)
            yield np.array(positions), Parts(part, np.full(count, part / count), np.zeros(count))
    else:
        among = np.union1d(population.surrogate.used_inputs, population.dependence.members)
        players = _players(population, among, _MOST_SAMPLED)
        if len(players) <= _MOST_SAMPLED:
            yield players, sampled_parts(population, players)
        else:
            yield _of_wide_surrogate(population, among)


def shapley_parts(population: Population) -> Parts:
    """Return each input's part of the surrogate's variance."""
    inputs = population.inputs
    parts = np.zeros(inputs.count)
    errors = np.zeros(inputs.count)
    copies = []
    for players, found in _games(population):
        parts[players] += found.parts
        errors[players] += found.errors * found.variance
        copies += [found.copies] if found.copies else []
    if population.space is None:
        # Aliases deserve the same, which sampling gives them only nearly.
        for columns in population.runs.redundancy.aliases:
            aliases = inputs.input_of_column[list(columns)]
            if all(len(inputs.indicated_levels(position)) < 2 for position in aliases.tolist()):
                parts[aliases] = parts[aliases].mean()
    variance = float(parts.sum())
    return Parts(variance, parts, errors / (variance or 1.0), min(copies, default=0))
