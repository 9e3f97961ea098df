"""The validation report."""

import platform
from functools import partial
from pathlib import Path

import numpy as np

from pyglmsens.base.summary import Table, number
from pyglmsens.present.pages import TEMPLATES, Picture, picture
from pyglmsens.present.plots import agreement
from pyglmsens.r import arguments
from pyglmsens.verify import tolerances
from pyglmsens.verify.validation import Validation


def checks_table(result: Validation) -> Table:
    checks, [shown] = result.checks, result.summary().tables
    return {
        **shown,
        "measure": [
            detail + (f" The gap is {number(gap, 2)}." if np.isfinite(gap) else "")
            for detail, gap in zip(checks.detail, checks.gap, strict=True)
        ],
    }


def _pictures(result: Validation) -> list[Picture]:
    native, r, scales = result.native, result.r, result.task.problem.column_scales()
    pairs, pictures = [("cv.glmnet", "glmnet", native.cv, r.cv)], []
    if native.adaptive and r.adaptive:
        pairs.append(("The adaptive Lasso's second stage", "adaptive stage 2", native.adaptive.cv, r.adaptive.cv))
    for name, prefix, ours, theirs in pairs:
        tolerance = result.checks.tolerance[f"{prefix}: coefficients"]
        paths = partial(agreement.overlay_paths, ours, theirs, scales, tolerance)
        curves = partial(agreement.overlay_curves, ours, theirs, result.checks.tolerance[f"{prefix}: CV curve"])
        pictures += [
            picture(f"{name}: paths of up to 20 coefficients, and the largest difference over all.", paths, 3, (1, 2)),
            picture(f"{name}: the cross-validated error. Differences of 0 are drawn at 1e-17.", curves, 3, (1, 2)),
        ]
    if native.ranking and r.ranking:
        frequencies = partial(agreement.overlay_frequencies, native.ranking, r.ranking)
        pictures.append(
            picture("Selection frequencies, and their difference for all inputs.", frequencies, grid=(1, 2))
        )
    return pictures


def validation_page(result: Validation) -> str:
    ours, theirs, task = result.native.seconds, result.r.seconds, result.task
    timings = {
        "step": list(ours),
        "native": [number(seconds, 2) for seconds in ours.values()],
        "R": [number(seconds, 2) for seconds in theirs.values()],
    }
    given = arguments.path_arguments(task.problem, task.options) | arguments.cv_arguments(task.cv)
    if result.native.adaptive and result.native.adaptive.task:
        given |= vars(result.native.adaptive.task.options)
    given |= {"nfolds": task.plan.nfolds, "foldid": task.plan.foldid}
    options = [f"{name} = {'as given' if np.ndim(v) else v}" for name, v in given.items() if v is not None]
    record = {
        **({"File": Path(result.sources[0]).name} if result.sources else {}),
        "Seed": result.seed,
        "Options": ", ".join(options),
        "Data (SHA-256)": f"{task.problem.fingerprint()}, of X by rows, y, weights and any offset as doubles",
        **result.versions,
        "System": f"{platform.system()} {platform.machine()}",
    }
    return TEMPLATES.get_template("validation.html").render(
        result=result,
        checks=checks_table(result),
        pictures=_pictures(result),
        timings=timings,
        tolerances=tolerances,
        record=record,
    )
