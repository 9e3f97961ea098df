"""Methods side by side, over a range of sample sizes."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.adaptive.ranking import rank_inputs
from pyglmsens.adaptive.task import adaptive_task
from pyglmsens.base import checks
from pyglmsens.base.arrays import Bools, Floats, Ints, TableLike, VectorLike
from pyglmsens.base.errors import ConvergenceWarning, InputError, collected_warnings, warn
from pyglmsens.base.limits import require_room
from pyglmsens.base.notes import option
from pyglmsens.base.output import FilePath
from pyglmsens.base.result import Result
from pyglmsens.base.summary import Summary, number
from pyglmsens.methods.names import METHODS
from pyglmsens.methods.registry import fit_by, load_engine
from pyglmsens.problem.folds import FEWEST_FOLDS, cut_between_blocks, plan_block_folds, shuffled_rows
from pyglmsens.problem.preparation import BlocksLike
from pyglmsens.problem.problem import Problem
from pyglmsens.problem.random import RRandom, checked_seed
from pyglmsens.results.fit import Fit
from pyglmsens.runtime.workers import Workers, share_out
from pyglmsens.study.preparing import Prepared, prepare
from pyglmsens.study.reference import reference_estimates
from pyglmsens.surrogate.listing import Interactions, TermOptions
from pyglmsens.surrogate.terms import significant
from pyglmsens.tables.names import Names
from pyglmsens.tables.runs import Selection, select_response

_KEYS = ["method", "n", "repeat"]
_FEWEST_RUNS = 10
_WORTHWHILE_FALL = 0.05  # of the error, for each doubling of the runs
_RANKING = "stable_ranking"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """Tidy tables, each with a row for every method, sample size ``n`` and repeat.

    Attributes
    ----------
    table : DataFrame
        ``mape`` (in percent) and ``rmse`` on held-out runs, ``n_selected``, ``seconds`` and ``auc``.
    positives : DataFrame
        By kind of term: ``true_positives``, ``false_positives`` and ``in_reference``, by the 10% rule.
    roc : DataFrame
        ``fpr`` and ``tpr`` along each ranking.
    more_runs : str
        Whether more runs would help.

    Examples
    --------
    >>> import pyglmsens as gs
    >>> cell = gs.datasets.pin_cell(runs=100)
    >>> gs.compare(cell.X, cell.y, methods="lasso", sizes=[20, 70], seed=1).more_runs
    'More runs would probably help: ...'
    """

    table: pd.DataFrame
    positives: pd.DataFrame
    roc: pd.DataFrame
    response: str
    n_held_out: int
    seed: int
    notes: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()

    @property
    def more_runs(self) -> str:
        """Whether more runs would help, judged by the best method's error at the two largest sizes."""
        errors = self.table.groupby(["method", "n"]).rmse.mean().dropna().unstack()
        if errors.shape[1] < 2:
            return "Compare at least two sizes to see whether more runs would help."
        best = errors.iloc[:, -1].idxmin()
        (small, before), (large, after) = errors.loc[best].iloc[-2:].items()
        fall = 1 - (after / before) ** (1 / np.log2(large / small)) if before else 0.0
        trend = f"from {small} to {large} runs the error of {best} went from {number(before, 3)} to {number(after, 3)}"
        if fall >= _WORTHWHILE_FALL:
            return f"More runs would probably help: {trend}, a fall of {fall:.0%} for each doubling."
        return f"More runs would help little: {trend}. What is left is noise, or needs other terms."

    def summary(self) -> Summary:
        found = self.positives.groupby(_KEYS)[["true_positives", "false_positives"]].sum()
        means = self.table.join(found, on=_KEYS).groupby(["n", "method"], sort=False).mean().reset_index()
        headers = {"mape": "MAPE %", "rmse": "RMSE", "n_selected": "selected", "true_positives": "true"}
        headers |= {"false_positives": "false", "auc": "AUC", "seconds": "seconds"}
        table = {"method": list(means.method), "runs": [str(n) for n in means.n]}
        table |= {
            header: [number(v, 3) if np.isfinite(v) else "-" for v in means[name]] for name, header in headers.items()
        }
        heading = (
            f"{self.response}: errors on {self.n_held_out} held-out runs, "
            f"averaged over {self.table['repeat'].nunique()} draws of the training runs (seed {self.seed})"
        )
        return Summary([heading], [table], (self.more_runs, *self.notes))


