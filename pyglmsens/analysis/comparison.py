"""Methods side by side, over a range of sample sizes."""

import time
import warnings
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.analysis.analyze import Prepared, prepare
from pyglmsens.analysis.ranking import rank
from pyglmsens.core import checks
from pyglmsens.core.arrays import Bools, Floats
from pyglmsens.core.errors import ConvergenceWarning, FitWarning, InputError, listed
from pyglmsens.core.fit import Fit
from pyglmsens.core.folds import plan_folds
from pyglmsens.core.progress import Progress
from pyglmsens.core.random import RRandom, checked_seed
from pyglmsens.core.result import Result
from pyglmsens.core.summary import Summary, number
from pyglmsens.data.files import read_table
from pyglmsens.data.runs import one_response
from pyglmsens.data.terms import significant
from pyglmsens.models.adaptive_lasso import adaptive_task
from pyglmsens.models.methods import NAMES, fit_by

_KEYS = ["method", "n", "repeat"]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """Tidy tables, each with a row for every method, sample size ``n`` and repeat."""

    table: pd.DataFrame  # mape (in percent) and rmse on held-out runs, n_selected, seconds, auc
    positives: pd.DataFrame  # by kind of term: true_positives, false_positives and in_reference, by the 10% rule
    roc: pd.DataFrame  # fpr and tpr along each ranking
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
        if fall >= 0.05:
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
    if isinstance(reference, str) or hasattr(reference, "__fspath__"):
        reference = (table := read_table(reference)).set_index(table.columns[0])
    reference, names = getattr(reference, "coefficients", reference), data.terms.names
    if isinstance(reference, pd.DataFrame):
        reference = reference[checks.choice("estimate", "The reference's column", list(reference))]
    if isinstance(reference, np.ndarray | list) and len(reference) == len(names):
        reference = pd.Series(reference, names)
    reference = pd.Series(reference, dtype=float)
    if len(unknown := reference.index.difference(names)):
        raise InputError(
            f"The reference has terms that this study lacks: {listed(unknown)}. Check degree and interactions."
        )
    estimates = reference.reindex(names, fill_value=0.0).to_numpy()
    return estimates if data.is_relative else estimates * data.expanded.column_scales()


def _sizes(fit: Fit, data: Prepared) -> Floats:
    return data.terms.polynomial(fit.intercept, fit.beta)[1] if data.is_relative else fit.effects


