"""Designs: the runs at which to evaluate a simulator."""

import warnings
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import special, stats
from scipy.stats import qmc

from pyglmsens.base import checks
from pyglmsens.base.arrays import Floats
from pyglmsens.base.errors import InputError
from pyglmsens.base.limits import require_room
from pyglmsens.base.notes import option
from pyglmsens.base.output import FilePath
from pyglmsens.base.words import listed
from pyglmsens.experiment.design import DesignLike, as_design
from pyglmsens.experiment.marginals import LEAST_SHARE, Description, Marginal
from pyglmsens.experiment.space import InputSpace, read_inputs
from pyglmsens.problem.columns import cell
from pyglmsens.problem.random import LARGEST_SEED, RRandom, checked_seed
from pyglmsens.tables.provenance import from_files

InputsLike: TypeAlias = InputSpace | Mapping[str, Description] | FilePath

DESIGNS = ("lhs", "lhs_optimized", "sobol", "random")
_MOST_OPTIMISED = 1e8  # runs squared times inputs
_SEED_STRIDE = 1_000_003  # past any seed that is drawn for the user
_ROUNDING = 1e-6  # how far a saved value may stray, relative to its size


def as_space(inputs: InputsLike) -> InputSpace:
    """Accept an ``InputSpace``, what its constructor takes, or the path of a file of inputs."""
    if isinstance(inputs, InputSpace):
        return inputs
    if isinstance(inputs, Mapping):
        return InputSpace(inputs)
    return read_inputs(inputs)


def sample(
    inputs: InputsLike, n: int, *, method: str = "lhs", seed: int | None = None, extend: DesignLike | None = None
) -> pd.DataFrame:
    """Draw a design, or add runs to one.

    Parameters
    ----------
    inputs : InputSpace, a mapping from names to distributions, or the path of a file of inputs
    n : int
        The number of runs to draw.
    method : "lhs", "lhs_optimized", "sobol" or "random"
        A Latin hypercube; one optimised for low discrepancy; a scrambled Sobol' sequence, which is most even when
        n is a power of 2 and can be extended later with the same seed; or independent draws.
    seed : int, optional
        One is drawn if you give none. It is kept in ``.attrs["seed"]``.
    extend : DataFrame or path, optional
        An existing design, however it was made. Its runs come first, unchanged, and the ``n`` new ones go where each
        input has none yet. Given the longer design and the same file, :func:`run` makes only the new runs.

    Returns
    -------
    DataFrame
        A row for each run and a column for each input.

    Examples
    --------
    >>> import pyglmsens as gs
    >>> inputs = {"radius": (0.9, 1.1), "wall": ["brick", "timber"]}
    >>> design = gs.sample(inputs, 10, seed=1)
    >>> gs.sample(inputs, 30, extend=design, seed=1).wall.value_counts().tolist()
    [20, 20]
    """
    space = as_space(inputs)
    n = checks.whole_number(n, "n", least=1)
    seed = checked_seed(seed)
    method = checks.choice(method, "method", DESIGNS)
    require_room(n * len(space.names), "This design", "Ask for fewer runs.")
    if extend is None:
        shares = _unit_cube(method, n, len(space.names), seed)
        design = space.values(_correlated(space, shares, is_latin=method.startswith("lhs")))
    elif method == "lhs":
        text = [name for name, marginal in space.marginals.items() if marginal.is_text]
        design = _extended(space, as_design(extend, text=text), n, seed)
    else:
        raise InputError(
            f"{option('extend')} fills the gaps of any design as a Latin hypercube, so leave out {option('method')}. "
            "To continue a Sobol' sequence, draw more runs with the same seed."
        )
    design.attrs = {"seed": seed}
    return from_files(design, space.files) if space.files else design


