"""Shapley effects: shares of the variance that add up, however the inputs depend on each other."""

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
_MOST_IN_PLANE = 1500  # the work grows as the cube
_RUNS_PER_INPUT = 2  # with fewer, correlations are mostly chance
_ALIAS = 0.999


def _players(population: Population, among: Ints, room: int) -> Ints:
    """Choose the used inputs and their aliases, and while there is room those most correlated with the response."""
    if len(among) <= room:
        return among
    is_needed = np.isin(among, population.used) | (population.dependence.closeness[among] > _ALIAS)
    rows, weights = population.joint
    columns = [population.surrogate.evaluate(rows), *(population.numbers(rows, j) for j in among.tolist())]
    scaled = standardised(np.column_stack(columns), weights)
    priority = np.where(is_needed, np.inf, np.abs(scaled[:, 0] @ scaled[:, 1:]))
    return np.sort(among[np.argsort(-priority, kind="stable")[: max(room, int(is_needed.sum()))]])


def _room_in_runs(population: Population) -> int:
    return min(_MOST_FROM_RUNS, int(independent_runs(population.runs) / _RUNS_PER_INPUT))


def _columns(population: Population, X: Floats, players: Ints, added: Floats) -> Floats:
    """Return a column for each player: what it adds to the response if it is used, and else its own values."""
    of_used = dict(zip(population.used, added.T, strict=True))
    return np.column_stack([of_used[j] if j in of_used else population.numbers(X, j) for j in players.tolist()])


def _effects(population: Population, players: Ints) -> Floats:
    """Return a plane's change for one standard deviation of each input."""
    slopes = population.surrogate.slopes
    assert slopes is not None
    effects = np.zeros(len(players))
    for place in np.flatnonzero(np.isin(players, population.surrogate.used_inputs)):
        position = int(players[place])
        values, weights = population.marginal(position)
        added = values @ slopes[population.inputs.columns(position)]
        effects[place] = np.copysign(variance_of(added, weights) ** 0.5, added[-1] - added[0])
    return effects


def _of_given_cluster(population: Population, cluster: Ints) -> Parts:
    assert population.space is not None
    assert population.space.correlation is not None
    names = [population.inputs.names[position] for position in cluster]
    return linear_parts(population.space.correlation.loc[names, names].to_numpy(), _effects(population, cluster))


def _of_cluster_in_runs(population: Population, players: Ints, added: Floats) -> Parts:
    runs = population.runs
    columns = _columns(population, runs.X, players, added)
    effects = np.abs(_effects(population, players))  # the columns have the signs
    if len(players) <= _MOST_IN_PLANE:
        return linear_parts(correlations(columns, runs.weights), effects, independent_runs(runs))
    # Only a fit that drops no input has so many. Each is credited as if it came first.
    scaled = standardised(columns, runs.weights)
    response = scaled @ effects
    gains = (scaled.T @ response) ** 2
    variance = float(response @ response)
    return Parts(variance, gains / (gains.sum() or 1.0) * variance, np.zeros(len(players)))


def _of_plane(population: Population) -> Iterable[tuple[Ints, Parts]]:
    """Independent clusters do not affect each other's shares of a plane, so each is a game of its own."""
    alone = np.setdiff1d(population.surrogate.used_inputs, population.dependence.members)
    variances = _effects(population, alone) ** 2
    yield alone, Parts(float(variances.sum()), variances, np.zeros(len(alone)))
    added = plane_parts(population.surrogate, population.runs.X)
    for cluster in population.dependence.clusters:
        if population.space is None:
            players = _players(population, cluster, _room_in_runs(population))
            yield players, _of_cluster_in_runs(population, players, added)
        else:
            yield cluster, _of_given_cluster(population, cluster)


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
    if not population.used:
        return
    if population.surrogate.slopes is not None:
        yield from _of_plane(population)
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
        if found.copies:
            copies.append(found.copies)
    if population.space is None:
        # Aliases deserve the same, which sampling gives them only nearly.
        for columns in population.runs.redundancy.aliases:
            aliases = inputs.input_of_column[list(columns)]
            if all(len(inputs.indicated_levels(position)) < 2 for position in aliases.tolist()):
                parts[aliases] = parts[aliases].mean()
    variance = float(parts.sum())
    return Parts(variance, parts, errors / (variance or 1.0), min(copies, default=0))
