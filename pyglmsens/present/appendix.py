"""The appendix of a study's report: what a statistician will want to check."""

from functools import partial
from typing import Any

import numpy as np

from pyglmsens.adaptive.fit import AdaptiveFit
from pyglmsens.base.summary import Table, number, percent
from pyglmsens.base.words import counted
from pyglmsens.present import findings, plots
from pyglmsens.present.pages import Captioned, Picture, picture
from pyglmsens.present.plots.canvas import height_for
from pyglmsens.study.diagnostics import Diagnostics
from pyglmsens.study.study import Study

LISTED = 40
_PLOTTED = 20


def method(study: Study) -> list[str]:
    fit = study.fit
    sentences = [findings.model_in_words(study), f"{findings.error_in_words(study)}."]
    if study.search is not None:
        sentences.append("The search for the model was repeated without each fold, so that error played no part in it.")
    fitting = [f"The formula's coefficients are those of: {fit.method}, in the {study.problem.family.name} family."]
    if isinstance(fit, AdaptiveFit):
        fitting.append(
            "A Lasso is fitted first, and then a second one that penalises each term by how small the first found it "
            f"(Zou, 2006; Lin and Yu, 2017). Penalties are chosen by {fit.foldid.max()}-fold cross-validation."
        )
    fitting.append("Terms are standardised, so units play no part.")
    return [" ".join(sentences), " ".join(fitting)]


def _first_of(shown: int, total: int) -> str:
    return f"The first {shown} of {total}. " if shown < total else ""


def inputs_table(study: Study) -> Captioned:
    table = study.table.head(LISTED)
    cells = {
        "input": list(table.index),
        "effect": [number(effect) if effect else "-" for effect in table.effect],
        "p-value": [findings.p_in_words(value) for value in table.p_value],
        "allowing for all inputs": [findings.p_in_words(value) for value in table.p_family],
        "matters": ["yes" if matters else "-" for matters in table.matters],
    }
    caption = (
        f"{_first_of(len(table), study.problem.inputs.count)}An effect is {findings.effect_meaning(study)}. "
        "A p-value is for having any effect at all, and an input matters at a false discovery rate of 10%."
    )
    if study.ranking is not None:
        cells["frequency"] = [f"{frequency:.2f}" for frequency in table.frequency]
        caption += f" The frequency is how often it was selected in {counted(study.ranking.n_boot, 'resample')}."
    return Captioned(cells, caption)


def terms_table(study: Study) -> Captioned | None:
    effects = study.coefficients.effect
    used = effects[effects != 0].abs().sort_values(ascending=False, kind="stable").index
    table = study.inference.loc[used].dropna().head(LISTED)
    if table.empty:
        return None
    cells: Table = {"term": list(table.index), "estimate": [], "95% interval": []}
    for estimate, lower, upper in table[["estimate", "lower", "upper"]].to_numpy().tolist():
        # Enough digits to show where the ends differ.
        digits = int(np.clip(np.log10(1 + abs(estimate) / max(upper - lower, 1e-300)) + 2.5, 3, 10))
        cells["estimate"].append(number(estimate, digits))
        cells["95% interval"].append(f"{number(lower, digits)} to {number(upper, digits)}")
    cells["p-value"] = [findings.p_in_words(value) for value in table.p_value]
    scale = "in the data's units, about the inputs' means"
    if study.y_nominal is not None:
        scale = f"relative, about the nominal inputs and a response of {number(study.y_nominal, 6)}"
    if study.formula.scale.is_log:
        scale = f"for the logarithm of {study.response}"
    return Captioned(cells, f"{_first_of(len(table), len(used))}Estimates are not shrunk, and are {scale}.")


def least_squares_table(diagnostics: Diagnostics) -> Captioned:
    fits = {"selected terms": diagnostics.refit, "all terms": diagnostics.full}
    cells: Table = {}
    for name, fit in fits.items():
        if fit is None:
            continue
        measures = {
            "leave-one-out error (root mean square)": fit.loo_error**0.5,
            "condition number": fit.condition_number,
            "largest variance inflation": fit.vif.max(),
            "largest Cook's distance": fit.influence.cooks_distance.max(),
            **{f"p, {test}": p_value for test, p_value in fit.tests.p_value.items()},
        }
        cells["least squares on"] = ["terms", "R²", *measures]
        values = ["-" if np.isnan(value) else number(value, 3) for value in measures.values()]
        cells[name] = [str(len(fit.vif)), percent(fit.r2), *values]
    caption = "The terms were selected on these same runs, so this R² and this error are optimistic."
    return Captioned(cells, caption)


def _penalty_pictures(fit: AdaptiveFit) -> list[Picture]:
    def curves(ax: Any) -> None:
        plots.plot_cv(fit.initial, ax=ax[0])
        plots.plot_cv(fit.cv, ax=ax[1])

    paths = partial(plots.plot_stages, fit)
    return [
        picture("The paths of both stages. Dashed lines mark the chosen penalties.", paths, 3.6, (1, 2)),
        picture("Their cross-validated errors, with standard errors.", curves, 3.2, (1, 2)),
    ]


def pictures(study: Study, diagnostics: Diagnostics | None) -> list[Picture]:
    found = []
    if diagnostics is not None:
        residuals = partial(plots.plot_residuals, diagnostics)
        found.append(picture("Least squares on the selected terms.", residuals, 6, (2, 2)))
    n_inputs = study.problem.inputs.count
    if study.ranking is not None and n_inputs > 1:
        caption = "How often each input was selected. Lines are 95% intervals for the resampling's own error."
        ranking = partial(plots.plot_ranking, study, top=_PLOTTED)
        found.append(picture(caption, ranking, height_for(min(n_inputs, _PLOTTED))))
    if study.search is None and study.fit.beta[(study.terms.kinds == "interaction") & (study.terms.orders == 2)].any():
        interactions = partial(plots.plot_interactions, study)
        found.append(picture("Second-order effects, with squares on the diagonal.", interactions, 5.5))
    if isinstance(study.fit, AdaptiveFit) and study.fit.initial.fit.beta.any():
        found += _penalty_pictures(study.fit)
    return found
