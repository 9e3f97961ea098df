"""The validation report."""

import platform
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Floats
from pyglmsens.base.summary import Table, number
from pyglmsens.base.words import counted
from pyglmsens.present.pages import TEMPLATES, Picture, picture
from pyglmsens.present.plots import agreement
from pyglmsens.problem.columns import INTERCEPT
from pyglmsens.problem.folds import FoldPlan
from pyglmsens.r import arguments
from pyglmsens.results.cv import CVResult
from pyglmsens.verify import tolerances
from pyglmsens.verify.other_steps import WHOLE_PATH, WITH_ALIASES
from pyglmsens.verify.validation import Validation, measure_in_words

_DIGITS = 7
_MOST_COEFFICIENTS = 25
_SIDE_BY_SIDE = (1, 2)


def checks_table(result: Validation) -> Table:
    [shown] = result.summary().tables
    return {**shown, "measure": [measure_in_words(check) for check in result.findings]}


def _spelt(options: dict[str, Any]) -> str:
    given = {name: value for name, value in options.items() if value is not None}
    return ", ".join(f"{name} = {'as given' if np.ndim(value) else value}" for name, value in given.items())


def _folds_in_words(plan: FoldPlan) -> str:
    return f"{plan.nfolds} folds, " + ("as given" if plan.given_foldid is not None else f"drawn from seed {plan.seed}")


def _settings(result: Validation) -> dict[str, str]:
    task = result.task
    family = result.task.problem.family
    variants = {name: value for name, value in family.r_arguments().items() if name != "family"}
    strata = f"{len(family.strata)} strata" if family.strata else ""
    details = [family.name, _spelt(variants), strata, "start and stop times" if family.has_starts else ""]
    path = {"alpha": task.options.alpha, "thresh": task.options.thresh}
    path |= arguments.path_arguments(task.problem, task.options)
    settings = {
        "Family": ", ".join(filter(None, details)),
        "glmnet": _spelt({name: value for name, value in path.items() if name not in family.r_arguments()}),
        "Cross-validation": f"{task.cv.measure.name}; {_folds_in_words(task.plan)}",
    }
    if result.native.adaptive and (adaptive := result.native.adaptive.task):
        blocks = "" if adaptive.problem.blocks is None else f", of {adaptive.problem.n_blocks} whole blocks"
        options = f"{adaptive.options.tuning} tuning, gamma = {adaptive.options.gamma:g}"
        settings["Adaptive Lasso"] = f"{options}; {_folds_in_words(adaptive.plan)}{blocks}"
    if result.native.ranking:
        settings["Ranking"] = counted(result.native.ranking.n_boot, "resample")
    return settings


def _fits(result: Validation) -> dict[str, tuple[CVResult, Floats]]:
    """Return each fit that has a column in the table, with the scales of its own columns."""
    scales = result.task.problem.column_scales()
    fits = {"cv_glmnet": (result.native.cv, scales), "R's cv.glmnet": (result.r.cv, scales)}
    if result.r_default:
        fits["R's, plain call"] = (result.r_default, scales)
    if result.native.adaptive and result.r.adaptive:
        fits["adaptive Lasso"] = (result.native.adaptive.cv, result.native.adaptive.scales)
        fits["R's adaptive"] = (result.r.adaptive.cv, result.r.adaptive.scales)
    return fits


def _at_lambda_min(cv: CVResult, scales: Floats) -> pd.DataFrame:
    """Return the coefficients and the sizes of their effects, by row label. Intercepts count as the largest."""
    path = cv.fit
    coefficients = np.append(path.a0[..., None, cv.index_min], path.beta[..., cv.index_min], axis=-1)
    sizes = np.abs(coefficients) * np.append(0.0, scales)
    sizes[..., 0] = np.inf if path.family.has_intercept else 0.0
    labels = [INTERCEPT, *path.names]
    if coefficients.ndim == 2:
        labels = [f"{name} ({response})" for response in path.classes for name in labels]
    table = pd.DataFrame({"coefficient": coefficients.ravel(), "size": sizes.ravel()}, index=labels)
    return table[~table.index.duplicated()]


