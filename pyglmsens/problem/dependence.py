"""Columns that are exact combinations of earlier ones."""

import numpy as np

from pyglmsens.base.arrays import Floats
from pyglmsens.base.notes import Kind, Note
from pyglmsens.base.words import listed
from pyglmsens.problem.problem import Problem
from pyglmsens.runtime.workers import serial_blas

_EXACT = 1e-7  # as in R's lm: the share of a column's length that the others may leave unexplained


def dependent_columns(Z: Floats) -> dict[int, list[int]]:
    """Map each column that earlier ones determine to those. Z is centred, and has more rows than columns."""
    Z = Z / np.abs(Z).max(axis=0, initial=0.0)  # so that squares stay within range
    Z /= np.linalg.norm(Z, axis=0)
    try:
        if np.linalg.cholesky(Z.T @ Z).diagonal().min(initial=1.0) > 100 * _EXACT:
            return {}
    except np.linalg.LinAlgError:
        pass
    triangle = np.linalg.qr(Z, mode="r")
    dependent = np.abs(triangle.diagonal()) <= _EXACT
    mixes = np.linalg.lstsq(triangle[:, ~dependent], triangle[:, dependent])[0]
    free = np.flatnonzero(~dependent)
    return {
        int(j): free[np.abs(mix) > 10 * _EXACT].tolist()
        for j, mix in zip(np.flatnonzero(dependent), mixes.T, strict=True)
    }


@serial_blas
def dependence_notes(problem: Problem) -> tuple[Note, ...]:
    """Name groups of three or more dependent columns. With too few rows every column is one, so nothing is said."""
    redundancy = problem.redundancy
    names = problem.inputs.column_names
    known = {*redundancy.constant, *redundancy.later_aliases}
    kept = [j for j in range(problem.n_columns) if j not in known]
    if not 2 < len(kept) < problem.n_rows - 1:
        return ()
    found = dependent_columns(problem.X[:, kept] - problem.X[:, kept].mean(axis=0))
    groups = [f"({listed((names[kept[k]] for k in [*others, j]), 6)})" for j, others in found.items()]
    note = Note(f"Exactly collinear, so these aliases share their credit: {listed(groups, 4)}.", Kind.REDUNDANCY)
    return (note,) if groups else ()
