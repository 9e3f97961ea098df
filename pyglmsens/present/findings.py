"""A study's findings in words."""

from typing import TYPE_CHECKING

import numpy as np

from pyglmsens.base.notes import Kind, without
from pyglmsens.base.summary import number, percent
from pyglmsens.base.words import counted, in_words, listed
from pyglmsens.study.study import Study

if TYPE_CHECKING:
    from pyglmsens.study.diagnostics import Diagnostics

DEPENDABLE = 0.8  # the selection frequency from which an input is called so
_POOR_FIT = 0.7
_NAMED = 3


def quantity(study: Study) -> str:
    """Say what the surrogate stands for: the response, or for instance its log odds."""
    return study.problem.family.quantity(study.response)


def is_plane(study: Study) -> bool:
    return study.surrogate.slopes is not None and not study.problem.inputs.levels


def effect_meaning(study: Study) -> str:
    if is_plane(study):
        return f"the change in {quantity(study)} for one standard deviation of the input"
    return f"the standard deviation that the input adds to {quantity(study)}; negative if that falls as the input rises"


def model_in_words(study: Study) -> str:
    """Say in one sentence what model was chosen."""
    terms = counted(len(study.formula.used_terms), "term")
    if study.search is None:
        among = "" if study.terms.are_the_columns else f", with {terms} of the {len(study.terms)} asked for"
        return f"Model: {study.fit.method}{among}."
    if study.search.is_plane:
        return "Model: a straight line in each input, since nothing more elaborate predicts new runs better."
    formula = f"a formula of {terms}"
    if study.formula.scale.is_log:
        formula += f" for the logarithm of {study.response}"
    kriging = "kriging (smooth interpolation between the runs)"
    if study.search.kriging_share == 1:
        return f"Model: {kriging}, which predicts new runs better than {formula}."
    if study.search.kriging_share > 0:
        return f"Model: a blend of {formula} and {kriging}, which predicts new runs better than either."
    return f"Model: {formula}, which predicts new runs better than straight lines."


def error_in_words(study: Study) -> str:
    if study.problem.family.is_least_squares:
        error, whole = f"error: {number(study.cv_rmse, 3)} (root mean square)", "variance"
    else:
        error, whole = f"deviance: {number(study.cv_error)}", "deviance"
    if study.cv_r2 <= 0:
        return f"Cross-validated {error}, no better than the mean"
    return f"Cross-validated {error}, so the fit explains {percent(study.cv_r2)} of the {whole}"


def cautions(study: Study) -> list[str]:
    """Say why the ranking may mislead."""
    found: list[str] = []
    if study.cv_r2 < _POOR_FIT and study.problem.family.is_least_squares:
        found.append("Much of the variance is unexplained, so inputs that matter may be missing.")
    if study.ranking is None:
        return found
    table = study.table
    unsure = table.index[table.selected & (table.frequency < DEPENDABLE)]
    if len(unsure):
        found.append(f"In the fit, but in under {DEPENDABLE:.0%} of resamples, so not dependable: {listed(unsure, 5)}.")
    return [*study.ranking.notes, *found]


def what_matters(study: Study) -> list[str]:
    table, count = study.table, study.problem.inputs.count
    chosen = table[table.selected].sort_values("effect", key=np.abs, ascending=False, kind="stable")
    if chosen.empty:
        return [f"None of the {counted(count, 'input')} has an effect on {study.response} that these runs can show."]
    leaders = [f"{name} ({number(effect, 3)})" for name, effect in chosen.effect.head(_NAMED).items()]
    sentences = [
        f"The largest effect{'s' * (len(leaders) > 1)} on {study.response} come{'s' * (len(leaders) == 1)} from "
        f"{in_words(leaders)}. An effect is {effect_meaning(study)}.",
        f"The fit uses {len(chosen)} of the {counted(count, 'input')}.",
    ]
    if study.ranking is not None:
        sentences[-1] += (
            f" Dependable, being selected in at least {DEPENDABLE:.0%} of {counted(study.ranking.n_boot, 'resample')} "
            f"of the runs: {listed(table.index[table.frequency >= DEPENDABLE], 6) or 'none'}."
        )
    terms = study.coefficients
    beyond = terms.effect[(terms.kind != "linear") & (terms.effect != 0)].abs().nlargest(_NAMED)
    if len(beyond):
        named = [f"{name} ({number(terms.effect[name], 3)})" for name in beyond.index]
        sentences.append(
            f"Beyond straight lines, the largest term{'s are' if len(named) > 1 else ' is'} {in_words(named)}."
        )
    return sentences


def how_well(study: Study) -> str:
    if not study.problem.family.is_least_squares:
        return f"{error_in_words(study)}."
    error, spread = number(study.cv_rmse, 3), number(study.problem.y.std(), 3)
    opening = f"On runs that it was not fitted to, the model misses {study.response} by {error} (root mean square)"
    if study.cv_r2 <= 0:
        return f"{opening}, which is no better than predicting the mean."
    return f"{opening}, against a spread of {spread}. It explains {percent(study.cv_r2)} of the variance."


def what_to_distrust(study: Study, diagnostics: "Diagnostics | None") -> list[str]:
    skipped = (
        ["The resampling was skipped, so nothing shows how stable the ranking is."] if study.ranking is None else []
    )
    notes = without(study.notes, Kind.AS_ASKED)
    return list(
        dict.fromkeys(
            [*study.advice, *cautions(study), *skipped, *(diagnostics.findings if diagnostics else ()), *notes]
        )
    )
