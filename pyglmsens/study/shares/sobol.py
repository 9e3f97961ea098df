"""First-order and total Sobol' indices of sets of inputs: exact where the surrogate has a closed form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.errors import InputError
from pyglmsens.study.shares.lattice import POINTS, Parts
from pyglmsens.study.shares.population import Population, quantiles, variance_of
from pyglmsens.surrogate.model import Marginal

Sets = Sequence[Ints]  # of the positions of inputs


def split_cluster(population: Population, sets: Sets) -> str | None:
    """Say how a set depends on an input outside it, if one does."""
    dependence = population.dependence
    for cluster, cause in zip(dependence.clusters, dependence.causes, strict=True):
        is_member = np.zeros(population.inputs.count, bool)
        is_member[cluster] = True
        if any(0 < is_member[members].sum() < len(cluster) for members in sets):
            return cause
    return None


def closed_form(population: Population) -> dict[tuple[int, ...], float] | None:
    """Return the variance owed to each set of inputs together, if that is known exactly."""
    surrogate = population.surrogate
    clusters = population.dependence.clusters
    if surrogate.slopes is None:
        marginals = {position: population.marginal(position) for position in population.used}
        return None if clusters else surrogate.variance_components(marginals)
    components: dict[tuple[int, ...], float] = {}
    for position in np.setdiff1d(surrogate.used_inputs, population.dependence.members).tolist():
        values, weights = population.marginal(position)
        components[(position,)] = variance_of(values @ surrogate.slopes[surrogate.inputs.columns(position)], weights)
    for cluster in clusters:
        rows, weights = population.joint
        slopes = surrogate.slopes * np.isin(surrogate.inputs.input_of_column, cluster)
        components[tuple(cluster.tolist())] = variance_of(rows @ slopes, weights)
    return components


def _from_components(components: Mapping[tuple[int, ...], float], sets: Sets, n_inputs: int) -> tuple[Parts, Parts]:
    holders: list[set[int]] = [set() for _ in range(n_inputs)]
    for place, members in enumerate(sets):
        for position in members.tolist():
            holders[position].add(place)
    first = np.zeros(len(sets))
    total = np.zeros(len(sets))
    for positions, part in components.items():
        own = [holders[position] for position in positions]
        first[list(set.intersection(*own))] += part
        total[list(set.union(*own))] += part
    variance = sum(components.values(), 0.0)
    return Parts(variance, first, np.zeros(len(sets))), Parts(variance, total, np.zeros(len(sets)))


@dataclass(frozen=True, eq=False)
class _Swapper:
    """Draws two rows A and B, and swaps each set of inputs between them.

    The total variance of a set is half the mean square of the change in A. Unless the set interacts with
    other inputs B changes by just as much the other way, and what the two changes leave is the interactions' part.
    """

    population: Population
    sets: Sets
    with_first: bool

    @property
    def pieces(self) -> list[Ints]:
        """The sets of inputs that are drawn together."""
        dependence = self.population.dependence
        alone = np.setdiff1d(self.population.surrogate.used_inputs, dependence.members)
        return [*dependence.clusters, *alone[:, None]]

    def _rows(self, shares: Floats) -> Floats:
        population = self.population
        rows = np.tile(population.runs.X[0], (POINTS, 1))
        for piece, own in zip(self.pieces, shares.T, strict=True):
            if len(piece) == 1:
                rows[:, population.inputs.columns(piece[0])] = quantiles(population.marginal(piece[0]), own)
            else:
                columns = np.isin(population.inputs.input_of_column, piece)
                values, weights = population.joint
                rows[:, columns] = quantiles(Marginal(values[:, columns], weights), own)
        return rows

    def estimate(self, cube: Floats) -> tuple[float, Floats]:
        """Return the variance, and each set's total part followed by each set's first-order part."""
        surrogate = self.population.surrogate
        columns = surrogate.inputs.columns
        a, b = map(self._rows, np.hsplit(cube, 2))
        at_a = surrogate.probe(a)
        at_b = surrogate.probe(b) if self.with_first else None
        used = set(self.population.used)
        total = np.zeros(len(self.sets))
        first = np.zeros(len(self.sets))
        for place, members in enumerate(self.sets):
            if not (moved := used.intersection(members.tolist())):
                continue
            change = at_a.change({j: b[None, :, columns(j)] for j in moved})
            total[place] = np.mean(change**2) / 2
            if at_b is not None:
                back = at_b.change({j: a[None, :, columns(j)] for j in moved})
                first[place] = total[place] - np.mean((change + back) ** 2) / 4
        return float(at_a.base.var()), np.concatenate([total, first])


def sobol_parts(population: Population, sets: Sets, *, with_first: bool = True) -> tuple[Parts, Parts]:
    """Return the first-order and the total parts of the surrogate's variance. Leaving out the first saves half."""
    if cause := split_cluster(population, sets):
        raise InputError(
            f"Sobol' indices need independent inputs, but {cause}. Use shapley(), or put the inputs that depend on "
            "each other in one group, or pass independent distributions."
        )
    components = closed_form(population) if population.used else {}
    if components is not None:
        return _from_components(components, sets, population.inputs.count)
    swapper = _Swapper(population, sets, with_first)
    found = population.averaged(swapper.estimate, 2 * len(swapper.pieces), judged=slice(len(sets)))
    total, first = np.split(found.parts.clip(0.0, found.variance), 2)
    total_errors, first_errors = np.split(found.errors, 2)
    return found._replace(parts=first, errors=first_errors), found._replace(parts=total, errors=total_errors)
