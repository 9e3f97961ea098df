"""Columns that add nothing: constants, and exact copies of another column up to scale and shift."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pyglmsens.base.arrays import ROUNDING, Bools, Floats, Ints
from pyglmsens.base.notes import Kind, Note
from pyglmsens.base.words import listed
from pyglmsens.problem.columns import Inputs, is_sparse

_GLANCE_ROWS = 12
_SAME_DIRECTION = 1e-9


@dataclass(frozen=True)
class Redundancy:
    constant: tuple[int, ...]
    aliases: tuple[tuple[int, ...], ...]  # groups of perfectly correlated columns, each ascending

    @property
    def later_aliases(self) -> list[int]:
        """All but the first column of each group."""
        return [j for group in self.aliases for j in group[1:]]

    def notes(self, inputs: Inputs) -> tuple[Note, ...]:
        notes = []
        if self.constant:
            notes.append(f"Constant, so left out: {listed(inputs.column_names[j] for j in self.constant)}.")
        if self.aliases:
            groups = (f"({listed(inputs.column_names[j] for j in group)})" for group in self.aliases)
            notes.append(f"Aliases, perfectly correlated, so credit to one belongs to any: {listed(groups)}.")
        return tuple(Note(text, Kind.REDUNDANCY) for text in notes)


def _directions(block: Floats) -> tuple[Bools, Floats, Floats]:
    """Return which columns are constant, each column's shape, and a number that aliases have in common."""
    steps = block - block[0]
    size = np.abs(steps).max(axis=0)
    constant = size <= ROUNDING * np.abs(block[0])
    shapes = steps / np.where(constant, np.inf, size)
    probe = np.sin(np.arange(len(block)) ** 2.0)
    return constant, shapes, np.abs(probe @ shapes) / len(block)


def find_redundancy(X: Any, rows: Ints) -> Redundancy:
    if is_sparse(X):  # whose rare columns are so often aliases by chance that only constants are named
        used = X[rows]
        low, high = (extreme.toarray().ravel() for extreme in (used.min(axis=0), used.max(axis=0)))
        return Redundancy(tuple(np.flatnonzero(high - low <= ROUNDING * np.abs(high)).tolist()), ())
    # A glance at a few rows clears nearly every column, so that all rows are read only for the suspects.
    constant, _, keys = _directions(X[rows[:: max(1, len(rows) // _GLANCE_ROWS)]])
    order = np.argsort(keys)
    close = np.diff(keys[order]) <= _SAME_DIRECTION
    if not (close.any() or constant.any()):
        return Redundancy((), ())
    suspects = np.unique(np.concatenate([order[:-1][close], order[1:][close], np.flatnonzero(constant)]))
    constant, shapes, keys = _directions(X[np.ix_(rows, suspects)])
    order = np.flatnonzero(~constant)[np.argsort(keys[~constant])]
    groups = []
    for run in np.split(order, np.flatnonzero(np.diff(keys[order]) > _SAME_DIRECTION) + 1):
        while len(run) > 1:
            first = shapes[:, run[:1]]
            others = shapes[:, run]
            same = np.minimum(np.abs(others - first).max(axis=0), np.abs(others + first).max(axis=0)) <= _SAME_DIRECTION
            if same.sum() > 1:
                groups.append(tuple(sorted(suspects[run[same]].tolist())))
            run = run[~same]
    return Redundancy(tuple(suspects[constant].tolist()), tuple(sorted(groups)))
