"""Times to an event, by Cox's proportional hazards. The response's columns are the time and the status."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pyglmsens.base.arrays import Bools, Floats
from pyglmsens.families import likelihoods
from pyglmsens.families.concordance import concordance
from pyglmsens.families.family import Family, ResponseForm, Stopping
from pyglmsens.families.measures import Measure, x_log_x

TIME, STATUS = range(2)


def _saturated(y: Floats, weights: Floats, efron: bool = False) -> float:
    """Return the least loss that any linear predictor can reach."""
    events = y[1] * weights > 0
    times = np.unique(y[0][events], return_inverse=True)[1]
    counts, totals = np.bincount(times), np.bincount(times, weights[events])
    log_factorials = np.append(0.0, np.log(np.arange(1, counts.max(initial=0) + 1)).cumsum())
    ties = totals @ (log_factorials[counts] / counts - np.log(counts)) if efron else 0.0
    return float(x_log_x(totals).sum() + ties)


def _deviance(y: Floats, eta: Floats, weights: Floats) -> Floats:
    """Breslow's deviance per unit of weight, whichever rule for ties the fit used."""
    data = likelihoods.Observed(likelihoods.BRESLOW, np.array(y, order="C"), np.argsort(y[0]))
    scratch, weights = np.empty((2, 1, len(weights))), np.array(weights)
    losses = [likelihoods.evaluate(data, np.array(one, ndmin=2), weights, *scratch) for one in eta]
    return 2 * (np.array(losses) - _saturated(y, weights)) / (weights.sum() or 1.0)


@dataclass(frozen=True)
class Cox(Family):
    ties: str = "breslow"

    name = "cox"
    link = "log hazard"
    stopping = Stopping(1e-3, lag=4)
    measures = (
        Measure("deviance", "Partial Likelihood Deviance", score=_deviance, needs_training_rows=True),
        Measure("C", "C-index", score=concordance, is_gain=True),
    )

    form = ResponseForm.SURVIVAL
    has_intercept = False
    predictions_omit_offset = True
    needs_centring_in_r = True

    @property
    def kind(self) -> int:
        return likelihoods.EFRON if self.ties == "efron" else likelihoods.BRESLOW

    def with_option(self, name: str, value: str) -> Family | None:
        return replace(self, ties=value) if name == "cox_ties" else None

    def mean(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def quantity(self, response: str) -> str:
        return f"the {self.link}"

    def rules(self, y: Floats) -> Iterator[tuple[Bools, str]]:
        yield y[:, TIME] > 0, "times, in the first column, must be above 0"
        yield np.isin(y[:, STATUS], (0, 1)), "statuses, in the second column, are 1 for an event or else 0"

    def obstacle(self, y: Floats) -> str | None:
        # An event says something only if another row is still at risk.
        first_event = y[self.events(y), TIME].min(initial=np.inf)
        return None if np.count_nonzero(y[:, TIME] >= first_event) > 1 else "there is no event"

    def events(self, y: Floats) -> Bools:
        return y[:, STATUS] > 0

    def saturated(self, y: Floats, weights: Floats) -> float:
        return _saturated(y.T, weights, efron=self.ties == "efron")

    def null_levels(self, y: Floats, weights: Floats) -> Floats:
        return np.zeros(1)

    def r_arguments(self) -> dict[str, Any]:
        return super().r_arguments() | {"cox.ties": self.ties}
