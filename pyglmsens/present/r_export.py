"""A folder with which R alone reproduces a result and checks it against our numbers."""

import io
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from pyglmsens import __version__
from pyglmsens.adaptive import in_r
from pyglmsens.adaptive.fit import AdaptiveFit
from pyglmsens.adaptive.ranking import Ranking
from pyglmsens.adaptive.task import AdaptiveTask
from pyglmsens.base.arrays import Floats
from pyglmsens.base.errors import InputError, collected_warnings
from pyglmsens.base.output import FilePath, written_whole
from pyglmsens.base.result import Result
from pyglmsens.base.words import listed
from pyglmsens.mirror.glmnet import cross_validate, fit_path
from pyglmsens.present.pages import TEMPLATES
from pyglmsens.problem.problem import NONE, Problem
from pyglmsens.r import arguments, installation
from pyglmsens.results.cv import CVResult
from pyglmsens.results.path import GlmnetPath
from pyglmsens.study.study import Study
from pyglmsens.surrogate.search.ranking import SearchedRanking
from pyglmsens.verify import tolerances
from pyglmsens.verify.compare_glmnet import comparable_options, precision_for
from pyglmsens.verify.distances import Yardstick
from pyglmsens.verify.other_steps import first_separated
from pyglmsens.verify.studies import parts_beyond_r
from pyglmsens.verify.tolerances import after_other_steps
from pyglmsens.verify.validation import Validation

Replayable = GlmnetPath | CVResult | AdaptiveFit | Ranking

_MOST_NUMBERS_IN_SCRIPT = 5  # for one argument. More go into a file


def r_text(text: str) -> str:
    """Return an R string literal in plain ASCII, in which no character of ``text`` can act."""

    def spelt(character: str) -> str:
        is_safe = " " <= character <= "~" and character not in '"\\'
        return character if is_safe else f"\\U{{{max(ord(character), 1):x}}}"  # R's strings cannot hold a 0

    return '"' + "".join(map(spelt, text)) + '"'


def _csv(**blocks: Any) -> str:
    """Write vectors and matrices side by side. A matrix x has the columns x1, x2 and so on.

    The columns' own names are in the script, where a spreadsheet cannot run them.
    """
    given = {name: np.asarray(block) for name, block in blocks.items() if block is not None}
    headers = []
    for name, block in given.items():
        headers += [name] if block.ndim == 1 else [f"{name}{k + 1}" for k in range(block.shape[1])]
    text = io.StringIO()
    np.savetxt(text, np.column_stack(list(given.values())), "%.17g", ",", header=",".join(headers), comments="")
    return text.getvalue()


@dataclass
class _Folder:
    """The files to write, and what the script's template needs to know of them."""

    files: dict[str, str] = field(default_factory=dict)
    steps: list[dict[str, Any]] = field(default_factory=list)
    problem: Problem | None = None  # whose data the script holds at this point

    def add_step(self, kind: str, **facts: Any) -> None:
        self.steps.append({"kind": kind, **facts})

    def use_data(self, problem: Problem, yardstick: Yardstick) -> None:
        """Have the script load these data, unless it has them already."""
        if self.problem is not None and self.problem.fingerprint() == problem.fingerprint():
            return
        prefix = "" if self.problem is None else "adaptive_"
        X = arguments.matrix(problem)
        columns = {"y": arguments.response(problem), "weights": problem.weights, "offset": problem.offset}
        self.files[f"{prefix}data.csv"] = _csv(**columns, x=None if problem.is_sparse else X)
        if problem.is_sparse:
            cells = X.tocoo()
            self.files[f"{prefix}sparse_x.csv"] = _csv(row=cells.row + 1, column=cells.col + 1, value=cells.data)
        names = [r_text(name) for name in problem.inputs.column_names]
        self.add_step("data", prefix=prefix, problem=problem, names=names, yardstick=yardstick)
        self.problem = problem

    def spelt(self, values: dict[str, Any], prefix: str = "") -> str:
        """Return R's arguments, each after a comma."""
        given = {name: value for name, value in values.items() if value is not None}
        return "".join(f",\n  {name} = {self._value(name, value, prefix)}" for name, value in given.items())

    def _value(self, name: str, value: Any, prefix: str) -> str:
        if name in ("weights", "offset"):
            return name
        if isinstance(value, str):
            return r_text(value)
        if isinstance(value, bool):
            return str(value).upper()
        if np.ndim(value) == 2 or np.size(value) > _MOST_NUMBERS_IN_SCRIPT:
            file = f"{prefix}{name.replace('.', '_')}.csv"
            self.files[file] = _csv(value=value)
            return f'part(read("{file}"), "value")'
        numbers = [repr(number).replace("inf", "Inf") for number in np.ravel(value).tolist()]
        return numbers[0] if len(numbers) == 1 else f"c({', '.join(numbers)})"


def _by_lambda(path: GlmnetPath) -> dict[str, Floats]:
    """Give each lambda a row. With several responses, one's coefficients follow another's."""
    return {"lambda": path.lambdas, "intercept": path.a0.T, "x": path.beta.reshape(-1, len(path.lambdas)).T}


