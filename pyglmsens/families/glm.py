"""A statsmodels family, the counterpart of R's family objects such as ``Gamma(link = "log")``."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from pyglmsens.base.arrays import Bools, Floats
from pyglmsens.base.errors import InputError
from pyglmsens.base.words import listed
from pyglmsens.families import glm_kernels as codes
from pyglmsens.families.classes import class_obstacle
from pyglmsens.families.family import Family, ResponseForm, Stopping
from pyglmsens.families.kernels import Layout, Rows
from pyglmsens.families.measures import Measure, error_measures

_ABSOLUTE_GAIN = Stopping(base=1.0, slope=0.0)


class Link(NamedTuple):
    in_r: str
    in_words: str
    code: int
    exponent: float = 0.0


class Distribution(NamedTuple):
    in_r: str
    code: int
    stopping: Stopping = _ABSOLUTE_GAIN


# By the names of statsmodels' classes.
_LINKS = {
    "Identity": Link("identity", "mean", codes.POWER, 1.0),
    "Sqrt": Link("sqrt", "square root of the mean", codes.POWER, 0.5),
    "InversePower": Link("inverse", "inverse mean", codes.POWER, -1.0),
    "InverseSquared": Link("1/mu^2", "inverse squared mean", codes.POWER, -2.0),
    "Log": Link("log", "log mean", codes.LOG),
    "Logit": Link("logit", "log odds", codes.LOGIT),
    "Probit": Link("probit", "probit", codes.PROBIT),
    "CLogLog": Link("cloglog", "complementary log-log", codes.CLOGLOG),
    "Cauchy": Link("cauchit", "cauchit", codes.CAUCHIT),
}
_DISTRIBUTIONS = {
    "Gaussian": Distribution("gaussian", codes.NORMAL, Stopping()),
    "Binomial": Distribution("binomial", codes.BINOMIAL),
    "Poisson": Distribution("poisson", codes.POISSON, Stopping(10.0, looks_back=True)),
    "Gamma": Distribution("Gamma", codes.GAMMA),
    "InverseGaussian": Distribution("inverse.gaussian", codes.INVERSE_GAUSSIAN),
    "NegativeBinomial": Distribution("negative.binomial", codes.NEGATIVE_BINOMIAL),
}
_CHANCE_LINKS: dict[int, Callable[[float], float]] = {
    codes.LOGIT: lambda chance: math.log(chance / (1 - chance)),
    codes.PROBIT: NormalDist().inv_cdf,
    codes.CLOGLOG: lambda chance: math.log(-math.log1p(-chance)),
    codes.CAUCHIT: lambda chance: math.tan(math.pi * (chance - 0.5)),
}


@dataclass(frozen=True)
class GeneralisedLinear(Family):
    """What other families state for their whole class, this one derives from its distribution and its link."""

    distribution: Distribution = _DISTRIBUTIONS["Gaussian"]
    link_function: Link = _LINKS["Identity"]
    theta: float | None = None  # the negative binomial's: 1 / alpha

    supports_adaptive_lasso = False

    @property
    def name(self) -> str:  # type: ignore[override]
        theta = "" if self.theta is None else f"{self.theta:g}, "
        return f"{self.distribution.in_r}({theta}link = {self.link_function.in_r})"

    @property
    def link(self) -> str:  # type: ignore[override]
        return self.link_function.in_words

    @property
    def stopping(self) -> Stopping:  # type: ignore[override]
        return self.distribution.stopping

    @property
    def form(self) -> ResponseForm:  # type: ignore[override]
        return ResponseForm.CLASSES if self.distribution.code == codes.BINOMIAL else ResponseForm.NUMBER

    @property
    def measures(self) -> tuple[Measure, ...]:  # type: ignore[override]
        return Measure("deviance", "GLM Deviance", self._deviances), *error_measures(self.mean)

    @property
    def _model(self) -> Floats:
        link = self.link_function
        return np.array([link.code, link.exponent, self.distribution.code, self.theta or 0.0])

    def loss_kernel(self) -> Callable[[Rows, int], float]:
        return codes.loss

    def least_loss(self, rows: Rows) -> float:
        return 0.0  # the loss is half the deviance

    def lay_out(self, y: Floats, weights: Floats) -> Layout:
        return super().lay_out(y, weights)._replace(memo=self._model[None])

    def mean(self, eta: Floats) -> Floats:
        means = np.empty(np.shape(eta))
        codes.fill_means(np.array(eta, float).ravel(), self._model, means.ravel())
        return means

    def _deviances(self, y: Floats, eta: Floats) -> Floats:
        deviances = np.empty(eta.shape)
        repeated = np.broadcast_to(y, eta.shape).flatten()
        codes.fill_deviances(repeated, self.mean(eta).ravel(), self._model, deviances.ravel())
        return deviances

    def rules(self, y: Floats) -> Iterator[tuple[Bools, str]]:
        if self.distribution.code in (codes.POISSON, codes.NEGATIVE_BINOMIAL):
            yield y >= 0, "counts cannot be negative"
        if self.distribution.code in (codes.GAMMA, codes.INVERSE_GAUSSIAN):
            yield y > 0, f"the {self.distribution.in_r} family's responses are above 0"

    def obstacle(self, y: Floats) -> str | None:
        if self.has_classes:
            return class_obstacle(y, self.classes)
        if self.distribution.code == codes.NORMAL and self.link_function == _LINKS["Identity"]:
            return None
        is_chance = self.link_function.code in _CHANCE_LINKS
        if y.mean() <= 0 or (is_chance and y.mean() >= 1):
            return f"its link cannot give the mean of y, which is {y.mean():.3g}"
        return None

    def null_levels(self, y: Floats, weights: Floats) -> Floats:
        mean = float(weights @ y / weights.sum())
        link = self.link_function
        if link.code in _CHANCE_LINKS:
            return np.array([_CHANCE_LINKS[link.code](mean)])
        return np.array([np.log(mean) if link.code == codes.LOG else mean**link.exponent])

    def gradient_scale(self, y: Floats, offset: Floats | None, weights: Floats) -> float:
        pulls, _ = self.gradient(y, np.full(len(y), self.null_levels(y, weights)[0]), np.ones(len(y)))
        return float(np.sqrt(np.average(pulls**2, weights=weights))) or 1.0

    def r_arguments(self) -> dict[str, Any]:
        theta = {} if self.theta is None else {"theta": self.theta}
        return {"family": self.distribution.in_r, "link": self.link_function.in_r} | theta


def from_statsmodels(family: Any) -> GeneralisedLinear:
    """Describe a family such as ``sm.families.Gamma(sm.families.links.Log())``."""
    name = type(family).__name__
    link = type(family.link).__name__
    if name not in _DISTRIBUTIONS:
        raise InputError(f"Of statsmodels' families, {name} is not supported. Use {listed(_DISTRIBUTIONS, 9)}.")
    if link not in _LINKS:
        raise InputError(f"Of statsmodels' links, {link} is not supported. Use {listed(_LINKS, 9)}.")
    theta = 1 / family.alpha if _DISTRIBUTIONS[name].code == codes.NEGATIVE_BINOMIAL else None
    return GeneralisedLinear(distribution=_DISTRIBUTIONS[name], link_function=_LINKS[link], theta=theta)
