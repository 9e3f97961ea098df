"""Which inputs depend on one another, by their distributions or by the runs."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Bools, Floats, Ints
from pyglmsens.problem.problem import Problem
from pyglmsens.study.effects import spread_rows
from pyglmsens.surrogate.listing import column_means
from pyglmsens.surrogate.model import Surrogate

RIDGE = 1e-10  # added to the diagonal of correlations, so that those of aliases can be factorised
_NOTABLE = 0.15  # a smaller correlation changes no share by much
_PERFECT = 1 - 1e-9
_CHANCE = 1e-3  # of calling independent inputs correlated
_MOST_RUNS = 2000  # with these, chance already stays below what is notable
_MOST_PAIRS = 5_000_000
_MOST_COLUMNS_TOGETHER = 300
_RATIO_ERRORS = 5  # over the root of the number of runs: how far the logarithm of a ratio of variances may stray


@dataclass(frozen=True, eq=False)
class Dependence:
    """Clusters of dependent inputs. Each holds one that the surrogate uses, and is independent of all the rest."""

    clusters: tuple[Ints, ...]
    causes: tuple[str, ...]  # for each cluster, the evidence in words
    closeness: Floats  # each input's largest correlation, in size, with another that the surrogate uses

    @property
    def members(self) -> Ints:
        return np.concatenate([np.empty(0, np.int64), *self.clusters])


def independent_runs(problem: Problem) -> float:
    """Return how many independent runs of equal weight these are worth."""
    weights = np.bincount(problem.block_of_row, problem.weights / problem.weights.sum())
    return 1 / float(weights @ weights)


def standardised(columns: Floats, weights: Floats) -> Floats:
    """Return the columns scaled so that their inner products are correlations. A constant becomes 0."""
    shares = weights / weights.sum()
    centred = columns - columns[0]
    centred -= shares @ centred
    centred *= np.sqrt(shares)[:, None]
    centred /= np.where(centred.any(axis=0), np.abs(centred).max(axis=0), 1.0)  # so that squares stay within range
    return centred / np.linalg.norm(centred, axis=0).clip(min=1.0)


def correlations(columns: Floats, weights: Floats) -> Floats:
    scaled = standardised(columns, weights)
    found = scaled.T @ scaled
    np.fill_diagonal(found, 1.0)
    return found


def precision(correlation: Floats) -> Floats:
    """Return the inverse, whose diagonal holds the variance inflation factors."""
    return np.linalg.inv(correlation + RIDGE * np.eye(len(correlation)))


def _by_chance(n_runs: float, n_pairs: int) -> float:
    """Return the size of correlation that independent inputs seldom pass in so many pairs."""
    if n_runs <= 3:
        return _PERFECT
    score = -NormalDist().inv_cdf(_CHANCE / (2 * n_pairs))
    return float(np.clip(np.tanh(score / np.sqrt(n_runs - 3)), _NOTABLE, _PERFECT))


def _clustered(first: Ints, second: Ints, count: int) -> list[Ints]:
    """Return the sets of inputs that these pairs join."""
    if not len(first):
        return []
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(first)), (first, second)), shape=(count, count))
    labels = csgraph.connected_components(links, directed=False)[1]
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) > 1)]


def _strongest_pair(correlation: Floats, first: Ints, second: Ints, names: tuple[str, ...]) -> str:
    row, column = np.unravel_index(np.abs(correlation).argmax(), correlation.shape)
    one, other = sorted([first[row], second[column]])
    return f"'{names[one]}' and '{names[other]}' have correlation {correlation[row, column]:.2f}"


def dependence_in(correlation: pd.DataFrame | None, surrogate: Surrogate) -> Dependence:
    """Read the clusters off the correlations of given distributions."""
    names = surrogate.inputs.names
    closeness = np.zeros(len(names))
    if correlation is None:
        return Dependence((), (), closeness)
    shared = correlation.index.intersection(names)
    positions = pd.Index(names).get_indexer(shared)
    values = correlation.loc[shared, shared].to_numpy() - np.eye(len(shared))
    is_used = np.isin(positions, surrogate.used_inputs)
    closeness[positions] = np.abs(values[is_used]).max(axis=0, initial=0.0)
    first, second = np.nonzero(values)
    clusters = [
        cluster
        for cluster in _clustered(positions[first], positions[second], len(names))
        if np.isin(cluster, surrogate.used_inputs).any()
    ]
    insides = (np.isin(positions, cluster) for cluster in clusters)
    causes = (_strongest_pair(values[inside], positions[inside], positions, names) for inside in insides)
    return Dependence(tuple(clusters), tuple(causes), closeness)


def _linked_through_others(scaled: Floats, is_checked: Bools, n_runs: float) -> Bools:
    """Mark pairs that are correlated once all other columns are held, as the fractions of a mixture are."""
    n_checked = int(is_checked.sum())
    n_columns = scaled.shape[1]
    if n_columns > min(n_runs - 4, _MOST_COLUMNS_TOGETHER):
        return np.zeros((n_checked, n_columns), bool)
    inverse = precision(scaled.T @ scaled)
    scales = np.sqrt(inverse.diagonal())
    partial = inverse[is_checked] / np.outer(scales[is_checked], scales)
    return np.abs(partial) > _by_chance(n_runs - n_columns + 2, n_checked * n_columns)


def plane_parts(surrogate: Surrogate, X: Floats) -> Floats:
    """Return what each used input adds to a plane, as a column."""
    assert surrogate.slopes is not None
    added = np.add.reduceat(X * surrogate.slopes, surrogate.inputs.first_columns[:-1], axis=1)
    return added[:, surrogate.used_inputs]


def parts_alone(surrogate: Surrogate, problem: Problem, row: Floats) -> Floats:
    """Return what each used input adds over the runs while the others stay as in one encoded row, as a column."""
    if surrogate.slopes is not None:
        return plane_parts(surrogate, problem.X)
    probe = surrogate.probe(np.tile(row, (problem.n_rows, 1)))
    moves = ({j: problem.X[None, :, surrogate.inputs.columns(j)]} for j in surrogate.used_inputs.tolist())
    return np.column_stack([probe.change(move)[0] for move in moves])


def _variance_ratio(parts: Floats, weights: Floats) -> float:
    """Return the variance of the columns' sum over the sum of their variances."""
    centred = parts - np.average(parts, axis=0, weights=weights)
    centred /= np.abs(centred).max() or 1.0
    apart = float(weights @ np.square(centred).sum(axis=1))
    return float(weights @ np.square(centred.sum(axis=1))) / apart if apart else 1.0


