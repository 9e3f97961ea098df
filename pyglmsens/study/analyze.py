"""The main job: from a table of runs to a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyglmsens.adaptive.ranking import rank_inputs
from pyglmsens.adaptive.task import adaptive_task, tuning_named
from pyglmsens.base import checks
from pyglmsens.base.arrays import TableLike, VectorLike
from pyglmsens.base.errors import InputError
from pyglmsens.base.notes import Kind, option, without
from pyglmsens.base.output import FilePath
from pyglmsens.base.words import listed
from pyglmsens.families.family import ResponseForm
from pyglmsens.families.registry import family_named
from pyglmsens.methods.names import ADAPTIVE_LASSO, METHODS
from pyglmsens.methods.registry import fit_by
from pyglmsens.problem.folds import plan_block_folds
from pyglmsens.problem.preparation import BlocksLike
from pyglmsens.problem.problem import Problem
from pyglmsens.problem.random import checked_seed
from pyglmsens.study.preparing import Prepared, prepare
from pyglmsens.study.study import Study
from pyglmsens.surrogate.formula import Formula
from pyglmsens.surrogate.listing import Interactions, TermOptions, origin, paired_columns, thresholds
from pyglmsens.tables.names import Names, find_names
from pyglmsens.tables.runs import Runs, Selection, select_runs

if TYPE_CHECKING:
    from pyglmsens.experiment.sampling import InputsLike
    from pyglmsens.experiment.space import InputSpace

_NEGLIGIBLE = 1e-12  # beside the largest response


@dataclass(frozen=True, eq=False, kw_only=True)
class _Request:
    """The options that every response shares."""

    family: str | None
    terms: TermOptions
    always: Names | None
    distributions: "InputSpace | None"
    groups: Mapping[str, Names] | None
    method: str
    y_nominal: float | Mapping[str, float] | None
    n_boot: int
    tuning: str
    nfolds: int | None
    seed: int
    n_jobs: int | None
    backend: str

    def family_of(self, runs: Runs) -> str:
        """Return the response's family, and refuse options that it does not support."""
        name = self.family or ("binomial" if runs.is_failure_flag else "gaussian")
        family = family_named(name)
        if not family.supports_adaptive_lasso:
            raise InputError(f"A study cannot have the {name} family. Use gaussian, binomial, poisson or cox.")
        if self.method != ADAPTIVE_LASSO and not family.is_least_squares:
            raise InputError(f"The {name} family has only the adaptive Lasso. Leave out {option('method')}.")
        if self.terms.nominal is not None and not family.supports_relative_estimates:
            raise InputError(f"The {name} family has no relative estimates. Leave out {option('nominal')}.")
        return name


def _space(distributions: "InputsLike | None") -> "InputSpace | None":
    if distributions is None:
        return None
    from pyglmsens.experiment.sampling import as_space  # scipy.stats is slow to load

    return as_space(distributions)


def _checked_groups(groups: Mapping[str, Names] | None, names: Sequence[str]) -> dict[str, list[str]] | None:
    if groups is None:
        return None
    if not isinstance(groups, Mapping):
        raise InputError("groups must map each group's name to its inputs, as in {'walls': ['wall_*']}.")
    return {str(name): find_names(members, names, f"put in the group '{name}'") for name, members in groups.items()}


def _require_distributions(space: "InputSpace | None", problem: Problem) -> None:
    """Refuse now, and not after the long fit. A text or constant input keeps what it has in the runs."""
    if space is None:
        return
    inputs = problem.inputs
    exempt = {*inputs.levels, *inputs.input_of_column[list(problem.redundancy.constant)]}
    missing = [f"'{name}'" for i, name in enumerate(inputs.names) if i not in exempt and name not in space.names]
    if missing:
        raise InputError(
            f"There is no distribution for {listed(missing)}. Describe every input, or leave these out with "
            f"{option('ignore')}."
        )


def _nominal_response(request: _Request, response: str, data: Prepared, fitted: float) -> float | None:
    if not data.is_relative:
        return None
    given = request.y_nominal.get(response) if isinstance(request.y_nominal, Mapping) else request.y_nominal
    value = fitted if given is None else checks.real_number(given, "y_nominal")
    if abs(value) <= _NEGLIGIBLE * abs(data.problem.y).max():
        raise InputError(f"The nominal value of '{response}' is 0, so a relative change is undefined. Drop nominal.")
    return value


def _plain_term_options(given: TermOptions, data: Prepared) -> dict[str, Any]:
    problem = data.problem
    inputs = data.problem.inputs
    nominal: Any = None
    if isinstance(given.nominal, str | PathLike):
        nominal = Path(given.nominal).name
    elif data.is_relative:
        centres = origin(problem, data.options.nominal)[0][inputs.first_columns[:-1]].tolist()
        nominal = {name: centres[i] for i, name in enumerate(inputs.names) if i not in inputs.levels}
    interactions: Any = given.interactions is not None and given.interactions is not False
    if given.interactions is not None and not isinstance(given.interactions, bool):
        paired = np.unique(inputs.input_of_column[paired_columns(given.interactions, inputs)])
        interactions = [inputs.names[i] for i in paired] or False
    steps = {inputs.column_names[j]: value for j, value in thresholds(problem, given.steps).items()}
    return {"degree": given.degree, "interactions": interactions, "steps": steps or None, "nominal": nominal}