def _roc(scores: Floats, relevant: Bools) -> tuple[Floats, Floats, float]:
    from sklearn import metrics

    if relevant.all() or not relevant.any():
        return np.empty(0), np.empty(0), np.nan
    fpr, tpr, _ = metrics.roc_curve(relevant, scores)
    return fpr, tpr, float(metrics.auc(fpr, tpr))


def _reference_sizes(reference: Any, data: Prepared) -> Floats:
    """Put the reference's estimates on the scale on which the 10% rule is applied."""
    estimates = reference_estimates(reference, data.terms)
    return estimates if data.is_relative else estimates * data.expanded.column_scales()


def _sizes(fit: Fit, data: Prepared) -> Floats:
    return fit.beta * data.terms.to_estimates if data.is_relative else fit.effects


@dataclass(frozen=True, eq=False)
class _Judge:
    data: Prepared
    test: Problem
    truth: Floats  # on the scale of the 10% rule
    seed: int
    n_boot: int
    n_jobs: int | None

    def __call__(self, job: tuple[str, Ints], _: Workers) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """Return the rows of the three tables for one method on some runs."""
        method, rows = job
        kinds = self.data.terms.kinds
        train = self.data.expanded.on_rows(rows)
        if train.n_blocks < FEWEST_FOLDS:
            raise InputError(f"{len(rows)} runs are too few blocks to cross-validate. Give larger {option('sizes')}.")
        load_engine("native")
        with collected_warnings() as caught:
            start = time.perf_counter()
            sizes, measures = self._ranked(train) if method == _RANKING else self._fitted(method, train)
            measures["seconds"] = time.perf_counter() - start
        # What else a subset warns of, such as a column that is constant in it, says nothing about the data.
        for warning in caught:
            if isinstance(warning, ConvergenceWarning):
                warn(str(warning), ConvergenceWarning)
        large = significant(self.truth, kinds)
        chosen = significant(sizes, kinds)
        fpr, tpr, measures["auc"] = _roc(sizes, large if self.truth.all() else self.truth != 0)
        counts = {"true_positives": chosen & large, "false_positives": chosen & ~large, "in_reference": large}
        positives = pd.DataFrame(counts).groupby(pd.Index(kinds, name="kind"), sort=False).sum().reset_index()
        return (
            pd.DataFrame([measures]),
            positives[: 0 if method == _RANKING else None],
            pd.DataFrame({"fpr": fpr, "tpr": tpr}),
        )

    def _fitted(self, method: str, train: Problem) -> tuple[Floats, dict[str, float]]:
        fit = fit_by(method, train, self.seed, self.n_jobs)
        y = self.test.y
        errors = y - (self.test.X @ fit.beta + fit.intercept)
        mape = 100 * np.abs(errors / y).mean() if y.all() else np.nan
        measures = {"mape": mape, "rmse": np.sqrt(np.mean(errors**2)), "n_selected": np.count_nonzero(fit.beta)}
        return np.abs(_sizes(fit, self.data)), measures

    def _ranked(self, train: Problem) -> tuple[Floats, dict[str, float]]:
        task = adaptive_task(train, plan_block_folds(train, seed=self.seed))
        found = np.abs(rank_inputs(task, self.n_boot, "native", self.n_jobs).effects)
        # The mean size, shrunk below one resample's worth, only breaks ties.
        return found.mean(axis=0) / (2 * found.max() or 1.0) + (found > 0).sum(axis=0), {}


def _checked_methods(methods: Sequence[str]) -> list[str]:
    if isinstance(methods, str):
        methods = list(METHODS) if methods == "all" else [methods]
    if len(methods) == 0:
        raise InputError("methods is empty. Name at least one.")
    return [checks.choice(method, "method", METHODS) for method in dict.fromkeys(methods)]


