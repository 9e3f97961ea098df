"""Studies whose right answers are known."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

import pyglmsens as gs
from pyglmsens.surrogate.model import Surrogate

BOX = {"a": (1, 3), "b": (-2, 0), "c": (10, 20)}
ISHIGAMI = dict.fromkeys("abc", (-np.pi, np.pi))
_A = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2
_B = 49 / 8
_AC = 0.01 * np.pi**8 * 8 / 225
ISHIGAMI_INDICES = np.array([[_A, _A + _AC], [_B, _B], [0, _AC]]) / (_A + _B + _AC)


def ishigami(X):
    return np.sin(X.a) * (1 + 0.1 * X.c**4) + 7 * np.sin(X.b) ** 2


def fitted(function, inputs=BOX, n=200, **options):
    X = inputs if isinstance(inputs, pd.DataFrame) else gs.sample(inputs, n, seed=1)
    return gs.analyze(X, function(X), **({"degree": 1, "n_boot": 0, "seed": 1} | options))


@dataclass(frozen=True, eq=False)
class _Simulator(Surrogate):
    function: Callable
    unused: tuple[str, ...]

    @property
    def used_inputs(self):
        return np.flatnonzero(~np.isin(self.inputs.names, self.unused))

    def evaluate(self, X):
        columns = {name: X[:, self.inputs.columns(j).start] for j, name in enumerate(self.inputs.names)}
        for j, levels in self.inputs.levels.items():
            columns[self.inputs.names[j]] = np.array(levels)[self.inputs.level_codes(X, j)]
        return np.array(self.function(pd.DataFrame(columns)), float)


def exactly(function, inputs=BOX, n=200, unused=()):
    """Return a study whose surrogate is the function itself, and so has no error and no closed form."""
    study = fitted(function, inputs, n)
    simulator = _Simulator(study.problem.inputs, function, unused)
    return replace(study, surrogate=simulator, held_out=study.problem.y.copy(), cv_error=0.0)


def _lognormal(mean, sd):
    spread = np.sqrt(np.log1p((sd / mean) ** 2))
    return stats.lognorm(spread, scale=mean * np.exp(-(spread**2) / 2))


FUEL_PIN = gs.InputSpace(
    {
        "power": stats.norm(20, 2),
        "flow": stats.triang(0.6, 2.5, 2.5),
        "k": _lognormal(3, 0.3),
        "gap": _lognormal(6000, 2500),
        "radius": (4.0, 4.2),
        "inlet": stats.norm(565, 3),
        "roughness": (0.5, 2),
    }
)


def peak_temperature(x):
    coolant = x.inlet + 30 * x.power / x.flow
    return coolant + 1000 * x.power / (4 * np.pi * x.k) + 1e6 * x.power / (2 * np.pi * x.radius * x.gap)
