"""Ranking inputs by how often the adaptive Lasso selects them (Lin and Yu's "Sadapt")."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyglmsens.adaptive.engines import engine
from pyglmsens.adaptive.lasso import adaptive_task
from pyglmsens.base.arrays import Bools, Floats, Ints
from pyglmsens.base.checks import whole_number
from pyglmsens.base.limits import require_room
from pyglmsens.base.result import Result
from pyglmsens.base.summary import MOST_ROWS_SHOWN, Summary, number
from pyglmsens.base.words import counted
from pyglmsens.problem.folds import honest_folds
from pyglmsens.problem.problem import check_problem, warn_of_constant_response
from pyglmsens.problem.tasks import AdaptiveTask
from pyglmsens.surrogate.terms import Terms, linear_terms


def frequency_table(sizes: Floats, names: tuple[str, ...]) -> pd.DataFrame:
    """Rank by how often ``sizes`` (resamples by names) is nonzero, and then by its mean."""
    sizes = sizes if len(sizes) else np.zeros((1, len(names)))
    frequency, mean_size = (sizes > 0).mean(axis=0), sizes.mean(axis=0)
    order = np.lexsort((-mean_size, -frequency))
    columns = {
        "rank": np.arange(1, len(order) + 1),
        "frequency": frequency[order],
        "frequency_se": np.sqrt(frequency * (1 - frequency) / len(sizes))[order],
        "mean_abs_effect": mean_size[order],
    }
    return pd.DataFrame(columns, index=pd.Index(names, name="name")[order])


def frequency_cells(table: pd.DataFrame) -> list[str]:
    return [f"{f:.2f} ± {se:.2f}" for f, se in zip(table.frequency, table.frequency_se, strict=True)]


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Result):
    """The adaptive Lasso on bootstrap resamples."""

    effects: Floats  # (n_boot, terms): the change in y for one standard deviation of each term
    resamples: Ints  # (n_boot, n): 0-based rows
    fitted: Bools  # by resample. One with too few events to fit has no effects, and does not count in frequencies
    terms: Terms
    task: AdaptiveTask

    @property
    def seed(self) -> int:
        return self.task.plan.seed

    @property
    def n_boot(self) -> int:
        return len(self.effects)

    @property
    def _sizes(self) -> Floats:
        return self.terms.by_input(np.abs(self.effects))

    @property
    def selections(self) -> Bools:
        """Whether each resample selected each input, in column order: any of its terms or levels counts."""
        return self._sizes > 0

    @property
    def table(self) -> pd.DataFrame:
        """The inputs, best first: ``rank``, ``frequency``, its Monte Carlo error, and the mean size of the effect."""
        return frequency_table(self._sizes[self.fitted], self.terms.inputs.names)

    @property
    def term_table(self) -> pd.DataFrame:
        """The same for each term or level."""
        return frequency_table(np.abs(self.effects[self.fitted]), self.terms.names)

    @property
    def notes(self) -> tuple[str, ...]:
        if self.fitted.all():
            return ()
        return (f"With so rare an outcome, only {self.fitted.sum()} of the resamples could be fitted and counted.",)

    def summary(self) -> Summary:
        shown = self.table.head(MOST_ROWS_SHOWN)
        table = {
            "input": list(shown.index),
            "frequency": frequency_cells(shown),
            "mean |effect of 1 sd|": [number(size) for size in shown.mean_abs_effect],
        }
        hidden = self.terms.inputs.count - len(shown)
        more = [f"{hidden} more are in .table."] if hidden else []
        settings = f"{self.task.options.tuning} tuning, seed {self.seed}"
        heading = f"Stable ranking over {counted(self.n_boot, 'resample')} ({settings})"
        return Summary([heading], [table], (*more, *self.notes, *self.task.given.notes))


def rank(task: AdaptiveTask, n_boot: int, terms: Terms, backend: str, n_jobs: int | None) -> Ranking:
    require_room(n_boot * sum(task.problem.X.shape), f"{n_boot:,} resamples", "Lower n_boot.")
    drawn, effects = engine(backend).bootstrap(task.problem, task.options, task.plan, n_boot, n_jobs)
    fitted = effects.any(axis=1) | task.problem.family.is_gaussian
    if not fitted.all():
        resamples = task.plan.draw_resamples(task.problem.n_rows, n_boot)
        fitted = np.array([one.training_data(task.problem) is not None for one in resamples])
    return Ranking(effects, task.given.weighted_rows[drawn], fitted, terms, task)


def stable_ranking(
    X: Any,
    y: ArrayLike,
    *,
    n_boot: int = 100,
    tuning: str = "foldwise",
    gamma: float = 1.0,
    family: str = "gaussian",
    weights: ArrayLike | None = None,
    nfolds: int = 10,
    foldid: ArrayLike | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    backend: str = "native",
) -> Ranking:
    """Rank inputs by the share of bootstrap resamples in which the adaptive Lasso selects them.

    Ties go to the larger mean effect. Copies of a row always share a fold. A frequency is not a p-value.

    Parameters
    ----------
    n_boot : int
        The number of resamples.
    X, y, tuning, gamma, family, weights, nfolds, foldid, seed, n_jobs, backend
        As for :func:`adaptive_lasso`. With ``foldid``, rows keep their folds in every resample.
    """
    n_boot = whole_number(n_boot, "n_boot", least=1)
    problem = check_problem(X, y, weights=weights, family=family, sparse=True)
    task = adaptive_task(problem, honest_folds(problem, nfolds, foldid, seed), tuning, gamma)
    warn_of_constant_response(problem)
    return rank(task, n_boot, linear_terms(problem.inputs), backend, n_jobs)
