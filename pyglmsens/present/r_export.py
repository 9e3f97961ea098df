"""A folder with which R alone reproduces a result and checks it against our numbers."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from pyglmsens import __version__
from pyglmsens.adaptive.fit import AdaptiveFit
from pyglmsens.adaptive.ranking import Ranking
from pyglmsens.base.arrays import Floats
from pyglmsens.base.errors import InputError
from pyglmsens.base.output import FilePath, written_whole
from pyglmsens.base.result import Result
from pyglmsens.base.words import listed
from pyglmsens.present.pages import TEMPLATES
from pyglmsens.problem.folds import FoldPlan
from pyglmsens.problem.problem import Problem
from pyglmsens.r import arguments, installation
from pyglmsens.results.cv import CVResult
from pyglmsens.results.path import GlmnetPath
from pyglmsens.study.study import Study
from pyglmsens.verify import tolerances
from pyglmsens.verify.validation import Validation

_READ_FROM_FILES = ("weights", "offset", "parents")


def r_text(text: str) -> str:
    """Return an R string literal in plain ASCII, in which no character of ``text`` can act."""
    safe = (c if " " <= c <= "~" and c not in '"\\' else f"\\U{{{max(ord(c), 1):x}}}" for c in text)
    return '"' + "".join(safe) + '"'


def _r_value(value: Any) -> str:
    if isinstance(value, str | bool):
        return r_text(value) if isinstance(value, str) else str(value).upper()
    numbers = [repr(number).replace("inf", "Inf") for number in np.ravel(value).tolist()]
    lines = [", ".join(numbers[k : k + 5]) for k in range(0, len(numbers), 5)]
    return numbers[0] if len(numbers) == 1 else "c(" + ",\n    ".join(lines) + ")"


def _r_arguments(values: dict[str, Any]) -> str:
    given = {name: value for name, value in values.items() if value is not None}
    return "".join(f", {name} = {name if name in _READ_FROM_FILES else _r_value(v)}" for name, v in given.items())


def _csv(columns: dict[str, Any]) -> str:
    text = io.StringIO()
    np.savetxt(text, np.column_stack(list(columns.values())), "%.17g", ",", header=",".join(columns), comments="")
    return text.getvalue()


def _numbered(rows: Any) -> dict[str, Floats]:
    """Label columns by position. Their names live in the script, where a spreadsheet cannot run them."""
    return {f"x{j + 1}": row for j, row in enumerate(rows)}


def _path_columns(path: GlmnetPath) -> dict[str, Floats]:
    return {"lambda": path.lambdas, "a0": path.a0, **_numbered(path.beta)}


def _parts(result: Result) -> list[Any]:
    if isinstance(result, Study):
        parts: list[Any] = [result.fit, result.ranking]
    elif isinstance(result, Validation):
        parts = [result.native.cv, result.native.adaptive, result.native.ranking]
    else:
        parts = [result]
    parts = [part for part in parts if part is not None]
    if not all(isinstance(part, GlmnetPath | CVResult | AdaptiveFit | Ranking) and part.task for part in parts):
        raise InputError(
            "Only the results of glmnet, cv_glmnet, adaptive_lasso, stable_ranking and validate, and studies by the "
            "adaptive Lasso, can be replayed in R. An estimator's result cannot, because it keeps no data."
        )
    task = parts[0].task
    if not task.problem.family.is_gaussian or task.problem.is_sparse or getattr(task.options, "relax", False):
        raise InputError("to_r covers dense gaussian fits that are not relaxed. For others, use validate.")
    return parts


def _files(parts: list[Any]) -> dict[str, str]:
    problem: Problem = getattr(parts[0].task, "given", parts[0].task.problem)
    plan: FoldPlan | None = getattr(parts[0].task, "plan", None)
    data = {
        "y": problem.y,
        "weights": problem.weights,
        **({} if problem.offset is None else {"offset": problem.offset}),
    }
    files, calls = {"data.csv": _csv(data | _numbered(arguments.matrix(problem).T))}, {}
    for part in parts:
        task = part.task
        if isinstance(part, GlmnetPath):
            calls["path"] = _r_arguments(arguments.path_arguments(problem, task.options))
            files["expected_path.csv"] = _csv(_path_columns(part))
        elif isinstance(part, CVResult):
            calls["cv"] = _r_arguments(
                arguments.path_arguments(problem, task.options) | arguments.cv_arguments(task.cv)
            )
            files["expected_path.csv"] = _csv({"cvm": part.cvm, "cvsd": part.cvsd, **_path_columns(part.fit)})
            files["folds.csv"] = _csv({"fold": part.foldid})
        else:
            settings = {"tuning": task.options.tuning, "gamma": task.options.gamma, "nfolds": task.plan.nfolds}
            if problem.parents is not None:
                settings["parents"] = problem.parents
                files["parents.csv"] = _csv(_numbered(problem.parents.T + 1))
            folds = np.zeros(problem.n_rows)
            folds[problem.weighted_rows] = task.plan.draw(task.problem.n_rows)
            files["adaptive_folds.csv"] = _csv({"fold": folds})
            if isinstance(part, AdaptiveFit):
                calls["adaptive"] = _r_arguments(settings)
                files["expected_fit.csv"] = _csv(
                    {"cv_error": [part.cv_error], "a0": [part.intercept], **_numbered(part.beta[:, None])}
                )
            else:
                calls["ranking"] = _r_arguments({"n_boot": part.n_boot, **settings})
                files["expected_ranking.csv"] = _csv(_numbered(part.effects.T))
    files["reproduce.R"] = TEMPLATES.get_template("reproduce.R.jinja").render(
        version=__version__,
        scripts=installation.LIBRARY_SCRIPTS,
        names=[r_text(name) for name in problem.inputs.column_names],
        calls=calls,
        plan=plan,
        has_offset=problem.offset is not None,
        has_parents=problem.parents is not None,
        has_aliases=bool(problem.redundancy.aliases),
        tolerances=tolerances,
    )
    return files | {name: (installation.SCRIPTS / name).read_text("utf-8") for name in installation.LIBRARY_SCRIPTS}


def export(result: Result, folder: FilePath, overwrite: bool) -> Path:
    folder, files = Path(folder), _files(_parts(result))
    if not overwrite and (taken := [name for name in files if (folder / name).exists()]):
        raise InputError(f"{folder} already holds {listed(taken, 3)}. Choose another folder, or pass overwrite=True.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    for name, text in files.items():
        with written_whole(folder / name, getattr(result, "sources", ())) as scratch:
            scratch.write_text(text, "utf-8")
    return folder / "reproduce.R"
