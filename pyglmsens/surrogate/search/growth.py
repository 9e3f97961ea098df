"""Growing a set of terms for one response on one scale, round by round.

Each round proposes neighbours of the terms so far and chooses among them twice. A lenient choice leads on to the next
round, since a term may pay only once its neighbours are in. A strict choice is what the round has to show.
"""

from dataclasses import dataclass

import numpy as np

from pyglmsens.base.arrays import Floats
from pyglmsens.surrogate.search.library import Library, Term
from pyglmsens.surrogate.search.proposals import Current, propose, shortened
from pyglmsens.surrogate.search.stepwise import Rules, Selection, improve

# Costs are in the units of chi-squared: a term must gain about that many mean squared residuals.
TERM_COST = 4.0
ORPHAN_COST = 6.0  # for a product none of whose parts is in the fit
SPIKE_COST = 2.0  # times the log of how spiky a term is. One that rests on a few runs can fit them by chance
INPUT_COST = 2.0  # times the log of the number of inputs
# The share of the costs that the lenient choice pays, by the number of rounds without progress. To get out of a rut it
# sheds all but the surest terms, grows again, and then takes in more.
LENIENCE = (0.8, 3.0, 0.8, 0.5)
RUNS_PER_TERM = 2
LEAST_PROGRESS = 0.01  # in the score
EXACT = 1e-10  # as a share of the variance


@dataclass(frozen=True)
class Effort:
    most_terms: int
    most_rounds: int
    patience: int  # rounds without progress
    proposals: int  # in a round
    additions: int  # in a round


class Growth:
    """``terms`` is the best strict choice so far, the strongest first, and ``fitted`` its least-squares fit.

    ``least_noise`` is a sum of weighted squares that the residuals are taken to have, even if they have less.
    """

    def __init__(
        self, library: Library, response: Floats, weights: Floats, effort: Effort, least_noise: float = 0.0
    ) -> None:
        self.library = library
        self._effort = effort
        self._roots = np.sqrt(weights / weights.sum())
        self._mean = self._roots**2 @ response
        centred = (response - self._mean) * self._roots
        self._spread = float(np.linalg.norm(centred))
        self._response = centred / self._spread
        self._least_noise = least_noise / weights.sum() / self._spread**2
        self._current = Current([], self._roots, self._roots[:, None], self._response)
        self._rounds = 0
        self._idle_rounds = 0
        self._score = 0.0
        self.terms: list[Term] = []
        self.fitted = np.full(len(response), self._mean)
        self.inflation = 1.0  # what the score multiplies the unexplained share by, for the terms' costs
        self.is_finished = False

    def _rules(self) -> Rules:
        training = self.library.training
        residual = self._current.residual
        return Rules(
            runs=float(training.independent_runs - 1),
            input_cost=float(INPUT_COST * np.log(training.problem.inputs.count)),
            cost_share=1.0,
            negligible=max(float(self._least_noise - residual @ residual), EXACT),
            most_terms=min(self._effort.most_terms, int((training.independent_runs - 1) / RUNS_PER_TERM)),
            most_additions=self._effort.additions,
        )

    def _costs(self, candidates: list[Term], values: Floats) -> Floats:
        fitted = {(), *self._current.terms}
        orphaned = [1 - len(fitted.intersection(shortened(term))) / len(term) for term in candidates]
        squares = values * values
        kurtosis = len(self._roots) * np.einsum("ij,ij->i", squares, squares)
        spikiness = np.log(np.maximum(kurtosis / 2, 1))
        return TERM_COST + ORPHAN_COST * np.array(orphaned) + SPIKE_COST * spikiness

    def slope_statistics(self) -> Floats:
        """Return the evidence that the residuals of ``fitted`` have a slope in each column, as a chi-squared."""
        residual = self._response - (self.fitted - self._mean) * self._roots / self._spread
        pulls = self.library.standardised @ (residual * self._roots)
        # In this form it holds also where the noise, or the weight, is uneven.
        return pulls**2 / (self.library.standardised**2 @ (residual * self._roots) ** 2 + EXACT / len(residual))

    def advance(self) -> None:
        """Do one round."""
        library = self.library
        rules = self._rules()
        before = self._current.terms
        candidates = propose(library, self._current, rules.input_cost, self._effort.proposals)
        table = library.table(candidates)
        values = library.values(table)
        values -= (values @ self._roots**2)[:, None]
        values *= self._roots
        values /= np.maximum(np.sqrt(np.einsum("ij,ij->i", values, values)), 1e-6)[:, None]
        with_response = np.vstack([values, self._response])
        selection = Selection(
            products=with_response @ with_response.T,
            chosen=np.zeros(len(candidates), bool),
            costs=self._costs(candidates, values) + library.costs[table].sum(axis=1),
            owners=library.owners[table],
            uses=np.zeros(library.training.problem.inputs.count, np.int64),
        )

        improve(selection, rules._replace(cost_share=LENIENCE[self._idle_rounds]), len(before))
        basis = np.linalg.qr(np.vstack([self._roots, values[selection.chosen]]).T).Q
        residual = self._response - basis @ (self._response @ basis)
        self._current = Current(_strongest_first(selection, candidates), self._roots, basis, residual)

        score = improve(selection, rules, 0)
        self._rounds += 1
        self._idle_rounds = 0 if score < self._score - LEAST_PROGRESS else self._idle_rounds + 1
        if score < self._score:
            self._score = score
            self.terms = _strongest_first(selection, candidates)
            explained = selection.products[-1, :-1][selection.chosen] @ values[selection.chosen]
            self.fitted = self._mean + self._spread * explained / self._roots
            self.inflation = np.exp(score) / (max(selection.products[-1, -1], 0) + rules.negligible)
        is_spent = self._rounds == self._effort.most_rounds or self._idle_rounds == self._effort.patience
        self.is_finished = is_spent or selection.products[-1, -1] < EXACT


def _strongest_first(selection: Selection, candidates: list[Term]) -> list[Term]:
    chosen = np.flatnonzero(selection.chosen)
    sizes = np.abs(selection.products[-1, chosen]).round(7)  # so that rounding decides no tie
    return [candidates[k] for k in chosen[np.argsort(-sizes, kind="stable")]]
