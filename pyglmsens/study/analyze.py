"""The main job: from a table of runs to a study."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from pyglmsens.adaptive.foldwise import FOLDWISE
from pyglmsens.adaptive.ranking import Ranking, rank_inputs
from pyglmsens.adaptive.task import adaptive_task, tuning_named
from pyglmsens.base import checks
from pyglmsens.base.arrays import TableLike, VectorLike
from pyglmsens.base.errors import InputError
from pyglmsens.base.notes import Kind, Note, without
from pyglmsens.base.output import FilePath
from pyglmsens.families.family import ResponseForm
from pyglmsens.families.registry import family_named
from pyglmsens.methods.names import ADAPTIVE_LASSO, METHODS
from pyglmsens.methods.registry import fit_by
from pyglmsens.problem.folds import plan_block_folds
from pyglmsens.problem.preparation import BlocksLike
from pyglmsens.problem.problem import Problem
from pyglmsens.problem.random import checked_seed
from pyglmsens.results.fit import Fit
from pyglmsens.runtime import cluster
from pyglmsens.study.preparing import Prepared, prepare
from pyglmsens.study.request import (
    Request,
    checked_groups,
    is_automatic,
    plain_options,
    read_distributions,
    require_distributions,
)
from pyglmsens.study.several import Studies
from pyglmsens.study.study import Study
from pyglmsens.surrogate.formula import Formula
from pyglmsens.surrogate.listing import Interactions, TermOptions, origin
from pyglmsens.surrogate.search.choice import FoundModel, find_model
from pyglmsens.surrogate.search.ranking import rank_by_search
from pyglmsens.tables.names import Names
from pyglmsens.tables.runs import Runs, Selection, select_runs

if TYPE_CHECKING:
    from pyglmsens.experiment.sampling import InputsLike

_NEGLIGIBLE = 1e-12  # beside the largest response


def _nominal_response(request: Request, response: str, data: Prepared, fitted: float) -> float | None:
    if not data.is_relative:
        return None
    given = request.y_nominal.get(response) if isinstance(request.y_nominal, Mapping) else request.y_nominal
    value = fitted if given is None else checks.real_number(given, "y_nominal")
    if abs(value) <= _NEGLIGIBLE * abs(data.problem.y).max():
        raise InputError(f"The nominal value of '{response}' is 0, so a relative change is undefined. Drop nominal.")
    return value


class _Model(NamedTuple):
    fit: Fit
    formula: Formula
    expanded: Problem
    rank_inputs: Callable[[], Ranking]
    search: FoundModel | None


def _searched(request: Request, data: Prepared) -> _Model:
    plan = plan_block_folds(data.problem, request.nfolds, None, request.seed)
    found = find_model(data.problem, plan, request.backend, request.n_jobs)
    rank = partial(rank_by_search, found, request.n_boot, request.backend, request.n_jobs)
    assert found.fit.task is not None
    return _Model(found.fit, found.formula, found.fit.task.given, rank, found)


def _rank_by_chosen_terms(request: Request, expanded: Problem) -> Ranking:
    plan = plan_block_folds(expanded, request.nfolds, None, request.seed)
    task = adaptive_task(expanded, plan, request.tuning)
    return rank_inputs(task, request.n_boot, request.backend, request.n_jobs)


def _as_chosen(request: Request, data: Prepared) -> _Model:
    settings: dict[str, Any] = {"nfolds": request.nfolds, "tuning": request.tuning, "backend": request.backend}
    fit = fit_by(request.method, data.expanded, request.seed, request.n_jobs, **settings)
    rank = partial(_rank_by_chosen_terms, request, data.expanded)
    formula = Formula(data.problem.inputs, data.terms, fit.intercept, fit.beta)
    return _Model(fit, formula, data.expanded, rank, None)


def _notes(runs: Runs, data: Prepared, fit: Fit) -> tuple[Note, ...]:
    own = [note if isinstance(note, Note) else Note(note, Kind.FIT) for note in fit.notes]
    # What the terms inherit from a constant or aliased input has been said of the input.
    if any(note.kind is Kind.REDUNDANCY for note in data.problem.notes):
        own = list(without(own, Kind.REDUNDANCY))
    return tuple(dict.fromkeys([*runs.notes, *data.notes, *own]))


def _study(request: Request, runs: Runs, data: Prepared) -> Study:
    require_distributions(request.distributions, data.problem)
    groups = checked_groups(request.groups, data.problem.inputs.names)
    model = _searched(request, data) if request.is_automatic else _as_chosen(request, data)
    judged = model.search or model.fit  # a searched formula's own error has seen its terms
    centres = origin(data.problem, data.options.nominal)[0]
    y_nominal = _nominal_response(request, runs.response, data, float(model.formula.evaluate(centres[None])[0]))
    return Study(
        response=runs.response,
        problem=data.problem,
        expanded=model.expanded,
        fit=model.fit,
        formula=model.formula,
        surrogate=model.search.surrogate if model.search else model.formula,
        search=model.search,
        held_out=judged.held_out,
        cv_error=judged.cv_error,
        rank_inputs=model.rank_inputs if request.n_boot else None,
        centres=centres,
        y_nominal=y_nominal,
        options=plain_options(request, runs, data, y_nominal),
        distributions=request.distributions,
        groups=groups,
        failed_runs=runs.failed,
        failure_reasons=runs.failure_reasons,
        provenance=runs.provenance,
        notes=_notes(runs, data, model.fit),
    )


def analyze(
    X: "TableLike | FilePath",
    y: "VectorLike | Names",
    *,
    family: str | None = None,
    degree: int | str | None = None,
    interactions: Interactions = None,
    steps: Mapping[str, float] | None = None,
    method: str | None = None,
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
    tuning: str | None = None,
    nfolds: int | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    backend: str = "native",
) -> Any:
    """Say which inputs matter, by how much and how surely.

    By default the model is found from the runs: a plane if that is enough, and otherwise a formula with curves,
    products, steps and logarithms, with kriging where that predicts better.

    Parameters
    ----------
    X : array, DataFrame, or the path of a file
        Columns that only number or label the runs are left out, and the study says so.
    y : values, or the name of a column of X
        Runs in which a named response is empty have failed: they are left out and counted. A list of names, a pattern
        such as ``"out:*"`` or a table of values gives several responses.
    family : {"gaussian", "binomial", "poisson", "cox"}
        For a continuous response (the default), two classes, counts, or a time and a status (two columns or names).
    degree : "auto" or int
        ``"auto"`` searches for the model. It is the default unless ``interactions``, ``steps``, ``nominal``, ``method``
        or ``tuning`` is given; then the default is 1. A number is the highest power of each input.
    interactions : bool, or the inputs to pair
        Products of two inputs. With a degree above 2, also products of their powers up to that total.
    steps : values by name
        Lets the response jump where an input passes a value, as it does where a simulator switches models.
    method : str
        ``adaptive_lasso`` (the default), ``ols``, ``omp``, ``lasso``, ``ridge``, ``elastic_net``, ``dantzig``,
        ``bayesian_lasso``, ``bayesian_ridge``, ``ard`` or ``l_half``.
    nominal : values by name or position, an InputSpace, or a file of inputs
        Makes the estimates relative: changes in (y - y0) / y0 with (x - x0) / x0.
    y_nominal : float, or values by response
        y0. By default the fitted value at the nominal inputs.
    n_boot : int
        Resamples for the selection frequencies, which always use the adaptive Lasso. 0 skips them.
    inputs, ignore : names
        The only columns to use as inputs, or columns to leave out. In any list of names, ``*`` stands for any text.
    responses : DataFrame or the path of a file
        Where to find y, if not in X. Runs are matched by their labels if both have some, else by position.
    failed : a value or several
        What marks a failed run, such as -999. ``[]`` says that nothing does, however odd a value looks.
    blocks : a label for each run, the name of a column, or False
        Ties dependent runs together. By default they are found from X; False says that there are none.
    weights, offset : a value for each run, or the name of a column
        As for :func:`glmnet`.
    always : names
        Inputs that are never penalised, and so always kept.
    distributions : InputSpace, a mapping from names to distributions, or the path of a file of inputs
        What shares of the variance and probabilities refer to. By default the inputs vary as they do in the runs.
    groups : mapping from names to inputs
        Sets of inputs whose joint share is wanted, such as ``{"walls": ["wall_*"]}``.
    tuning, nfolds, seed, n_jobs, backend
        As for :func:`adaptive_lasso`. Each method has its own default number of folds.

    Returns
    -------
    Study
        For several responses ``Studies``, a mapping of them by name.

    Examples
    --------
    >>> import pyglmsens as gs
    >>> runs = gs.sample({"load": (1, 9), "width": (1, 3), "colour": (0, 1)}, 40, seed=1)
    >>> runs["stress"] = runs.load / runs.width**2
    >>> gs.analyze(runs, "stress", n_boot=10, seed=1).table.direction.to_dict()
    {'width': 'falls', 'load': 'rises', 'colour': 'none'}
    """
    request = Request(
        family=family,
        is_automatic=is_automatic(
            degree, interactions=interactions, steps=steps, nominal=nominal, method=method, tuning=tuning
        ),
        terms=TermOptions(
            degree=1 if degree is None or isinstance(degree, str) else degree,
            interactions=interactions,
            steps=steps,
            nominal=nominal,
        ),
        always=always,
        distributions=read_distributions(distributions),
        groups=groups,
        method=checks.choice(ADAPTIVE_LASSO if method is None else method, "method", METHODS),
        y_nominal=y_nominal,
        n_boot=checks.whole_number(n_boot, "n_boot", least=0),
        tuning=tuning_named(FOLDWISE.name if tuning is None else tuning).name,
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
    studies = Studies()
    for runs in all_runs:
        own_family = request.family_of(runs)
        key = (runs.failed, own_family)
        if key in shared:
            data = shared[key].for_response(runs.y)
        else:
            every_level = tuning_named(request.tuning).every_level
            data = shared[key] = prepare(runs, request.terms, family=own_family, always=always, every_level=every_level)
        study = studies[runs.response] = _study(request, runs, data)
        # What several responses say together needs no resamples, so those can wait. A cluster may be gone by then.
        if len(all_runs) == 1 or cluster.is_active():
            _ = study.ranking
    return studies if all_runs[0].is_one_of_several else studies[all_runs[0].response]