def compare(
    X: Any,
    y: Any,
    *,
    methods: Sequence[str] = ("ols", "omp", "lasso", "adaptive_lasso"),
    sizes: Sequence[int] | None = None,
    held_out: float = 0.25,
    repeats: int = 3,
    reference: Any = None,
    n_boot: int = 0,
    degree: int = 1,
    interactions: Any = False,
    nominal: Any = None,
    inputs: Any = None,
    ignore: Any = None,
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
        The share or number of runs to hold out, at random.
    repeats : int
        How many times to draw the training runs.
    reference : coefficients by term, a table with ``estimate``, a study, or a file
        The truth for true and false positives and ROC curves; terms that it omits are 0. By default the adaptive
        Lasso on all runs, which favours that method. A ROC curve's positives are the reference's nonzero terms, or
        its significant ones if none is 0.
    n_boot : int
        With resamples, the ROC curves include ``stable_ranking``. Methods rank by the size of their estimates.
    X, y, degree, interactions, nominal, inputs, ignore, seed, n_jobs
        As for :func:`analyze`, for one response.
    """
    methods = NAMES if methods == "all" else [methods] if isinstance(methods, str) else list(dict.fromkeys(methods))
    methods = [checks.choice(method, "method", NAMES) for method in methods]
    seed, repeats = checked_seed(seed), checks.whole_number(repeats, "repeats", least=1)
    n_boot, runs = checks.whole_number(n_boot, "n_boot", least=0), one_response(X, y, inputs=inputs, ignore=ignore)
    data = prepare(runs, degree, interactions, nominal)
    problem, kinds = data.expanded, data.terms.kinds
    n_test = round(held_out * problem.n_rows if checks.positive_number(held_out, "held_out") < 1 else held_out)
    available = problem.n_rows - n_test
    if sizes is None:
        sizes = [available // share for share in (8, 4, 2, 1) if available // share >= 10] or [available]
    sizes = sorted({checks.whole_number(size, "A size", least=10) for size in sizes})
    if not (methods and sizes and n_test and sizes[-1] <= available):
        raise InputError(f"With {n_test} of {problem.n_rows} runs held out, sizes must lie between 10 and {available}.")

    notes = [*runs.notes, *data.notes]
    if reference is None:
        truth = _sizes(fit_by("adaptive_lasso", problem, seed, n_jobs), data)
        notes.append("True and false are judged against the adaptive Lasso on all runs, which favours that method.")
    else:
        truth = _reference_sizes(reference, data)
    large = significant(truth, kinds)
    relevant = large if truth.all() else truth != 0

    stream = RRandom(seed)
    shuffled = stream.permutation(problem.n_rows)
    test = problem.on_rows(shuffled[:n_test])
    orders = [shuffled[n_test:][stream.permutation(available)] for _ in range(repeats)]
    scores, positives, curves = [], [], []
    jobs = list(product(sizes, range(repeats), [*methods, *["stable_ranking"][:n_boot]]))
    with closing(Progress()) as progress, warnings.catch_warnings():
        # What a subset warns of, such as a column that is constant in it, says nothing about the data.
        warnings.simplefilter("ignore", FitWarning)
        warnings.simplefilter("default", ConvergenceWarning)
        fit_by("lasso", test if n_test > 9 else problem, seed, 1)  # loads the engine, which would count as time
        for done, (n, repeat, method) in enumerate(jobs):
            progress.update("Comparing", done, len(jobs))
            key, train = (
                dict(zip(_KEYS, (method, n, repeat + 1), strict=True)),
                problem.on_rows(np.sort(orders[repeat][:n])),
            )
            start = time.perf_counter()
            if method == "stable_ranking":
                task = adaptive_task(train, plan_folds(train, 10, None, seed))
                found = np.abs(rank(task, n_boot, data.terms, "native", n_jobs).effects)
                # The mean size, shrunk below one resample's worth, only breaks ties.
                order = (found > 0).sum(axis=0) + found.mean(axis=0) / (2 * found.max() or 1.0)
                measures = {"seconds": time.perf_counter() - start}
            else:
                fit = fit_by(method, train, seed, n_jobs)
                seconds, errors = time.perf_counter() - start, test.y - (test.X @ fit.beta + fit.intercept)
                measures = {
                    "mape": 100 * np.abs(errors / test.y).mean() if test.y.all() else np.nan,
                    "rmse": np.sqrt(np.mean(errors**2)),
                    "n_selected": np.count_nonzero(fit.beta),
                    "seconds": seconds,
                }
                order = np.abs(_sizes(fit, data))
                chosen = significant(order, kinds)
                counts = {"true_positives": chosen & large, "false_positives": chosen & ~large, "in_reference": large}
                positives.append(
                    pd.DataFrame(counts)
                    .groupby(pd.Index(kinds, name="kind"), sort=False)
                    .sum()
                    .reset_index()
                    .assign(**key)
                )
            fpr, tpr, auc = _roc(order, relevant)
            scores.append(key | measures | {"auc": auc})
            curves.append(pd.DataFrame({"fpr": fpr, "tpr": tpr}).assign(**key))

    def tidy(parts: list[pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(parts).set_index(_KEYS).reset_index()

    return Comparison(
        pd.DataFrame(scores), tidy(positives), tidy(curves), runs.response, n_test, seed, tuple(notes), runs.sources
    )
