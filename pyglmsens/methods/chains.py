"""What the Bayesian methods share: their priors, and the summary and diagnostics of their draws."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import fft

from pyglmsens.base.arrays import Floats
from pyglmsens.methods.fitting import Job
from pyglmsens.solvers.design import Subproblem

CHAINS = 4
LARGEST_R_HAT, LEAST_ESS = 1.05, 400


class Prior(NamedTuple):
    """Vague but proper priors in unit scale: inverse gamma for the noise variance, gamma for the penalty."""

    noise_shape: float = 1e-3
    noise_scale: float = 1e-12
    penalty_shape: float = 1.0
    penalty_rate: float = 1e-4


def convergence(draws: Floats) -> tuple[Floats, Floats]:
    """Return the split R-hat and effective sample size of draws shaped (chains, length, quantities).

    The definitions are those of Gelman et al. (2013), sections 11.4 and 11.5.
    """
    length = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :length], draws[:, -length:]]).transpose(2, 0, 1)
    means = halves.mean(axis=2)
    # Single precision is ample for a diagnostic once each quantity is centred and scaled.
    centred = halves - means[..., None]
    spread = np.sqrt(np.einsum("qcl,qcl->q", centred, centred) / (centred.shape[1] * length))
    spread[spread == 0] = np.inf
    transform = fft.rfft((centred / spread[:, None, None]).astype(np.float32), fft.next_fast_len(2 * length, real=True))
    covariances = fft.irfft(np.square(np.abs(transform)).mean(axis=1))[:, : length - length % 2] / length
    within = length / (length - 1)
    pooled = 1 + (means / spread[:, None]).var(axis=1, ddof=1)
    correlations = 1 - (within - covariances) / pooled[:, None]
    pairs = correlations[:, 0::2] + correlations[:, 1::2]
    time = 2 * np.minimum.accumulate(np.maximum(pairs, 0), axis=1).sum(axis=1) - 1
    total = halves.shape[1] * length
    return np.sqrt(pooled / within), np.where(np.isinf(spread), total, total / np.maximum(time, 0.5))


def posterior_table(job: Job, whole: Subproblem, theta: Floats, draws: Floats) -> pd.DataFrame:
    """Summarise unit-scale draws (chains, length, columns) about their mean ``theta``, in the data's units."""
    r_hat, ess = convergence(draws)
    flat = np.sort(np.ascontiguousarray(draws.reshape(-1, len(theta)).T), axis=1)
    tail = round(0.025 * (flat.shape[1] + 1))
    columns = {"mean": theta, "sd": flat.std(axis=1, ddof=1), "lower": flat[:, tail - 1], "upper": flat[:, -tail]}
    units = whole.y_scale / whole.scales[:-1]
    table = {name: values * units for name, values in columns.items()} | {"r_hat": r_hat, "ess": ess}
    return pd.DataFrame(table, index=pd.Index(job.problem.inputs.column_names, name="term"))


def generators(seed: int, count: int) -> list[np.random.Generator]:
    """Return independent streams, so that no draw depends on which thread runs first."""
    return np.random.default_rng(seed % 2**32).spawn(count)
