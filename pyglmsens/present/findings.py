"""A study's findings in words."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pyglmsens.base.errors import collected_warnings
from pyglmsens.base.notes import Kind, option
from pyglmsens.base.summary import number, percent
from pyglmsens.base.words import counted, in_words, listed
from pyglmsens.study.study import Study

DEPENDABLE = 0.8  # the selection frequency from which an input is called so
FIXING_LOSS = 0.01
_POOR_FIT = 0.7
_MORE_THAN_CHANCE = 0.2  # a share explained. Studies of pure noise stay under half of it
_NAMED = 3
_LEAST_SHARE_SHOWN = 0.001
_LEAST_P_SHOWN = 1e-4
_SURE = 0.01  # a p-value that allows for all the inputs tested
_DIRECTIONS = {"rises": "rises", "falls": "falls", "mixed": "goes both ways", "none": "not in the model"}


def share_in_words(share: float) -> str:
    if share == 0:
        return "-"
    if share < _LEAST_SHARE_SHOWN:
        return f"<{_LEAST_SHARE_SHOWN:.1%}"
    return f"{share:.1%}"


def p_in_words(p_value: float) -> str:
    return f"<{_LEAST_P_SHOWN:.4f}" if p_value < _LEAST_P_SHOWN else number(p_value, 2)


def sureness_in_words(p_family: float) -> str:
    """Say how sure it is that an input matters, given that it passes the false discovery rate."""
    return "very sure" if p_family < _SURE else "likely"


def direction_in_words(study: Study, name: str, direction: str) -> str:
    inputs = study.problem.inputs
    if direction == "mixed" and inputs.names.index(name) in inputs.levels:
        return "depends on the level"
    return _DIRECTIONS[direction]


def largest_first(table: pd.DataFrame) -> pd.DataFrame:
    by = "effect" if table.share.isna().any() else "share"
    return table.sort_values(by, key=np.abs, ascending=False, kind="stable")


def mattering_first(table: pd.DataFrame) -> pd.DataFrame:
    """Put the inputs that matter first, the largest on top. The rest keep their ranks' order."""
    return pd.concat([largest_first(table[table.matters]), table[~table.matters]])


def acts_only_together(study: Study) -> bool:
    """Whether the inputs predict the response though no one of them passes its test."""
    return study.cv_r2 > _MORE_THAN_CHANCE and not study.by_input.matters.any()


def together_in_words(response: str) -> str:
    return (
        f"Together the inputs do predict {response}, but these runs are too few, or the inputs too alike, to prove "
        "which of them are the cause."
    )


def fits_poorly(study: Study) -> bool:
    return study.cv_r2 < _POOR_FIT and study.problem.family.is_least_squares


def quantity(study: Study) -> str:
    """Say what the surrogate stands for: the response, or for instance its log odds."""
    return study.problem.family.quantity(study.response)


def what_moves(study: Study) -> str:
    """Say what a direction is of. Where the risk of an event falls, the time to it rises."""
    prediction = study.problem.family.prediction(study.response)
    return "the response" if prediction == study.response else prediction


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


def _has_two_values(study: Study) -> bool:
    return len(np.unique(study.problem.y)) == 2


def cautions(study: Study) -> list[str]:
    """Say why the result may mislead."""
    found: list[str] = list(study.ranking.notes) if study.ranking else []
    if fits_poorly(study):
        found.append("Much of the variance is unexplained, so inputs that matter may be missing.")
    if acts_only_together(study):
        found.append(f"{together_in_words(study.response)} Those listed first are the likeliest.")
    if study.problem.family.is_least_squares and study.options["family"] is None and _has_two_values(study):
        found.append(f"{study.response} has only two values. To model its odds, pass {option('family', 'binomial')}.")
    table = study.table
    unproven = table.index[table.selected & ~table.matters]
    if len(unproven):
        found.append(f"In the model, but not shown to matter: {listed(unproven, 5)}.")
    return found


def fixing_in_words(names: Sequence[str], whose: str) -> str:
    if not names:
        return (
            f"These runs do not show that any input can be fixed without losing {FIXING_LOSS:.0%} of {whose} variance."
        )
    return (
        f"{counted(len(names), 'input')} can be held at the nominal value, at a loss of under {FIXING_LOSS:.0%} of "
        f"{whose} variance: {listed(names, 6)}."
    )


def _leaders_in_words(study: Study, mattering: pd.DataFrame) -> str:
    leaders = mattering.head(_NAMED)
    if study.input_shares is None:
        return f"The strongest: {in_words(list(leaders.index))}."
    shares = [f"{name} ({share_in_words(share)})" for name, share in leaders.share.items() if share]
    return f"The largest part of its variation is due to {in_words(shares)}." if shares else ""


def what_matters(study: Study) -> list[str]:
    """Return the report's opening sentences, for a reader who knows no statistics."""
    table = study.table
    mattering = largest_first(table[table.matters])
    inputs = counted(len(table), "input")
    if acts_only_together(study):
        likeliest = f"The likeliest: {in_words(list(table.index[:_NAMED]))}."
        return [f"{together_in_words(study.response)} {likeliest}", how_well(study)]
    if mattering.empty:
        return [f"These runs show no effect on {study.response} of any of the {inputs}.", how_well(study)]
    if len(table) == 1:
        return [f"{table.index[0]}, the only input, matters to {study.response}.", how_well(study)]
    verb = "matters" if len(mattering) == 1 else "matter"
    sentences = [f"Of {inputs}, {len(mattering)} {verb} to {study.response}. {_leaders_in_words(study, mattering)}"]
    if study.input_shares is not None:
        with collected_warnings():
            sentences.append(fixing_in_words(study.can_fix(FIXING_LOSS), "the"))
    return [*sentences, how_well(study)]


def how_well(study: Study) -> str:
    opening = "In runs that it had not seen, the model behind these figures"
    if study.cv_r2 <= 0:
        return f"{opening} did no better than a constant."
    if not study.problem.family.is_least_squares:
        return f"{opening} removed {percent(study.cv_r2)} of the uncertainty about the outcome (its deviance)."
    miss = number(study.cv_rmse, 3)
    return f"{opening} explained {percent(study.cv_r2)} of the variation, and typically missed by {miss}."


def limits(study: Study) -> list[str]:
    """Return what even a hurried reader must know."""
    found = []
    if fits_poorly(study):
        found.append("Much of the variation is unexplained, so inputs that matter may be missing.")
    if study.failed_runs:
        failed = counted(len(study.failed_runs), "failed run")
        found.append(f"This leaves out {failed}, so it says little about the conditions in which runs fail.")
    return [*found, *(note for note in study.notes if note.kind is Kind.REDUNDANCY)]
