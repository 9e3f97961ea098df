"""The vector kernels beside NumPy and SciPy, at every remainder of eight. NaN marks what they must not use."""

import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import solve_triangular

from pyglmsens.solvers import blas, cholesky, coarse, memory, moments

SIZES = [1, 2, 7, 8, 9, 12, 15, 16, 17, 43]


def callable_from_python(subkernel):
    return njit(lambda *arguments: subkernel(*arguments))


dot_rows = callable_from_python(blas.dot_rows)
add_rows = callable_from_python(blas.add_rows)
forward_solve = callable_from_python(cholesky.forward_solve)
backward_solve = callable_from_python(cholesky.backward_solve)
coarse_dot_rows = callable_from_python(coarse.dot_rows)
most_error = callable_from_python(coarse.most_error)


def among_nans(values):
    padded = np.full(np.add(values.shape, 9), np.nan)
    padded[tuple(map(slice, values.shape))] = values
    return padded


@pytest.mark.parametrize("width", SIZES)
def test_products_with_chosen_rows_keep_within_their_range(width):
    random = np.random.RandomState(width)
    matrix, x = random.normal(size=(50, width)), random.normal(size=width)
    for count in (0, *SIZES):
        rows, by = random.permutation(50)[:count], random.normal(size=count)
        products = among_nans(np.zeros(count))
        dot_rows(among_nans(matrix), rows, count, among_nans(x), width, products)
        assert_allclose(products, among_nans(matrix[rows] @ x), atol=1e-13)
        sums = among_nans(x)
        add_rows(among_nans(matrix), rows, among_nans(by), count, 1, width, sums)
        assert_allclose(sums, among_nans(np.append(x[0], (x + by @ matrix[rows])[1:])), atol=1e-13)


@pytest.mark.parametrize("size", SIZES)
def test_triangular_solves_use_only_the_triangle(size):
    random = np.random.RandomState(size)
    factor = np.triu(random.normal(size=(size, size))) + 9 * np.eye(size)
    given = random.normal(size=size)
    for solve, trans in ((forward_solve, "T"), (backward_solve, "N")):
        x = among_nans(given)
        solve(among_nans(np.where(factor == 0, np.nan, factor)), x, size)
        assert_allclose(x, among_nans(solve_triangular(factor, given, trans=trans)), atol=1e-14)


@pytest.mark.parametrize("n", SIZES)
def test_tiles_transpose_and_mirror_any_size(n):
    random = np.random.RandomState(n)
    X, rows = random.normal(size=(n, 21)), random.permutation(n)
    out = np.full((22, memory.padded(n)), np.nan)
    moments.gather(X, False, rows, 2, 21, out)
    assert_array_equal(out[2:21, :n], X[rows, 2:].T)
    assert np.isnan(out[[0, 1, 21]]).all()

    whole, part = X @ X.T, X[:, :3] @ X[:, :3].T
    source, target = (among_nans(np.where(np.tri(n), one, np.nan))[:n] for one in (whole, part))
    moments.accumulate(source, -1.0, target, True)
    assert_allclose(target[:, :n], whole - part, atol=1e-13)


@pytest.mark.parametrize("n", [3, 32, 33, 5000])
def test_the_coarse_copy_errs_by_no_more_than_its_bound(n):
    """A column's product with itself is the largest that there can be, and a constant's roundings all add up."""
    random = np.random.RandomState(n)
    spike = np.eye(1, n)[0]
    data = np.vstack([random.standard_cauchy((6, n)), np.ones(n), -np.ones(n), spike, 1e-9 * spike, np.zeros(n)])
    copy = coarse.coarse_copy(data)
    products = np.empty(len(data))
    for j, column in enumerate(data):
        coarse_dot_rows(copy.values, np.arange(len(data)), len(data), copy.values[j : j + 1], products)
        units = copy.units * copy.units[j]
        assert (np.abs(products * units - data @ column) <= most_error(n) * units).all()