def _both_sides(result: Validation) -> tuple[Table, str]:
    """Return the chosen lambdas and the coefficients of every fit, and a caption."""
    fits = _fits(result)
    found = {header: _at_lambda_min(*fit) for header, fit in fits.items()}
    sizes = pd.concat([table["size"] for table in found.values()], axis=1).max(axis=1)
    selected = sizes[sizes > 0].sort_values(ascending=False, kind="stable").index
    shown = selected[:_MOST_COEFFICIENTS]
    table = {"": ["lambda.min", "lambda.1se", "error at lambda.min", "columns selected", *shown]}
    for header, (cv, _) in fits.items():
        chosen = [cv.lambda_min, cv.lambda_1se, cv.cvm[cv.index_min], cv.fit.df[cv.index_min]]
        values = [*chosen, *found[header].coefficient.reindex(shown)]
        table[header] = ["" if np.isnan(value) else number(value, _DIGITS) for value in values]
    caption = "Coefficients are at lambda.min, in the data's units, largest effect first. Those that are 0 in every fit"
    hidden = len(selected) - len(shown)
    return table, caption + (f", and {hidden} smaller ones, are left out." if hidden else " are left out.")


def _path_pictures(title: str, ours: CVResult, theirs: CVResult, scales: Floats, limits: pd.Series) -> list[Picture]:
    if not np.isfinite([*ours.lambdas, *theirs.lambdas]).all():
        return []
    paths = partial(agreement.overlay_paths, ours, theirs, scales, limits.get("coefficients"))
    curves = partial(agreement.overlay_curves, ours, theirs, limits.get("CV curve"))
    return [
        picture(f"{title}: paths of up to 20 coefficients, and the largest difference.", paths, 3, _SIDE_BY_SIDE),
        picture(f"{title}: the cross-validated error. Differences of 0 are drawn at 1e-17.", curves, 3, _SIDE_BY_SIDE),
    ]


def _pictures(result: Validation) -> list[Picture]:
    def limits(name: str) -> pd.Series:
        """Return the tolerances of the checks that are of the fits shown."""
        tolerance = result.checks.tolerance
        prefixes = [f"{name} {WITH_ALIASES}: ", f"{name} {WHOLE_PATH}: ", f"{name}: "]
        prefix = next(prefix for prefix in prefixes if tolerance.index.str.startswith(prefix).any())
        return tolerance[tolerance.index.str.startswith(prefix)].rename(lambda check: check.removeprefix(prefix))

    native = result.native
    r = result.r
    pictures = _path_pictures("cv.glmnet", native.cv, r.cv, result.task.problem.column_scales(), limits("glmnet"))
    if native.adaptive and r.adaptive:
        title = "The adaptive Lasso's second stage"
        scales = native.adaptive.scales
        pictures += _path_pictures(title, native.adaptive.cv, r.adaptive.cv, scales, limits("adaptive stage 2"))
    if native.ranking and r.ranking:
        frequencies = partial(agreement.overlay_frequencies, native.ranking, r.ranking)
        caption = "Selection frequencies, and their difference for all inputs."
        pictures.append(picture(caption, frequencies, grid=_SIDE_BY_SIDE))
    return pictures


def _record(result: Validation) -> dict[str, Any]:
    return {
        **({"File": Path(result.sources[0]).name} if result.sources else {}),
        "Seed": result.seed,
        "Cross-validation": _spelt(arguments.cv_arguments(result.task.cv)),
        "Data (SHA-256)": f"{result.task.problem.fingerprint()}, of X by rows, y, weights and any offset as doubles",
        **result.versions,
        "System": f"{platform.system()} {platform.machine()}",
    }


def validation_page(result: Validation) -> str:
    problem = result.task.problem
    both_sides, caption = _both_sides(result)
    timings = {
        "step": list(result.native.seconds),
        "native": [number(seconds, 2) for seconds in result.native.seconds.values()],
        "R": [number(seconds, 2) for seconds in result.r.seconds.values()],
    }
    return TEMPLATES.get_template("validation.html").render(
        result=result,
        scope=f"{problem.n_rows} rows, {counted(problem.n_columns, 'column')}, {problem.family.name} family.",
        settings=_settings(result),
        both_sides=both_sides,
        both_sides_caption=caption,
        checks=checks_table(result),
        pictures=_pictures(result),
        timings=timings,
        tolerances=tolerances,
        record=_record(result),
    )
