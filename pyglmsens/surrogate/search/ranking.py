"""The stable ranking of a searched model, in which every resample searches for itself.

A term that fits the runs by chance fits most of their resamples too. Were the resamples handed the study's terms, an
inert input in such a term would look dependable.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from pyglmsens.adaptive.ranking import Ranking, rank_inputs, whole_effects
from pyglmsens.adaptive.task import AdaptiveTask
from pyglmsens.base.arrays import Floats
from pyglmsens.base.limits import require_room
from pyglmsens.problem.folds import Resample
from pyglmsens.problem.problem import Problem
from pyglmsens.runtime.workers import Workers
from pyglmsens.surrogate.search.candidates import lasso_task, tuned_lasso
from pyglmsens.surrogate.search.choice import FoundModel, map_searches
from pyglmsens.surrogate.search.finding import find_terms
from pyglmsens.surrogate.search.growth import Effort
from pyglmsens.surrogate.search.training import Logs, Training
from pyglmsens.surrogate.terms import Terms

# A resample has to tell which inputs matter, not to polish the last digits.
QUICK = Effort(most_terms=30, most_rounds=3, patience=1, proposals=60, additions=15)
LASSO_FOLDS = 5

Shape = tuple[tuple[int, str, int], ...]


class _Selected(NamedTuple):
    effects: dict[Shape, float]  # of one standard deviation of each term
    sizes: Floats  # by input, the standard deviation of all that it adds


def _shape(terms: Terms, term: int) -> Shape:
    """What makes terms of two searches the same, though their centres and thresholds differ."""
    return tuple((factor.column, factor.kind, factor.order) for factor in terms.product(term))


def search_resample(
    whole: Problem, logs: Logs, resample: Resample, workers: Workers
) -> tuple[Terms, AdaptiveTask] | None:
    """Return the terms that a resample finds and their Lasso's task, or None if it cannot be fitted."""
    problem = resample.training_data(whole)
    if problem is None:
        return None
    found = find_terms(Training(problem), workers, QUICK, logs).offered_only()
    foldid = (resample.foldid - 1) % LASSO_FOLDS + 1
    if problem.obstacle(foldid):
        foldid = resample.foldid
    return found.terms, lasso_task(found.to_fit(problem), foldid)


def _select(whole: Problem, logs: Logs, backend: str, resample: Resample, workers: Workers) -> _Selected | None:
    searched = search_resample(whole, logs, resample, workers)
    if searched is None:
        return None
    terms, task = searched
    effects = tuned_lasso(task, backend, workers).effects
    # Of two steps in one input, the stronger comes last and is kept.
    by_shape = {_shape(terms, term): float(effects[term]) for term in np.flatnonzero(effects)[::-1].tolist()}
    return _Selected(by_shape, whole_effects(task.problem, effects[None])[0])


@dataclass(frozen=True, eq=False, repr=False)
class SearchedRanking(Ranking):
    """``effects`` has only the study's own terms, but inputs are ranked by all the terms that a resample found."""

    model: FoundModel
    input_sizes: Floats  # (n_boot, inputs)

    @property
    def _sizes(self) -> Floats:
        return self.input_sizes

    def again(self, n_boot: int, backend: str, n_jobs: int | None = None) -> Ranking:
        """Repeat the first resamples, as with another backend."""
        return rank_by_search(self.model, n_boot, backend, n_jobs)


def rank_by_search(model: FoundModel, n_boot: int, backend: str = "native", n_jobs: int | None = None) -> Ranking:
    """Rank the inputs by how often they are selected in resamples, on the formula's scale."""
    task = model.fit.task
    assert task is not None
    if model.logs is None:
        return rank_inputs(task, n_boot, backend, n_jobs)
    require_room(n_boot * sum(task.problem.X.shape), f"{n_boot:,} resamples", "Lower n_boot.")
    problem = model.problem.without_unweighted_rows()
    resamples = task.plan.draw_resamples(problem.n_rows, n_boot)
    search = partial(_select, problem, model.logs, backend)
    selections = map_searches(search, resamples, backend, n_jobs, "Resampling")

    terms = model.formula.terms
    shapes = [_shape(terms, term) for term in range(len(terms))]
    nothing = _Selected({}, np.zeros(problem.inputs.count))
    filled = [selected or nothing for selected in selections]
    drawn = np.array([resample.drawn for resample in resamples])
    return SearchedRanking(
        effects=np.array([[selected.effects.get(shape, 0.0) for shape in shapes] for selected in filled]),
        resamples=task.given.weighted_rows[drawn] if problem.blocks is None else drawn,
        fitted=np.array([selected is not None for selected in selections]),
        task=task,
        model=model,
        input_sizes=np.array([selected.sizes for selected in filled]),
    )
