"""The study report."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.adaptive.fit import AdaptiveFit
from pyglmsens.base.errors import InputError
from pyglmsens.base.summary import Table, number, percent
from pyglmsens.present import calls, findings, plots
from pyglmsens.present.pages import TEMPLATES, Picture, picture
from pyglmsens.present.plots.canvas import height_for
from pyglmsens.present.validation_report import checks_table
from pyglmsens.study.diagnostics import Diagnostics
from pyglmsens.study.study import Study
from pyglmsens.verify.validation import Validation, python_versions

_PLOTTED, _LISTED = 20, 40


def _cells(table: pd.DataFrame, headers: dict[str, str]) -> Table:
    def shown(value: Any) -> str:
        if isinstance(value, bool | str):
            return value if isinstance(value, str) else "yes" * value
        return number(value) if value == value and value != 0 else "-"

    cells = {
        header: [shown(value) for value in table[name].tolist()] for name, header in headers.items() if name in table
    }
    return {str(table.index.name).replace("name", "input"): list(map(str, table.index)), **cells}


def _effect_pictures(study: Study, sobol: pd.DataFrame | None) -> list[Picture]:
    def bars(caption: str, plot: Any, result: Any, rows: int) -> Picture:
        return picture(caption, partial(plot, result, top=_PLOTTED), height_for(min(rows, _PLOTTED)))

    pictures, selected = [], int(np.count_nonzero(study.fit.beta))
    if selected:
        pictures.append(
            bars(
                "The largest effects. Red raises the response and blue lowers it.", plots.plot_tornado, study, selected
            )
        )
    if study.ranking is not None:
        caption = "How surely each input matters. Lines are 95% intervals for the resampling's own error."
        pictures.append(bars(caption, plots.plot_ranking, study, study.problem.inputs.count))
    if sobol is not None and selected:
        caption = "Sobol' indices: each input's share of the variance, alone and with its interactions."
        pictures.append(bars(caption, plots.plot_sobol, sobol, int((sobol.total > 0).sum()) + 1))
    if study.fit.beta[(study.terms.kinds == "interaction") & (study.terms.orders == 2)].any():
        pictures.append(
            picture("Second-order effects, with squares on the diagonal.", partial(plots.plot_interactions, study), 5.5)
        )
    return pictures


def _fit_pictures(study: Study) -> list[Picture]:
    def predictions(ax: Any) -> None:
        plots.plot_predictions(study, ax=ax[0])
        plots.plot_distribution(study.propagate(), ax=ax[1])

    caption = "Each run against its prediction by a fit that left it out; and the fitted response over the runs."
    return [picture(caption, predictions, 3.5, (1, 2))]


def _tuning_pictures(study: Study) -> list[Picture]:
    if not isinstance(fit := study.fit, AdaptiveFit) or not fit.initial.fit.beta.any():
        return []

    def curves(ax: Any) -> None:
        plots.plot_cv(fit.initial, ax=ax[0])
        plots.plot_cv(fit.cv, ax=ax[1])

    return [
        picture(
            "The paths of both stages. Dashed lines mark the chosen penalties.",
            partial(plots.plot_stages, fit),
            3.6,
            (1, 2),
        ),
        picture("Their cross-validated errors, with standard errors.", curves, 3.2, (1, 2)),
    ]


def _least_squares_table(diagnostics: Diagnostics) -> Table:
    fits = {name: fit for name, fit in (("selected terms", diagnostics.refit), ("all terms", diagnostics.full)) if fit}
    measures = [
        "terms",
        "R²",
        "leave-one-out error (root mean square)",
        "condition number",
        "largest variance inflation",
    ]
    table = {
        "least squares on": [
            *measures,
            "largest Cook's distance",
            *(f"p, {test}" for test in diagnostics.refit.tests.index),
        ]
    }
    for name, fit in fits.items():
        values = [
            fit.loo_error**0.5,
            fit.condition_number,
            fit.vif.max(),
            fit.influence.cooks_distance.max(),
            *fit.tests.p_value,
        ]
        table[name] = [
            str(len(fit.vif)),
            percent(fit.r2),
            *(number(value, 3) if value == value else "-" for value in values),
        ]
    return table


def study_page(study: Study, validation: Validation | None, n_jobs: int | None) -> str:
    diagnostics = study.diagnostics(n_jobs=n_jobs) if study.problem.family.supports_residual_checks else None
    inputs, terms = study.table, study.coefficients
    try:
        sobol, no_sobol = study.sobol(), None
        inputs = inputs.join(sobol)
    except InputError as refusal:
        sobol, no_sobol = None, str(refusal).split(". Use")[0] + "."
    terms = terms[terms.effect != 0].sort_values("effect", key=np.abs, ascending=False, kind="stable")
    headers = {
        "kind": "kind",
        "estimate": "estimate",
        "effect": "effect",
        "frequency": "frequency",
        "significant": "significant",
    }
    record = {
        **({"Data": ", ".join(Path(source).name for source in study.sources)} if study.sources else {}),
        "Seed": study.seed,
        "Data (SHA-256)": study.problem.fingerprint(),
        **(validation.versions if validation else python_versions()),
    }
    return TEMPLATES.get_template("study.html").render(
        study=study,
        effect_meaning=findings.effect_meaning(study),
        adaptive=isinstance(study.fit, AdaptiveFit),
        matters=findings.what_matters(study),
        predicts=findings.how_well(study),
        distrust=findings.what_to_distrust(study, diagnostics),
        effect_pictures=_effect_pictures(study, sobol),
        fit_pictures=_fit_pictures(study) if diagnostics else [],
        no_sobol=no_sobol,
        inputs=_cells(
            inputs.head(_LISTED),
            {"effect": "effect", "frequency": "frequency", "first": "first-order index", "total": "total index"},
        ),
        terms=_cells(terms.head(_LISTED), headers),
        n_selected=len(terms),
        intervals=None if diagnostics is None or diagnostics.inference is None else diagnostics.intervals(_LISTED),
        least_squares=diagnostics and _least_squares_table(diagnostics),
        residual_pictures=diagnostics
        and [picture("Least squares on the selected terms.", partial(plots.plot_residuals, diagnostics), 6, (2, 2))],
        tuning_pictures=_tuning_pictures(study),
        validation=validation,
        checks=checks_table(validation) if validation else None,
        calls=[call for call in (calls.command_line(study), calls.python_call(study)) if call],
        record=record,
    )