def _plain_options(request: _Request, runs: Runs, data: Prepared, y_nominal: float | None) -> dict[str, Any]:
    """Return the options as plain values, which can be printed as a call."""
    return {
        "family": request.family,
        **_plain_term_options(request.terms, data),
        "always": find_names(request.always, data.problem.inputs.names, "keep always") or None,
        "method": request.method,
        "y_nominal": None if request.y_nominal is None else y_nominal,
        "n_boot": request.n_boot,
        "tuning": request.tuning,
        "nfolds": request.nfolds,
        "backend": request.backend,
        "blocks": False if runs.blocks is False else None,
        **runs.selection,
    }


def _study(request: _Request, runs: Runs, data: Prepared) -> Study:
    problem = data.problem
    expanded = data.expanded
    _require_distributions(request.distributions, problem)
    groups = _checked_groups(request.groups, problem.inputs.names)
    settings: dict[str, Any] = {"nfolds": request.nfolds, "tuning": request.tuning, "backend": request.backend}
    fit = fit_by(request.method, expanded, request.seed, request.n_jobs, **settings)
    formula = Formula(problem.inputs, data.terms, fit.intercept, fit.beta)
    centres = origin(problem, data.options.nominal)[0]
    y_nominal = _nominal_response(request, runs.response, data, float(formula.evaluate(centres[None])[0]))
    ranking = None
    if request.n_boot:
        task = adaptive_task(expanded, plan_block_folds(expanded, request.nfolds, None, request.seed), request.tuning)
        ranking = rank_inputs(task, request.n_boot, request.backend, request.n_jobs)
    # What the terms inherit from a constant or aliased input has been said of the input.
    inherits = any(note.kind is Kind.REDUNDANCY for note in problem.notes)
    fit_notes = without(fit.notes, Kind.REDUNDANCY) if inherits else fit.notes  # type: ignore[arg-type]
    return Study(
        response=runs.response,
        problem=problem,
        expanded=expanded,
        fit=fit,
        formula=formula,
        surrogate=formula,
        held_out=fit.held_out,
        cv_error=fit.cv_error,
        ranking=ranking,
        centres=centres,
        y_nominal=y_nominal,
        options=_plain_options(request, runs, data, y_nominal),
        distributions=request.distributions,
        groups=groups,
        failed_runs=runs.failed,
        provenance=runs.provenance,
        notes=tuple(dict.fromkeys([*runs.notes, *data.notes, *fit_notes])),  # type: ignore[list-item]
    )


def analyze(
    X: "TableLike | FilePath",
    y: "VectorLike | Names",
    *,
    family: str | None = None,
    degree: int = 1,
    interactions: Interactions = False,
    steps: Mapping[str, float] | None = None,
    method: str = ADAPTIVE_LASSO,
    nominal: Any = None,
    y_nominal: float | Mapping[str, float] | None = None,
    n_boot: int = 100,
    inputs: Names | None = None,
    ignore: Names | None = None,
    responses: pd.DataFrame | FilePath | None = None,
    failed: Any = None,
    blocks: BlocksLike = None,
    weights: VectorLike | str | None = None,
    offset: VectorLike | str | None = None,
    always: Names | None = None,
    distributions: "InputsLike | None" = None,
    groups: Mapping[str, Names] | None = None,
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
    request = _Request(
        family=family,
        terms=TermOptions(degree=degree, interactions=interactions, steps=steps, nominal=nominal),
        always=always,
        distributions=_space(distributions),
        groups=groups,
        method=checks.choice(method, "method", METHODS),
        y_nominal=y_nominal,
        n_boot=checks.whole_number(n_boot, "n_boot", least=0),
        tuning=tuning_named(tuning).name,
        nfolds=nfolds,
        seed=checked_seed(seed),
        n_jobs=n_jobs,
        backend=backend,
    )
    if y_nominal is not None and nominal is None:
        raise InputError("y_nominal has a meaning only together with nominal.")
    selection = Selection(
        inputs=inputs, ignore=ignore, responses=responses, failed=failed, blocks=blocks, weights=weights, offset=offset
    )
    is_joint = family is not None and family_named(family).form is ResponseForm.SURVIVAL
    all_runs = select_runs(X, y, selection, joint=is_joint)
    if len(all_runs) > 1 and y_nominal is not None and not isinstance(y_nominal, Mapping):
        raise InputError("With several responses, y_nominal must map each one's name to its value.")

    shared: dict[tuple[object, ...], Prepared] = {}
    studies = {}
    for runs in all_runs:
        own_family = request.family_of(runs)
        key = (runs.failed, own_family)
        if key in shared:
            data = shared[key].for_response(runs.y)
        else:
            every_level = tuning_named(tuning).every_level
            data = shared[key] = prepare(runs, request.terms, family=own_family, always=always, every_level=every_level)
        studies[runs.response] = _study(request, runs, data)
    return studies if all_runs[0].is_one_of_several else studies[all_runs[0].response]
