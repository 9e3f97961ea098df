"""The one t test behind every p-value and interval: does a residual still move with a probe?"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from pyglmsens.base.arrays import Floats
from pyglmsens.study.inference.background import EXPLAINED, Background
from pyglmsens.study.inference.regression import dots

_UNEVEN = 2.0  # standard errors by which the scatter where the probe is large must pass that elsewhere
_LEAST_ROOM = 1e-3  # one less a run's leverage
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Scores:
    """Estimates of the slopes along some directions. Where the runs cannot tell, the error is NaN."""

    estimates: Floats
    errors: Floats
    freedom: Floats
    skewness: Floats  # of an estimate, if runs were shuffled
    kurtosis: Floats  # its excess, likewise

    @property
    def p_values(self) -> Floats:
        return _two_sided(self.estimates / self.errors, self.freedom)

    def widened(self, factor: Floats | float) -> "Scores":
        return replace(self, errors=self.errors * factor)

    def margins(self, level: float) -> Floats:
        """Return half the width of each interval."""
        return special.stdtrit(self.freedom, (1 + level) / 2) * self.errors

    @property
    def tail_p_values(self) -> Floats:
        """P-values that also hold far in the tail, where a few odd runs can meet a few odd values of the probe."""
        t = self.estimates / self.errors
        skewness = np.maximum(self.skewness * np.sign(t), EXPLAINED)
        # Wilson and Hilferty's rule for a skewed tail, and the t distribution that has this kurtosis.
        straightened = 6 / skewness * (np.cbrt(1 + skewness * np.abs(t) / 2) - 1) + skewness / 6
        kurtosis = np.maximum(self.kurtosis, 0.0)
        freedom = 1 / (1 / self.freedom + kurtosis / (4 * kurtosis + 6))
        return _two_sided(np.minimum(straightened, np.abs(t)), freedom)


def _two_sided(t: Floats, freedom: Floats) -> Floats:
    return np.nan_to_num(2 * special.stdtr(freedom, -np.abs(t)), nan=1.0)


def _shape(vectors: Floats) -> tuple[Floats, Floats]:
    """Return each row's skewness and excess kurtosis about 0."""
    scaled = vectors / np.sqrt(np.maximum(dots(vectors, vectors) / vectors.shape[1], _TINY))[:, None]
    squares = scaled * scaled
    return dots(squares, scaled) / vectors.shape[1], dots(squares, squares) / vectors.shape[1] - 3


def _less(vectors: Floats, others: Floats) -> Floats:
    """Return what least squares on its counterpart leaves of each vector."""
    squares = dots(others, others)
    return vectors - (dots(vectors, others) / np.where(squares > EXPLAINED**2, squares, np.inf))[:, None] * others


def score(
    background: Background,
    probes: Floats,
    directions: Floats,
    residuals: Floats,
    *,
    spent: Floats | float,
    shared: Floats | None = None,
    least_noise: float = 0.0,
) -> Scores:
    """Estimate how far each residual lies along its direction, from its product with its probe.

    The variance is the usual one, unless the runs form blocks or scatter more where the probe is large. Then it comes
    from each block's or run's own error, with the degrees of freedom of Bell and McCaffrey (2002). ``spent`` is what
    each test takes from the background's degrees of freedom, and ``least_noise`` is a floor for one run's error.
    What lies along ``shared`` is the effect of a probe's neighbours, and no error.
    """
    regression = background.regression
    weights = regression.roots**2
    n_runs = regression.n_runs
    reaches = dots(probes, directions)
    freedom = background.free.freedom - spent + np.zeros(len(probes))
    reaches[(np.abs(reaches) <= EXPLAINED**2) | (freedom < 1)] = np.nan
    freedom = np.maximum(freedom, 1.0)
    estimates = dots(probes, residuals) / reaches
    errors = residuals - estimates[:, None] * directions
    if shared is not None:
        errors = _less(errors, _less(shared, probes))

    # Weighting the squares once more keeps the variance right whether or not weights are inverse variances.
    floor = max(least_noise**2, regression.least_residual**2 / n_runs) * dots(probes, probes)
    usual = np.maximum(dots(errors, errors * weights) / freedom * dots(probes, probes), floor)
    evenness = n_runs / (weights @ weights)

    own_leverages = regression.block_sums(probes * directions) / reaches[:, None]
    room = np.maximum(1 - background.free.leverages(regression), _LEAST_ROOM)
    pulls = regression.block_sums(probes * errors / np.sqrt(room)) / np.maximum(1 - own_leverages, _LEAST_ROOM)
    robust = np.maximum(dots(pulls, pulls), floor)
    shares = regression.block_sums(probes**2) / np.maximum(dots(probes, probes), _TINY)[:, None]
    concentration = np.maximum(dots(shares, shares), 1 / shares.shape[1])
    robust_freedom = np.clip(room.mean() / concentration, 1.0, np.minimum(freedom, shares.shape[1] - 1))

    by_chance = 1 + 2 * concentration + _UNEVEN * np.sqrt(2 * np.maximum(concentration - 1 / n_runs, 0.0))
    is_robust = (robust > by_chance * usual) | (regression.blocks is not None)
    probe_skewness, probe_kurtosis = _shape(probes / regression.roots)
    error_skewness, error_kurtosis = _shape(errors * regression.roots)
    return Scores(
        estimates=estimates,
        errors=np.sqrt(np.where(is_robust, robust, usual)) / np.abs(reaches),
        freedom=np.where(is_robust, robust_freedom, np.maximum(freedom * evenness, 1.0)),
        skewness=np.where(is_robust, 0.0, probe_skewness * error_skewness / np.sqrt(n_runs)),
        kurtosis=np.where(is_robust, 0.0, np.maximum(probe_kurtosis, 0.0) * error_kurtosis / n_runs),
    )