def _unit_cube(method: str, n: int, n_inputs: int, seed: int) -> Floats:
    # R's stream is fixed for good, so these two designs can be rebuilt from their seed under any library.
    stream = RRandom(seed)
    if method == "random":
        return stream.uniform(n * n_inputs).reshape(n, n_inputs)
    if method == "lhs":
        return np.column_stack([(stream.permutation(n) + stream.uniform(n)) / n for _ in range(n_inputs)])
    generator = np.random.default_rng(seed % 2**32)
    if method == "sobol":
        if n_inputs > qmc.Sobol.MAXDIM:
            raise InputError(f"Sobol' sequences have at most {qmc.Sobol.MAXDIM} inputs. Use a Latin hypercube.")
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # any n is fine for regression
            return qmc.Sobol(n_inputs, rng=generator).random(n)
    if n * n * n_inputs > _MOST_OPTIMISED:
        raise InputError(
            f"Optimising {n} runs of {n_inputs} inputs would take many minutes and gain little. "
            f"Use {option('method', 'lhs')}."
        )
    return qmc.LatinHypercube(n_inputs, rng=generator, optimization="random-cd").random(n)


def _correlated(space: InputSpace, shares: Floats, *, is_latin: bool) -> Floats:
    """Give points of the unit cube the inputs' correlations.

    A Latin hypercube's columns are only reordered, which keeps its strata (Iman and Conover, 1982).
    """
    if space.correlation is None:
        return shares
    shares = np.clip(shares, LEAST_SHARE, 1 - LEAST_SHARE)
    scores = special.ndtri(shares)
    if not is_latin:
        return special.ndtr(space.mixed(scores))
    linked = np.isin(space.names, space.correlation.index)
    if len(shares) > 2 * linked.sum():
        # First take out the correlations that arose by chance.
        values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(scores[:, linked].T)))
        scores[:, linked] = scores[:, linked] @ (vectors / np.sqrt(values)) @ vectors.T
    ranks = space.mixed(scores).argsort(axis=0).argsort(axis=0)
    return np.take_along_axis(np.sort(shares, axis=0), ranks, axis=0)


def _extended(space: InputSpace, design: pd.DataFrame, n: int, seed: int) -> pd.DataFrame:
    if odd := sorted(set(design.columns) ^ set(space.names)):
        raise InputError(
            f"The design to extend must have a column for each input and no others, but only one of the two has "
            f"{listed(odd)}. Give the design itself, and the inputs that it was drawn from."
        )
    # With the seed that made the design, the same stream would put each new run beside an old one.
    stream = RRandom((seed + _SEED_STRIDE * len(design)) % LARGEST_SEED)
    columns = [_in_gaps(_shares_of(design[name], space.marginals[name]), n, stream) for name in space.names]
    added = space.values(_correlated(space, np.column_stack(columns), is_latin=True))
    return pd.concat([pd.DataFrame(design), added], ignore_index=True)


def _shares_of(column: pd.Series, marginal: Marginal) -> Floats:
    """Return where each value lies in its distribution. Equal discrete values are spread evenly over their step."""
    numbers = marginal.numbers(column)
    distribution = marginal.distribution
    low, high = distribution.support()
    slack = _ROUNDING * np.abs(numbers)
    is_possible = (numbers + slack >= low) & (numbers - slack <= high)
    if not is_possible.all():
        position = int(is_possible.argmin())
        where = cell(f"In the design to extend, '{column.name}'", column.index, position)
        value = column.iloc[position]
        if pd.isna(value):
            raise InputError(f"{where} is empty. Fill it in or leave that row out.")
        raise InputError(f"{where} is {value}, which its distribution never gives. Correct the one or the other.")
    shares = distribution.cdf(numbers)
    if marginal.is_discrete:
        first = stats.rankdata(numbers, "min")
        ties = stats.rankdata(numbers, "max") - first + 1
        place = stats.rankdata(numbers, "ordinal") - first
        shares -= distribution.pmf(numbers) * (place + 0.5) / ties
    return shares


def _in_gaps(taken: Floats, n: int, stream: RRandom) -> Floats:
    """Draw ``n`` shares, each in an empty stratum of the longer design. If more are empty, they are picked evenly."""
    n_strata = len(taken) + n
    occupied = np.minimum(taken * n_strata, n_strata - 1).astype(np.int64)
    empty = np.setdiff1d(np.arange(n_strata), occupied)
    picks = (np.arange(n) + stream.uniform(1)) * len(empty) / n
    strata = empty[picks.astype(np.int64)]
    return (strata[stream.permutation(n)] + stream.uniform(n)) / n_strata