def _checked_sizes(sizes: Sequence[int] | None, n_test: int, available: int) -> list[int]:
    if sizes is None:
        sizes = [available // part for part in (8, 4, 2, 1) if available // part >= _FEWEST_RUNS] or [available]
    sizes = sorted({checks.whole_number(size, "A size") for size in sizes})
    if not sizes or sizes[0] < _FEWEST_RUNS or sizes[-1] > available:
        held = f"With {n_test} of {n_test + available} runs held out"
        raise InputError(f"{held}, sizes must lie between {_FEWEST_RUNS} and {available}.")
    return sizes


def compare(
    X: "TableLike | FilePath",
    y: "VectorLike | str",
    *,
    methods: Sequence[str] = ("ols", "omp", "lasso", "adaptive_lasso"),
    sizes: Sequence[int] | None = None,
    held_out: float = 0.25,
    repeats: int = 3,
    reference: Any = None,
    n_boot: int = 0,
    degree: int = 1,
    interactions: Interactions = False,
    steps: Mapping[str, float] | None = None,
    nominal: Any = None,
    inputs: Names | None = None,
    ignore: Names | None = None,
    responses: pd.DataFrame | FilePath | None = None,
    failed: Any = None,
    blocks: BlocksLike = None,
    seed: int | None = None,
    n_jobs: int | None = None,
) -> Comparison:
    """Fit each method to growing subsets of the runs, and judge it on runs that none of them saw.

    Parameters
    ----------
    methods : names, as for :func:`analyze`, or ``"all"``
    sizes : numbers of training runs
        By default an eighth, a quarter, a half and all of those that are not held out.
    held_out : float or int
        The share or number of runs to hold out, at random and in whole blocks.
    repeats : int
        How many times to draw the training runs.
    reference : coefficients by term, a table with ``estimate``, a study, or a file
        The truth for true and false positives and ROC curves; terms that it omits are 0. By default the adaptive
        Lasso on all runs, which favours that method. A ROC curve's positives are the reference's nonzero terms, or
        its significant ones if none is 0.
    n_boot : int
        With resamples, the ROC curves include ``stable_ranking``. Methods rank by the size of their estimates.
    X, y, degree, interactions, steps, nominal, inputs, ignore, responses, failed, blocks, seed, n_jobs
        As for :func:`analyze`, for one response.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import pyglmsens as gs
    >>> cell = gs.datasets.pin_cell(runs=100)
    >>> found = gs.compare(cell.X, cell.y, methods=["ols", "lasso"], sizes=[30, 60], repeats=1, seed=1)
    >>> found.table[["method", "n"]].to_numpy().tolist()
    [['ols', 30], ['lasso', 30], ['ols', 60], ['lasso', 60]]
    """
    methods = _checked_methods(methods)
    seed = checked_seed(seed)
    repeats = checks.whole_number(repeats, "repeats", least=1)
    n_boot = checks.whole_number(n_boot, "n_boot", least=0)
    selection = Selection(inputs=inputs, ignore=ignore, responses=responses, failed=failed, blocks=blocks)
    runs = select_response(X, y, selection)
    data = prepare(runs, TermOptions(degree=degree, interactions=interactions, steps=steps, nominal=nominal))
    problem = data.expanded
    stream = RRandom(seed)
    wanted = held_out * problem.n_rows if checks.positive_number(held_out, "held_out") < 1 else held_out
    test_rows, training_rows = cut_between_blocks(problem, shuffled_rows(problem, stream), round(wanted))
    sizes = _checked_sizes(sizes, len(test_rows), len(training_rows))
    require_room(repeats * len(methods) * sum(sizes), f"{repeats:,} repeats", "Use fewer.")

    notes: list[str] = [*runs.notes, *data.notes]
    if reference is None:
        truth = _sizes(fit_by("adaptive_lasso", problem, seed, n_jobs), data)
        notes.append("True and false are judged against the adaptive Lasso on all runs, which favours that method.")
    else:
        truth = _reference_sizes(reference, data)
    judge = _Judge(data, problem.on_rows(test_rows), truth, seed, n_boot, n_jobs)
    training = problem.on_rows(training_rows)
    orders = [training_rows[shuffled_rows(training, stream)] for _ in range(repeats)]
    names = [*methods, *([_RANKING] if n_boot else [])]
    cases = [(method, n, repeat) for n, repeat, method in product(sizes, range(1, repeats + 1), names)]
    jobs = [(method, np.sort(orders[repeat - 1][:n])) for method, n, repeat in cases]
    # On this machine the fits take turns, each with all the threads, so that their times can be compared.
    judged = share_out(judge, jobs, n_jobs, 0, "Comparing")
    rows = [
        [table.assign(**dict(zip(_KEYS, case, strict=True))).set_index(_KEYS) for table in tables]
        for case, tables in zip(cases, judged, strict=True)
    ]
    table, positives, roc = (pd.concat(parts).reset_index() for parts in zip(*rows, strict=True))
    return Comparison(table, positives, roc, runs.response, len(test_rows), seed, tuple(notes), runs.provenance.files)
