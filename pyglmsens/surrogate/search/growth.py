"""Growing a set of terms for one response on one scale, round by round.

Each round proposes neighbours of the terms so far and chooses among them twice. A lenient choice leads on to the next
round, since a term may pay only once its neighbours are in. A strict choice is what the round has to show.
"""

from dataclasses import dataclass

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.surrogate.search.costs import input_cost, term_costs
from pyglmsens.surrogate.search.library import Library, Term
from pyglmsens.surrogate.search.proposals import Current, propose
from pyglmsens.surrogate.search.stepwise import Rules, Selection, improve

# The share of the costs that the lenient choice pays, by the number of rounds without progress. To get out of a rut it
# sheds all but the surest terms, grows again, and then takes in more.
LENIENCE = (0.8, 3.0, 0.8, 0.5)
RUNS_PER_TERM = 2
LEAST_PROGRESS = 0.01  # in the score
EXACT = 1e-10  # as a share of the variance
_LEAST_LENGTH = 1e-6  # a shorter candidate is a constant
_DECIMALS = 7  # of a coefficient. Equal terms keep their order, so that rounding never decides


@dataclass(frozen=True)
class Effort:
    most_terms: int
    most_rounds: int
    patience: int  # rounds without progress; at most the length of LENIENCE
    proposals: int  # in a round
    additions: int  # in a round


def _coefficients(selection: Selection) -> Floats:
    return selection.products[-1, :-1][selection.chosen]


def _strongest_first(selection: Selection, candidates: list[Term]) -> list[Term]:
    order = np.argsort(-np.abs(_coefficients(selection)).round(_DECIMALS), kind="stable")
    return [candidates[k] for k in np.flatnonzero(selection.chosen)[order]]


def _strengths(selection: Selection) -> Floats:
    totals = np.zeros(len(selection.uses) + 1)  # NONE picks the last
    np.add.at(totals, selection.owners[selection.chosen], _coefficients(selection)[:, None] ** 2)
    return np.minimum(totals[:-1], 1.0)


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
        largest = np.abs(centred).max()
        self._spread = float(largest * np.linalg.norm(centred / largest))
        self._response = centred / self._spread
        self._least_noise = least_noise / weights.sum() / self._spread / self._spread
        strengths = np.zeros(library.training.problem.inputs.count)
        self._current = Current([], self._roots, self._roots[:, None], self._response, strengths)
        self._rounds = 0
        self._idle_rounds = 0
        self._score = 0.0
        self._explained = np.zeros(len(response))  # of _response, by the strict choice
        self.terms: list[Term] = []
        self.inflation = 1.0  # what the score multiplies the unexplained share by, for the terms' costs
        self.is_finished = False

    @property
    def fitted(self) -> Floats:
        return self._mean + self._spread * self._explained / self._roots

    def resemblances(self, values: Floats) -> Floats:
        """Return the evidence that the residuals of ``fitted`` hold each row of ``values``, as a chi-squared."""
        pulls = (self._response - self._explained) * self._roots
        # In this form it holds also where the noise, or the weight, is uneven.
        return (values @ pulls) ** 2 / (values**2 @ pulls**2 + EXACT / len(pulls))

    def _rules(self) -> Rules:
        runs = float(self.library.training.independent_runs - 1)  # one goes to the intercept
        residual = self._current.residual
        return Rules(
            runs=runs,
            input_cost=input_cost(self.library),
            cost_share=1.0,
            negligible=max(float(self._least_noise - residual @ residual), EXACT),
            most_terms=min(self._effort.most_terms, int(runs / RUNS_PER_TERM)),
            most_additions=self._effort.additions,
        )

    def _unit_values(self, table: Ints) -> Floats:
        """Return terms at the runs: centred, weighted and of length 1."""
        values = self.library.values(table)
        values -= (values @ self._roots**2)[:, None]
        values *= self._roots
        values /= np.maximum(np.sqrt(np.einsum("ij,ij->i", values, values)), _LEAST_LENGTH)[:, None]
        return values

    def advance(self) -> None:
        """Do one round."""
        library = self.library
        rules = self._rules()
        candidates = propose(library, self._current, rules.input_cost, self._effort.proposals)
        table = library.table(candidates)
        values = self._unit_values(table)
        with_response = np.vstack([values, self._response])
        selection = Selection(
            products=with_response @ with_response.T,
            chosen=np.zeros(len(candidates), bool),
            costs=term_costs(library, self._current, candidates, table, values),
            owners=library.owners[table],
            uses=np.zeros(library.training.problem.inputs.count, np.int64),
        )

        improve(selection, rules._replace(cost_share=LENIENCE[self._idle_rounds]), len(self._current.terms))
        basis = np.linalg.qr(np.vstack([self._roots, values[selection.chosen]]).T).Q
        self._current = Current(
            terms=_strongest_first(selection, candidates),
            roots=self._roots,
            basis=basis,
            residual=self._response - basis @ (self._response @ basis),
            strengths=_strengths(selection),
        )

        score = improve(selection, rules, 0)
        unexplained = max(selection.products[-1, -1], 0.0)
        self._rounds += 1
        self._idle_rounds = 0 if score < self._score - LEAST_PROGRESS else self._idle_rounds + 1
        if score < self._score:
            self._score = score
            self._explained = _coefficients(selection) @ values[selection.chosen]
            self.terms = _strongest_first(selection, candidates)
            self.inflation = np.exp(score) / (unexplained + rules.negligible)
        is_spent = self._rounds == self._effort.most_rounds or self._idle_rounds == self._effort.patience
        self.is_finished = is_spent or min(unexplained, float(np.sum(self._current.residual**2))) < EXACT