def _strong_dependence(problem: Problem, checked: Ints) -> Dependence:
    """Link the ``checked`` inputs to any others that they are correlated with, alone or with the rest held."""
    inputs = problem.inputs
    n_runs = independent_runs(problem)
    scaled = standardised(problem.X, problem.weights)
    scaled[:, list(problem.redundancy.constant)] = 0.0
    owner = inputs.input_of_column
    is_checked = np.isin(owner, checked)
    row_owner = owner[is_checked]
    is_another = row_owner[:, None] != owner
    correlation = scaled[:, is_checked].T @ scaled * is_another
    closeness = np.zeros(inputs.count)
    np.maximum.at(closeness, owner, np.abs(correlation).max(axis=0))

    is_pair = np.abs(correlation) > _by_chance(n_runs, correlation.size)
    first, second = np.nonzero(is_pair | (_linked_through_others(scaled, is_checked, n_runs) & is_another))
    clusters = _clustered(row_owner[first], owner[second], inputs.count)
    causes = []
    for cluster in clusters:
        inside = np.isin(row_owner, cluster)
        if is_pair[inside].any():
            causes.append(_strongest_pair(correlation[inside], row_owner[inside], owner, inputs.names))
        else:
            causes.append(f"'{inputs.names[cluster[0]]}' is tied to several others together, as in a mixture")
    return Dependence(tuple(clusters), tuple(causes), closeness)


def dependence_of_runs(surrogate: Surrogate, problem: Problem) -> Dependence:
    """Find the inputs that are tied, beyond chance, to one that the surrogate uses, and so could stand in for it."""
    used = surrogate.used_inputs
    if not len(used):
        return Dependence((), (), np.zeros(problem.inputs.count))
    problem = spread_rows(problem, _MOST_RUNS)
    parts = parts_alone(surrogate, problem, column_means(problem))
    strongest = np.argsort(-np.ptp(parts, axis=0), kind="stable")[: max(1, _MOST_PAIRS // problem.n_columns)]
    found = _strong_dependence(problem, used[strongest])

    # Many weak dependencies show only in their sum.
    together = [parts[:, np.isin(used, cluster)].sum(axis=1) for cluster in found.clusters]
    ratio = _variance_ratio(np.column_stack([parts[:, ~np.isin(used, found.members)], *together]), problem.weights)
    limit = np.exp(max(_NOTABLE, _RATIO_ERRORS / np.sqrt(independent_runs(problem))))
    if 1 / limit <= ratio <= limit:
        return found
    cause = f"the fit varies {ratio:.2g} times as much over these runs as independent inputs would make it"
    return Dependence((np.union1d(used, found.members),), found.causes[:1] or (cause,), found.closeness)