def _at_the_optimum(result: GlmnetPath | CVResult) -> GlmnetPath | CVResult:
    """Refit at a tight threshold, since only there can R be held to our numbers."""
    assert result.task is not None
    options = comparable_options(result.task)
    with collected_warnings():
        if isinstance(result, GlmnetPath):
            return fit_path(replace(result.task, options=options), "native")
        return cross_validate(replace(result.task, options=options), "native", None)


def _add_glmnet(folder: _Folder, result: GlmnetPath | CVResult) -> None:
    assert result.task is not None
    problem = result.task.problem
    if not problem.family.follows_r_steps:
        result = _at_the_optimum(result)
    assert result.task is not None
    cv = result if isinstance(result, CVResult) else None
    path = result.fit if isinstance(result, CVResult) else result
    folder.use_data(problem, Yardstick(problem, problem.family.measure(), path))
    settings = arguments.path_arguments(problem, result.task.options)
    curve = {}
    if cv and cv.task:
        settings |= arguments.cv_arguments(cv.task.cv)
        curve = {"cvm": cv.cvm, "cvsd": cv.cvsd, "relaxed": cv.relaxed and cv.relaxed.cvm.T}
        folder.files["folds.csv"] = _csv(fold=cv.foldid)
    folder.files["expected_path.csv"] = _csv(**curve, **_by_lambda(path))
    if path.relaxed:
        folder.files["expected_refits.csv"] = _csv(**_by_lambda(path.relaxed))
    is_separated = first_separated(problem, result.task.options, path) is not None
    folder.add_step(
        "glmnet",
        arguments=folder.spelt(settings),
        task=result.task,
        plan=cv.task.plan if cv and cv.task else None,
        errors_are_squares=problem.family.is_least_squares and cv is not None and cv.measure.key != "mae",
        precision=after_other_steps(result.task.options.thresh) if is_separated else precision_for(result.task),
    )


def _adaptive_arguments(folder: _Folder, task: AdaptiveTask) -> str:
    return folder.spelt(in_r.fit_arguments(task) | in_r.drawing_arguments(task), "adaptive_")


def _add_adaptive(folder: _Folder, fit: AdaptiveFit) -> None:
    assert fit.task is not None
    task = fit.task
    folder.use_data(task.problem, Yardstick(task.problem, fit.cv.measure, fit.initial.fit))
    folder.files["adaptive_folds.csv"] = _csv(fold=fit.foldid[task.given.weighted_rows])
    folder.files["expected_fit.csv"] = _csv(cv_error=[fit.cv_error], intercept=[fit.intercept], x=fit.beta[None])
    folder.add_step("adaptive", arguments=_adaptive_arguments(folder, task), task=task)


def _add_ranking(folder: _Folder, ranking: Ranking) -> None:
    problem = ranking.task.problem
    folder.use_data(problem, Yardstick(problem, problem.family.measure()))
    folder.files["expected_ranking.csv"] = _csv(x=ranking.effects)
    names = problem.run_inputs.names
    inputs = [", ".join(r_text(names[owner]) for owner in owners if owner != NONE) for owners in problem.owners]
    folder.add_step(
        "ranking", arguments=_adaptive_arguments(folder, ranking.task), n_boot=ranking.n_boot, inputs=inputs
    )


def _parts(result: Result) -> list[Replayable]:
    parts: list[object] = [result]
    if isinstance(result, Study):
        parts = [result.fit, result.ranking]
    elif isinstance(result, Validation):
        parts = [result.native.cv, result.native.adaptive, result.native.ranking]
    replayable = [part for part in parts if isinstance(part, Replayable) and part.task]
    if len(replayable) < sum(part is not None for part in parts):
        raise InputError(
            "Only the results of glmnet, cv_glmnet, adaptive_lasso, stable_ranking and validate, and studies by the "
            "adaptive Lasso, can be replayed in R. An estimator's result cannot, because it keeps no data."
        )
    return replayable


def _files(result: Result) -> dict[str, str]:
    folder = _Folder()
    left_out = parts_beyond_r(result) if isinstance(result, Study) else []
    for part in _parts(result):
        if isinstance(part, SearchedRanking):
            left_out.append("the ranking, in which every resample searches for its own terms")
        elif isinstance(part, AdaptiveFit):
            _add_adaptive(folder, part)
        elif isinstance(part, Ranking):
            _add_ranking(folder, part)
        else:
            _add_glmnet(folder, part)
    script = TEMPLATES.get_template("reproduce.R.jinja").render(
        version=__version__,
        scripts=installation.LIBRARY_SCRIPTS,
        steps=folder.steps,
        left_out=[r_text(part) for part in left_out],
        tolerances=tolerances,
    )
    library = {name: (installation.SCRIPTS / name).read_text("utf-8") for name in installation.LIBRARY_SCRIPTS}
    return folder.files | {"reproduce.R": script} | library


def export(result: Result, folder: FilePath, overwrite: bool) -> Path:
    folder = Path(folder)
    files = _files(result)
    if not overwrite and (taken := [name for name in files if (folder / name).exists()]):
        cure = "Choose another folder; in Python, overwrite=True replaces the files."
        raise InputError(f"{folder} already holds {listed(taken, 3)}. {cure}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    for name, text in files.items():
        with written_whole(folder / name, getattr(result, "sources", ())) as scratch:
            scratch.write_text(text, "utf-8")
    return folder / "reproduce.R"
