"""Designs: the runs at which to evaluate a simulator."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from scipy.stats import qmc

from pyglmsens.base import checks
from pyglmsens.base.arrays import Floats
from pyglmsens.base.errors import InputError
from pyglmsens.base.limits import require_room
from pyglmsens.experiment.space import InputSpace, read_inputs
from pyglmsens.problem.random import RRandom, checked_seed

DESIGNS = ("lhs", "lhs_optimized", "sobol", "random")
_MOST_OPTIMISED = 1e8  # runs squared times inputs


def as_space(inputs: Any) -> InputSpace:
    """Accept an ``InputSpace``, what its constructor takes, or the path of a file of inputs."""
    return (
        inputs
        if isinstance(inputs, InputSpace)
        else InputSpace(inputs)
        if isinstance(inputs, Mapping)
        else read_inputs(inputs)
    )


def _unit_cube(method: str, n: int, d: int, seed: int) -> Floats:
    # R's stream is fixed for good, so these two designs can be rebuilt from their seed under any library.
    stream, random = RRandom(seed), np.random.default_rng(seed % 2**32)
    if method == "random":
        return stream.uniform(n * d).reshape(n, d)
    if method == "lhs":
        return np.column_stack([(stream.permutation(n) + stream.uniform(n)) / n for _ in range(d)])
    if method == "sobol":
        if d > qmc.Sobol.MAXDIM:
            raise InputError(f"Sobol' sequences have at most {qmc.Sobol.MAXDIM} inputs. Use a Latin hypercube.")
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # any n is fine for regression
            return qmc.Sobol(d, rng=random).random(n)
    if n * n * d > _MOST_OPTIMISED:
        raise InputError(f"Optimising {n} runs of {d} inputs would take many minutes and gain little. Use 'lhs'.")
    return qmc.LatinHypercube(d, rng=random, optimization="random-cd").random(n)


def _reordered(space: InputSpace, shares: Floats) -> Floats:
    """Correlate a Latin hypercube by reordering each column, which keeps its strata (Iman and Conover, 1982)."""
    assert space.correlation is not None
    scores, linked = special.ndtri(shares), np.isin(space.names, space.correlation.index)
    if len(shares) > 2 * linked.sum():
        # First take out the correlations that arose by chance.
        values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(scores[:, linked].T)))
        scores[:, linked] = scores[:, linked] @ (vectors / np.sqrt(values)) @ vectors.T
    ranks = space.mixed(scores).argsort(axis=0).argsort(axis=0)
    return np.take_along_axis(np.sort(shares, axis=0), ranks, axis=0)


def sample(inputs: Any, n: int, *, method: str = "lhs", seed: int | None = None) -> pd.DataFrame:
    """Draw a design, with a row for each run and a column for each input. The seed is kept in ``.attrs["seed"]``.

    Parameters
    ----------
    inputs : InputSpace, a mapping from names to distributions, or the path of a file of inputs
    method : "lhs", "lhs_optimized", "sobol" or "random"
        A Latin hypercube; one optimised for low discrepancy; a scrambled Sobol' sequence, which is most even when
        n is a power of 2 and can be extended later with the same seed; or independent draws.
    """
    space, n, seed = as_space(inputs), checks.whole_number(n, "n", least=1), checked_seed(seed)
    require_room(n * len(space.names), "This design", "Ask for fewer runs.")
    method = checks.choice(method, "method", DESIGNS)
    shares = _unit_cube(method, n, len(space.names), seed)
    if space.correlation is not None:
        shares = np.clip(shares, 1e-15, 1 - 1e-15)
        latin = method.startswith("lhs")
        shares = _reordered(space, shares) if latin else special.ndtr(space.mixed(special.ndtri(shares)))
    design = space.values(shares)
    design.attrs |= {"seed": seed, "source": space.source}
    return design
