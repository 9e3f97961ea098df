"""A study's findings in words."""

import numpy as np

from pyglmsens.base.summary import number, percent
from pyglmsens.base.words import counted, in_words, listed
from pyglmsens.study.diagnostics import Diagnostics
from pyglmsens.study.study import SURE, Study
from pyglmsens.tables.runs import IGNORED

_NAMED = 3


def what_matters(study: Study) -> list[str]:
    table, count = study.table, study.problem.inputs.count
    chosen = table[table.selected].sort_values("effect", key=np.abs, ascending=False, kind="stable")
    if chosen.empty:
        return [f"None of the {counted(count, 'input')} has an effect on {study.response} that these runs can show."]
    leaders = [f"{name} ({number(effect, 3)})" for name, effect in chosen.effect.head(_NAMED).items()]
    sentences = [
        f"The largest effect{'s' * (len(leaders) > 1)} on {study.response} come{'s' * (len(leaders) == 1)} from "
        f"{in_words(leaders)}. An effect is {study.effect_meaning}.",
        f"The fit uses {len(chosen)} of the {counted(count, 'input')}.",
    ]
    if study.ranking is not None:
        sentences[-1] += (
            f" Dependable, being selected in at least {SURE:.0%} of {counted(study.ranking.n_boot, 'resample')} of "
            f"the runs: {listed(table.index[table.frequency >= SURE], 6) or 'none'}."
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
    if not study.problem.family.is_gaussian:
        return f"{study.error_in_words}."
    error, spread = number(study.cv_rmse, 3), number(study.problem.y.std(), 3)
    opening = f"On runs that it was not fitted to, the model misses {study.response} by {error} (root mean square)"
    if study.cv_r2 <= 0:
        return f"{opening}, which is no better than predicting the mean."
    return f"{opening}, against a spread of {spread}. It explains {percent(study.cv_r2)} of the variance."


def what_to_distrust(study: Study, diagnostics: Diagnostics | None) -> list[str]:
    skipped = (
        ["The resampling was skipped, so nothing shows how stable the ranking is."] if study.ranking is None else []
    )
    notes = [note for note in study.notes if not note.startswith(IGNORED)]
    return list(
        dict.fromkeys(
            [*study.advice, *study.cautions, *skipped, *(diagnostics.findings if diagnostics else ()), *notes]
        )
    )
