"""The main job: from a table of runs to a study."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.adaptive.lasso import adaptive_task
from pyglmsens.adaptive.ranking import rank
from pyglmsens.base import checks
from pyglmsens.base.errors import InputError
from pyglmsens.base.words import counted
from pyglmsens.methods.registry import NAMES, fit_by
from pyglmsens.problem.columns import as_numbers
from pyglmsens.problem.dependence import dependence_notes
from pyglmsens.problem.folds import honest_folds
from pyglmsens.problem.problem import Problem, check_problem
from pyglmsens.problem.random import checked_seed
from pyglmsens.results.fit import Fit
from pyglmsens.study.study import Study
from pyglmsens.surrogate.terms import Terms, make_terms
from pyglmsens.tables.files import read_table
from pyglmsens.tables.runs import Runs, find_columns, split_runs


@dataclass(frozen=True, eq=False)
class Prepared:
    """Checked runs and their terms. Responses that have the same runs share all of it but y."""

    problem: Problem
    terms: Terms
    expanded: Problem
    is_relative: bool
    notes: tuple[str, ...]

    def for_response(self, y: Any) -> "Prepared":
        return replace(self, problem=self.problem.for_response(y), expanded=self.expanded.for_response(y))


def _nominal_values(nominal: Any, problem: Problem) -> Any:
    """Read nominal values from a file of inputs, or one with only names and nominal values, or an InputSpace."""
    if isinstance(nominal, str | PathLike):
        table = read_table(nominal)
        if "distribution" in table.columns.str.casefold():
            from pyglmsens.experiment.space import read_inputs  # scipy.stats is slow to load

            nominal = read_inputs(nominal)
        else:
            name, value = find_columns(["name", "nominal"], table, "give nominal values")
            return pd.Series(as_numbers(table[value], "nominal"), table[name].astype(str)).filter(problem.inputs.names)
    return nominal.nominal.filter(problem.inputs.names) if hasattr(nominal, "distributions") else nominal


def prepare(
    runs: Runs, degree: int, interactions: Any, nominal: Any, steps: Any = None, family: str = "gaussian"
) -> Prepared:
    problem = check_problem(runs.X, runs.y, family=family)
    if isinstance(interactions, list) and all(isinstance(name, str) for name in interactions):
        interactions = find_columns(interactions, pd.DataFrame(columns=problem.inputs.names), "pair")
    terms = make_terms(problem, degree, interactions, _nominal_values(nominal, problem), steps)
    notes = (*problem.notes, *dependence_notes(problem))
    return Prepared(problem, terms, terms.expand(problem), nominal is not None, notes)


def _repeat_notes(problem: Problem) -> list[str]:
    if problem.copies is None:
        return []
    repeats = counted(problem.n_rows - problem.n_distinct, "exact repeat")
    return [f"The runs hold {repeats} of others. Copies add weight in the fit, but not evidence in tests."]


def _nominal_response(given: Any, response: str, data: Prepared, fit: Fit) -> float | None:
    if not data.is_relative:
        return None
    value = given.get(response) if isinstance(given, Mapping) else given
    value = (
        data.terms.polynomial(fit.intercept, fit.beta)[0] if value is None else checks.real_number(value, "y_nominal")
    )
    if abs(value) <= 1e-12 * abs(data.problem.y).max():
        raise InputError(f"The nominal value of '{response}' is 0, so a relative change is undefined. Drop nominal.")
    return value


def _plain_options(given: dict[str, Any], data: Prepared, y0: float | None) -> dict[str, Any]:
    """Return the options as plain values, which can be printed as a call."""
    nominal, paired, inputs = given["nominal"], given["interactions"], data.problem.inputs
    if isinstance(nominal, str | PathLike):
        nominal = Path(nominal).name
    elif nominal is not None:
        numeric = ~np.isin(inputs.input_of_column, list(inputs.levels))
        nominal = dict(
            zip(np.array(inputs.column_names)[numeric].tolist(), data.terms.centres[numeric].tolist(), strict=True)
        )
    paired = (
        bool(paired)
        if isinstance(paired, bool | np.bool_)
        else [k if isinstance(k, str) else inputs.names[k] for k in paired]
    )
    return given | {"nominal": nominal, "interactions": paired, "y_nominal": None if given["y_nominal"] is None else y0}


def analyze(
    X: Any,
    y: Any,
    *,
    family: str = "gaussian",
    degree: int = 1,
    interactions: Any = False,
    steps: Mapping[str, float] | None = None,
    method: str = "adaptive_lasso",
    nominal: Any = None,
    y_nominal: Any = None,
    n_boot: int = 100,
    inputs: Any = None,
    ignore: Any = None,
    responses: Any = None,
    tuning: str = "foldwise",
    nfolds: int | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    backend: str = "native",
) -> Any:
    """Say which inputs matter, by how much and how surely.

    Returns a :class:`Study`, or for several responses a dict of them by name.

    Parameters
    ----------
    X : array, DataFrame, or the path of a file
        Columns that only number or label the runs are left out, and the study says so.
    y : values, or the name of a column of X
        Runs in which a named response is empty have failed: they are left out and counted. A list of names or a
        table of values gives several responses.
    family : "gaussian", "binomial", "poisson" or "cox"
        For a continuous response, two classes, counts, or a time and a status (as two columns or names).
    degree : int
        The highest power of each input.
    interactions : bool, or the inputs to pair
        Products of two inputs. With a degree above 2, also products of their powers up to that total.
    steps : values by name
        Lets the response jump where an input passes a value, as it does where a simulator switches models.
    method : str
        ``ols``, ``omp``, ``lasso``, ``ridge``, ``elastic_net``, ``adaptive_lasso``, ``dantzig``, ``bayesian_lasso``,
        ``bayesian_ridge``, ``ard`` or ``l_half``.
    nominal : values by name or position, an InputSpace, or a file of inputs
        Makes the estimates relative: changes in (y - y0) / y0 with (x - x0) / x0.
    y_nominal : float, or values by response
        y0. By default the fitted value at the nominal inputs.
    n_boot : int
        Resamples for the ranking, which always uses the adaptive Lasso. 0 skips it.
    inputs, ignore : names
        The only columns to use as inputs, or columns to leave out.
    responses : DataFrame or the path of a file
        Where to find y, if not in X. Runs are matched by a shared run number if there is one, else by position.
    tuning, nfolds, seed, n_jobs, backend
        As for :func:`adaptive_lasso`. Each method has its own default number of folds.
    """
    seed, n_boot = checked_seed(seed), checks.whole_number(n_boot, "n_boot", least=0)
    checks.choice(method, "method", NAMES)
    if checks.choice(family, "family", ("gaussian", "binomial", "poisson", "cox")) != "gaussian" and (
        method != "adaptive_lasso" or nominal is not None
    ):
        raise InputError(f"The {family} family has only the adaptive Lasso, and no relative estimates.")
    if y_nominal is not None and nominal is None:
        raise InputError("y_nominal has a meaning only together with nominal.")
    all_runs, several = split_runs(X, y, inputs=inputs, ignore=ignore, responses=responses, joint=family == "cox")
    if len(all_runs) > 1 and y_nominal is not None and not isinstance(y_nominal, Mapping):
        raise InputError("With several responses, y_nominal must map each one's name to its value.")
    given = {"degree": degree, "interactions": interactions, "method": method, "nominal": nominal, "n_boot": n_boot}
    given |= {
        "y_nominal": y_nominal,
        "tuning": tuning,
        "nfolds": nfolds,
        "backend": backend,
        "family": family,
        "steps": steps and dict(steps),
    }
    prepared: dict[tuple[Any, ...], Prepared] = {}
    studies = {}
    for runs in all_runs:
        if runs.failed in prepared:
            data = prepared[runs.failed].for_response(runs.y)
        else:
            data = prepared[runs.failed] = prepare(runs, degree, interactions, nominal, steps, family)
        fit = fit_by(method, data.expanded, seed, n_jobs, nfolds=nfolds, tuning=tuning, backend=backend)
        y0, ranking = _nominal_response(y_nominal, runs.response, data, fit), None
        if n_boot:
            plan = honest_folds(data.expanded, nfolds, None, seed)
            ranking = rank(adaptive_task(data.expanded, plan, tuning), n_boot, data.terms, backend, n_jobs)
        # What the terms inherit from a constant or aliased input has been said of the input.
        own_notes = [note for note in fit.notes if not (data.problem.notes and note in data.expanded.notes)]
        studies[runs.response] = Study(
            response=runs.response,
            problem=data.problem,
            terms=data.terms,
            fit=fit,
            ranking=ranking,
            y_nominal=y0,
            options=_plain_options(given, data, y0) | runs.selection,
            failed_runs=runs.failed,
            sources=runs.sources,
            reading=runs.reading,
            notes=(*runs.notes, *data.notes, *_repeat_notes(data.problem), *own_notes),
        )
    return studies if several and family != "cox" else studies[all_runs[0].response]
