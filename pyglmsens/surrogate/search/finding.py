"""One whole search on one set of runs, for the scale and the terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from pyglmsens.adaptive.weights import given_factors
from pyglmsens.base.arrays import Bools
from pyglmsens.problem.problem import Problem
from pyglmsens.runtime.workers import Workers
from pyglmsens.surrogate.factors import Factor, Linear
from pyglmsens.surrogate.listing import linear_terms
from pyglmsens.surrogate.search.growth import EXACT, Effort, Growth
from pyglmsens.surrogate.search.library import LOW_DEGREE, Library
from pyglmsens.surrogate.search.links import grow_with_link
from pyglmsens.surrogate.search.offers import other_slopes_matter, small_second_order_terms
from pyglmsens.surrogate.search.training import Logs, Training
from pyglmsens.surrogate.terms import Terms

THOROUGH = Effort(most_terms=150, most_rounds=25, patience=4, proposals=150, additions=20)
MOST_RUNS = 3000  # that a search looks at. The terms that it finds are fitted to all
MOST_LIBRARY_CELLS = 10_000_000
# Scales race each other. After these rounds, only so many of the best go on.
STILL_RACING = {2: 3, 4: 2, 8: 1}
LOG_HANDICAP = 1.1  # a logarithm is harder to read, so it has to be this much better
# Scales are judged by their error in the response's own units, and this much by their likelihood. Where noise grows
# with the response, the first alone would favour terms that fit the noise of the largest runs.
LIKELIHOOD_SHARE = 0.4


@dataclass(frozen=True, eq=False)
class Found:
    """What a search found. ``terms`` starts with the first-order term of every column, in order."""

    terms: Terms
    logs: Logs
    columns: list[int]  # those that the search used, the strongest first
    is_offered: Bools  # by term, whether the Lasso may take it
    expected_error: float = 1.0  # by the search's own score, as a share of the variance

    @property
    def is_plane(self) -> bool:
        return self.terms.are_the_columns and not self.logs.of_response

    @property
    def has_higher_terms(self) -> bool:
        return bool((self.terms.kinds != "linear").any())

    def offered_only(self) -> "Found":
        """Drop the terms that the Lasso may not take, which among many inputs are nearly all."""
        if not self.is_offered.any():
            return self  # a Lasso needs some column, if only to leave it out
        terms = Terms.of(self.terms.inputs, map(self.terms.product, np.flatnonzero(self.is_offered).tolist()))
        return replace(self, terms=terms, is_offered=np.ones(len(terms), bool))

    def to_fit(self, problem: Problem) -> Problem:
        """Return the problem of the adaptive Lasso: a column for each term, and the response on its scale."""
        expanded = self.terms.expand(problem)
        if not self.is_offered.all():
            expanded = replace(expanded, penalty_factor=np.where(self.is_offered, given_factors(expanded), np.inf))
        if not self.logs.of_response:
            return expanded
        logs = np.log(np.abs(problem.y), out=np.zeros(problem.n_rows), where=problem.weights > 0)
        return replace(expanded, y=logs)


def _expected_error(growth: Growth) -> float:
    library = growth.library
    return (library.training.unexplained(library.logs, growth.fitted) + EXACT) * growth.inflation


def _race(training: Training, scales: Sequence[Logs], effort: Effort, workers: Workers) -> Growth:
    """Grow terms on each scale, and return the growth that does best in the response's own units."""
    racing = [Growth(Library(training, logs), training.response(logs), training.shares, effort) for logs in scales]

    def standing(growth: Growth) -> float:
        logs = growth.library.logs
        unlikeliness = (training.unlikeliness(logs, growth.fitted) + EXACT) * growth.inflation
        mixed = _expected_error(growth) ** (1 - LIKELIHOOD_SHARE) * unlikeliness**LIKELIHOOD_SHARE
        return float(mixed * LOG_HANDICAP ** sum(logs))

    for rounds in range(1, effort.most_rounds + 1):
        for growth in racing:
            if not growth.is_finished:
                workers.report("Searching", rounds, effort.most_rounds)
                growth.advance()
        if len(racing) > STILL_RACING.get(rounds, len(racing)):
            racing = sorted(racing, key=standing)[: STILL_RACING[rounds]]
    return min(racing, key=standing)


def _found(growth: Growth, problem: Problem) -> Found:
    library = growth.library
    training = library.training
    products = growth.terms + small_second_order_terms(growth)
    factors = {number: library.factor(number) for number in dict.fromkeys(chain.from_iterable(products))}
    columns = list(dict.fromkeys(factor.column for factor in factors.values()))
    first_order: list[Factor] = [Linear(column) for column in range(problem.n_columns)]
    for column in columns:
        first_order[column] = training.first_order(column, library.logs)
    others = [
        sorted((factors[number] for number in term), key=lambda factor: factor.column)
        for term in products
        if len(term) > 1 or library.degrees[term[0]] != 1
    ]
    terms = Terms.of(problem.inputs, [*([factor] for factor in first_order), *others])
    owners = problem.inputs.input_of_column
    is_used = np.isin(owners, owners[columns])
    is_offered = np.ones(len(terms), bool)
    if not other_slopes_matter(growth, ~is_used[training.columns]):
        is_offered[: problem.n_columns] = is_used | (given_factors(problem) == 0)
    expected_error = _expected_error(growth) if problem.family.is_least_squares else 1.0
    return Found(terms, library.logs, columns, is_offered, expected_error)


def find_terms(whole: Training, workers: Workers, effort: Effort = THOROUGH, logs: Logs | None = None) -> Found:
    """Search on the scale of ``logs``, or else on every scale that suits the runs."""
    problem = whole.problem
    most_runs = min(MOST_RUNS, max(MOST_LIBRARY_CELLS // (LOW_DEGREE * problem.n_columns), MOST_RUNS // 10))
    training = whole.sampled(most_runs)
    if not training.is_searchable:
        plane = linear_terms(problem.inputs)
        return Found(plane, Logs(of_response=False, of_inputs=False), [], np.ones(len(plane), bool))
    if not problem.family.is_least_squares:
        return _found(grow_with_link(training, logs or whole.logs_to_try[0], effort, workers), problem)
    return _found(_race(training, [logs] if logs else whole.logs_to_try, effort, workers), problem)
