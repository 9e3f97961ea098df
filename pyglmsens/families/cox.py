"""Times to an event, by Cox's proportional hazards.

The response's columns are the time and the status. With start times or strata it has two more: the start, and the
stratum's number. A row is at risk after its start, up to and at its time.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pyglmsens.base.arrays import Bools, Floats
from pyglmsens.families import risk_sets
from pyglmsens.families.concordance import concordance
from pyglmsens.families.family import Family, ResponseForm, Stopping
from pyglmsens.families.kernels import Layout, Rows
from pyglmsens.families.measures import Measure
from pyglmsens.families.risk_sets import START, STATUS, STRATUM, TIME

__all__ = ["START", "STATUS", "STRATUM", "TIME", "Cox"]


def _deviance(y: Floats, eta: Floats, weights: Floats) -> Floats:
    """Return Breslow's deviance per unit of weight, whichever rule for ties the fit used."""
    return Cox().deviances(y.T, eta, weights) / (weights.sum() or 1.0)


@dataclass(frozen=True)
class Cox(Family):
    ties: str = "breslow"

    name = "cox"
    link = "log hazard"
    stopping = Stopping(100.0, looks_back=True)
    measures = (
        Measure("deviance", "Partial Likelihood Deviance", score=_deviance, needs_training_rows=True),
        Measure("C", "C-index", score=concordance, is_gain=True),
    )

    form = ResponseForm.SURVIVAL
    has_intercept = False
    predictions_omit_offset = True
    needs_centring_in_r = True

    def loss_kernel(self) -> Callable[[Rows, int], float]:
        return risk_sets.loss

    def bend_kernel(self) -> Callable[[Rows, Floats, Floats], None]:
        return risk_sets.bend

    def lay_out(self, y: Floats, weights: Floats) -> Layout:
        return risk_sets.lay_out(y, weights, efron=self.ties == "efron")

    def with_option(self, name: str, value: str) -> Family | None:
        return replace(self, ties=value) if name == "cox_ties" else None

    def mean(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def quantity(self, response: str) -> str:
        return f"the {self.link}"

    def prediction(self, response: str) -> str:
        return "relative risk"

    def rules(self, y: Floats) -> Iterator[tuple[Bools, str]]:
        yield y[:, TIME] > 0, "times, in the first column, must be above 0"
        yield np.isin(y[:, STATUS], (0, 1)), "statuses, in the second column, are 1 for an event or else 0"

    def obstacle(self, y: Floats) -> str | None:
        if not self.events(y).any():
            return "there is no event"
        # An event says something only if another row is at risk with it, and only then has the loss any curvature.
        _, curvatures = self.gradient(y, np.zeros(len(y)), np.ones(len(y)))
        return None if curvatures.max() > 0.1 / len(y) else "there is no event while another row is at risk"

    def events(self, y: Floats) -> Bools:
        return y[:, STATUS] > 0

    def least_loss(self, rows: Rows) -> float:
        return risk_sets.saturated(rows)

    def null_levels(self, y: Floats, weights: Floats) -> Floats:
        return np.zeros(1)

    def r_arguments(self) -> dict[str, Any]:
        return super().r_arguments() | {"cox.ties": self.ties}
