"""Columns that are exact combinations of several others."""

import numpy as np

from pyglmsens.core.errors import listed
from pyglmsens.core.problem import Problem

_EXACT = 1e-7  # as in R's lm: the share of a column's length that the others may leave unexplained


def dependent_groups(problem: Problem) -> list[list[int]]:
    """Return groups of three or more columns of which each follows from the others.

    With no more rows than columns every column does, so nothing is returned.
    """
    redundancy = problem.redundancy
    known = {*redundancy.constant, *(j for group in redundancy.aliases for j in group[1:])}
    kept = np.array([j for j in range(problem.n_columns) if j not in known], dtype=np.int64)
    if not 2 < len(kept) < problem.n_rows - 1:
        return []
    Z = problem.X[:, kept] - problem.X[:, kept].mean(axis=0)
    Z /= np.linalg.norm(Z, axis=0)
    try:
        if np.linalg.cholesky(Z.T @ Z).diagonal().min() > 100 * _EXACT:
            return []
    except np.linalg.LinAlgError:
        pass
    from scipy import linalg

    triangle, order = linalg.qr(Z, mode="r", pivoting=True)
    rank = int((np.abs(triangle.diagonal()) > _EXACT).sum())
    mixes = linalg.solve_triangular(triangle[:rank, :rank], triangle[:rank, rank:])
    groups = [[order[rank + k], *order[:rank][np.abs(mix) > 10 * _EXACT]] for k, mix in enumerate(mixes.T)]
    return sorted(sorted(kept[group].tolist()) for group in groups)


def dependence_notes(problem: Problem) -> tuple[str, ...]:
    names = problem.inputs.column_names
    groups = [f"({listed((names[j] for j in group), 6)})" for group in dependent_groups(problem)]
    return (f"Exactly collinear, so these aliases share their credit: {listed(groups, 4)}.",) if groups else ()
