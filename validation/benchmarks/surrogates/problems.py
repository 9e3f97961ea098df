"""The problems on which surrogates are compared: test functions from uqtestfuns, and public simulator runs.

The search was tuned on ``TUNED_ON``. ``SET_ASIDE`` was fixed before the search was written, and is run only for the
published figures: tuning to it would spoil it.
"""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc

from pyglmsens.base.arrays import Floats

DESIGNS = (1, 2, 3)
FRESH_RUNS = 5000
NOISE = 0.05  # as a share of the response's standard deviation
LEAST_UNEXPLAINED = 1e-6  # smaller shares count as this, so that exact fits do not rule a geometric mean
INPUTS_IN_FILE = {"heat_conduction": 7, "rod_ejection": 4, "bwr_micro_core": 9, "bison_fuel": 13, "mit_reactor": 6}


@dataclass(frozen=True, eq=False)
class Split:
    """The runs that a surrogate is given, and the fresh ones that judge it."""

    X: pd.DataFrame
    y: Floats
    fresh_X: pd.DataFrame
    fresh_y: Floats
    distributions: tuple[str, ...]  # each input's, or "" where it is not known
    noise_share: float = 0.0  # the noise's variance over the response's. Fresh runs have no noise

    def unexplained(self, predicted: Floats) -> float:
        share = np.mean((self.fresh_y - predicted) ** 2) / np.var(self.fresh_y)
        return max(float(share), LEAST_UNEXPLAINED)


def _stream(name: str, design: int) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(name.encode()), design])


@dataclass(frozen=True)
class Function:
    """A test function on a Latin hypercube of its own input distributions, with any inert inputs after them."""

    function: str
    runs: int
    dimension: int | None = None  # for a function that can have any number of inputs
    inert: int = 0
    noisy: bool = False

    @property
    def name(self) -> str:
        inert = f"+{self.inert}" if self.inert else ""
        noisy = ", noisy" if self.noisy else ""
        return f"{self.function}{inert}{noisy}"

    def simulator(self) -> Any:
        import uqtestfuns

        build = getattr(uqtestfuns, self.function)
        return build() if self.dimension is None else build(self.dimension)

    def runs_at(self, quantiles: Floats) -> tuple[pd.DataFrame, Floats]:
        """Return the inputs at these quantiles of their distributions, and the response without noise."""
        simulator = self.simulator()
        marginals = simulator.prob_input.marginals
        X = quantiles.copy()
        for j, marginal in enumerate(marginals):
            X[:, j] = marginal.icdf(quantiles[:, j])
        names = [f"x{j + 1}" for j in range(X.shape[1])]
        return pd.DataFrame(X, columns=names), simulator(X[:, : len(marginals)])

    def split(self, design: int, folder: Path) -> Split:
        stream = _stream(self.name, design)
        distributions = [marginal.distribution for marginal in self.simulator().prob_input.marginals]
        distributions += ["uniform"] * self.inert
        X, y = self.runs_at(qmc.LatinHypercube(len(distributions), seed=stream).random(self.runs))
        fresh_X, fresh_y = self.runs_at(stream.random((FRESH_RUNS, len(distributions))))
        noise = NOISE if self.noisy else 0.0
        y = y + noise * fresh_y.std() * stream.standard_normal(self.runs)
        return Split(X, y, fresh_X, fresh_y, tuple(distributions), noise_share=noise**2)


@dataclass(frozen=True)
class File:
    """One response of a file from pyMAISE, split at random into the runs given and the rest."""

    file: str
    response: str
    runs: int

    @property
    def name(self) -> str:
        return f"{self.file}, {self.response}"

    def split(self, design: int, folder: Path) -> Split:
        table = pd.read_csv(folder / f"{self.file}.csv")
        table = table.iloc[_stream(self.name, design).permutation(len(table))]
        X = table.iloc[:, : INPUTS_IN_FILE[self.file]]
        y = table[self.response].to_numpy()
        given = slice(self.runs)
        fresh = slice(self.runs, None)
        return Split(X.iloc[given], y[given], X.iloc[fresh], y[fresh], ("",) * X.shape[1])


Problem = Function | File

TUNED_ON: tuple[Problem, ...] = (
    Function("Ishigami", 100),
    Function("Borehole", 80),
    Function("WingWeight", 100),
    Function("Piston", 100),
    Function("OTLCircuit", 60),
    Function("Sulfur", 150),
    Function("DampedOscillator", 200),
    Function("Friedman10D", 100),
    Function("Welch20D", 150),
    Function("RobotArm", 300),
    Function("SolarCell", 60),
    Function("Dette8D", 120),
    Function("SobolG", 250, dimension=8),
    Function("Ishigami", 300, inert=97),
    Function("Borehole", 150, inert=192),
    Function("Piston", 200, inert=93, noisy=True),
    Function("Friedman10D", 300, inert=490, noisy=True),
    File("heat_conduction", "T", 200),
    File("rod_ejection", "max_power", 200),
    File("rod_ejection", "burst_width", 200),
    File("bwr_micro_core", "K-eff", 300),
    File("bwr_micro_core", "Max-Fxy", 300),
    File("bison_fuel", "max_fuel_surface_temp", 150),
    File("mit_reactor", "A-2", 150),
)

SET_ASIDE: tuple[Problem, ...] = (
    Function("UndampedOscillator", 100),
    Function("Flood", 100),
    Function("RSSpeedReducerShaft", 80),
    Function("Franke1", 60),
    Function("McLainS5", 80),
    Function("DetteExp", 60),
    Function("FourBranch", 100),
    Function("SobolLevitan", 150, dimension=6),
    Function("MorrisM", 200, dimension=10),
    Function("BratleyD", 100, dimension=8),
    Function("OTLCircuit20D", 100, noisy=True),
    Function("DetteCurved", 120, inert=47),
    Function("UndampedOscillator", 200, inert=54, noisy=True),
    File("rod_ejection", "max_Tf", 200),
    File("bwr_micro_core", "Max3Pin", 300),
    File("bwr_micro_core", "F-delta-H", 300),
    File("bison_fuel", "fis_gas_produced", 150),
    File("bison_fuel", "max_fuel_centerline_temp", 150),
    File("mit_reactor", "C-8", 150),
)
