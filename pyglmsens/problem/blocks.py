"""Runs that are not independent: replicates, Morris trajectories, Saltelli's blocks, sites, visits and near-copies.

If such runs lay on both sides of a fold, a model would be judged on what it had already seen. One rule finds them all
from X: two runs are linked if they differ in at most one input, or by very little in every input. The connected sets
are the *blocks*. Links that independent inputs would give as often, as among few levels, do not count.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyglmsens.base.arrays import Floats, Ints

_FEWEST_BLOCKS = 4
_FEWEST_CELLS = 10  # of a replicated factorial design, in which the repeats are no more than chance
_LARGEST_SHARE = 2 / 3  # of the runs, in one block
_NEAR = 0.01  # as a share of an input's range
_FEWEST_LINKS = 0.025  # for each run; fewer cannot mislead
_KEY_INPUTS, _NEIGHBOURS = 8, 16  # near-copies are sought among neighbours in the order of a mix of some inputs

Hashes = NDArray[np.uint64]
Links = tuple[Ints, Ints]  # each run of the first is linked to the run of the second


def numbered(labels: Any) -> Ints:
    """Number labels from 0 in the order in which they first appear. A missing one gets -1."""
    return pd.factorize(np.asarray(labels))[0].astype(np.int64)


def _hashed(values: Floats, position: Any) -> Hashes:
    own = pd.util.hash_array(values + 0.0)  # adding 0 turns -0 into 0
    return pd.util.hash_array(own + np.asarray(position).astype(np.uint64))


def _pairs_within(groups: Ints) -> float:
    sizes = np.bincount(groups).astype(np.float64)
    return float(sizes @ (sizes - 1) / 2)


def _agreement(values: Floats, slack: float = 0.0) -> float:
    """Return the share of pairs of runs in which an input's values lie within ``slack`` of each other."""
    ordered = np.sort(values)
    later = np.searchsorted(ordered, ordered + slack, "right") - np.arange(1, len(ordered) + 1)
    return float(later.sum() / _all_pairs(len(ordered)))


def _all_pairs(count: int) -> float:
    return count * (count - 1) / 2


def _is_beyond_chance(pairs: float, expected: float) -> bool:
    """Ask for twice as many pairs as independent inputs would give, and four standard deviations more."""
    return pairs > 2 * expected + 4 * np.sqrt(expected)


def _to_first(groups: Ints) -> Links:
    return np.arange(len(groups)), np.unique(groups, return_index=True)[1][groups]


def _tell_all_runs_apart(inputs: Sequence[Floats]) -> bool:
    key = np.zeros(len(inputs[0]) if inputs else 0, np.uint64)
    for position, values in enumerate(inputs):
        key = key + _hashed(values, position)
        if len(pd.unique(key)) == len(values):
            return True
    return False


def _near_copies(inputs: Sequence[Floats]) -> list[Links]:
    n_runs = len(inputs[0])
    key = sum(values / np.ptp(values) / (k + np.pi) for k, values in enumerate(inputs[:_KEY_INPUTS]))
    order = np.argsort(key, kind="stable")
    first = np.concatenate([order[:-gap] for gap in range(1, _NEIGHBOURS + 1)])
    second = np.concatenate([order[gap:] for gap in range(1, _NEIGHBOURS + 1)])
    for values in inputs:
        near = np.abs(values[first] - values[second]) <= _NEAR * np.ptp(values)
        first = first[near]
        second = second[near]
        if len(first) <= _FEWEST_LINKS * n_runs:
            return []
    by_chance = _all_pairs(n_runs) * np.prod([_agreement(values, _NEAR * np.ptp(values)) for values in inputs])
    return [(first, second)] if _is_beyond_chance(len(first), by_chance) else []


def _one_input_apart(inputs: Sequence[Floats]) -> list[Links]:
    """Link distinct runs by hashing each with one input left out, which takes time linear in the size of X."""
    whole = sum(_hashed(values, position) for position, values in enumerate(inputs))
    agreements = np.array([_agreement(values) for values in inputs])
    links = []
    pairs = 0.0
    for position, values in enumerate(inputs):
        groups = numbered(whole - _hashed(values, position))
        by_chance = _all_pairs(len(values)) * np.delete(agreements, position).prod()
        if _is_beyond_chance(_pairs_within(groups), by_chance):
            links.append(_to_first(groups))
            pairs += _pairs_within(groups)
    return links if pairs > _FEWEST_LINKS * len(inputs[0]) else []


def _connected(n_runs: int, links: Sequence[Links]) -> Ints:
    if not links:
        return np.arange(n_runs)
    from scipy.sparse import coo_array, csgraph  # slow to load, and seldom needed

    first, second = np.hstack(links)
    graph = coo_array((np.ones(len(first), np.bool_), (first, second)), shape=(n_runs, n_runs))
    return numbered(csgraph.connected_components(graph, directed=False)[1])


def _can_be_cross_validated(blocks: Ints, fewest: int) -> bool:
    sizes = np.bincount(blocks)
    return len(sizes) >= fewest and int(sizes.max()) <= _LARGEST_SHARE * len(blocks)


def _unless_all_alone(blocks: Ints, fewest: int) -> Ints | None:
    return blocks if blocks.max() + 1 < len(blocks) and _can_be_cross_validated(blocks, fewest) else None


def find_blocks(inputs: Sequence[Floats]) -> Ints | None:
    """Return each run's block, or None if the runs are independent, given the values of each input that varies."""
    if not inputs:
        return None
    n_runs = len(inputs[0])
    # Runs that differ in at most one input agree in all the even inputs, or in all the odd ones.
    if _tell_all_runs_apart(inputs[0::2]) and _tell_all_runs_apart(inputs[1::2]):
        return _unless_all_alone(_connected(n_runs, _near_copies(inputs)), _FEWEST_BLOCKS)

    copies = numbered(sum(_hashed(values, position) for position, values in enumerate(inputs)))
    firsts = np.unique(copies, return_index=True)[1]
    distinct = [values[firsts] for values in inputs]
    links = _one_input_apart(distinct) + _near_copies(distinct)
    blocks = _connected(len(firsts), links)[copies]
    if links and _can_be_cross_validated(blocks, _FEWEST_BLOCKS):
        return blocks
    # A one-at-a-time design joins into one set. Then only identical runs stay together.
    by_chance = _all_pairs(n_runs) * np.prod([_agreement(values) for values in inputs])
    if _is_beyond_chance(_pairs_within(copies), by_chance):
        return _unless_all_alone(copies, _FEWEST_BLOCKS)
    # Among few levels some runs repeat by chance. If most do, the design is a replicated factorial.
    is_replicated = 2 * np.count_nonzero(np.bincount(copies) == 1) < n_runs
    return _unless_all_alone(copies, _FEWEST_CELLS) if is_replicated else None


def find_sparse_blocks(X: Any) -> Ints | None:
    """Return the blocks of identical rows of a CSC array. Rows of few nonzeros are one input apart by chance."""
    stored = X.data != 0
    columns = np.repeat(np.arange(X.shape[1]), np.diff(X.indptr))
    keys = np.zeros(X.shape[0], np.uint64)
    np.add.at(keys, X.indices[stored], _hashed(X.data[stored], columns[stored]))
    return _unless_all_alone(numbered(keys), _FEWEST_CELLS)
